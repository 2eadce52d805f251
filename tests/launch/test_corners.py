"""Bad buffers, signal handlers, sessions after MPI_Finalize and Valgrind: each job ends, and rightly."""

import shutil
from pathlib import Path

import pytest
from harness import SANITIZED, assert_fails, output_of

each_transport = pytest.mark.parametrize("transport", ["shm", "tcp"])


@pytest.fixture(autouse=True)
def corners(user, build):
    (user.folder / "corners").symlink_to(build(Path(__file__).parent / "programs/corners.c"))


@pytest.mark.skipif(SANITIZED, reason="a sanitizer reports the buffer itself")
@each_transport
@pytest.mark.parametrize("rank, side", [(0, "send"), (1, "receive")])
def test_a_buffer_that_is_too_short_is_blamed_on_its_rank(user, transport, rank, side):
    result = user.run(f"ulimit -c 0; mpictl submit -n 2 --set transports={transport} ./corners short_buffer {rank}")
    status, cause = (139, "SIGSEGV") if transport == "shm" else (1, f"MPI_ERR_BUFFER: a {side} buffer")
    assert_fails(result, status, f"rank {rank} on", cause)


@pytest.mark.skipif(SANITIZED, reason="a sanitizer refuses such handlers")
@pytest.mark.parametrize("level", ["single", "serialized", "multiple"])
def test_a_signal_handler_that_interrupts_mpi_can_abort(user, level):
    result = user.run(f"mpictl submit -n 2 --set grace=4min ./corners interrupted {level}")
    assert_fails(result, 7, "rank 0", "MPI_Abort")


@each_transport
def test_a_rank_whose_partner_has_died_can_still_save_its_work(user, transport):
    result = user.run(f"mpictl submit -n 2 --set grace=4min --set transports={transport} ./corners survivor")
    assert_fails(result, 137, "rank 1")
    assert result.stdout == "saved\n"


@pytest.fixture(params=["--set transports=shm", "--set transports=tcp", "--hosts n2,n3 --per-node 1"])
def late_session(request, user):
    if "--hosts" in request.param:
        request.getfixturevalue("cluster")
    return lambda word: user.run(f"mpictl submit -n 2 {request.param} ./corners late_session {word}")


def test_ranks_first_meet_after_finalize(late_session):
    assert output_of(late_session("")) == "15\n"


def test_an_abort_in_a_session_after_finalize_ends_the_job(late_session):
    assert_fails(late_session("aborts"), 7, "rank 1", "MPI_Abort")


def test_a_wait_for_a_rank_that_has_exited_after_finalize_ends_the_job(late_session):
    assert_fails(late_session("exits"), 125, "rank 0", "MPI_Recv waits for rank 1, which has exited")


@pytest.mark.skipif(SANITIZED or not shutil.which("valgrind"), reason="needs Valgrind, and no sanitizer")
@each_transport
def test_valgrind_takes_received_data_for_initialised(user, transport):
    output_of(user.run(f"mpictl submit -n 2 --set transports={transport} valgrind -q ./corners fresh_memory"))
