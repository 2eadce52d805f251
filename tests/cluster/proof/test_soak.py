"""Many jobs of several users: each ends as it should, and the daemons are as they were before."""

import json
import os
import random
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE, SANITIZED, assert_fails, output_of, soon
from site_under_test import Site, assert_output_of_work, descriptors_of, memory_kib_of

USERS = range(62100, 62105)
AT_ONCE = 6


class RandomJob:
    """One job, of a random user, from a random node, on random nodes. Each method named run_... is a kind of job."""

    def __init__(self, site, seed):
        self.site, self.seed, self.random = site, seed, random.Random(seed)
        self.uid, self.node = self.random.choice(USERS), self.random.choice(site.nodes)
        self.hosts = [node.name for node in self.random.sample(site.nodes, self.random.choice([1, 1, 2, 3, 4]))]
        self.dedicated = self.random.random() < 0.1
        self.per_node = 1 if self.dedicated else self.random.choice([1, 1, 2, 3])
        self.ranks = self.per_node * len(self.hosts)
        self.chosen = self.random.randrange(self.ranks)
        self.chosen_words = f"rank {self.chosen} on node {self.hosts[self.chosen // self.per_node]}"
        self.options = ["--hosts", ",".join(self.hosts), "--per-node", self.per_node, *["--dedicated"] * self.dedicated]

    def run(self):
        kind = self.random.choice([name for name in dir(self) if name.startswith("run_")])
        try:
            getattr(self, kind)()
        except Exception as error:
            raise AssertionError(f"job {self.seed}: {kind} {self.options} from {self.node.name}") from error

    def mpictl(self, *words, node=None, **options):
        result = self.site.mpictl(self.uid, node or self.node, words, **options)
        result.stderr = re.sub(r"mpictl: job \S+ waits for .*\n", "", result.stderr)
        return result

    def submit(self, *words, **options):
        return self.mpictl("submit", *self.options, *words, **options)

    def in_chosen_rank(self, script):
        return self.submit("sh", "-c", f"[ $MPID_RANK = {self.chosen} ] || exec sleep 600; {script}")

    def run_as_the_user(self):
        assert output_of(self.submit("id", "-u")) == f"{self.uid}\n" * self.ranks

    def run_mpi_with_input(self):
        data = self.random.randbytes(self.random.choice([0, 100, 300_000]))
        path = self.site.admin.folder / str(self.seed)
        path.write_bytes(data)
        with path.open() as stdin:
            path.unlink()
            assert_output_of_work(output_of(self.submit("work", "/", 0, stdin=stdin)), self.ranks, data)

    def run_much_output(self):
        count, lines = self.random.randrange(1, 3000), {}
        for line in output_of(self.submit("--label", "seq", count)).splitlines():
            label, number = line.split()
            lines.setdefault(label, []).append(int(number))
        assert lines == {f"[{rank}]": list(range(1, count + 1)) for rank in range(self.ranks)}

    def run_to_a_failure(self):
        status = self.random.randrange(1, 124)
        result = self.in_chosen_rank(f"echo last words; exit {status}")
        assert_fails(result, status, self.chosen_words)
        assert result.stdout == "last words\n"

    def run_to_a_signal(self):
        assert_fails(self.in_chosen_rank("kill -KILL $$"), 128 + signal.SIGKILL, self.chosen_words)

    def run_to_a_timeout(self):
        assert_fails(self.submit("--timeout", f"{self.random.randrange(1, 60)}ms", "sleep", 600), 124, "timed out")

    def run_a_missing_program(self):
        assert_fails(self.submit("no-such-program"), 127, "no-such-program")

    def run_and_leave_a_mess(self):
        output_of(self.submit("sh", "-c", "cd $MPID_SESSION_DIR; mkdir -m 0 $$; setsid sleep 600 > /dev/null 2>&1 &"))

    def run_detached(self):
        job = output_of(self.submit("--detach", "--output", "out-%j", "printenv", "MPID_JOB")).strip()
        output_of(self.mpictl("wait", job, node=self.random.choice(self.site.nodes)))
        output = self.site.home(self.uid) / f"out-{job}"
        assert output.read_text() == f"{job}\n" * self.ranks
        output.unlink()

    def run_an_array_and_a_job_after_it(self):
        name, tasks = f"array-{self.seed}", self.random.randrange(1, 5)
        array = output_of(self.mpictl("submit", "--array", f"1-{tasks}%2", "--append", "--output", name, "printenv",
                                      "MPID_ARRAY_INDEX")).strip()
        job = output_of(self.mpictl("submit", "--detach", "--after", array, "--output", f"{name}.sorted", "sort", name,
                                    node=self.random.choice(self.site.nodes))).strip()
        output_of(self.mpictl("wait", job))
        output = self.site.home(self.uid) / f"{name}.sorted"
        assert output.read_text().split() == [str(index + 1) for index in range(tasks)]
        output.unlink()
        output.with_suffix("").unlink()

    def run_wherever_cores_come_free(self):
        shunned = self.random.choice(self.site.nodes).name
        nodes = output_of(self.mpictl("submit", "--dedicated", "--exclude", shunned, "-n", 2, "printenv", "MPID_NODE"))
        assert len(nodes.split()) == 2 and shunned not in nodes

    def run_to_a_cancel(self):
        job = output_of(self.submit("--detach", "--output", "/dev/null", "sleep", 600)).strip()
        output_of(self.mpictl("cancel", job, node=self.random.choice(self.site.nodes)))
        assert_fails(self.mpictl("wait", job, node=self.random.choice(self.site.nodes)), 143, "cancelled")


@pytest.fixture
def site(tree, pytestconfig):
    with Site(4, tree) as site:
        yield site.start(history="5s" if pytestconfig.option.full else "1h")  # a long history would hide a leak


def footprints(site):
    """The descriptors and KiB of each daemon at rest, once each has dialled all others."""
    for node in site.nodes:
        site.ask(node, "jobs")
    site.assert_idle_and_clean()
    pids = [node.process.pid for node in site.nodes]
    return [descriptors_of(pid) for pid in pids], [memory_kib_of(pid) for pid in pids]


def soak(site, what, count, run_batch):
    """In ten batches. The first two warm the daemons up."""
    descriptors, _ = footprints(site)
    began, memories = time.monotonic(), []
    for batch in range(10):
        run_batch(range(batch * count // 10, (batch + 1) * count // 10))
        assert soon(lambda: footprints(site)[0] == descriptors), (descriptors, footprints(site))
        memories.append(footprints(site)[1])
    print(f"\n{count} {what} in {time.monotonic() - began:.0f} s; descriptors of each daemon, before and after: "
          f"{descriptors}; its KiB after each tenth: {list(zip(*memories))}")
    if not SANITIZED:  # sanitizers keep what is freed
        assert all(last < warm + 1024 for warm, last in zip(memories[1], memories[-1]))


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_mixed_jobs_of_several_users_end_right_and_leave_nothing(site, size, seed):
    with ThreadPoolExecutor(AT_ONCE) as pool:
        soak(site, "jobs", size(100, 10_000),
             lambda numbers: list(pool.map(lambda number: RandomJob(site, seed * 1_000_000 + number).run(), numbers)))


def test_rounds_of_80_ranks_on_each_node_end_right_and_leave_nothing(site, size):
    def run_rounds(numbers):
        for number in numbers:
            uid, node = USERS[number % 5], site.nodes[number % 4]
            result = site.mpictl(uid, node, ["submit", "--per-node", 80, "work", "/", 0])
            assert_output_of_work(output_of(result), 320, b"")
    soak(site, "rounds", size(3, 500), run_rounds)


def test_a_user_at_the_limit_of_jobs_is_refused_and_others_are_served(tree, pytestconfig):
    if not pytestconfig.option.full:
        pytest.skip("takes 2,000 processes; ./dev soak runs it")
    with Site(2, tree) as site:
        n1, n2 = site.start().nodes
        idle_kib, sleep = memory_kib_of(n1.process.pid), ["--detach", "--output", "/dev/null", "sleep", 3600]
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda _: output_of(site.mpictl(USERS[0], n1, ["submit", "--hosts", "n1", *sleep])),
                          range(1000)))
        print(f"\n1000 running jobs take {memory_kib_of(n1.process.pid) - idle_kib} KiB of the daemon")
        for _ in "before a restart", "and after":
            for node in n1, n2:
                assert_fails(site.mpictl(USERS[0], node, ["submit", "--hosts", "n1", "true"]), 125, "n1", "1000 jobs")
            output_of(site.mpictl(USERS[1], n1, ["submit", "--hosts", "n1,n2", "true"]))
            n1.process.kill()
            n1.process.wait(PATIENCE)
            n1.start()
            assert soon(site.all_up)
        jobs = json.loads(output_of(site.mpictl(0, n2, ["jobs", "--json"])))
        assert [job["state"] for job in jobs] == ["running"] * 1000
        for job in jobs:
            output_of(site.mpictl(0, n1, ["cancel", job["id"]]))
        site.assert_idle_and_clean()
