from pathlib import Path

import pytest
from harness import LoopbackCluster

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture(scope="session")
def one_daemon():
    with LoopbackCluster(1) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def three_daemons():
    with LoopbackCluster(3, slots=2, node_timeout="3s") as cluster:
        yield cluster


@pytest.fixture(params=["alone", "daemon"])
def either_way(request, user):
    """Runs the test twice: without a daemon, and through one."""
    if request.param == "daemon":
        request.getfixturevalue("one_daemon").serve(user)


@pytest.fixture
def cluster(user, three_daemons):
    """Nodes n1, n2 and n3 with two slots each. The user is on n1."""
    three_daemons.serve(user)
    return three_daemons


@pytest.fixture
def act(user, build):
    """Puts the MPI program ./act into the user's folder."""
    (user.folder / "act").symlink_to(build(PROGRAMS / "act.c"))
