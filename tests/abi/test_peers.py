"""Our foreign ABIs agree with the headers and libraries of Open MPI and MPICH, and their programs run on ours."""

import re

import pytest
from harness import PREFIX, output_of
from tables import PROGRAMS, each_peer, rows, wrapper_of

FOREIGN_FOLDER = next(PREFIX.rglob("libmpi.so.40")).parent
STATUS_LAYOUTS = {"openmpi": (24, 0, 4, 8), "mpich": (20, 8, 12, 16)}  # the size, and where source, tag and error lie


def declared(user, peer):
    """The text of the peer's mpi.h, with its macros."""
    user.write("header.c", "#include <mpi.h>\n")
    return output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -E -dD -P header.c"))


def differences(user, peer, expectations):
    """Those of the C expressions that are not true under the peer's header."""
    tests = "".join(f'if (!({each})) puts("{each}");\n' for each in expectations)
    user.write("compare.c", "#include <stddef.h>\n#include <stdio.h>\n#include <mpi.h>\n"
                            f"int main(void) {{\n{tests}}}\n")
    return output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -w compare.c -o compare && ./compare")).splitlines()


def expectation(name, value):
    return f"(void*){name} == (void*)&{value}" if value[0].isalpha() else f"(int)(long){name} == (int){value}"


@each_peer
def test_every_constant_has_the_value_that_the_peer_gives_it(user, peer):
    abi, names = peer.rstrip("5"), set(re.findall(r"\w+", declared(user, peer)))
    constants = {row["name"]: row[abi] for row in rows("constants") if row[abi][0] != "~" and row["name"] in names}
    assert len(constants) > 300
    # We report version 5's standard; Debian's MPICH was built without INTEGER*16, and gives the null handle for it.
    newer = ["MPI_VERSION", "MPI_INTEGER16"] if peer == "mpich" else []
    expectations = [expectation(name, value) for name, value in constants.items() if name not in newer]
    assert differences(user, peer, expectations) == []


@each_peer
def test_every_type_has_the_layout_that_the_peer_gives_it(user, peer):
    abi, header = peer.rstrip("5"), declared(user, peer)
    sizes = {row["name"]: f"sizeof({row[abi]})" for row in rows("handles") if row["name"] in header}
    size, *offsets = STATUS_LAYOUTS[abi]
    sizes.update(MPI_Aint=8, MPI_Offset=8, MPI_Count=8, MPI_Fint=4, MPI_Status=size)
    expectations = [f"sizeof({name}) == {value}" for name, value in sizes.items()]
    expectations += [f"offsetof(MPI_Status, MPI_{field}) == {at}"
                     for field, at in zip(("SOURCE", "TAG", "ERROR"), offsets)]
    assert differences(user, peer, expectations) == []


@each_peer
def test_every_function_has_the_prototype_that_the_peer_gives_it(user, peer):
    names = set(re.findall(r"\w+", declared(user, peer)))
    prototypes = [f"{row['returns']} ({row['name']})({row['parameters'] or 'void'});" for row in rows("functions")
                  if row["name"] in names and row["scope"] in ("", "foreign")]
    assert len(prototypes) > 400
    user.write("again.c", "\n".join(["#include <mpi.h>", *prototypes]))
    output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -w -Dconst= -c again.c"))


@pytest.mark.parametrize("peer", ["openmpi", "openmpi5"])
def test_open_mpis_objects_are_exported_with_their_sizes(user, peer):
    def sizes(library):
        lines = output_of(user.run(f"nm -DP --defined-only {library}")).splitlines()
        return {line.split()[0]: line.split()[-1] for line in lines}

    theirs = sizes(output_of(user.run(f"{wrapper_of(peer, 'mpicc')} --showme:libdirs")).split()[0] + "/libmpi.so")
    ours = sizes(FOREIGN_FOLDER / "libmpi.so.40")
    objects = {row["openmpi"].lstrip("~") for row in rows("constants") if row["openmpi_fortran"]} & theirs.keys()
    assert len(objects) > 90
    assert {name: ours.get(name) for name in objects} == {name: theirs[name] for name in objects}


@pytest.mark.parametrize("peer", ["openmpi", "openmpi5"])
def test_open_mpis_handles_have_their_fortran_values(user, peer):
    folder = output_of(user.run(f"{wrapper_of(peer, 'mpicc')} --showme:incdirs")).split()[0]
    theirs = dict(re.findall(r"\((MPI_\w+) *= *(\d+)\)", output_of(user.run(f"cat {folder}/mpif-*handles.h"))))
    ours = {row["name"]: row["openmpi_fortran"] for row in rows("constants") if row["name"] in theirs}
    assert len(ours) > 90
    assert ours == {name: theirs[name] for name in ours}


@each_peer
@pytest.mark.parametrize("flags", ["-fPIE -pie", "-fno-PIE -no-pie -Wl,-z,now"])
def test_a_c_program_built_for_a_peer_runs_on_our_library(user, peer, flags):
    output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -w -DOMPI_OMIT_MPI1_COMPAT_DECLS=0 {flags} {PROGRAMS}/portable.c"))
    assert output_of(user.run("mpictl submit --set mpi=mpid -n 3 ./a.out")) == "3 ranks on mpid\n"


@each_peer
def test_a_cxx_program_loads_the_bindings_that_it_does_not_use(user, peer):
    user.write("hello.cpp", """#include <mpi.h>
#include <cstdio>
int main() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Get_library_version(version, &length);
  std::printf("%.4s", version);
  return MPI_Finalize();
}""")
    output_of(user.run(f"{wrapper_of(peer, 'mpicxx')} -w -Wl,--no-as-needed,-z,now hello.cpp"))
    assert output_of(user.run("mpictl submit --set mpi=mpid ./a.out")) == "mpid"


@each_peer
@pytest.mark.parametrize("interface", ["", "-DUSE_MODULE"], ids=["mpif.h", "use mpi"])
def test_a_fortran_program_built_for_a_peer_runs_on_our_library(user, peer, interface):
    if interface and peer.endswith("5"):
        pytest.skip("the modules of version 5 need a newer gfortran")
    flags = f"-w -O0 -fallow-argument-mismatch {interface}"  # the peers do not tell the optimiser that buffers are kept
    output_of(user.run(f"{wrapper_of(peer, 'mpif90')} {flags} {PROGRAMS}/portable.F90"))
    assert output_of(user.run("mpictl submit --set mpi=mpid -n 3 ./a.out")) == "3 ranks on mpid\n"


@pytest.mark.parametrize("peer", ["openmpi", "mpich"])
@pytest.mark.parametrize("odd", ["", "odd"])
def test_random_datatypes_have_the_bounds_that_the_peer_gives_them(user, built_by, seed, peer, odd):
    """The true bounds of a type with empty parts are left out: the peers count places that hold no data."""
    user.env.update(UCX_TLS="self", OMPI_MCA_btl="self")
    job = f"{built_by(peer, PROGRAMS / 'bounds.c')} {seed} 6000 {odd}"
    ours, theirs = ([line.partition(";")[0] if odd else line
                     for line in output_of(user.run(f"mpictl submit -n 1 --set mpi={mpi} {job}")).splitlines()]
                    for mpi in ("mpid", "linked"))
    assert len(ours) == len(theirs) == 6000
    assert [pair for pair in zip(ours, theirs) if pair[0] != pair[1]][:3] == []


def test_a_program_built_for_open_mpi_may_write_part_of_an_etype(user, built_by):
    source = user.write("part.c", """#include <mpi.h>
int main(int argc, char** argv) {
  MPI_File file;
  MPI_Init(&argc, &argv);
  MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_write(file, "abc", 3, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_write_all(file, "defgh", 5, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_write_at(file, 2, "i", 1, MPI_CHAR, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
  return MPI_Finalize();
}""")
    assert output_of(user.run(f"mpictl submit -n 1 {built_by('openmpi', source)} && cat data")) == "abcdefghi"
