"""Tests of the libfabric transport. They have a short form, and with --full a long one, which `./dev ofi` runs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BIN
from libraries import link_libfabric, system_library

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS / "cluster"))

from hosts import HostCluster, Namespaces, can_make_hosts  # noqa: E402

SOURCES = ["rdma/traffic.c", "rdma/memory.c", "rdma/atomics.c", "ofi/guest.c"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """A folder with our programs, and with a libfabric in each of `strict` and, if there is one, `newer`."""
    if not can_make_hosts():
        pytest.skip("needs root, iproute2, and the right to make namespaces")
    folder = tmp_path_factory.mktemp("programs")
    for source in SOURCES:
        subprocess.run([BIN / "mpicc", "-O1", f"-I{TESTS.parent}", TESTS / source, "-o", folder / Path(source).stem],
                       check=True)
    (folder / "strict").mkdir()
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", TESTS / "ofi/strict.c", "-o", folder / "strict/libfabric.so.1"],
                   check=True)
    if "LIBFABRIC2" in os.environ:
        link_libfabric(os.environ["LIBFABRIC2"], folder / "newer")
    return folder


@pytest.fixture
def user(user, programs):
    """The programs, and those of tests/mpi, are on this user's path."""
    user.env["PATH"] = f"{programs}:{BIN.parents[1] / 'tests/mpi'}:{user.env['PATH']}"
    user.env["STRICT_REAL"] = str(system_library())
    return user


class Machine:
    """A machine with only loopback, no devices, and its own /dev/shm."""

    def __init__(self, user, programs):
        self.user, self.programs, self.inside = user, programs, Namespaces()
        self.sh = self.inside.sh
        self.sh("ip link set lo up; mount -t tmpfs none /dev/shm; mount -t tmpfs none /run")

    def use_library(self, name):
        if not (self.programs / name).exists():
            pytest.skip("$LIBFABRIC2 names no prefix")
        self.user.env["LD_LIBRARY_PATH"] = str(self.programs / name)

    def command(self, arguments):
        return f"{' '.join(self.inside.enter)} --wdns={self.user.folder} mpictl submit --timeout 280s {arguments}"

    def submit(self, arguments):
        return self.user.run(self.command(arguments), 300)

    def over(self, provider, arguments):
        """No frame can take another way."""
        return self.submit(f"--set transports=ofi --set 'ofi_provider={provider}' {arguments}")


@pytest.fixture
def machine(user, programs):
    made = Machine(user, programs)
    yield made
    made.inside.close()


@pytest.fixture
def hosts(user):
    """Two nodes whose daemons are not yet started. `user` talks to n1."""
    with HostCluster(["n1", "n2"]) as cluster:
        cluster.serve(user)
        yield cluster
