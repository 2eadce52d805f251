"""A small project with our harness goes through CMake, CTest and CI's check of what has run."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PASSES = "def test_one(): pass\n"
SKIPS = "import pytest\ndef test_two(): pytest.skip('needs a GPU')\n"
SKIPS_BY_MARK = "import pytest\npytestmark = pytest.mark.skip('needs a GPU')\n" + PASSES
SKIPS_ON_IMPORT = "import pytest\npytest.skip('needs a GPU', allow_module_level=True)\n"


class Project:
    def __init__(self, root):
        self.root, self.results = root, root / "build/results"
        shutil.copytree(HERE.parent / "harness", root / "tests/harness")
        for name in "conftest.py", "pytest.ini":
            shutil.copy(HERE.parent / name, root / "tests")
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(small NONE)\nenable_testing()\n"
                                     "include(tests/harness/Pytest.cmake)\nadd_subdirectory(tests/some)\n")
        self.write("tests/some/CMakeLists.txt", "mpid_add_pytest_folder()\n")
        self.write(".ci/skips.toml", "skip = []\n")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def run(self, *command):
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, timeout=300)

    def test(self, module):
        """CTest's word for the suite some.thing, which has this text."""
        self.write("tests/some/test_thing.py", module)
        self.run("cmake", "-G", "Ninja", "-B", "build").check_returncode()
        output = self.run("ctest", "--test-dir", "build", "--output-junit", self.results / "ctest.xml").stdout
        return re.search(r"some\.thing \.+[ *]+(\w+)", output)[1]

    def listed_skips(self):
        return self.run(sys.executable, "-B", HERE / "results.py", self.results).stdout.splitlines()

    def complaints(self, patterns=("[!o]*",)):  # it has no tests odr.*
        check = self.run(sys.executable, "-B", HERE / "completeness.py", "--root", self.root, self.results, *patterns)
        lines = [line.strip() for line in check.stdout.splitlines()[1:]]
        assert (check.returncode, check.stderr) == (1 if lines else 0, "")
        return lines


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_module_that_ran_whole_satisfies_ci(project):
    assert (project.test(PASSES), project.listed_skips(), project.complaints()) == ("Passed", [], [])


@pytest.mark.parametrize("module", [SKIPS, SKIPS_BY_MARK, SKIPS_ON_IMPORT], ids=["call", "mark", "import"])
def test_a_module_that_is_skipped_whole_is_shown_as_skipped_and_fails_ci(project, module):
    assert project.test(module) == "Skipped"
    assert project.listed_skips() == ["some.thing: skipped 1 of 1: needs a GPU"]
    assert project.complaints() == ["some.thing: needs a GPU"]


def test_a_single_skip_is_shown_and_passes_ci_only_if_its_suite_and_reason_are_listed(project):
    assert project.test(PASSES + SKIPS) == "Passed"
    assert project.listed_skips() == ["some.thing: skipped 1 of 2: needs a GPU"]
    for suite, reason, allowed in ("some.*", "needs a *", True), ("other.*", "*", False), ("*", "needs root", False):
        project.write(".ci/skips.toml", f"[[skip]]\nsuites = ['{suite}']\nreasons = ['{reason}']\n")
        assert project.complaints() == ([] if allowed else ["some.thing: needs a GPU"])


def test_a_skip_does_not_hide_a_failure(project):
    assert project.test(SKIPS + "def test_three(): assert False\n") == "Failed"


def test_a_module_without_tests_fails(project):
    assert (project.test(""), project.complaints()) == ("Failed", ["some.thing: not run"])


def test_suites_that_the_build_does_not_know_fail_ci(project):
    for name in "lost/test_a.py", "unit/b_test.cpp", "fuzz/c_fuzz.cpp", "mpi/d.c":
        project.write(f"tests/{name}", "")
    assert project.test(PASSES) == "Passed"
    assert project.complaints() == [f"{suite}: not run" for suite in ("fuzz.c", "lost.a", "mpi/d", "unit.b")]
    assert "odr.mpi_abi: not run" in project.complaints(patterns=())


def test_a_program_that_skips_or_is_disabled_fails_ci(project):
    project.write("tests/some/CMakeLists.txt", """mpid_add_pytest_folder()
        add_test(NAME mpi/big/1 COMMAND true)
        add_test(NAME mpi/big/2 COMMAND echo "skipped: needs 24 GiB")
        set_tests_properties(mpi/big/2 PROPERTIES SKIP_REGULAR_EXPRESSION "^skipped: ")
        add_test(NAME unit.off COMMAND true)
        set_tests_properties(unit.off PROPERTIES DISABLED ON)
    """)
    assert project.test(PASSES) == "Passed"
    assert project.listed_skips()[0] == "mpi/big: skipped 1 of 2: needs 24 GiB"
    assert project.complaints() == ["mpi/big: needs 24 GiB", "unit.off: CTest's status is disabled"]
