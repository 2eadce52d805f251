"""A cluster with users, driven without a shell, since these tests run thousands of commands."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

from harness import PATIENCE, soon
from hosts import HostCluster


class Site(HostCluster):
    """The nodes n1, n2, ..., each with small disks of its own for records and sessions."""

    def __init__(self, count, tree, disk="size=64m"):
        super().__init__([f"n{number}" for number in range(1, count + 1)], bin=tree / "bin")
        for node in self.nodes:
            node.sh(f"""cd {node.folder}; mkdir state sessions; mount -t tmpfs -o mode=700,{disk} none state
                mount -t tmpfs -o mode=755,{disk} none sessions""")

    def home(self, uid):
        folder = self.admin.folder / f"home-{uid}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            os.chown(folder, uid, uid)
        return folder

    def launch(self, uid, node, words, stdin=DEVNULL):
        """Starts mpictl with these words."""
        env = dict(PATH=f"{self.bin}:/usr/bin:/bin", MPID_SOCKET=str(node.socket), HOME=str(self.home(uid)))
        env |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        become = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"] if uid else []
        return subprocess.Popen([*become, self.bin / "mpictl", *map(str, words)], env=env, cwd=env["HOME"], stdin=stdin,
                                stdout=PIPE, stderr=PIPE, text=True, start_new_session=True)

    def mpictl(self, uid, node, words, stdin=DEVNULL):
        process = self.launch(uid, node, words, stdin)
        try:
            output, errors = process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            print(f"\n{time.strftime('%X')} {node.name} is slow with {words}\n{scheduler_state_of(node.process.pid)}")
            output, errors = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def ask(self, node, *words):
        """The JSON output of an mpictl command; an empty list if the daemon does not answer."""
        return json.loads(self.mpictl(0, node, [*words, "--json"]).stdout or "[]")

    def sees_all(self, node, **fields):
        """Whether that node's list has these values for every node."""
        listed = self.ask(node, "nodes")
        return bool(listed) and all(each[key] == value for each in listed for key, value in fields.items())

    def all_up(self):
        return all(self.sees_all(node, state="up") for node in self.nodes)

    def leftovers(self):
        found = []
        for node in self.nodes:
            found += [f"{node.name}: process {pid} {status_of(pid).get('Name')}" for pid in node.inside.processes()
                      if pid != node.process.pid]
            found += [f"{node.name}: zombie {pid}" for pid in children_of(node.process.pid)]
            for folder in node.sessions, node.folder / "state/live", node.folder / "state/queue/jobs":
                found += [f"{folder}/{name}" for name in os.listdir(node.inside.path(folder))]
            found += [str(path) for path in node.cgroup.iterdir() if path.is_dir()] if node.cgroup else []
        return found

    def assert_idle_and_clean(self):
        """Every daemon lives, sees all others up and idle, and has nothing left of any job."""
        assert [node.name for node in self.nodes if node.process.poll() is not None] == [], "daemons have died"
        assert soon(lambda: not self.leftovers(), pause=0.1), self.leftovers()
        for node in self.nodes:
            assert soon(lambda: self.sees_all(node, state="up", used_slots=0), pause=0.2), self.ask(node, "nodes")


def status_of(pid):
    """The fields of /proc/PID/status; none if the process is gone."""
    with contextlib.suppress(OSError):
        return dict(map(str.strip, line.split(":", 1)) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {}


def scheduler_state_of(pid):
    """Shows whether a slow process is idle, blocked in the kernel, or starved of CPU."""
    return subprocess.run(f"cat /proc/loadavg /proc/{pid}/schedstat /proc/{pid}/stack; grep State /proc/{pid}/status",
                          shell=True, capture_output=True, text=True).stdout


def children_of(pid):
    return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()


def descriptors_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def memory_kib_of(pid):
    return int(status_of(pid)["RssAnon"].split()[0])


def assert_output_of_work(output, ranks, data):
    """No line of programs/work.c is missing, doubled or out of order."""
    lines = {}
    for line in output.splitlines():
        first, _, rest = line.partition(" ")
        lines.setdefault(first, []).append(rest)
    expected = [*map(str, range(1, len(lines.get("0", [])))), f"end {len(data)} {sum(data)}"]
    assert lines == {"ready": [""], "ending": [""]} | {str(rank): expected for rank in range(ranks)}
