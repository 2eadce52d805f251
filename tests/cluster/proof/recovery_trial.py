"""Ranks or nodes die at random moments of a job that is meant to outlive them."""

import contextlib
import random
import signal
import threading
import time

from faults import IN, OUT, firewall, freeze, reboot, send, signal_to, supervisor
from harness import PATIENCE
from harness.survivors import GO_ON, assert_right_answer, losses_in
from site_under_test import status_of
from trial import names_of

RANKS_PER_NODE = 2


@contextlib.contextmanager
def kill_ranks(trial):
    """Up to three, on any nodes, at once or in quick succession."""
    def inject():
        pids = [pid for node in trial.hosts for pid in trial.processes("survivor", node)]
        for pid in trial.random.sample(pids, min(len(pids) // 2, trial.random.randint(1, 3))):
            send(pid, signal.SIGKILL)
            trial.victims += 1
            time.sleep(trial.random.choice([0, 0.001, 0.02]) * trial.random.random())
    yield inject


RECOVERY_FAULTS = {
    "outlive ranks": kill_ranks,
    "outlive a supervisor": signal_to(supervisor, signal.SIGKILL),
    "outlive a node's reboot": reboot,
    "outlive a cut link": firewall([[IN, OUT]]),
    "outlive a frozen node": freeze,
}
# Ranks get half of all trials. Those take no timeout, and have more moments to try.
RECOVERY_PLAN = [name for other in list(RECOVERY_FAULTS)[1:] for name in ("outlive ranks", other)]


class RecoveryTrial:
    """programs/survivor.c runs on n1 to n3, and may put replacements on n4 too. The lead's node, n1, is spared."""

    def __init__(self, site, uid, name, seed):
        self.site, self.uid, self.name, self.seed = site, uid, name, seed
        self.random = random.Random(seed)
        self.hosts = site.nodes[:self.random.choice([1, 2, 3] if name == "outlive ranks" else [2, 3])]
        self.node = self.random.choice(self.hosts[1:] or self.hosts)
        self.transports = self.random.choice(["shm,tcp", "tcp"])
        self.replaces = self.random.random() < 0.4
        self.is_ending = name == "outlive ranks" and self.random.random() < 0.2
        self.victims, self.output, self.errors = 0, "", ""

    def __str__(self):
        return (f"trial-{self.seed}: {self.name} with {names_of(self.hosts)}, on {self.node.name}, over "
                f"{self.transports}, replacing: {self.replaces}, at the end: {self.is_ending}")

    def processes(self, name, node=None):
        statuses = {pid: status_of(pid) for pid in (node or self.node).inside.processes()}
        return [pid for pid, status in statuses.items() if status.get("Name") == name]

    def run(self):
        """Returns the job's status, and no time for a failure."""
        go = self.site.home(self.uid) / f"go-{self.seed}"
        job = self.site.launch(self.uid, self.site.nodes[0], [
            "submit", *GO_ON.split(), "--set", f"transports={self.transports}", "--hosts", names_of(self.hosts),
            "--per-node", RANKS_PER_NODE, "survivor", *["-r"] * self.replaces, "-f", "data", "-u", go, self.seed, 1])
        try:
            self.disturb(job, go)
        finally:
            job.kill()
        self.judge(job.returncode)
        self.site.assert_idle_and_clean()
        return job.returncode, 0

    def disturb(self, job, go):
        ready, has_lost = threading.Event(), threading.Event()
        readers = [threading.Thread(target=self.read, args=arguments, daemon=True)
                   for arguments in ((job.stdout, "output", ready), (job.stderr, "errors", has_lost))]
        for reader in readers:
            reader.start()
        assert ready.wait(PATIENCE), "the job does not start"
        time.sleep(0.1 * self.random.random())
        with RECOVERY_FAULTS[self.name](self) as inject:
            if self.is_ending:
                go.touch()
            inject()
            assert self.is_ending or has_lost.wait(PATIENCE), "the loss is not noticed"
            if self.random.random() < 0.5:  # otherwise the node comes back while the job still runs
                go.touch()
                job.wait(PATIENCE)
        time.sleep(0.1 * self.random.random())
        go.touch()
        job.wait(PATIENCE)
        for reader in readers:
            reader.join()

    def read(self, stream, attribute, event):
        for line in stream:
            setattr(self, attribute, getattr(self, attribute) + line)
            event.set()
        event.set()

    def judge(self, status):
        """A rank that is killed after the last agreement is not replaced."""
        assert status == 0, self.errors
        losses = losses_in(self.errors)
        ranks = RANKS_PER_NODE * len(self.hosts)
        if self.name == "outlive ranks":
            fewest, kills = ranks - self.victims, sum("SIGKILL" in loss for loss in losses)
            assert kills == self.victims or (self.is_ending and kills < self.victims), self.errors
        else:
            fewest = ranks - RANKS_PER_NODE
            assert any(self.node.name in loss for loss in losses), self.errors
        survivors = range(fewest, ranks + 1) if self.is_ending else [ranks if self.replaces else fewest]
        assert_right_answer(self.output, survivors)
