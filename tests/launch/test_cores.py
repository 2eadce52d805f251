"""Which CPUs ranks get where no daemon keeps count."""

import os
from pathlib import Path

import pytest
from harness import output_of, read_line, soon

CPUS = sorted(os.sched_getaffinity(0))[:2]
REPORT = "grep Cpus_allowed_list /proc/self/status | cut -f2"
pytestmark = pytest.mark.skipif(CPUS != [0, 1], reason="needs the CPUs 0 and 1")


def pretend(user, topology):
    user.env.update(HWLOC_SYNTHETIC=topology, HWLOC_THISSYSTEM="1")


@pytest.fixture
def cpuset(user):
    """A cgroup below our own that has only CPU 1."""
    version_1 = Path("/sys/fs/cgroup/cpuset")
    try:
        own = Path("/proc/self/cpuset").read_text().strip().lstrip("/")
        folder = (version_1 if version_1.exists() else version_1.parent) / own / f"mpid-test-{user.mark}"
        folder.mkdir()
    except OSError:
        pytest.skip("cgroups cannot be made here")
    try:
        if not (folder / "cpuset.cpus").exists():
            pytest.skip("our cgroup does not hand out cpusets")
        (folder / "cpuset.cpus").write_text("1")
        (folder / "cpuset.mems").write_text((folder.parent / "cpuset.mems").read_text() if version_1.exists() else "")
        yield folder
    finally:
        user.kill_leftovers()
        assert soon(lambda: not any(file.read_text() for file in folder.rglob("cgroup.procs")))
        for path, _, _ in os.walk(folder, topdown=False):
            os.rmdir(path)


@pytest.mark.parametrize("options", ["", "--bind core"])
def test_as_many_jobs_of_one_rank_as_cores_leave_no_core_idle(user, options):
    pretend(user, "core:2 pu:1")
    jobs = [user.start(f"taskset -c 0,1 mpictl submit {options} sh -c '{REPORT}; exec sleep 600'") for _ in CPUS]
    assert sorted(map(read_line, jobs)) in (["0", "1"], ["0-1", "0-1"])


@pytest.mark.parametrize("options", ["-n 1", "-n 1 --bind core", "-n 3", "-n 2 --bind numa"])
def test_in_half_of_a_core_a_job_runs_and_stays_there(user, options):
    pretend(user, "core:1 pu:2")
    assert set(output_of(user.run(f"taskset -c 1 mpictl submit {options} sh -c '{REPORT}'")).split()) == {"1"}


@pytest.mark.parametrize("options", ["-n 1", "-n 1 --bind core", "-n 3", "-n 2 --bind numa"])
@pytest.mark.parametrize("topology", ["", "core:1 pu:2"], ids=["real", "half of a core"])
def test_in_a_cpuset_a_job_runs_and_stays_there(user, cpuset, topology, options):
    if topology:
        pretend(user, topology)
        user.env["HWLOC_THISSYSTEM_ALLOWED_RESOURCES"] = "1"  # else hwloc would not look at the cpuset
    result = user.run(f"echo $$ > {cpuset}/cgroup.procs && mpictl submit {options} sh -c '{REPORT}'")
    assert set(output_of(result).split()) == {"1"}
