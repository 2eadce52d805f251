"""The fixtures that every end-to-end folder has."""

import signal
import subprocess

import pytest

from harness.user import BIN, User

# Started with `&` or under nohup, we would hand ignored signals on to every job.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU:
    signal.signal(number, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the full sizes")
    parser.addoption("--seed", type=int, default=1)
    parser.addoption("--count", type=int, help="of faults, jobs, rounds or daemons")
    parser.addoption("--only", default="", help="the faults whose name has this text")


@pytest.fixture
def size(pytestconfig):
    """size(SHORT, FULL) chooses by the command line."""
    return lambda short, full: pytestconfig.option.count or (full if pytestconfig.option.full else short)


@pytest.fixture
def seed(pytestconfig):
    return pytestconfig.option.seed


@pytest.fixture
def user(tmp_path):
    """A user in a fresh folder, with no daemon."""
    user = User(tmp_path)
    yield user
    user.kill_leftovers()


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build(SOURCE) compiles a C file with our mpicc, once, and returns the program's path."""
    folder = tmp_path_factory.mktemp("programs")

    def build(source):
        program = folder / source.stem
        if not program.exists():
            subprocess.run([BIN / "mpicc", "-O1", source, "-o", program], check=True)
        return program

    return build
