"""Which CPUs ranks get where no daemon keeps count."""

import os

import pytest
from harness import output_of, read_line

CPUS = sorted(os.sched_getaffinity(0))[:2]
REPORT = "grep Cpus_allowed_list /proc/self/status | cut -f2"
pytestmark = pytest.mark.skipif(CPUS != [0, 1], reason="needs the CPUs 0 and 1")


def pretend(user, topology):
    user.env.update(HWLOC_SYNTHETIC=topology, HWLOC_THISSYSTEM="1")


@pytest.mark.parametrize("options", ["", "--bind core"])
def test_as_many_jobs_of_one_rank_as_cores_leave_no_core_idle(user, options):
    pretend(user, "core:2 pu:1")
    jobs = [user.start(f"taskset -c 0,1 mpictl submit {options} sh -c '{REPORT}; exec sleep 600'") for _ in CPUS]
    assert sorted(map(read_line, jobs)) in (["0", "1"], ["0-1", "0-1"])


@pytest.mark.parametrize("options", ["-n 1", "-n 1 --bind core", "-n 3", "-n 2 --bind numa"])
def test_in_half_of_a_core_a_job_runs_and_stays_there(user, options):
    pretend(user, "core:1 pu:2")
    assert set(output_of(user.run(f"taskset -c 1 mpictl submit {options} sh -c '{REPORT}'")).split()) == {"1"}
