"""One fault in the middle of a sweep that a login node has taken."""

import contextlib
import random
import re
import signal
import time

import faults
from faults import BRIEF, LONG
from harness import PATIENCE, soon

TASKS = 24
TASK = "echo $MPID_RANK >> ran-$MPID_JOB; sleep 0.2"


def failing(hook):
    @contextlib.contextmanager
    def context(trial):
        sign = trial.node.folder / f"sick-{hook}"
        yield sign.touch
        sign.unlink()
        assert soon(lambda: trial.site.mpictl(0, trial.node, ["resume", trial.node.name]).returncode == 0)
    return context


def hooks_for(site):
    """Settings for programs that fail on a node while it has their sign."""
    settings = dict(health_interval="1s")
    for hook in "health_check", "prolog", "epilog":
        program = site.admin.write(hook, f"#!/bin/sh\n[ ! -e {site.admin.folder}/$MPID_NODE/sick-{hook} ]\n", True)
        settings[hook] = str(program)
    return settings


# Each has where it strikes, for how long, and the reasons for which a task may fail.
UNSURE = r"lost the job's lead on node \w+: there is no job"
DAEMON_GONE = (r"lost while mpid was down|lost node {node}|node {node} is down|lost the job's lead on node {node}|"
               "node {node}: mpid closed the connection")
SWEEP_FAULTS = {
    "sweep: reboot the login node": (faults.reboot, "login", LONG, UNSURE),
    "sweep: kill the login node's daemon": (faults.end_of_daemon(signal.SIGKILL), "login", BRIEF, UNSURE),
    "sweep: cut off the login node briefly": (faults.firewall([[faults.IN, faults.OUT]]), "login", BRIEF, None),
    "sweep: restart a daemon": (faults.end_of_daemon(signal.SIGTERM), "worker", 0, DAEMON_GONE),
    "sweep: kill a daemon for long": (faults.end_of_daemon(signal.SIGKILL), "worker", LONG, DAEMON_GONE),
    "sweep: reboot a node": (faults.reboot, "worker", LONG, faults.LOST + "|did not reach"),
    "sweep: fill the session disk": (faults.full_disk("sessions"), "worker", 2, None),
    "sweep: fill the state disk": (faults.full_disk("state"), "worker", 2, None),
    "sweep: fail the health check": (failing("health_check"), "worker", 2, None),
    "sweep: fail the prolog": (failing("prolog"), "worker", 2, None),
    "sweep: fail the epilog": (failing("epilog"), "worker", 2, None),
}


class SweepTrial:
    """Each task runs exactly once, or fails for an allowed reason that ends its output, and then runs at most once."""

    def __init__(self, site, uid, name, seed):
        self.site, self.uid, self.name, self.seed, self.random = site, uid, name, seed, random.Random(seed)
        self.context, where, self.seconds, self.reasons = SWEEP_FAULTS[name]
        self.node = site.nodes[0] if where == "login" else self.random.choice(site.nodes[1:])
        self.ranks = self.random.choice([1, 1, 3])

    def __str__(self):
        return f"trial-{self.seed}: {self.name} on {self.node.name}, with tasks of {self.ranks} ranks"

    def end_daemon(self, number):
        self.node.process.send_signal(number)

    def start_daemon(self):
        self.node.process.wait(PATIENCE)
        self.node.start()

    def run(self):
        site, login = self.site, self.site.nodes[0]
        submitted = site.mpictl(self.uid, login, ["submit", "--array", f"1-{TASKS}", "--exclude", "n1",
                                                  "-n", self.ranks, "sh", "-c", TASK])
        assert submitted.returncode == 0, submitted.stderr
        array = submitted.stdout.strip()
        with self.context(self) as inject:
            time.sleep(self.random.random())
            inject()
            time.sleep(self.seconds)
        assert soon(lambda: (site.ask(login, "show", array) or {}).get("ended"), 3 * PATIENCE, 0.5), "the sweep hangs"
        site.assert_idle_and_clean()
        tasks = [job for job in site.ask(login, "jobs", "--all") if job["id"].startswith(f"{array}_")]
        assert len(tasks) == TASKS, [task["id"] for task in tasks]
        for task in tasks:
            self.judge(task)
        return max(task["exit_status"] for task in tasks), 0

    def judge(self, task):
        home = self.site.home(self.uid)
        trace = home / f"ran-{task['id']}"
        ran = sorted(map(int, trace.read_text().split())) if trace.exists() else []
        if task["state"] == "succeeded":
            assert ran == list(range(self.ranks)), (task, ran)
            return
        assert self.reasons and re.search(self.reasons.format(node=self.node.name), task["reason"]), task
        assert len(set(ran)) == len(ran), (task, ran)
        assert (home / f"mpid-{task['id']}.out").read_text().startswith("mpictl: "), task
