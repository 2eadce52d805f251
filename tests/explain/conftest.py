import subprocess

import pytest
from harness import BIN, LoopbackCluster
from sources import PROGRAMS


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """built(FILE, WRAPPER, FLAGS) compiles a program with debug information, once, and returns its path."""
    programs = {}

    def build(name, wrapper=BIN / "mpicc", flags="-O0"):
        if (name, wrapper, flags) not in programs:
            program = tmp_path_factory.mktemp("explain") / name.partition(".")[0]
            subprocess.run([wrapper, "-g", "-w", "-pthread", *flags.split(), PROGRAMS / name, "-o", program],
                           check=True, cwd=program.parent)
            programs[name, wrapper, flags] = program
        return programs[name, wrapper, flags]

    return build


@pytest.fixture(scope="session")
def two_daemons():
    with LoopbackCluster(2, slots=2) as cluster:
        yield cluster


@pytest.fixture
def cluster(user, two_daemons):
    two_daemons.serve(user)
    return two_daemons
