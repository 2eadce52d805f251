"""Programs that outlive their ranks, in each ABI and language."""

import pytest
from harness import BIN, assert_fails, output_of
from harness.survivors import GO_ON
from tables import PROGRAMS, ROOT, wrapper_of

SUBMIT = f"mpictl submit {GO_ON} --set mpi=mpid"


@pytest.mark.parametrize("peer", ["mpid", "mpich", "mpich5", "openmpi5"])
def test_the_example_replaces_a_rank(user, peer):
    wrapper = "mpicc" if peer == "mpid" else wrapper_of(peer, "mpicc")
    output_of(user.run(f"{wrapper} -O1 -w {ROOT}/docs/example/heat.c {ROOT}/tests/recovery/programs/third_agreement.c"))
    expected = sorted(output_of(user.run(f"{SUBMIT} -n 4 ./a.out 500")).splitlines())
    result = user.run(f"{SUBMIT} -n 1 ./a.out 500 : -n 1 env THIRD_AGREEMENT='kill -9 $PPID' ./a.out 500 "
                      ": -n 2 ./a.out 500")
    assert_fails(result, 0, "rank 1", "SIGKILL")
    assert sorted(result.stdout.splitlines()) == expected and len(expected) == 4


@pytest.mark.skipif(not (BIN / "mpifort").exists(), reason="the build found no Fortran compiler")
@pytest.mark.parametrize("peer", ["mpid", "mpich"])
@pytest.mark.parametrize("module, handle", [("mpi", "integer"), ("mpi_f08", "type(kind)")])
def test_a_fortran_program_shrinks(user, peer, module, handle):
    wrapper = f"mpifort -DEXTENSIONS={module}_ext" if peer == "mpid" else wrapper_of(peer, "mpif90")
    output_of(user.run(f"{wrapper} -w -DINTERFACE={module} '-DHANDLE(kind)={handle}' {PROGRAMS}/shrinking.F90"))
    result = user.run(f"{SUBMIT} -n 3 ./a.out")
    assert_fails(result, 0, "rank 2")
    assert result.stdout == "2 1\n" * 2
