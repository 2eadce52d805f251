"""The generator follows its tables, and refuses a bad row by its file and line."""

import shutil
import subprocess
import sys

import pytest
from tables import ROOT

SAMPLE = dict(name="MPI_Sample_c2f", file="send.cpp", binding="void do_it", lock="engine", errors="second",
              fortran="all", arguments="ready=logical", returns="int",
              parameters="MPI_Comm first, MPI_Win second, int* ready, int* flag")


@pytest.fixture
def generate(tmp_path):
    """generate(WHAT, COLUMN=CELL...) runs a copy of the generator whose table of functions has one more row."""
    for folder in "generator", "abi/tables", "include", "bindings":
        shutil.copytree(ROOT / "libmpi" / folder, tmp_path / folder)
    table = tmp_path / "abi/tables/functions.tsv"
    original = table.read_text()

    def generate(what, **cells):
        """Returns the output, or else the error with ROW in place of the new row's file and line."""
        table.write_text(original + "\t".join((SAMPLE | cells).values()) + "\n")
        arguments = {"entry_points": [tmp_path / "bindings/send.cpp"], "fortran_calls": ["standard"], "modules": []}
        command = [sys.executable, "-B", tmp_path / "generator/generate.py", tmp_path / "out", what, *arguments[what]]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode == 0:
            return (tmp_path / "out").read_text()
        return result.stderr.replace(f"{table}:{len(original.splitlines()) + 1}", "ROW")

    return generate


def test_a_function_gets_what_its_row_says_whatever_its_names_suggest(generate):
    entry_point = generate("entry_points").partition("int PMPI_Sample_c2f(")[2]
    assert "do_it(first, second, ready, flag); return MPI_SUCCESS;" in entry_point
    assert "raise_caught(mpid::ObjectKind::window, second)" in entry_point
    interface = generate("modules").partition("subroutine MPI_Sample_c2f(")[2].partition("end subroutine")[0]
    assert "logical :: ready\ninteger :: flag\n" in interface


@pytest.mark.parametrize("what, cells, error", [
    ("entry_points", dict(scope="all\textra"), "11 cells between tabs"),
    ("entry_points", dict(scope="some"), "scope is 'some', which is none of: -, all, standard"),
    ("entry_points", dict(file="sned.cpp"), "file is 'sned.cpp'"),
    ("entry_points", dict(binding="do_it"), "binding must be 'void NAME' or 'int NAME'"),
    ("entry_points", dict(lock="yes"), "lock is 'yes', which is none of: engine, guest, on_error, -"),
    ("entry_points", dict(lock="-"), "errors is 'second', which is none of: -"),
    ("entry_points", dict(errors="flag"), "errors is 'flag', which is none of: default, MPI_FILE_NULL, first, second"),
    ("fortran_calls", dict(fortran="f90"), "fortran has 'f90'"),
    ("fortran_calls", dict(fortran="cptr"), "fortran needs either 'all' or 'f08=NAME'"),
    ("fortran_calls", dict(fortran="all calls=MPIX_Nothing"), "fortran calls 'MPIX_Nothing', which has no row"),
    ("fortran_calls", dict(arguments="redy=logical"), "arguments has 'redy', which is none of: first, second"),
    ("fortran_calls", dict(arguments="ready=bool"), "ready has the kind 'bool', but those of int* are: -, index"),
    ("fortran_calls", dict(parameters="MPI_Request ready[]", arguments="-"),
     "ready has the kind '-', but those of MPI_Request[] are: count, incount")])
def test_a_bad_row_is_named_with_what_is_wrong(generate, what, cells, error):
    assert generate(what, **cells).startswith(f"ROW: {error}")
