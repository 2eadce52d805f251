"""What can go wrong. Each fault is a context manager on a Trial: it is set up, and yields a function that strikes.

When the context ends, the fault is mended. `endings` has how the job may fail: statuses, with patterns for the cause.
"""

import contextlib
import errno
import os
import resource
import signal
import subprocess
from dataclasses import dataclass, field
from typing import Callable

from harness import PATIENCE, soon
from site_under_test import descriptors_of

NODE_TIMEOUT = 3
BRIEF = NODE_TIMEOUT / 8
LONG = 2 * NODE_TIMEOUT + 1

LOST = r"(lost node {node}\b|node {node} (is down|went down|lost the job's)|lead on node {node}|{node} stood still)"
# TCP takes a second or more to repeat each lost packet of a handshake.
NO_HANDSHAKE = r"no answer within 3s|did not reach port \d+ of node n1 within 3s"
DAEMON_GONE = r"({node} is down|mpid (closed the connection|does not answer)|{node}.* mpid|mpid.* ({node}|this node))"
NO_ROOM = r"{node}\b.*No space left"


@dataclass
class Fault:
    name: str
    arrange: Callable
    endings: dict = field(default_factory=dict)  # at any moment
    launch_endings: dict = field(default_factory=dict)  # only until the ranks run
    lasts: float = 0  # at most; it is mended sooner if the job ends
    fatal: bool = False  # a job that it strikes in mid-run cannot succeed
    takes_node: bool = False  # so other jobs there may end too


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def signal_to(find, number):
    @contextlib.contextmanager
    def arrange(trial):
        struck = []

        def strike():
            struck.extend(find(trial))
            for pid in struck:
                send(pid, number)
            return bool(struck)
        yield strike
        for pid in struck if number == signal.SIGSTOP else []:
            send(pid, signal.SIGCONT)
    return arrange


def rank(trial):
    return trial.processes("work")[:1]


def supervisor(trial):
    return trial.processes("mpid-supervisor")


def daemon(trial):
    return [trial.node.process.pid]


def client(trial):
    return [trial.job.process.pid] if trial.job.process.returncode is None else []


def end_of_daemon(number):
    @contextlib.contextmanager
    def arrange(trial):
        yield lambda: trial.node.process.send_signal(number)
        trial.node.process.wait(PATIENCE)
        trial.node.start()
    return arrange


def firewall(chains, match=""):
    @contextlib.contextmanager
    def arrange(trial):
        rules = "".join(f"chain {hook} {{ type filter hook {hook} priority 0; {side} eth0 {match} drop; }}; "
                        for hook, side in (trial.random.choice(chains)))
        nft = [*trial.node.inside.enter, "nft"]
        yield lambda: subprocess.run([*nft, f"table ip fault {{ {rules} }}"], check=True)
        subprocess.run([*nft, "delete table ip fault"], check=True)
    return arrange


IN, OUT = ("input", "iifname"), ("output", "oifname")


@contextlib.contextmanager
def freeze(trial):
    yield trial.node.freeze
    trial.node.thaw()


@contextlib.contextmanager
def reboot(trial):
    def strike():
        trial.node.freeze()
        trial.node.link("down")
        trial.node.crash()
    yield strike
    trial.node.boot()


def full_disk(name):
    @contextlib.contextmanager
    def arrange(trial):
        folder = trial.node.inside.path(trial.node.folder / name)

        def fill(path, block):
            try:
                with open(path, "wb", buffering=0) as file:
                    while block:
                        file.write(block)
            except OSError as error:
                assert error.errno == errno.ENOSPC
                return False
            return True

        def strike():
            fill(folder / "filler", bytes(1 << 16))
            count = 0
            while name == "sessions" and fill(folder / f"filler{count}", b""):  # a folder takes no block, but an inode
                count += 1
        yield strike
        for filler in folder.glob("filler*"):
            filler.unlink()
    return arrange


def limit(find, kind, choose):
    @contextlib.contextmanager
    def arrange(trial):
        before = {}

        def strike():
            for pid in find(trial):
                with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                    before[pid] = trial.set_soft_limit(pid, kind, choose(trial, pid))
            return bool(before)
        yield strike
        for pid, soft in before.items():
            with contextlib.suppress(ProcessLookupError):
                trial.set_soft_limit(pid, kind, soft)
    return arrange


def few_descriptors(trial, pid):
    return descriptors_of(pid) + trial.random.randrange(-2, 8)


def few_processes(trial, _):
    return trial.random.randrange(1, 16)


def clock_step(with_restart):
    """Only the daemons read the wall clock."""
    @contextlib.contextmanager
    def arrange(trial):
        node, link, plain = trial.node, trial.node.folder / trial.name, trial.node.program

        def restart(program):
            node.program = program
            node.stop()
            node.start()
            assert soon(trial.site.all_up, pause=0.1)

        def strike():
            link.symlink_to(str(trial.random.choice([-72, -2, 2, 72]) * 3600))
            if with_restart:
                restart(node.program)
        restart(["env", f"LD_PRELOAD={trial.site.bin}/../clock.so", f"CLOCK_STEP={link}", *plain])
        trial.afterwards.callback(restart, plain)
        yield strike
    return arrange


DESCRIPTORS = {125: r"Too many open files|{node} is down", 126: "Too many open files",
               16: r"on {node}: MPI_Init: .*ulimit -n"}  # ranks inherit the limit
FAULTS = [
    Fault("kill a rank", signal_to(rank, signal.SIGKILL), {137: r"rank \d+ .*on node {node} was killed by SIGKILL"},
          fatal=True),
    Fault("stop a rank", signal_to(rank, signal.SIGSTOP), lasts=LONG),
    Fault("kill a supervisor", signal_to(supervisor, signal.SIGKILL),
          {125: LOST + "|supervisor on node {node}"}, fatal=True),
    Fault("stop a supervisor briefly", signal_to(supervisor, signal.SIGSTOP), lasts=BRIEF),
    Fault("stop a supervisor", signal_to(supervisor, signal.SIGSTOP), {125: LOST}, lasts=LONG, fatal=True),
    Fault("kill a daemon", end_of_daemon(signal.SIGKILL), launch_endings={125: DAEMON_GONE}, lasts=BRIEF),
    Fault("kill a daemon for long", end_of_daemon(signal.SIGKILL), launch_endings={125: DAEMON_GONE}, lasts=LONG),
    Fault("restart a daemon", end_of_daemon(signal.SIGTERM), launch_endings={125: DAEMON_GONE}),
    Fault("stop a daemon briefly", signal_to(daemon, signal.SIGSTOP), lasts=BRIEF),
    Fault("stop a daemon", signal_to(daemon, signal.SIGSTOP), launch_endings={125: LOST + "|node {node} .* is stalled"},
          lasts=LONG),
    Fault("kill the client", signal_to(client, signal.SIGKILL), {-signal.SIGKILL: ""}, fatal=True),
    Fault("interrupt the client", signal_to(client, signal.SIGINT), {130: "interrupted", -signal.SIGINT: ""},
          fatal=True),
    Fault("stop the client", signal_to(client, signal.SIGSTOP), lasts=LONG),
    Fault("cut a link briefly", firewall([[IN, OUT]]), lasts=BRIEF, takes_node=True),
    Fault("cut a link", firewall([[IN, OUT]]), {125: LOST}, lasts=LONG, fatal=True, takes_node=True),
    Fault("cut a link one way", firewall([[IN], [OUT]]), {125: LOST}, lasts=LONG, fatal=True, takes_node=True),
    Fault("drop packets", firewall([[IN, OUT]], "numgen random mod 100 < 5"), launch_endings={125: NO_HANDSHAKE},
          lasts=1, takes_node=True),
    Fault("freeze a node briefly", freeze, lasts=BRIEF),
    Fault("freeze a node", freeze, {125: LOST}, lasts=LONG, fatal=True, takes_node=True),
    Fault("reboot a node", reboot, {125: f"{LOST}|{DAEMON_GONE}"}, lasts=BRIEF, fatal=True, takes_node=True),
    Fault("fill the state disk", full_disk("state"), launch_endings={125: NO_ROOM}, lasts=1),
    Fault("fill the session disk", full_disk("sessions"), launch_endings={125: NO_ROOM}, lasts=1),
    Fault("leave a daemon few descriptors", limit(daemon, resource.RLIMIT_NOFILE, few_descriptors),
          launch_endings=DESCRIPTORS, lasts=1),
    Fault("leave a supervisor few descriptors", limit(supervisor, resource.RLIMIT_NOFILE, few_descriptors),
          launch_endings=DESCRIPTORS, lasts=1),
    Fault("leave the user few processes", limit(daemon, resource.RLIMIT_NPROC, few_processes),
          launch_endings={125: r"{node}\b.*(processes|ulimit -u)"}, lasts=1),
    Fault("step the clock", clock_step(with_restart=False), lasts=BRIEF),
    Fault("step the clock and restart", clock_step(with_restart=True), launch_endings={125: DAEMON_GONE}, lasts=LONG),
]
