"""One fault, at one moment of one job, with another user's job beside it."""

import contextlib
import random
import re
import resource
import subprocess
import threading
import time

from faults import BRIEF, LAUNCH_WAITS, LONG, LOST, MPI_ERR_OTHER, OTHER_DAEMON_GONE, OWN_DAEMON_GONE
from harness import PATIENCE, soon
from site_under_test import assert_output_of_work, status_of

PHASES = "launch", "launch", "run", "teardown"


class Job:
    """A run of programs/work.c that is submitted on `node`."""

    def __init__(self, site, uid, node, name, options, data=b"", pause_ms=100, spawn_on=()):
        self.go, self.data, self.output = site.home(uid) / f"go-{name}", data, ""
        self.ready, self.ending, self.ended = threading.Event(), threading.Event(), threading.Event()
        source = site.home(uid) / "input"
        source.write_bytes(data)
        with source.open() as stdin:
            self.process = site.launch(uid, node, ["submit", "--name", name, "--set", "grace=500ms", "--timeout", "1h",
                                                   *options, "work", self.go, pause_ms, *spawn_on], stdin)
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        for line in self.process.stdout:
            self.output += line
            if line in ("ready\n", "ending\n"):
                getattr(self, line.strip()).set()
        self.errors = self.process.communicate()[1]
        for event in self.ended, self.ready, self.ending:
            event.set()

    def assert_finishes_right(self, ranks):
        self.go.touch()
        assert self.ended.wait(PATIENCE), "the job hangs"
        assert self.process.returncode == 0, self.errors
        assert_output_of_work(self.output, ranks, self.data)


class Trial:
    """The job is submitted on n1, and runs on n2, n3 and mostly n1. The fault is on one of these; n4 is spared."""

    def __init__(self, site, uid, fault, seed, durations):
        self.site, self.uid, self.fault, self.name, self.durations = site, uid, fault, f"trial-{seed}", durations
        self.random = random.Random(seed)
        self.phase = self.random.choice(PHASES)
        self.hosts = site.nodes[self.random.choice([0, 0, 1]):3]
        self.node = self.random.choice(self.hosts if "rank" in fault.name else site.nodes[:3])
        self.queued = self.random.random() < 0.3
        self.spawn_on = [self.random.choice(self.hosts).name] if self.random.random() < 0.25 else []
        self.afterwards = contextlib.ExitStack()
        self.ended_daemon, self.daemon_away_seconds = False, 0

    def __str__(self):
        return (f"{self.name}: {self.fault.name} on {self.node.name} in the {self.phase} of a "
                f"{'dedicated' if self.queued else 'shared'} job on {names_of(self.hosts)}, "
                f"spawning on {self.spawn_on}")

    def processes(self, name):
        """The job's processes of this name on the faulty node. Waits until there is one, or the job ends."""
        while not self.job.ended.is_set():
            statuses = {pid: status_of(pid) for pid in self.node.inside.processes()}
            found = [pid for pid, status in statuses.items()
                     if status.get("Name") == name and status["Uid"].split()[0] == str(self.uid)]
            if found or self.job.ending.is_set():
                return found
            time.sleep(0.002)
        return []

    def set_soft_limit(self, pid, kind, soft):
        """Returns the old limit. Root may lack the right to change another user's limits, so the owner does it."""
        owner = int(status_of(pid).get("Uid", "0").split()[0])
        if owner == 0:
            return resource.prlimit(pid, kind, (soft, resource.prlimit(pid, kind)[1]))[0]
        assert kind == resource.RLIMIT_NOFILE
        subprocess.run(["prlimit", f"--pid={pid}", f"--nofile={soft}:"], user=owner, group=owner, capture_output=True)
        return resource.getrlimit(kind)[1]

    def end_daemon(self, number):
        self.ended_daemon, self.daemon_ended_at = True, time.monotonic()
        self.node.process.send_signal(number)

    def start_daemon(self):
        """Measures how long the daemon was away, which depends on the machine's load."""
        self.node.process.wait(PATIENCE)
        self.node.start()
        assert soon(lambda: self.site.ask(self.node, "nodes"), pause=0.05)
        self.daemon_away_seconds = time.monotonic() - self.daemon_ended_at

    def run(self):
        """Returns the job's status, and the seconds from the fault to its end if it failed."""
        with self.afterwards:
            with self.fault.context(self) as inject:
                spared = [node for node in self.site.nodes
                          if node is not self.node or not self.fault.affects_other_jobs]
                bystander = self.start(self.uid + 1, spared[-1], f"beside-{self.name}",
                                       ["--hosts", names_of(spared), "--per-node", 1], pause_ms=250)
                assert bystander.ready.wait(PATIENCE)
                self.start_job()
                self.await_moment()
                running, injected, began = self.job.ready.is_set(), inject() is not False, time.monotonic()
                self.job.ended.wait(self.fault.seconds * (self.random.random() if self.fault.seconds == BRIEF else 1))
            must_fail = injected and self.fault.fatal and self.phase == "run"
            if not must_fail:
                self.job.go.touch()
            assert self.job.ended.wait(PATIENCE), "the job hangs"
            seconds = time.monotonic() - began
            self.judge(running)
            bystander.assert_finishes_right(len(spared))
            self.site.assert_idle_and_clean()
            self.check_record()
        return self.job.process.returncode, seconds if self.job.process.returncode else 0

    def start(self, *arguments, **options):
        job = Job(self.site, *arguments, **options)
        self.afterwards.callback(job.process.kill)
        return job

    def start_job(self):
        per_node = 1 if self.queued else 2
        self.ranks = per_node * len(self.hosts) + len(self.spawn_on)
        options = ["--hosts", names_of(self.hosts), "--per-node", per_node, *["--dedicated"] * self.queued]
        self.job = self.start(self.uid, self.site.nodes[0], self.name, options, self.random.randbytes(100_000),
                              spawn_on=self.spawn_on)

    def await_moment(self):
        """Sleeps until a random moment of the phase. A launch's duration depends on the load, so it is measured."""
        if self.phase != "launch":
            began = time.monotonic()
            assert self.job.ready.wait(PATIENCE)
            self.durations["launch"] = (self.durations["launch"] + time.monotonic() - began) / 2
        if self.phase == "teardown":
            self.job.go.touch()
            assert self.job.ending.wait(PATIENCE)
        assert self.phase == "launch" or self.job.process.returncode in (None, 0), self.job.errors
        span = {"launch": self.durations["launch"], "run": 0.2, "teardown": self.durations["launch"] / 8}[self.phase]
        time.sleep(span * self.random.random() ** 1.5)

    def allowed_causes(self, status, was_running):
        """Patterns for the message of a job that failed with this status. docs/reliability.md has the promises."""
        tables = [self.fault.failures] + ([] if was_running else [self.fault.launch_failures])
        patterns = [table[status] for table in tables if status in table]
        if status == 125 and self.node is self.site.nodes[0]:
            if "cut" in self.fault.name:
                patterns.append(LOST.format(node=r"n\d"))  # to a node that is cut off, the others are lost
            if self.ended_daemon and (self.fault.fatal or not was_running):  # here mpictl outlives a reboot
                patterns.append(OWN_DAEMON_GONE)
        elif status == 125 and not was_running and self.daemon_away_seconds > LAUNCH_WAITS:
            patterns.append(OTHER_DAEMON_GONE)
        return [pattern.format(node=self.node.name) for pattern in patterns]

    def judge(self, was_running):
        status, errors = self.job.process.returncode, self.job.errors
        if status == 0:
            return self.job.assert_finishes_right(self.ranks)
        messages = [line for line in errors.splitlines() if not re.match(r"mpictl: job \S+ waits for", line)]
        from_ranks = [line for line in messages if line.startswith("mpid: rank ") and status == MPI_ERR_OTHER]
        assert len(messages) - len(from_ranks) == (status > 0), (status, errors)
        assert any(re.search(pattern, "".join(messages)) for pattern in self.allowed_causes(status, was_running)), \
            f"status {status} with {errors!r}; its daemon was away for {self.daemon_away_seconds:.1f} s"

    def check_record(self):
        """If the job has a record, the record has the exit status that mpictl had."""
        def statuses():
            jobs = self.site.ask(self.site.nodes[0], "jobs", "--all")
            return [job["exit_status"] for job in jobs if job["name"] == self.name]
        status = self.job.process.returncode
        allowed = [[0]] if status == 0 else [[], [0], [143]] if status < 0 else [[], [status]]
        assert soon(lambda: statuses() in allowed, LONG, pause=0.5), f"status {status}, but recorded: {statuses()}"


def names_of(nodes):
    return ",".join(node.name for node in nodes)
