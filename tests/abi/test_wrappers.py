"""mpicc and its relatives, used by people and by build tools."""

import shlex
import shutil

import pytest
from harness import BIN, PREFIX, output_of
from tables import PROGRAMS, wrapper_of

HELLO = """#include <mpi.h>
#include <stdio.h>
int main(void) {
  int size = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("%d %d\\n", MPID, size);
  return MPI_Finalize();
}
"""


@pytest.fixture
def moved(user):
    """A copy of the tree, with a blank in its path."""
    tree = user.folder / "moved tree"
    shutil.copytree(PREFIX, tree, symlinks=True, ignore=shutil.ignore_patterns("libexec", "mpictl", "libmpi.so.*"))
    user.write("hello.c", HELLO)
    return tree


def test_a_program_that_touches_all_of_the_abi_builds_and_runs(user):
    output_of(user.run(f"mpicc -Wall -Wextra -Werror {PROGRAMS}/portable.c"))
    assert output_of(user.run("mpictl submit -n 3 ./a.out")) == "3 ranks on mpid\n"


@pytest.mark.parametrize("command", ["mpicc -std=c99", "mpicxx -xc++ -std=c++11", "mpic++ -xc++ -std=c++20"])
def test_the_header_is_clean_under_strict_flags(user, command):
    user.write("hello.c", HELLO)
    assert output_of(user.run(f"{command} -pedantic -Wall -Wextra -Werror hello.c && ./a.out")) == "1 1\n"


def test_a_moved_tree_builds_against_itself_also_through_a_link(user, moved):
    (user.folder / "link").symlink_to(moved / "bin/mpicc")
    assert f"libmpi_abi.so.1 => {moved}/" in output_of(user.run("./link hello.c && ldd ./a.out"))


def test_show_prints_a_command_that_a_shell_can_run(user, moved):
    shown = output_of(user.run(f"""'{moved}/bin/mpicc' -show hello.c '-DUNUSED="$a `b`"' -o 'a b'"""))
    assert shlex.split(shown)[0] == "cc" and not (user.folder / "a b").exists()
    assert output_of(user.run(f"{shown.strip()} && './a b'")) == "1 1\n"


def test_nothing_is_linked_when_only_compiling_or_asking_the_compiler(user):
    assert "-lmpi_abi" not in output_of(user.run("mpicc -show -c hello.c"))
    assert "-lmpi_abi" in output_of(user.run("mpicc -show"))
    assert user.run("mpicc -v").returncode == 0


@pytest.mark.parametrize("wrapper, variable", [("mpicc", "MPID_CC"), ("mpicxx", "MPID_CXX")])
def test_the_environment_chooses_the_compiler(user, wrapper, variable):
    assert output_of(user.run(f"{variable}='echo chosen' {wrapper} -c x.c")).startswith("chosen -I")


@pytest.mark.parametrize("dashes", ["-", "--"])
def test_known_queries_are_answered_and_others_fail(user, dashes):
    assert output_of(user.run(f"mpicc {dashes}showme:compile")).startswith(f"-I{PREFIX}/")
    assert output_of(user.run(f"mpicc {dashes}showme:link")).endswith(" -lmpi_abi\n")
    assert "mpid " in output_of(user.run(f"mpicc {dashes}showme:version"))
    refused = user.run(f"mpicc {dashes}showme:colour")
    assert refused.returncode == 1 and "unknown query" in refused.stderr


@pytest.mark.parametrize("build", [
    "$(mpicc -compile_info) -c hello.c && $(mpicc -link-info hello.o)",
    "$(mpicc --showme:command) -I$(mpicc --showme:incdirs) hello.c "
    "-L$(mpicc --showme:libdirs) -l$(mpicc --showme:libs)",
    "cc $(mpicc -show-compile-info) hello.c $(mpicc -show-link-info)",
    "MPID_CC=false mpicc -cc=gcc hello.c"])
def test_the_answers_of_open_mpis_and_mpichs_queries_build_a_program(user, build):
    user.write("hello.c", HELLO)
    assert output_of(user.run(f"{build} && mpirun -n 1 ./a.out")) == "1 1\n"


@pytest.mark.parametrize("peer, name", [("openmpi", "Open MPI"), ("mpich", "MPICH")])
def test_a_link_with_a_library_of_another_mpi_fails_with_the_cure(user, peer, name):
    user.write("solver.c", "#include <mpi.h>\nint solve(void) { return MPI_Barrier(MPI_COMM_WORLD); }")
    user.write("main.c", "int solve(void); int main(void) { return solve(); }")
    output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -shared -fPIC solver.c -o libsolver.so"))
    result = user.run("mpicc main.c -L. -lsolver -Wl,-rpath,$PWD -o app")
    assert result.returncode == 1 and f"wrappers of {name}" in result.stderr and not (user.folder / "app").exists()


def test_cmake_finds_us_for_every_language(user, moved):
    languages = ["C", "CXX", *["Fortran"] * (BIN / "mpifort").exists()]
    user.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.20)
project(hello {" ".join(languages)})
find_package(MPI 5.0 REQUIRED COMPONENTS {" ".join(languages)})
message(STATUS "modules: ${{MPI_Fortran_HAVE_F90_MODULE}} ${{MPI_Fortran_HAVE_F08_MODULE}}")
add_executable(hello hello.c)
target_link_libraries(hello MPI::MPI_C)
""")
    shown = output_of(user.run(f"PATH='{moved}/bin':$PATH cmake -B b -G Ninja && ninja -C b && b/hello", 300))
    assert shown.endswith("\n1 1\n") and ("modules: TRUE TRUE" in shown) == ("Fortran" in languages)


@pytest.mark.skipif(not shutil.which("meson"), reason="Meson is not installed")
def test_meson_finds_us(user):
    user.write("hello.c", HELLO)
    user.write("meson.build", """project('hello', 'c')
executable('hello', 'hello.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
""")
    assert output_of(user.run("meson setup b && ninja -C b && b/hello", 300)).endswith("\n1 1\n")
