import subprocess

import pytest
from harness import LoopbackCluster
from tables import LAUNCH_PROGRAMS, wrapper_of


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


@pytest.fixture(scope="session")
def three_daemons():
    with LoopbackCluster(3, slots=1) as cluster:
        yield cluster


@pytest.fixture
def cluster(user, three_daemons):
    """Nodes n1, n2 and n3. The user is on n1."""
    three_daemons.serve(user)
    return three_daemons
