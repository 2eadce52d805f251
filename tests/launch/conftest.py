from pathlib import Path

import pytest
from harness import shared_daemons, user_on

PROGRAMS = Path(__file__).parent / "programs"

one_daemon = shared_daemons(1)
three_daemons = shared_daemons(3, slots=2, node_timeout="3s")
cluster = user_on("three_daemons")


@pytest.fixture(params=["alone", "daemon"])
def either_way(request, user):
    """Runs the test twice: without a daemon, and through one."""
    if request.param == "daemon":
        request.getfixturevalue("one_daemon").serve(user)


@pytest.fixture
def act(user, build):
    """Puts the MPI program ./act into the user's folder."""
    (user.folder / "act").symlink_to(build(PROGRAMS / "act.c"))
