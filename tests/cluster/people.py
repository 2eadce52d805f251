"""Users other than root, on test hosts."""

import os

from harness import User

PASSWD = "root:x:0:0::/:/bin/sh\nalice:x:61001:61001::/:/bin/sh\nbob:x:61002:61002::/:/bin/sh\n"
GROUP = "root:x:0:\nalice:x:61001:\nbob:x:61002:\nphysics:x:61100:alice\n"


class Person(User):
    def __init__(self, hosts, uid, groups):
        super().__init__(hosts.admin.folder / f"home-{uid}")
        self.folder.mkdir()
        os.chown(self.folder, uid, uid)
        self.env["PATH"] = f"{hosts.bin}:/usr/bin:/bin"
        self.become = f"setpriv --reuid {uid} --regid {uid} --groups {groups}"
        hosts.serve(self)

    def run(self, command):
        return super().run(f"{self.become} {command}")

    def start(self, command):
        return super().start(f"{self.become} {command}")


def make_shared_hosts(make_hosts, public_tree):
    """The running nodes n1 and n2, which know alice and bob."""
    hosts = make_hosts("n1", "n2", bin=public_tree / "bin")
    for node in hosts.nodes:
        node.replace_file("/etc/passwd", PASSWD)
        node.replace_file("/etc/group", GROUP)
    return hosts.start(allow_root=False)
