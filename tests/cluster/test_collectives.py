"""The programs of tests/mpi for collectives and windows, on the placements that change their algorithms."""

import json
from pathlib import Path

import pytest
from harness import PREFIX, LoopbackCluster, output_of

PROGRAMS = PREFIX.parent / "tests/mpi"
pytestmark = pytest.mark.skipif(not PROGRAMS.is_dir(), reason="needs the build tree's programs of tests/mpi")

ACROSS_NODES = [
    "--hosts n1:3,n2:1,n3:5",
    "--hosts n1:3,n2:2,n3:2 --cyclic",
    "--hosts n1:1,n2:1,n3:1",
]


@pytest.fixture
def roomy_cluster(monkeypatch, user):
    """Nodes that believe in 64 cores each, so that ranks choose the algorithms for having a core of their own."""
    output_of(user.run(f"cc -shared -fPIC {Path(__file__).parent}/programs/many_cpus.c -o cpus.so"))
    monkeypatch.setenv("LD_PRELOAD", str(user.folder / "cpus.so"))
    monkeypatch.setenv("HWLOC_SYNTHETIC", "core:64 pu:1")
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        assert {node["slots"] for node in json.loads(output_of(user.run("mpictl nodes --json")))} == {64}
        yield


@pytest.mark.parametrize("placement", ACROSS_NODES)
@pytest.mark.parametrize("program", ["random_collectives 1 15", "reductions"])
def test_collectives_across_nodes_match_the_model(user, cluster, placement, program):
    output_of(user.run(f"mpictl submit {placement} {PROGRAMS}/{program}"))


@pytest.mark.parametrize("hosts", ["n1:3", "n1:4", "n1:6", "n1:8", "n1:9", "n1:13", "n1:5,n2:4"])
def test_collectives_of_ranks_with_cores_of_their_own_match_the_model(user, roomy_cluster, hosts):
    output_of(user.run(f"mpictl submit --bind none --hosts {hosts} {PROGRAMS}/random_collectives 2 20"))


@pytest.mark.parametrize("hosts", ["n1:19", "n1:18,n2:5", "n1:7,n2:6 --cyclic"])
def test_collectives_on_many_cores_match_the_model(user, roomy_cluster, hosts):
    output_of(user.run(f"mpictl submit --bind none --hosts {hosts} {PROGRAMS}/random_collectives 3 6", 120))


@pytest.mark.parametrize("hosts", ["n1:9", "n1:35", "n1:21,n2:4", "n1:1,n2:3"])
def test_sums_of_ranks_with_cores_of_their_own_have_one_result(user, roomy_cluster, hosts):
    output_of(user.run(f"mpictl submit --bind none --hosts {hosts} {PROGRAMS}/reductions", 120))


@pytest.mark.parametrize("hosts", ["n1:35", "n1:17,n2:3"])
def test_long_broadcasts_and_short_exchanges_on_many_cores(user, roomy_cluster, hosts):
    output_of(user.run(f"mpictl submit --bind none --hosts {hosts} {PROGRAMS}/many_ranks", 120))


def test_a_window_that_spans_nodes_is_locked_and_updated_from_near_and_far(user, cluster):
    output_of(user.run(f"mpictl submit --hosts n1:2,n2:2 {PROGRAMS}/one_sided"))
