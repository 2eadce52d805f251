import subprocess

import pytest
from harness import BIN, shared_daemons, user_on
from sources import PROGRAMS

two_daemons = shared_daemons(2, slots=2)
cluster = user_on("two_daemons")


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
