import subprocess

import pytest
from harness import shared_daemons, user_on
from tables import LAUNCH_PROGRAMS, wrapper_of

three_daemons = shared_daemons(3, slots=1)
cluster = user_on("three_daemons")


@pytest.fixture(scope="session")
def built_by(tmp_path_factory):
    """built_by(PEER, SOURCE, FLAGS) compiles a file with that peer's wrapper, once, and returns the program's path."""
    programs = {}

    def build(peer, source=LAUNCH_PROGRAMS / "act.c", flags=""):
        if (peer, source, flags) not in programs:
            wrapper = wrapper_of(peer, {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90"}[source.suffix])
            program = tmp_path_factory.mktemp(peer) / source.stem
            subprocess.run(f"{wrapper} -w {source} {flags} -o {program}", shell=True, check=True, cwd=program.parent)
            programs[peer, source, flags] = program
        return programs[peer, source, flags]

    return build
