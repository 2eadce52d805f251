"""Machines with a real systemd: containers that boot in a second, and a VM with all of the kernel's controllers."""

import base64
import os
import select
import shutil
import subprocess
import time
from pathlib import Path

BED = Path(__file__).resolve().parent / "bed"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mpid"
RUNTIME_LIBRARIES = ["libdw1", "libhwloc15", "libprotobuf-lite32", "libspdlog1.10", "libssl3"]
PATIENCE = 180
# On a busy host the guest kernel's check of its timer would fail.
KERNEL_OPTIONS = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"


def base_root(*packages):
    """Debian with the libraries that we need. It is made once."""
    root = CACHE / "-".join(["root", *RUNTIME_LIBRARIES, *packages])
    if not root.exists():
        draft = Path(f"{root}-{os.getpid()}")
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run([BED / "make-root", draft, *RUNTIME_LIBRARIES, *packages], check=True)
        draft.rename(root)
    return root


def root_with_build(build, root):
    """Installs a build under /usr/local, as an admin without packages would."""
    shutil.rmtree(root, ignore_errors=True)
    subprocess.run(["cp", "-a", base_root(), root], check=True)
    subprocess.run(["cmake", "--install", build, "--prefix", "/usr/local"], env=os.environ | {"DESTDIR": str(root)},
                   check=True, stdout=subprocess.DEVNULL)
    subprocess.run(["systemctl", "-q", f"--root={root}", "enable", "mpid"], check=True)
    (root / "etc/mpid").mkdir()
    return root


def soon(condition, seconds=60, pause=0.05):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(pause)
    return True


class Machine:
    def run(self, script, user="root"):
        raise NotImplementedError

    def output(self, script, user="root"):
        result = self.run(script, user)
        assert result.returncode == 0, result
        return result.stdout

    def succeeds(self, script, user="root"):
        return self.run(script, user).returncode == 0

    def detach(self, arguments):
        """Starts a job as alice, and returns its id once its first rank has printed something."""
        job = self.output(f"mpictl submit --detach {arguments}", "alice").strip()
        assert soon(lambda: self.succeeds(f"test -s mpid-{job}.out"))
        return job

    def is_clean(self):
        return soon(lambda: self.output(
            "pgrep -u alice || true; ls -A /var/spool/mpid; systemctl list-units --all --plain -q 'mpid-job-*'") == "")


class Host(Machine):
    bed_environment = os.environ | {"BED": f"mpid-test-{os.getpid()}"}

    def __init__(self, number, root):
        self.number = str(number)
        subprocess.run([BED / "host", "up", self.number, root], env=self.bed_environment, check=True,
                       stdout=subprocess.DEVNULL)

    def run(self, script, user="root"):
        return subprocess.run([BED / "host", "run", self.number, user, "bash", "-ec", f"cd /tmp; {script}"],
                              env=self.bed_environment, timeout=PATIENCE, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True)

    @classmethod
    def remove_all(cls):
        subprocess.run([BED / "host", "clean"], env=cls.bed_environment, check=True)


class VirtualMachine(Machine):
    def __init__(self, root, folder, modules=(), systemd=True, cpus=1):
        subprocess.run([BED / "make-vm", root, folder, *modules], check=True)
        self.boot(folder, folder / "console", systemd, cpus)

    def boot(self, image, console, systemd, cpus, hardware=(), descriptors=()):
        """Several VMs may run from one image of make-vm's. `hardware` are further options of qemu's."""
        first = "" if systemd else " first=/usr/local/sbin/test-agent"
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024", "-nodefaults", "-no-reboot",
             "-display", "none", "-serial", f"file:{console}", "-serial", "stdio", "-kernel", "vmlinuz", "-initrd",
             "initrd", "-append", f"{KERNEL_OPTIONS}{first}",
             # Without room for a second CPU, qemu before 8.1 leaves out the memory barriers that virtio relies on.
             "-smp", f"{cpus},maxcpus={max(cpus, 2)}",
             "-drive", "file=root.img,format=raw,if=virtio,snapshot=on", *hardware],
            cwd=image, pass_fds=descriptors, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def read_line(self):
        assert select.select([self.qemu.stdout], [], [], 2 * PATIENCE)[0], "the VM does not answer"
        return self.qemu.stdout.readline().rstrip("\n")

    def run(self, script, user="root"):
        print(user, base64.b64encode(f"cd /tmp; {script}".encode()).decode(), file=self.qemu.stdin, flush=True)
        status, *streams = self.read_line().split(" ")
        return subprocess.CompletedProcess(script, int(status), *(base64.b64decode(text).decode() for text in streams))

    def power_off(self):
        self.qemu.kill()
        self.qemu.wait()
