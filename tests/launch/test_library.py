"""What libmpi says when a program cannot start or go on."""

import shutil
from pathlib import Path

import pytest
from harness import SANITIZED, assert_fails, output_of

pytestmark = pytest.mark.usefixtures("act")


@pytest.fixture
def bad_send(build):
    return build(Path(__file__).parent / "programs/bad_send.c")


def assert_refused(result, *words):
    assert result.returncode != 0 and result.stdout == ""
    assert all(word in result.stderr for word in words), result.stderr


def test_a_bad_argument_is_reported_with_function_rank_and_cause(user, bad_send):
    result = user.run(f"mpictl submit -n 3 {bad_send}")
    assert_fails(result, 6, "rank 2", "MPI_Send", "MPI_ERR_RANK", "no rank 17")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's heap does not obey the limit")
def test_memory_that_runs_out_in_a_wait_ends_the_job_whatever_the_error_handler(user):
    assert_fails(user.run("mpictl submit -n 2 ./act starve"), 1, "rank 1", "MPI_Recv", "out of memory")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's heap does not obey the limit")
def test_an_error_is_reported_even_if_no_memory_at_all_is_left(user):
    assert_fails(user.run("mpictl submit -n 2 ./act starve-send"), 39, "rank 1", "MPI_Send", "MPI_ERR_NO_MEM")


def test_a_program_without_a_launcher_reports_it_too(user, bad_send):
    assert_refused(user.run(bad_send), "rank 0", "MPI_Send", "MPI_ERR_RANK", "no rank 17")


@pytest.mark.parametrize("variables", ["", "SLURM_NTASKS=4 SLURM_PROCID=0", "SLURM_STEP_NUM_TASKS=1 SLURM_NTASKS=4"])
def test_a_program_runs_alone_also_in_a_batch_script(user, variables):
    assert output_of(user.run(f"{variables} ./act hello")).startswith("0 of 1")


@pytest.mark.parametrize("variables", [
    "SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0", "SLURM_NTASKS=4 SLURM_STEP_ID=0", "SLURM_PROCID=3", "PMI_SIZE=4"])
def test_another_launchers_tasks_do_not_become_worlds_of_one(user, variables):
    assert_refused(user.run(f"{variables} ./act hello"), variables.partition("=")[0], "mpictl submit")


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
def test_open_mpis_launcher_starts_one_world(user):
    result = user.run("mpirun.openmpi --allow-run-as-root --oversubscribe -n 5 ./act hello")
    assert output_of(result).count("of 5 sum 10") == 5


needs_hydra = pytest.mark.skipif(not shutil.which("mpiexec.hydra"), reason="MPICH is not installed")


@needs_hydra
@pytest.mark.parametrize("launch", [
    "mpiexec.hydra", "MPID_SET_TRANSPORTS=tcp mpiexec.hydra",
    "unshare -rnu sh -c 'ip link set lo up; hostname localhost; exec \"$@\"' - "
    "mpiexec.hydra -launcher fork -hosts a:2,b:1"])
def test_hydra_starts_one_world(user, launch):
    if "unshare" in launch and user.run("unshare -rnu true").returncode != 0:
        pytest.skip("namespaces cannot be made here")
    assert output_of(user.run(f"{launch} -n 5 ./act hello")).count("of 5 sum 10") == 5


@needs_hydra
def test_an_abort_under_hydra_ends_all_ranks_with_its_code(user):
    assert user.run("mpiexec.hydra -n 3 ./act abort 42").returncode == 42


def test_a_pmi_socket_that_is_none_is_named(user):
    assert_refused(user.run("PMI_FD=77 PMI_RANK=0 PMI_SIZE=2 ./act hello"), "PMI_FD", "descriptor 77")


def test_a_supervisor_that_is_gone_is_named(user):
    assert_refused(user.run("MPID_SUPERVISOR=mpid-gone ./act hello"), "MPID_SUPERVISOR", "refused")


def test_a_bad_setting_stops_a_program_without_a_launcher(user):
    assert_refused(user.run("MPID_SET_EAGER_LIMIT=much ./act hello"), "MPID_SET_EAGER_LIMIT", "much")


def test_transports_that_cannot_reach_the_other_ranks_are_refused(user):
    result = user.run("mpictl submit -n 2 --set transports=verbs ./act hello")
    assert_refused(result, "transports")
