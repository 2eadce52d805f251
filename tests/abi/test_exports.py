"""What the libraries export and need."""

import re
import subprocess

import pytest
from harness import PREFIX
from tables import ROOT, rows

C_LIBRARIES = {"libmpi_abi.so.1": ("", "standard", "fortran"), "libmpi.so.40": ("", "foreign", "removed", "fortran"),
               "libmpi.so.12": ("", "foreign", "removed", "fortran")}


def inspect(command, library):
    return subprocess.check_output([*command.split(), next(PREFIX.rglob(library))], text=True)


def exports(library):
    """The letter that nm shows for each symbol."""
    return {name: letter for name, letter, *_ in map(str.split, inspect("nm -DP --defined-only", library).splitlines())}


@pytest.mark.parametrize("library", C_LIBRARIES)
def test_every_function_is_exported_for_programs_and_for_profilers(library):
    found = exports(library)
    names = [row["name"] for row in rows("functions") if row["scope"] in C_LIBRARIES[library]]
    assert [name for name in names if (found.get(name), found.get("P" + name)) != ("W", "T")] == []


@pytest.mark.parametrize("library", C_LIBRARIES)
def test_only_names_of_mpi_are_exported(library):
    assert [name for name in exports(library) if not re.match("P?MPI[XRI]?_|OMPI_C_MPI_|ompi_", name)] == []


@pytest.mark.parametrize("library", [*C_LIBRARIES, "libmpi_mpifh.so.40", "libmpifort.so.12", "libmpi_cxx.so.40"])
def test_a_library_is_complete_and_needs_only_the_c_library_and_ours(library):
    loaded = inspect("ldd -r", library)
    assert "undefined symbol" not in loaded
    of_its_language = {"libstdc++.so.6", "libgcc_s.so.1"} if "cxx" in library else set()
    assert {name for name, path in re.findall(r"(\S+) => (\S+)", loaded)
            if not path.startswith(str(PREFIX))} <= {"libc.so.6", "libm.so.6", *of_its_language}


def test_every_function_of_the_standard_is_called_by_a_test():
    built = PREFIX.parent / "tests/mpi"
    if not built.is_dir():
        pytest.skip("the tree under test is not a build's stage")
    programs = [built / source.stem for source in (ROOT / "tests/mpi").glob("*.c*")]
    called = set(subprocess.check_output(["nm", "-Duj", *programs], text=True).split())
    standard = {row["name"] for row in rows("functions") if row["scope"] in ("", "standard")}
    called |= set(re.findall(r"MPIX_\w+", "".join(path.read_text() for path in ROOT.glob("tests/recovery/programs/*"))))
    assert sorted(standard - called) == ["MPI_Abort"]  # it ends the job, so tests/launch has it
