"""Test hosts on one machine, each with its own network, host name and mounts. They need root and iproute2.

Their switch has a namespace of its own, so no packet leaves the test. No namespace has a name: each ends with the
process that holds it, and that with the test. Every host has a `docker0` with one and the same address.
"""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

from harness import BIN, Daemon, LoopbackCluster, User, output_of, process_state, soon


def can_make_hosts():
    probe = "unshare --net --uts --mount sh -ec 'ip link add type veth; mount -t tmpfs none /run'"
    return os.geteuid() == 0 and subprocess.run(probe, shell=True, stderr=subprocess.DEVNULL).returncode == 0


def make_cgroup(name):
    """Below our own, or None where that is not possible."""
    mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines() if line.split()[2] == "cgroup2"]
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    with contextlib.suppress(OSError, IndexError):
        path = Path(mounts[0], own, name)
        path.mkdir()
        return path
    return None


class Namespaces:
    def __init__(self):
        self.holder = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", "unshare", "--net", "--uts", "--mount",
                                        "sh", "-c", "echo; exec sleep infinity"], stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.enter = ["nsenter", "-t", str(self.holder.pid), "-n", "-u", "-m"]

    def sh(self, script):
        return subprocess.run([*self.enter, "sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout

    def path(self, path):
        """Where we see the file that has this path inside."""
        return Path(f"/proc/{self.holder.pid}/root{path}")

    def processes(self):
        """The living ones, without the holder."""
        network, found = os.readlink(f"/proc/{self.holder.pid}/ns/net"), []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/net") == network:
                    found.append(int(pid))
        return [pid for pid in found if pid != self.holder.pid]

    def signal_all(self, number):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def close(self):
        self.holder.kill()
        self.holder.communicate()


class Host(Daemon):
    def __init__(self, cluster, name, number):
        self.name, self.number, self.switch, self.folder = name, number, cluster.switch, cluster.admin.folder / name
        self.socket, self.sessions = self.folder / "sock", self.folder / "sessions"
        self.config, self.log = self.folder / "mpid.toml", self.folder / "log"
        self.program, self.process = [cluster.bin / "mpid"], None
        self.folder.mkdir()
        self.inside, self.cgroup = Namespaces(), make_cgroup(f"mpid-test-{uuid.uuid4().hex}")
        self.sh = self.inside.sh
        self.switch.sh(f"ip link add port{number} master switch up type veth "
                       f"peer name eth0 netns {self.inside.holder.pid}")
        self.sh(f"""hostname {name}; mount -t tmpfs none /run
            printf '%s\\n' 'link set lo up' 'link set eth0 up' 'addr add 10.77.0.{number}/24 dev eth0' \\
                'link add docker0 up type bridge' 'addr add 172.17.0.1/16 dev docker0' | ip -batch -""")

    def replace_file(self, path, text):
        """On this host alone."""
        copy = self.folder / uuid.uuid4().hex
        copy.write_text(text)
        self.sh(f"mount --bind {copy} {path}")

    def start(self):
        join = f"echo $$ > {self.cgroup}/cgroup.procs;" if self.cgroup else ""
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                ["sh", "-ec", f'{join} exec "$@"', "-", *self.inside.enter, *self.program, "--config", self.config],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def link(self, state):
        self.switch.sh(f"ip link set port{self.number} {state}")

    def freeze(self):
        def is_frozen():
            self.inside.signal_all(signal.SIGSTOP)
            return all(process_state(pid) in ("T", "Z", "") for pid in self.inside.processes())
        soon(is_frozen, 1)  # a parent in vfork cannot stop

    def thaw(self):
        self.inside.signal_all(signal.SIGCONT)

    def crash(self):
        self.freeze()  # so that no process lives to report another's death
        assert soon(lambda: self.inside.signal_all(signal.SIGKILL) or not self.inside.processes())
        if self.process:
            self.process.wait()

    def boot(self):
        self.replace_file("/proc/sys/kernel/random/boot_id", f"{uuid.uuid4()}\n")
        self.link("up")
        self.start()

    def close(self):
        self.crash()
        self.inside.close()
        if self.cgroup:
            assert soon(lambda: "populated 0" in (self.cgroup / "cgroup.events").read_text())
            for folder, _, _ in os.walk(self.cgroup, topdown=False):
                os.rmdir(folder)


class HostCluster(LoopbackCluster):
    """A context manager. Its hosts can be changed before start()."""

    def __init__(self, names, bin=BIN):
        self.scratch = tempfile.TemporaryDirectory(prefix="mpid-test-")
        self.admin, self.bin, self.switch, self.nodes = User(Path(self.scratch.name), bin), bin, Namespaces(), []
        self.admin.folder.chmod(0o755)
        self.switch.sh("ip link add switch up type bridge")
        output_of(self.admin.run("mpictl keygen cluster.key"))
        self.nodes = [Host(self, name, number) for number, name in enumerate(names, 1)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.close()
        self.switch.close()
        self.scratch.cleanup()

    def configure(self, **settings):
        common = dict(nodes=[f"{node.name}=10.77.0.{node.number}" for node in self.nodes], allow_root=True, slots=2,
                      key_file=str(self.admin.folder / "cluster.key")) | settings
        for node in self.nodes:
            own = dict(socket=str(node.socket), state_dir=str(node.folder / "state"), session_root=str(node.sessions))
            node.config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in (common | own).items()))

    def start(self, **settings):
        self.configure(**settings)
        for node in self.nodes:
            node.start()
        assert soon(self.all_up), "".join(node.log.read_text() for node in self.nodes)
        return self
