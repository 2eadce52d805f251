"""Memory, tasks and locked memory, in a VM: a container has none of these controllers to itself."""

import json
import re

import pytest
from machines import VirtualMachine, soon

BOMB = 'trap "" TERM; bomb() { bomb | bomb & }; echo started; bomb; exec sleep 300'
HOG = "tail /dev/zero"  # it keeps its input's last line, which never ends


@pytest.fixture(scope="module")
def machine(root, tmp_path_factory):
    machine = VirtualMachine(root, tmp_path_factory.mktemp("vm"), cpus=2)
    try:
        assert machine.read_line() == "ready"
        yield machine
    finally:
        machine.power_off()


@pytest.fixture
def vm(machine):
    yield machine
    assert machine.is_clean()
    machine.output(": >/etc/mpid/mpid.toml; systemctl restart mpid")


def test_a_rank_that_outgrows_the_limit_is_reported_with_limit_and_peak(vm):
    result = vm.run(f"mpictl submit -n 2 --memory 200M sh -c '[ $MPID_RANK = 1 ] && exec {HOG}; exec sleep 300'",
                    "alice")
    assert result.returncode == 137
    for word in "rank 1", "n1", "memory", "200 MiB", "peak":
        assert word in result.stderr


def test_a_job_cannot_raise_its_limit_or_leave_it(vm):
    script = """cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup); echo max >memory.max; echo max >pids.max
                for group in .. ../supervisor ../.. ../../..; do echo $$ >$group/cgroup.procs; done
                cat memory.max pids.max; grep -c /ranks$ /proc/self/cgroup"""
    assert vm.output(f"mpictl submit --memory 64M sh -c '{script}'", "alice").split() == [str(64 << 20), "32768", "1"]


def test_reserved_memory_is_kept_from_a_job_without_a_limit(vm):
    vm.output("""echo 'reserved_memory = "80%"' >/etc/mpid/mpid.toml; systemctl reload mpid""")
    assert soon(lambda: int(vm.output("cat /sys/fs/cgroup/mpid.slice/memory.max")) < 220 << 20)
    result = vm.run(f"mpictl submit {HOG}", "alice")
    assert result.returncode == 137 and "memory" in result.stderr


def test_a_fork_bomb_meets_the_task_limit_and_dies_with_its_job(vm):
    vm.output("echo 'max_tasks = 100' >/etc/mpid/mpid.toml; systemctl restart mpid")
    job = vm.detach(f"--set grace=100ms bash -c '{BOMB}'")
    ranks = f"/sys/fs/cgroup/mpid.slice/mpid-job-{job}.scope/ranks"
    assert soon(lambda: vm.output(f"cat {ranks}/pids.events") != "max 0\n")
    assert int(vm.output(f"cat {ranks}/pids.current")) <= 100
    assert vm.run(f"mpictl cancel {job}; mpictl wait {job}", "alice").returncode == 143


def test_show_gives_cpu_time_and_peak_memory(vm):
    job = vm.output("mpictl submit sh -c 'head -c 50M /dev/zero | tail | wc -c >&2; echo $MPID_JOB'", "alice").strip()
    report = vm.output(f"mpictl show {job}", "alice")
    assert "CPU" in report and any(50 <= float(size) < 150 for size in re.findall(r"([\d.]+) MiB", report))


def test_ranks_may_lock_as_much_memory_as_rdma_needs(vm):
    assert vm.output("ulimit -l 64; ulimit -s unlimited; mpictl submit bash -c 'ulimit -l; ulimit -s'",
                     "alice").split() == ["unlimited", "unlimited"]


def test_a_process_that_cannot_be_killed_drains_its_node_until_it_is_gone(vm):
    def state():
        return json.loads(vm.output("mpictl nodes --json"))[0]["state"]

    # Under the freezer of cgroup v1 not even SIGKILL acts.
    vm.output("mount -t cgroup -o freezer none /mnt; mkdir /mnt/ice")
    job = vm.detach("--set grace=100ms sh -c 'echo $$; exec sleep 300'")
    vm.output(f"cat mpid-{job}.out >/mnt/ice/cgroup.procs; echo FROZEN >/mnt/ice/freezer.state")
    try:
        assert vm.run(f"mpictl cancel {job}; mpictl wait {job}", "alice").returncode == 143
        assert soon(lambda: state() == "drained")
    finally:
        vm.output("echo THAWED >/mnt/ice/freezer.state")
    assert soon(lambda: state() == "up")


def test_a_job_that_keeps_its_limit_is_not_blamed_when_the_slice_is_full(vm):
    vm.output("""echo 'reserved_memory = "80%"' >/etc/mpid/mpid.toml; systemctl reload mpid""")
    assert soon(lambda: int(vm.output("cat /sys/fs/cgroup/mpid.slice/memory.max")) < 220 << 20)
    result = vm.run(f"mpictl submit --memory 600M {HOG}", "alice")
    assert result.returncode == 137 and "the node ran out of memory" in result.stderr


def test_no_job_can_get_onto_dedicated_cores_or_off_them(vm):
    greedy = "taskset -p 3 $$ >/dev/null; grep Cpus_allowed_list /proc/self/status | cut -f2"
    job = vm.detach(f"--dedicated sh -c '{greedy}; exec sleep 300'")
    cpus = [vm.output(f"cat mpid-{job}.out"), vm.output(f"mpictl submit sh -c '{greedy}'", "bob")]
    vm.output(f"mpictl cancel {job}")
    assert sorted(cpus) == ["0\n", "1\n"]
