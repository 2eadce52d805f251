"""A job that is slow, stopped, threaded or waiting for another job is left alone."""

import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import output_of, read_line

RUNS = int(os.environ.get("RUNS", 24))
SEED = int(os.environ.get("SEED", 1))
PLACES = ["-n 2 --hosts n1", "-n 5 --hosts n1", "-n 3 --hosts n1 --set transports=tcp", "--hosts n2,n3 --per-node 1",
          "--hosts n1,n2,n3 --per-node 2", "-n 3 --hosts n2 --set eager_limit=0"]


def test_other_threads_may_yet_send_or_cancel(user, stuck):
    jobs = [user.start(f"mpictl submit -n 2 ./stuck {case}") for case in ("threads_rescue", "threads_cancel")]
    assert [output_of(user.finish(job)) for job in jobs] == ["", ""]


def test_another_job_may_yet_connect_or_send(user, stuck):
    server = user.start("mpictl submit -n 2 ./stuck serve")
    user.env["PORT"] = read_line(server)
    output_of(user.run("mpictl submit ./stuck visit"))
    output_of(user.finish(server))


def test_random_correct_programs_get_no_verdict(user, build, cluster):
    """Each is also inspected at random moments, which tries the proof when the lead would not."""
    program = build(Path(__file__).parent / "programs/correct.c")

    def run(seed):
        choices = random.Random(seed)
        job = user.start(f"mpictl submit {choices.choice(PLACES)} {program} {seed}")
        name = read_line(job)
        snapshots = []
        for _ in range(3):
            time.sleep(choices.random())
            snapshots += [json.loads(user.run(f"mpictl inspect {name} --json").stdout or "{}")]
        result = user.finish(job)
        verdicts = [snapshot["deadlock"] for snapshot in snapshots if snapshot.get("deadlock")]
        assert (result.returncode, result.stderr, verdicts) == (0, "", []), f"seed {seed}"
        return [{group["state"] for group in snapshot.get("groups", [])} for snapshot in snapshots]

    with ThreadPoolExecutor(24) as pool:
        states = [each for snapshots in pool.map(run, range(SEED, SEED + RUNS)) for each in snapshots]
    near_misses = states.count({"waiting", "stopped"})
    print(f"{RUNS} runs; {near_misses} inspections found every rank waiting or stopped")
    assert near_misses > 0
