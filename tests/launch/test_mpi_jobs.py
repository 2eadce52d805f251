"""What the supervisor does for MPI programs, and what it makes of their mistakes."""

import signal

import pytest
from harness import assert_fails, output_of, read_line

pytestmark = pytest.mark.usefixtures("either_way", "act")


def worlds_in(output):
    """The sorted "RANK of SIZE" of each line of `act hello`."""
    return sorted(line.partition(" sum")[0] for line in output.splitlines())


@pytest.mark.parametrize("transports", ["shm", "tcp"])
def test_many_ranks_form_one_world(user, transports):
    out = output_of(user.run(f"mpictl submit -n 40 --set transports={transports} ./act hello"))
    assert out.count("of 40 sum 780") == 40


@pytest.mark.parametrize("part, status, word", [
    ("exit 3", 3, "status 3"), ("exit 0", 125, "MPI_Finalize"), ("crash", 139, "SIGSEGV"),
    ("abort 42", 42, "MPI_Abort"), ("abort 256", 1, "256"), ("abort -1", 255, "-1"), ("abort 0", 0, "MPI_Abort")])
@pytest.mark.parametrize("transports", ["shm", "tcp"])
def test_the_rank_that_failed_is_named_and_not_those_that_lost_it(user, part, status, word, transports):
    result = user.run(f"ulimit -c 0; mpictl submit -n 4 --set transports={transports} ./act {part}")
    assert_fails(result, status, "rank 3", word)


def test_a_line_printed_before_a_crash_is_not_lost(user):
    assert user.run("ulimit -c 0; mpictl submit -n 2 ./act crash").stdout == "not flushed\n"


def test_a_failure_after_finalize_kills_nobody(user):
    result = user.run("mpictl submit -n 3 ./act fail-late 7")
    assert_fails(result, 7, "rank 2")
    assert result.stdout == "survived\n" * 2


def test_a_lone_rank_that_skips_finalize_leaves_nobody_waiting(user):
    output_of(user.run("mpictl submit ./act exit 0"))


@pytest.mark.parametrize("absentee", ["true", "sleep 0.2"])
def test_a_rank_that_never_joins_is_named(user, absentee):
    assert_fails(user.run(f"mpictl submit ./act hello : {absentee}"), 125, "rank 1", "MPI_Init")


def test_a_script_that_outlives_its_failed_program_does_not_hang_the_job(user):
    assert_fails(user.run("mpictl submit -n 2 sh -c './act exit 3; sleep 600'"), 125, "rank 1", "MPI_Finalize")


def test_a_script_may_run_one_mpi_program_after_another(user):
    out = output_of(user.run("mpictl submit -n 2 sh -c './act hello; ./act hello'"))
    assert worlds_in(out) == ["0 of 2", "0 of 2", "1 of 2", "1 of 2"]


def test_a_second_program_that_only_one_rank_runs_is_refused(user):
    assert_fails(user.run("mpictl submit ./act : sh -c './act; ./act hello'"), 125, "rank 0", "MPI_Init again")


def test_an_mpi_program_that_a_rank_runs_is_a_world_of_its_own(user):
    assert worlds_in(output_of(user.run("mpictl submit -n 2 ./act run './act hello'"))) == ["0 of 1"]


@pytest.mark.parametrize("launcher", ["", "mpictl submit -n 3"])
def test_a_job_that_an_mpi_process_submits_is_a_fresh_world(user, launcher):
    out = output_of(user.run(f"{launcher} ./act run 'mpictl submit -n 2 ./act hello'"))
    assert worlds_in(out) == ["0 of 2", "1 of 2"]


def test_sigusr1_reaches_each_rank_once_and_the_job_goes_on(user):
    job = user.start("mpictl submit -n 3 ./act checkpoint")
    read_line(job)
    job.send_signal(signal.SIGUSR1)
    assert output_of(user.finish(job)) == "caught 1\n" * 3


def test_spawned_ranks_write_to_the_job_under_their_own_labels(user):
    out = output_of(user.run("mpictl submit --label ./act spawn localhost ./act hello"))
    assert worlds_in(out) == ["[1.0] 0 of 2", "[1.1] 1 of 2"]


def test_a_spawn_that_cannot_start_is_the_callers_error_and_not_the_jobs(user):
    assert output_of(user.run("mpictl submit ./act spawn localhost ./missing")) == "refused\n"


def test_a_spawned_program_that_is_no_mpi_program_fails_the_job(user):
    assert_fails(user.run("mpictl submit ./act spawn localhost true"), 125, "spawned world 1", "MPI_Init")
