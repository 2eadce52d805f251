"""The faults. Each is a context manager on a Trial: it yields a function that injects the fault, and removes the fault
on exit.
"""

import contextlib
import errno
import os
import resource
import signal
import subprocess
from dataclasses import dataclass, field
from typing import Callable

from harness import soon
from site_under_test import descriptors_of

NODE_TIMEOUT = 3
BRIEF = NODE_TIMEOUT / 8
LONG = 2 * NODE_TIMEOUT + 1
MPI_ERR_OTHER = 16  # the exit status after a failed MPI_Init, whose rank prints a message of its own
MPI_ERR_SPAWN = 53

LOST = r"(lost node {node}\b|node {node} (is down|went down|lost the job's)|lead on node {node}|{node} stood still)"
# TCP takes a second or more to repeat each lost packet of a handshake.
NO_HANDSHAKE = r"no answer within 3s|did not reach port \d+ of node n1 within 3s"
# The end of a daemon may fail a launch in two cases only: it is the daemon of the submitting node, or it stays away for
# longer than a launch waits. Trial.allowed_causes() tells which holds.
OWN_DAEMON_GONE = r"mpid closed the connection before it answered|mpid does not answer at|was lost while mpid was down"
OTHER_DAEMON_GONE = r"node {node} is down"
LAUNCH_WAITS = min(2, NODE_TIMEOUT / 2)
NO_ROOM = r"{node}\b.*No space left"


@dataclass
class Fault:
    name: str
    context: Callable
    failures: dict = field(default_factory=dict)  # how the job may fail: exit statuses, with patterns for the message
    launch_failures: dict = field(default_factory=dict)  # the same, but only until the ranks run
    seconds: float = 0  # the fault is removed after this long, or when the job ends
    fatal: bool = False  # a job whose ranks run cannot succeed
    affects_other_jobs: bool = False  # so the bystander job keeps off the faulty node


def send(pid, number):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def signal_to(find, number):
    @contextlib.contextmanager
    def context(trial):
        pids = []

        def inject():
            pids.extend(find(trial))
            for pid in pids:
                send(pid, number)
            return bool(pids)
        yield inject
        for pid in pids if number == signal.SIGSTOP else []:
            send(pid, signal.SIGCONT)
    return context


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
    def context(trial):
        yield lambda: trial.end_daemon(number)
        trial.start_daemon()
    return context


def firewall(chains, match=""):
    @contextlib.contextmanager
    def context(trial):
        rules = "".join(f"chain {hook} {{ type filter hook {hook} priority 0; {side} eth0 {match} drop; }}; "
                        for hook, side in (trial.random.choice(chains)))
        nft = [*trial.node.inside.enter, "nft"]
        yield lambda: subprocess.run([*nft, f"table ip fault {{ {rules} }}"], check=True)
        subprocess.run([*nft, "delete table ip fault"], check=True)
    return context


IN, OUT = ("input", "iifname"), ("output", "oifname")


@contextlib.contextmanager
def freeze(trial):
    yield trial.node.freeze
    trial.node.thaw()


@contextlib.contextmanager
def reboot(trial):
    def inject():
        trial.ended_daemon = True
        trial.node.freeze()
        trial.node.link("down")
        trial.node.crash()
    yield inject
    trial.node.boot()


def full_disk(name):
    @contextlib.contextmanager
    def context(trial):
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

        def inject():
            fill(folder / "filler", bytes(1 << 16))
            count = 0
            while name == "sessions" and fill(folder / f"filler{count}", b""):  # a folder takes no block, but an inode
                count += 1
        yield inject
        for filler in folder.glob("filler*"):
            filler.unlink()
    return context


def limit(find, kind, choose):
    @contextlib.contextmanager
    def context(trial):
        before = {}

        def inject():
            for pid in find(trial):
                with contextlib.suppress(ProcessLookupError, FileNotFoundError):
                    before[pid] = trial.set_soft_limit(pid, kind, choose(trial, pid))
            return bool(before)
        yield inject
        for pid, soft in before.items():
            with contextlib.suppress(ProcessLookupError):
                trial.set_soft_limit(pid, kind, soft)
    return context


def few_descriptors(trial, pid):
    return descriptors_of(pid) + trial.random.randrange(-2, 8)


def few_processes(trial, _):
    return trial.random.randrange(1, 16)


def clock_step(with_restart):
    """Steps the clock of the daemon alone, since no other process of a job reads the wall clock."""
    @contextlib.contextmanager
    def context(trial):
        node, link, plain = trial.node, trial.node.folder / trial.name, trial.node.program

        def restart(program):
            node.program = program
            node.stop()
            node.start()
            assert soon(trial.site.all_up, pause=0.1)

        def inject():
            link.symlink_to(str(trial.random.choice([-72, -2, 2, 72]) * 3600))
            if with_restart:
                trial.end_daemon(signal.SIGTERM)
                trial.start_daemon()
        restart(["env", f"LD_PRELOAD={trial.site.bin}/../clock.so", f"CLOCK_STEP={link}", *plain])
        trial.afterwards.callback(restart, plain)
        yield inject
    return context


DESCRIPTORS = {125: "Too many open files", 126: "Too many open files",
               MPI_ERR_SPAWN: r"node {node}\b.*Too many open files",
               MPI_ERR_OTHER: r"on {node}: MPI_Init: .*ulimit -n"}  # ranks inherit the limit
FAULTS = [
    Fault("kill a rank", signal_to(rank, signal.SIGKILL), {137: r"rank \d+ .*on node {node} was killed by SIGKILL"},
          fatal=True),
    Fault("stop a rank", signal_to(rank, signal.SIGSTOP), seconds=LONG),
    Fault("kill a supervisor", signal_to(supervisor, signal.SIGKILL),
          {125: LOST + "|supervisor on node {node}"}, fatal=True),
    Fault("stop a supervisor briefly", signal_to(supervisor, signal.SIGSTOP), seconds=BRIEF),
    Fault("stop a supervisor", signal_to(supervisor, signal.SIGSTOP), {125: LOST}, seconds=LONG, fatal=True),
    Fault("kill a daemon", end_of_daemon(signal.SIGKILL), seconds=BRIEF),
    Fault("kill a daemon for long", end_of_daemon(signal.SIGKILL), seconds=LONG),
    Fault("restart a daemon", end_of_daemon(signal.SIGTERM)),
    Fault("stop a daemon briefly", signal_to(daemon, signal.SIGSTOP), seconds=BRIEF),
    Fault("stop a daemon", signal_to(daemon, signal.SIGSTOP),
          launch_failures={125: LOST + "|node {node} .* is stalled"}, seconds=LONG),
    Fault("kill the client", signal_to(client, signal.SIGKILL), {-signal.SIGKILL: ""}, fatal=True),
    Fault("interrupt the client", signal_to(client, signal.SIGINT), {130: "interrupted", -signal.SIGINT: ""},
          fatal=True),
    Fault("stop the client", signal_to(client, signal.SIGSTOP), seconds=LONG),
    Fault("cut a link briefly", firewall([[IN, OUT]]), seconds=BRIEF, affects_other_jobs=True),
    Fault("cut a link", firewall([[IN, OUT]]), {125: LOST}, seconds=LONG, fatal=True, affects_other_jobs=True),
    Fault("cut a link one way", firewall([[IN], [OUT]]), {125: LOST}, seconds=LONG, fatal=True,
          affects_other_jobs=True),
    Fault("drop packets", firewall([[IN, OUT]], "numgen random mod 100 < 5"), launch_failures={125: NO_HANDSHAKE},
          seconds=1, affects_other_jobs=True),
    Fault("freeze a node briefly", freeze, seconds=BRIEF),
    Fault("freeze a node", freeze, {125: LOST}, seconds=LONG, fatal=True, affects_other_jobs=True),
    Fault("reboot a node", reboot, {125: LOST}, seconds=BRIEF, fatal=True, affects_other_jobs=True),
    Fault("fill the state disk", full_disk("state"), launch_failures={125: NO_ROOM}, seconds=1),
    Fault("fill the session disk", full_disk("sessions"), launch_failures={125: NO_ROOM}, seconds=1),
    Fault("leave a daemon few descriptors", limit(daemon, resource.RLIMIT_NOFILE, few_descriptors),
          launch_failures=DESCRIPTORS, seconds=1),
    Fault("leave a supervisor few descriptors", limit(supervisor, resource.RLIMIT_NOFILE, few_descriptors),
          launch_failures=DESCRIPTORS, seconds=1),
    Fault("leave the user few processes", limit(daemon, resource.RLIMIT_NPROC, few_processes),
          launch_failures={125: r"{node}\b.*(processes|ulimit -u)"}, seconds=1),
    Fault("step the clock", clock_step(with_restart=False), seconds=BRIEF),
    Fault("step the clock and restart", clock_step(with_restart=True), seconds=LONG),
]
