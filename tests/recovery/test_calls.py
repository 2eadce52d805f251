"""What each kind of call does once a rank has died, and what the job makes of it."""

import json
from subprocess import PIPE

import pytest
from harness import LoopbackCluster, assert_fails, output_of, read_line, soon
from harness.survivors import GO_ON, losses_in

SUBMIT = f"mpictl submit {GO_ON}"
each_transport = pytest.mark.parametrize("transport", ["shm", "tcp"])


@each_transport
@pytest.mark.parametrize("case", ["sends_and_receives", "wildcards", "agreement", "collectives", "retries",
                                  "two_groups", "partitions", "held_lock", "active_targets", "files", "victim_dies"])
def test_no_call_waits_for_the_dead(user, cases, case, transport):
    result = user.run(f"{SUBMIT} --set transports={transport} -n 4 {cases} {case}")
    assert_fails(result, 0, "rank 3", "SIGKILL")
    assert result.stdout == "ok\n" * 3
    assert user.leftovers() == []


@each_transport
@pytest.mark.parametrize("setting", ["abort", "continue"])
def test_a_revocation_ends_every_wait_on_that_communicator_alone(user, cases, setting, transport):
    job = f"mpictl submit --set on_failure={setting} --set transports={transport} -n 4 {cases} revocation"
    assert output_of(user.run(job)) == "ok\n" * 4


@pytest.mark.parametrize("launcher, value", [
    ("mpictl submit", 0), (SUBMIT, 1), ("mpirun --with-ft ulfm", 1), ("mpirun --with-ft no", 0),
    ("mpirun --mca mpi_ft_enable true", 1), ("mpiexec -disable-auto-cleanup", 1), ("", 0)])
def test_the_attribute_says_whether_the_job_goes_on(user, cases, launcher, value):
    assert output_of(user.run(f"{launcher} {'-n 1' if launcher else ''} {cases} attribute")) == f"MPI_FT {value}\nok\n"


@pytest.mark.parametrize("name, said, status", [
    ("MPI_ERRORS_RETURN", "mpi_errors_return 1 returned\n", 0), ("abort", "mpi_errors_abort 0 ", 6)])
def test_the_launcher_may_choose_the_initial_error_handler(user, name, said, status):
    user.write("initial.c", """#include <mpi.h>
        #include <stdio.h>
        int main(void) {
          char name[32];
          int is_set;
          MPI_Errhandler handler;
          MPI_Init(0, 0);
          MPI_Info_get(MPI_INFO_ENV, "mpi_initial_errhandler", 31, name, &is_set);
          MPI_Comm_get_errhandler(MPI_COMM_SELF, &handler);
          printf("%s %d ", name, handler == MPI_ERRORS_RETURN);
          if (MPI_Send(0, 0, MPI_INT, 9, 0, MPI_COMM_WORLD)) puts("returned");
          return MPI_Finalize();
        }""")
    result = user.run(f"mpicc initial.c && mpiexec -n 1 -initial-errhandler {name} ./a.out")
    assert (result.returncode, result.stdout) == (status, said)


def test_finalize_does_not_wait_on_a_communicator_that_only_some_have_got(user, cases):
    assert output_of(user.run(f"{SUBMIT} -n 2 {cases} half_made_connection")) == "ok\n" * 3


def test_by_default_a_death_ends_the_job(user, cases):
    assert_fails(user.run(f"mpictl submit -n 4 {cases} await_loss"), 137, "rank 3")


def test_an_abort_of_comm_self_ends_that_rank_alone(user, cases):
    result = user.run(f"{SUBMIT} -n 4 {cases} abort_self")
    assert_fails(result, 0, "rank 3", "MPI_Abort with code 5")
    assert result.stdout == "ok\n" * 3


def test_any_other_abort_ends_the_job(user, cases):
    assert_fails(user.run(f"{SUBMIT} -n 4 {cases} abort_world"), 5, "rank 3", "MPI_Abort")


def test_a_program_that_handles_no_errors_ends_with_both_causes(user, cases):
    result = user.run(f"{SUBMIT} -n 4 {cases} fatal_handler")
    death, error = losses_in(result.stderr)
    assert result.returncode != 0 and "rank 3" in death and "MPI_Barrier" in error and "MPIX_ERR_PROC_FAILED" in error


def test_a_loss_is_told_also_if_the_job_is_stopped_before_that_rank_has_ended(user, cases):
    result = user.run(f"{SUBMIT} -n 3 {cases} fatal_handler : -n 1 sh -c '{cases} fatal_handler & exec sleep 60'")
    death, error = losses_in(result.stderr)
    assert "rank 3" in death and "without calling MPI_Finalize" in death and "MPIX_ERR_PROC_FAILED" in error


@pytest.mark.parametrize("end, words", [("exit 0", "without calling MPI_Init"), ("exit 7", "status 7")])
def test_a_rank_may_end_before_mpi_init(user, cases, end, words):
    result = user.run(f"{SUBMIT} -n 3 {cases} await_loss : -n 1 sh -c '{end}'")
    assert_fails(result, 0, "rank 3", words)
    assert result.stdout == "ok\n" * 3


def test_the_others_do_not_wait_for_a_script_whose_program_has_died(user, cases):
    job = user.start(f"{SUBMIT} -n 3 {cases} await_loss : -n 1 sh -c '{cases} await_loss; until [ -e go ]; do "
                     "sleep 0.05; done; exit 9' 2>errors")
    assert [read_line(job) for _ in range(3)] == ["ok"] * 3
    (user.folder / "go").touch()
    assert user.finish(job).returncode == 0 and "status 9" in (user.folder / "errors").read_text()


def test_the_status_is_that_of_the_survivors(user, cases):
    result = user.run(f"{SUBMIT} -n 3 sh -c '{cases} await_loss; exit 4' : -n 1 {cases} await_loss")
    assert result.returncode == 4


def test_without_survivors_the_status_is_that_of_the_first_death(user):
    job = user.start(f"{SUBMIT} -n 1 sh -c 'read line; exit 3' : -n 1 sh -c 'exit 6'", stdin=PIPE)
    assert "rank 1" in read_line(job, "stderr")
    result = user.finish(job)
    assert result.returncode == 6 and "no rank has survived" in result.stderr


def test_losses_are_in_the_record_and_survivors_can_be_inspected_and_proved_deadlocked(user, cases):
    with LoopbackCluster(2, slots=2) as cluster:
        cluster.serve(user)
        job = user.start(f"{SUBMIT} --hosts n1,n2 --per-node 2 {cases} deadlock", stdin=PIPE)
        assert [read_line(job) for _ in range(3)] == ["lost"] * 3
        id = json.loads(output_of(user.run("mpictl jobs --json")))[0]["id"]
        assert soon(lambda: output_of(user.run(f"mpictl inspect {id}")).count("waiting in MPI_Recv") == 2)
        result = user.finish(job)
        assert result.returncode == 125 and "deadlock" in result.stderr and result.stderr.count("MPI_Recv") >= 1
        assert soon(lambda: "Losses" in user.run(f"mpictl show {id}").stdout)
        [loss] = json.loads(output_of(user.run(f"mpictl show {id} --json")))["losses"]
        assert "rank 3" in loss and "node n2" in loss and "SIGKILL" in loss


def test_the_record_counts_the_losses_that_it_has_no_room_for(user):
    with LoopbackCluster(1) as cluster:
        cluster.serve(user)
        result = user.run(f"{SUBMIT} -n 1 true : -n 103 false")
        assert result.returncode == 0 and len(losses_in(result.stderr)) == 103
        [job] = json.loads(output_of(user.run("mpictl jobs --all --json")))
        losses = json.loads(output_of(user.run(f"mpictl show {job['id']} --json")))["losses"]
        assert losses == [*losses_in(result.stderr)[:100], "and 3 more"]
