import subprocess
from pathlib import Path

import pytest
from harness import BIN, shared_daemons, user_on

PROGRAMS = Path(__file__).parent / "programs"

three_daemons = shared_daemons(3, slots=2)
cluster = user_on("three_daemons")


@pytest.fixture(scope="session")
def stuck_with_lines(tmp_path_factory):
    program = tmp_path_factory.mktemp("stuck") / "stuck"
    subprocess.run([BIN / "mpicc", "-g", "-pthread", PROGRAMS / "stuck.c", "-o", program], check=True)
    return program


@pytest.fixture
def stuck(user, stuck_with_lines):
    """Puts ./stuck into the user's folder, and gives the path of its source."""
    (user.folder / "stuck").symlink_to(stuck_with_lines)
    return PROGRAMS / "stuck.c"
