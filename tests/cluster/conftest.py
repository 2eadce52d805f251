import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import PREFIX, LoopbackCluster
from hosts import HostCluster, can_make_hosts

pytest.register_assert_rewrite("steps")


@pytest.fixture
def talk(user, build):
    """Puts ./talk into the user's folder."""
    (user.folder / "talk").symlink_to(build(Path(__file__).parent / "programs/talk.c"))


@pytest.fixture
def make_cluster(user):
    """make_cluster(COUNT, **SETTINGS) starts daemons on loopback, which needs no root. `user` talks to n1."""
    with contextlib.ExitStack() as stack:
        def make(count, **settings):
            cluster = stack.enter_context(LoopbackCluster(count, **{"slots": 2} | settings))
            stack.callback(cluster.admin.run, f"""for socket in {' '.join(str(n.socket) for n in cluster.nodes)}; do
                export MPID_SOCKET=$socket
                for job in $(mpictl jobs | awk '$1 ~ /-/ {{print $1}}'); do mpictl cancel $job; mpictl wait $job; done
            done""")
            stack.callback(user.kill_leftovers)
            cluster.serve(user)
            return cluster
        yield make


@pytest.fixture
def cluster(make_cluster):
    """Three nodes of two slots each."""
    return make_cluster(3)


@pytest.fixture(scope="session")
def root():
    if not can_make_hosts():
        pytest.skip("needs root, iproute2, and the right to make namespaces")


@pytest.fixture
def make_hosts(root, user):
    """make_hosts(NAME...) makes hosts whose daemons are not yet started. `user` talks to the first."""
    with contextlib.ExitStack() as stack:
        def make(*names, **options):
            cluster = stack.enter_context(HostCluster(names, **options))
            cluster.serve(user)
            return cluster
        yield make


@pytest.fixture(scope="session")
def public_tree():
    """A copy of the programs that every user can run, wherever the build is."""
    with tempfile.TemporaryDirectory(prefix="mpid-tree-") as folder:
        shutil.copytree(PREFIX, folder, symlinks=True, dirs_exist_ok=True)
        Path(folder).chmod(0o755)
        yield Path(folder)
