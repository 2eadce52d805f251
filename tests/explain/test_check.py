"""--check ends a job at its first mistake, with the lines of both sides, and leaves a correct program alone."""

import pytest
from harness import BIN, assert_fails, output_of
from sources import marked_lines

MISTAKES = {
    "type": ["different types", "rank 0: MPI_Send of 4 MPI_INT to rank 1",
             "rank 1: MPI_Recv of 4 MPI_FLOAT from rank 0"],
    "type_of_second": ["different types"],
    "type_of_probed": ["different types", "MPI_Mrecv"],
    "type_of_persistent": ["different types", "MPI_Start"],
    "order_of_members": ["different types", "(1 MPI_INT, 1 MPI_FLOAT)", "(1 MPI_FLOAT, 1 MPI_INT)"],
    "too_long": ["longer than the buffer"],
    "operation": ["different operations", "MPI_SUM", "MPI_MAX"],
    "root": ["different roots", "root 0", "root 1"],
    "order": ["different orders", "MPI_Barrier", "MPI_Comm_dup"],
    "count": ["different amounts", "1 MPI_INT", "2 MPI_INT"],
    "block": ["different amounts", "1 MPI_INT to rank 1", "2 MPI_INT from rank 0"],
    "left_out": ["rank 1 has called MPI_Finalize without its part"],
    "changed": ["send buffer was changed"],
    "overlap": ["buffers overlap"],
    "unreceived": ["never received", "MPI_Bsend"],
    "uncompleted": ["never completed"],
    "buffering": ["relies on buffering", "--check buffers nothing"],
    "too_small": ["takes 12 bytes, and `two` has 8"],
    "declared_type": ["MPI_INT where `reals` has float"],
    "both_types": ["a send and its receive have different types"],
    "false_assertion": ["MPI_MODE_NOPRECEDE"],
    "pointee": ["MPI_INT where `numbers` points to long"],
    "entries_overlap": ["entries of a datatype overlap"],
    "conflict": ["conflict", "rank 0: MPI_Put", "rank 1: MPI_Get"],
    "conflict_under_lock": ["conflict"],
    "fetched_too_early": ["receive buffer was changed"],
    "type_of_target": ["MPI_INT at the origin", "MPI_FLOAT at the target"],
    "outside_epoch": ["no access epoch"],
    "threads_in_collectives": ["two threads are in collectives of one communicator"],
    "threads_outlast_mpi": ["MPI_Finalize while another still communicates", "MPI_Sendrecv"],
}


def assert_found(result, case, *words, source="mistakes.c"):
    assert_fails(result, 125)
    for expected in [*words, *(f"{line})" for line in marked_lines(source, case))]:
        assert expected in result.stderr, result.stderr


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_named_with_its_lines(user, built, case):
    assert_found(user.run(f"mpictl submit --check -n 2 {built('mistakes.c')} {case}"), case, *MISTAKES[case])
    assert user.leftovers() == []


@pytest.mark.parametrize("case", ["type", "operation", "block", "unreceived", "conflict", "fetched_too_early"])
def test_also_across_nodes(user, cluster, built, case):
    assert_found(user.run(f"mpirun --check -H n1,n2 {built('mistakes.c')} {case}"), case, *MISTAKES[case])


@pytest.mark.parametrize("wrapper", ["mpicc.openmpi", "mpicc.mpich"])
def test_also_in_the_binaries_of_other_mpis(user, built, wrapper):
    for case in "type_of_second", "root", "too_small", "conflict":
        assert_found(user.run(f"mpirun --check -n 2 {built('mistakes.c', wrapper)} {case}"), case, *MISTAKES[case])


def test_the_size_of_a_variable_is_known_in_optimised_code(user, built):
    result = user.run(f"mpirun --check -n 2 {built('mistakes.c', flags='-O2')} too_small")
    assert_found(result, "too_small", *MISTAKES["too_small"])


@pytest.mark.parametrize("wrapper", [BIN / "mpifort", "mpif90.openmpi", "mpif90.mpich"],
                         ids=["own", "openmpi", "mpich"])
def test_also_in_fortran(user, built, wrapper):
    program = built("mistakes.f90", wrapper)
    assert_found(user.run(f"mpirun --check -n 2 {program}"), "differ", "MPI_INTEGER", "MPI_REAL", source="mistakes.f90")
    assert_found(user.run(f"mpirun --check -n 2 {program} overrun"), "overrun", "`two` has 8", source="mistakes.f90")


def test_in_python_the_lines_are_those_of_the_script(user):
    user.write("wrong.py", "from array import array\nfrom mpi4py import MPI\nif MPI.COMM_WORLD.rank == 0:\n"
               "    MPI.COMM_WORLD.Send(array('i', [1]), 1)\nelse:\n    MPI.COMM_WORLD.Recv(array('f', [1]), 0)\n")
    result = user.run("mpirun --check -n 2 /usr/bin/python3 wrong.py")
    assert_fails(result, 125, "different types")
    assert "(wrong.py:4)" in result.stderr and "(wrong.py:6)" in result.stderr


def test_a_thread_that_may_not_call_mpi_is_found(user, built):
    assert_fails(user.run(f"mpirun --check -n 2 {built('mistakes.c')} other_thread"), 125, "other than the main one")
    assert_fails(user.run(f"mpirun --check -n 2 {built('mistakes.c')} threads_swap_roles"), 125, "that initialized MPI")


def test_handles_that_are_never_freed_are_summed_up_and_fail_nothing(user, built):
    result = user.run(f"mpirun --check -n 2 {built('mistakes.c')} unfreed")
    types, copies = marked_lines("mistakes.c", "unfreed")
    assert (result.returncode, result.stderr.splitlines()) == (0, [
        "mpictl: check: 6 handles were never freed",
        f"  4 of MPI_Type_contiguous at ranks 0-1, called from unfreed ({types})",
        f"  2 of MPI_Comm_dup at ranks 0-1, called from unfreed ({copies})"])


@pytest.mark.parametrize("flags", ["-O0", "-O2"])
@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_what_only_looks_like_a_mistake_is_left_alone(user, built, flags, transport):
    output_of(user.run(f"mpirun --check --set transports={transport} -n 2 {built('habits.c', flags=flags)} 100"))


@pytest.mark.parametrize("flag", ["--check", "--profile out.json"])
def test_memory_does_not_grow_with_the_run(user, built, flag):
    assert int(output_of(user.run(f"mpirun {flag} -n 2 {built('habits.c')} 20000"))) < 512


def test_a_job_on_its_own_mpi_is_refused(user, built):
    result = user.run(f"mpirun --check --set mpi=linked -n 2 {built('mistakes.c', 'mpicc.mpich')} type")
    assert_fails(result, 125, "--check", "keeps its own MPI")
