"""Programs built with mpifort."""

import pytest
from harness import BIN, output_of
from tables import PROGRAMS, wrapper_of

pytestmark = pytest.mark.skipif(not (BIN / "mpifort").exists(), reason="the build found no Fortran compiler")


@pytest.mark.parametrize("interface", ["", "-DUSE_MODULE"], ids=["mpif.h", "use mpi"])
def test_the_integer_interfaces_build_without_a_warning_and_work(user, interface):
    output_of(user.run(f"mpifort -O2 {interface} {PROGRAMS}/portable.F90"))
    assert output_of(user.run("mpictl submit -n 3 ./a.out")) == "3 ranks on mpid\n"


@pytest.mark.parametrize("source", ["modern.f90", "sections.f90"])
def test_mpi_f08_builds_without_a_warning_and_works(user, source):
    output_of(user.run(f"mpifort -O2 -std=f2018 {PROGRAMS}/{source}"))
    assert output_of(user.run("mpictl submit -n 3 ./a.out")) == "3 ranks\n"


@pytest.mark.parametrize("peer, source", [
    ("mpich", "modern.f90"), ("mpich", "sections.f90"), ("openmpi", "modern.f90")])
def test_the_mpi_f08_of_another_mpi_works_on_ours(user, peer, source):
    text = (PROGRAMS / source).read_text()
    if peer == "openmpi":  # it has no large counts
        text = text.replace("1_MPI_COUNT_KIND", "1").replace("integer(MPI_COUNT_KIND)", "integer")
    user.write(source, text)
    output_of(user.run(f"{wrapper_of(peer, 'mpif90')} -O2 -w {source} -Wl,-z,now"))
    assert output_of(user.run("mpictl submit -n 3 --set mpi=mpid ./a.out")) == "3 ranks\n"


@pytest.mark.parametrize("call, words", [
    ("MPI_Send(a(::2), 5, MPI_INTEGER, 0, 0, MPI_COMM_SELF)", "beyond their array section"),
    ("MPI_Buffer_attach(a(::2), 16)", "with gaps")])
def test_a_section_that_cannot_serve_ends_the_job(user, call, words):
    user.write("bad.f90", f"use mpi_f08\ninteger :: a(8)\ncall MPI_Init()\ncall {call}\nend\n")
    result = user.run("mpifort bad.f90 && mpictl submit ./a.out")
    assert result.returncode != 0 and words in result.stderr


def test_fixed_form_source_includes_mpif_h_and_keeps_its_floating_point_traps(user):
    user.write("old.f", """
      PROGRAM OLD
      INCLUDE 'mpif.h'
      REAL X, SUM
      DOUBLE PRECISION T
      CALL MPI_INIT(IERR)
      T = MPI_WTIME()
      X = 1.5
      CALL MPI_ALLREDUCE(X, SUM, 1, MPI_REAL, MPI_SUM, MPI_COMM_WORLD,
     &                   IERR)
      CALL MPI_FINALIZE(IERR)
      PRINT '(F3.1)', SUM
      FLUSH(6)
      PRINT *, T / (SUM - 3)
      END
""")
    output_of(user.run("mpif77 -ffpe-trap=invalid,zero,overflow old.f"))
    result = user.run("mpictl submit -n 2 ./a.out")
    assert (result.returncode, result.stdout.split()) == (128 + 8, ["3.0", "3.0"]), result.stderr


def test_a_profiler_that_includes_mpif_h_sees_the_programs_calls(user):
    user.write("profiled.f", """
      INCLUDE 'mpif.h'
      CALL MPI_INIT(IERR)
      CALL MPI_SEND(1.5, 1, MPI_REAL, MPI_PROC_NULL, 7, MPI_COMM_SELF,I)
      CALL MPI_FINALIZE(IERR)
      END
      SUBROUTINE MPI_SEND(BUFFER, N, KIND, IPEER, ITAG, ICOMM, IERR)
      INCLUDE 'mpif.h'
      PRINT '(A, I0)', 'tag ', ITAG
      CALL PMPI_SEND(BUFFER, N, KIND, IPEER, ITAG, ICOMM, IERR)
      END
""")
    assert output_of(user.run("mpif77 profiled.f && ./a.out")) == "tag 7\n"


def test_c_reads_an_attribute_and_the_ignored_status_of_fortran(user):
    user.write("reader.c", """#include <mpi.h>
void read_attribute_(MPI_Fint* comm, int* key, MPI_Fint* status, int* result) {
  MPI_Aint* value;
  int found;
  MPI_Comm_get_attr(MPI_Comm_f2c(*comm), *key, &value, &found);
  *result = found && status == MPI_F_STATUS_IGNORE ? (int)*value : -1;
}""")
    user.write("main.f90", """use mpi
call MPI_Init(ierror)
call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, ierror)
call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 42_MPI_ADDRESS_KIND, ierror)
call read_attribute(MPI_COMM_WORLD, key, MPI_STATUS_IGNORE, number)
print '(i0)', number
call MPI_Finalize(ierror)
end
""")
    assert output_of(user.run("mpicc -c reader.c && mpifort main.f90 reader.o && ./a.out")) == "42\n"
