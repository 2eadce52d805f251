"""Two VMs, n1 and n2, that run mpid and are joined by soft-RoCE. Each has rxe0 and rxe1, on wires of their own."""

import hashlib
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("MPID_BUILD", HERE.parents[1] / "build"))
sys.path.insert(0, str(HERE.parent / "system"))

import machines  # noqa: E402
from machines import BED, CACHE, VirtualMachine, base_root  # noqa: E402

PACKAGES = ["ibverbs-providers", "ibverbs-utils", "perftest", "kmod"]
MODULES = ["virtio_net", "9pnet_virtio", "9p", "crc32_generic", "ib_uverbs", "rdma_rxe", "dummy", "sch_ingress",
           "cls_u32", "act_gact"]
PACKET_BYTES = 4096  # what RoCE makes of the wire's MTU
PORTS = range(2)
ADD_DEVICES = "rdma link add rxe0 type rxe netdev eth0; rdma link add rxe1 type rxe netdev eth1"
START = """
mount -t proc none /proc; mount -t sysfs none /sys; ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin; mount -t 9p -o ro,trans=virtio,msize=512000 share /mnt; cp -a /mnt/mpid/. /usr/local; ldconfig
mount -t cgroup2 none /sys/fs/cgroup
hostname n{number}; ip link set lo up; ip addr add 10.78.0.{number}/24 dev eth0; ip link set eth0 mtu 4200 up
ip addr add 10.77.0.{number}/24 dev eth1; ip link set eth1 mtu 4200 up
mkdir -p /etc/mpid; install -m 600 /mnt/cluster.key /etc/mpid
printf '%s\\n' 'nodes = ["n[1-2]=10.78.0.[1-2]"]' 'slots = 2' >/etc/mpid/mpid.toml
"""


def soon(condition):
    """Each look costs an emulated CPU much, so they are far apart."""
    return machines.soon(condition, seconds=120, pause=0.5)


def image():
    """It is made once."""
    root = base_root(*PACKAGES)
    recipe = hashlib.sha256(f"{root} {MODULES}".encode() + (BED / "make-vm").read_bytes())
    folder = CACHE / f"vm-rdma-{recipe.hexdigest()[:12]}"
    if not folder.exists():
        draft = Path(f"{folder}-{os.getpid()}")
        subprocess.run([BED / "make-vm", root, draft, *MODULES], check=True)
        draft.rename(folder)
    return folder


class Node(VirtualMachine):
    def __init__(self, number, folder, wires, cpus):
        self.number, self.folder = number, folder
        cards = []
        for port, wire in enumerate(wires):
            cards += ["-netdev", f"socket,id=wire{port},fd={wire.fileno()}",
                      "-device", f"virtio-net-pci,netdev=wire{port},romfile=,mac=52:54:00:00:0{port}:0{number}"]
        self.boot(image(), folder / f"console{number}", systemd=False, cpus=cpus,
                  hardware=[*cards, "-virtfs",
                            f"local,path={folder},mount_tag=share,security_model=none,readonly=on"],
                  descriptors=[wire.fileno() for wire in wires])

    def set_up(self):
        assert self.read_line() == "ready"
        self.output(START.format(number=self.number) + ADD_DEVICES)
        self.start_daemon()

    def start_daemon(self, lockable="unlimited"):
        self.output(f"""if [ -e /run/mpid.pid ]; then
                          kill $(</run/mpid.pid); tail -s 0.1 --pid $(</run/mpid.pid) -f /dev/null
                        fi
                        prlimit --memlock={lockable} setsid mpid >>/var/log/mpid 2>&1 & echo $! >/run/mpid.pid""")
        assert soon(lambda: self.succeeds("mpictl nodes")), self.output("cat /var/log/mpid")

    def submit(self, arguments, before=""):
        return self.run(f"{before}\nmpictl submit --timeout 300s {arguments}", "alice")

    def resources(self):
        """How many queue pairs and registered regions programs hold."""
        return {kind: self.output(f"rdma resource show {kind}").count(" pid ") for kind in ("qp", "mr")}

    def counted(self, counter):
        """By each of the two devices."""
        return [int(count) for count in
                self.output(f"cat /sys/class/infiniband/rxe[01]/ports/1/hw_counters/{counter}").split()]

    def is_clean(self):
        return soon(lambda: not self.succeeds("pgrep -u alice || rdma resource | grep -E ' (ctx|mr) [1-9]'"))

    def state(self):
        console = (self.folder / f"console{self.number}").read_text()
        if self.qemu.poll() is not None:
            return console
        return console + self.run("""set +e; exec 2>&1; mpictl nodes; tail /var/log/mpid
                                     ps -o pid,stat,wchan:24,args -u alice -C mpid; grep -H eth /proc/net/dev
                                     tc -s qdisc; ip neighbour; rdma resource""").stdout


def fill_share(folder):
    """What the VMs see as /mnt. They install its folder mpid, with the build and the test programs, as /usr/local."""
    tree = folder / "mpid"
    shutil.copytree(BUILD / "stage", tree, symlinks=True)
    for program in (BUILD / "tests/mpi").iterdir():
        if program.is_file() and os.access(program, os.X_OK):
            shutil.copy(program, tree / "bin")
    for source in [*HERE.glob("*.c"), HERE.parent / "launch/programs/brood.c",
                   HERE.parent / "recovery/programs/survivor.c"]:
        subprocess.run([tree / "bin/mpicc", "-O2", f"-I{HERE.parents[1]}", source, "-o", tree / "bin" / source.stem],
                       check=True)
    subprocess.run([tree / "bin/mpictl", "keygen", folder / "cluster.key"], check=True, stdout=subprocess.DEVNULL)
    folder.chmod(0o755)


def share_program(program, folder):
    """Copies one of this machine's programs and its libraries, and returns the command that runs it in a VM."""
    target = folder / Path(program).name
    target.mkdir(exist_ok=True)
    for path in [program, *re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", program], text=True))]:
        if not re.match(r"lib(c|m|mpi|mpi_cxx)\.so", Path(path).name):
            shutil.copy(path, target)
    return f"--env LD_LIBRARY_PATH=/mnt/{target.name} /mnt/{target.name}/{target.name}"


def is_meshed(nodes):
    return soon(lambda: all(node.run("mpictl nodes --json").stdout.count('"up"') == len(nodes) for node in nodes))


@contextmanager
def running_nodes(folder, count=2, cpus=1):
    """On a busy machine, two emulated CPUs mostly wait for each other."""
    fill_share(folder)
    wires = [socket.socketpair(socket.AF_UNIX, socket.SOCK_STREAM) for _ in PORTS]
    nodes = []
    try:
        for number in range(1, count + 1):
            nodes.append(Node(number, folder, [wire[number - 1] for wire in wires], cpus))
        for node in nodes:
            node.set_up()
        assert is_meshed(nodes), [node.state() for node in nodes]
        yield nodes
    finally:
        for node in nodes:
            node.power_off()
        for wire in wires:
            for end in wire:
                end.close()
