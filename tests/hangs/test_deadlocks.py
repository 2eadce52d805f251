"""A job that can never finish says who waits for whom, and what to do about it."""

import json
import shutil

import pytest
from harness import SANITIZED, assert_fails, output_of, read_line

not_sanitized = pytest.mark.skipif(SANITIZED, reason="another MPI's program cannot load a sanitized library")

# What the report of two ranks must hold.
REPORTS = {
    "ring": ["rank 0 waits in MPI_Recv for rank 1, which waits for rank 0",
             "from rank 1 (tag 7, up to 4B, MPI_COMM_WORLD)", "MPI_Sendrecv"],
    "any_source": ["every rank waits", "ranks 0-1 on", "from any rank (any tag"],
    "probe": ["in MPI_Probe for a message from rank 0 (tag 7"],
    "large_sends": ["for rank 1 to receive 1MiB (tag 7", "1MiB is more than eager_limit (64KiB)"],
    "many_sends": ["relies on buffering", "used up the room"],
    "synchronous_sends": ["in MPI_Ssend for rank 1 to receive 4B"],
    "wrong_tag": ["rank 0 has a message from rank 1 with tag 8, but asks for tag 7"],
    "wrong_communicator": [r"on MPI_COMM_WORLD, but asks for one on communicator 'halo\x1b[2J'"],
    "wait_any": ["in MPI_Waitany for a message from rank 1 (tag 1", " or for a message from rank 1 (tag 2"],
    "other_collectives": ["do not match (MPI_Bcast at rank 0, MPI_Gather at rank 1)"],
    "unlike_collectives": ["do not match (MPI_Allgather at rank 1, MPI_Allreduce at rank 0)"],
    "unlike_in_shared_memory": ["do not match (MPI_Allgather at rank 1, MPI_Allreduce at rank 0)"],
    "unlike_and_gone": ["do not match (MPI_Bcast at rank 1, MPI_Scatter at rank 0)"],
    "unlike_nonblocking": ["do not match (MPI_Ialltoall at rank 1, MPI_Ibarrier at rank 0)"],
    "unlike_split": ["do not match (MPI_Allgather at rank 1, MPI_Comm_split at rank 0)"],
    "other_roots": ["MPI_Bcast at all ranks, but with different roots"],
    "one_barrier_less": ["rank 1 waits in MPI_Barrier for rank 0, which is already in MPI_Finalize"],
    "nonblocking_barrier": ["in MPI_Wait on MPI_COMM_WORLD", "at only 1 of its 2 ranks"],
    "crossed_locks": ["for the window of rank 1", "for the window of rank 0"],
    "start_without_post": ["rank 0 waits in MPI_Win_start for rank 1, which waits for rank 0"],
    "missing_fence": ["waiting in MPI_Win_fence", "MPI_Win_fence at only 1 of its 2 ranks"],
    "spawn": ["which waits for rank 0", "rank 0 of spawned world 1 on"],
    "threads_deserted": ["rank 1 waits in MPI_Barrier for rank 0, which is already in MPI_Finalize"],
    "threads_helped": ["rank 0 waits in MPI_Wait for rank 1, which waits for rank 0"],
}


def assert_deadlock(result, *words):
    assert_fails(result, 125, "deadlock: ")
    assert [word for word in words if word not in result.stderr] == [], result.stderr


def assert_all_reported(user, options, cases=REPORTS):
    """They mostly sleep, so all run at once."""
    jobs = {case: user.start(f"mpictl submit {options} ./stuck {case}") for case in cases}
    for case, job in jobs.items():
        assert_deadlock(user.finish(job), *REPORTS[case])
    assert not user.leftovers()


@pytest.mark.parametrize("transport", ["shm,tcp", "tcp"])
def test_each_kind_is_explained_on_one_node(user, stuck, transport):
    assert_all_reported(user, f"-n 2 --set transports={transport}")


def test_each_kind_is_explained_across_nodes(user, stuck, cluster):
    assert_all_reported(user, "--hosts n2,n3 --per-node 1")


@not_sanitized
@pytest.mark.parametrize("wrapper", ["mpicc.openmpi", "mpicc.mpich"])
def test_each_kind_is_explained_in_programs_built_for_other_mpis(user, stuck, wrapper):
    if not shutil.which(wrapper):
        pytest.skip(f"needs {wrapper}")
    output_of(user.run(f"rm stuck && {wrapper} -w -pthread {stuck} -o stuck"))
    assert_all_reported(user, "-n 2")


def test_a_send_without_room_is_not_blamed_on_the_barrier_after_it(user, stuck):
    result = user.run("mpictl submit -n 2 ./stuck sends_before_barrier")
    assert_deadlock(result, "relies on buffering")
    assert result.stderr.count("hint:") == 1


def test_a_long_broadcast_from_different_roots_hands_out_no_data(user, stuck):
    assert_deadlock(user.run("mpictl submit -n 3 ./stuck other_roots_in_shared_memory"), "with different roots")


def test_the_report_has_the_node_and_the_line_of_the_call(user, stuck, cluster):
    line = next(number for number, text in enumerate(stuck.read_text().splitlines(), 1) if "MPI_Probe(" in text)
    assert_deadlock(user.run("mpictl submit --hosts n2,n3 --per-node 1 ./stuck probe"),
                    "rank 1 on node n3: waiting in MPI_Probe", f"called from probe (stuck.c:{line})")


def test_the_line_is_found_in_a_library_that_was_loaded_by_a_relative_path(user, stuck):
    output_of(user.run(f"mkdir lib && mpicc -g -pthread -shared -fPIC {stuck} -o lib/libstuck.so"))
    output_of(user.run("mpicc lib/libstuck.so -o thin"))
    assert_deadlock(user.run("mpictl submit -n 2 ./thin probe"), "called from probe (stuck.c:")


def test_ranks_in_the_same_state_share_a_line(user, stuck):
    barrier, ring = (user.start(f"mpictl submit -n 64 ./stuck {case}") for case in ("one_barrier_less", "ring"))
    assert_deadlock(user.finish(barrier), "\n  ranks 1-63 on node")
    result = user.finish(ring)
    assert_deadlock(result, "a cycle of 64 ranks", "\n  ranks 0-63 on node", "from the rank 1 above")
    assert len(result.stderr.splitlines()) == 3


def test_waiting_for_a_rank_in_finalize_is_found_while_others_run(user, stuck):
    assert_deadlock(user.run("mpictl submit -n 4 ./stuck deserted"),
                    "rank 1 waits in MPI_Recv for rank 0, which is already", "ranks 2-3 on node",
                    "running outside MPI, after MPI_Comm_size")


@not_sanitized
def test_an_exception_on_one_python_rank_ends_the_job(user):
    if user.run("/usr/bin/python3 -c 'import mpi4py, numpy'").returncode != 0:
        pytest.skip("needs python3-mpi4py")
    user.write("fail.py", "import numpy\nfrom mpi4py.MPI import COMM_WORLD\n"
               "assert COMM_WORLD.rank != 1\nCOMM_WORLD.Barrier()\n")
    assert_deadlock(user.run("mpictl submit -n 3 /usr/bin/python3 fail.py"), "AssertionError",
                    "for rank 1, which is already in MPI_Finalize")


def test_on_deadlock_report_leaves_the_job_running(user, stuck, cluster):
    job = user.start("mpictl submit -n 2 --set on_deadlock=report ./stuck ring")
    assert read_line(job, "stderr").startswith("mpictl: deadlock: rank 0 waits")
    name = json.loads(output_of(user.run("mpictl jobs --json")))[0]["id"]
    assert "which waits for rank 0" in json.loads(output_of(user.run(f"mpictl inspect {name} --json")))["deadlock"]
    output_of(user.run(f"mpictl cancel {name}"))
    assert user.finish(job).returncode == 143


def test_a_detached_job_reports_into_its_output_file(user, stuck, cluster):
    name = user.run("mpictl submit --detach --output out -n 2 --set on_deadlock=report ./stuck ring").stdout.strip()
    output_of(user.run(f"until grep -q 'mpictl: deadlock' out; do sleep 0.1; done; mpictl cancel {name}"))
    assert user.run(f"mpictl wait {name}").returncode == 143


def test_on_deadlock_ignore_leaves_the_job_to_its_timeout(user, stuck):
    assert_fails(user.run("mpictl submit -n 2 --set on_deadlock=ignore --timeout 3s ./stuck ring"), 124, "timed out")
