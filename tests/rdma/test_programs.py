"""The library's own tests, and an application, over verbs: within one VM and between two."""

from pathlib import Path

import pytest
from fabric import share_program
from steps import BETWEEN, ONLY_VERBS, WITHIN, both_ways, run

PROGRAMS = ["point_to_point", "requests", "buffered_sends", "partitioned", "flow_control", "long_messages",
            "random_traffic", "threads", "collectives", "reductions", "random_collectives 1 15", "one_sided"]
MELT = Path("/usr/share/lammps/examples/melt/in.melt")


def assert_went_over_verbs(job):
    """Over TCP go only the handshakes, the frames before them, and what mpid's own processes say."""
    assert job.packets > 2 * job.tcp_segments, job


@both_ways
@pytest.mark.parametrize("program", PROGRAMS)
def test_the_librarys_tests_pass(n1, where, program):
    assert_went_over_verbs(run(n1, f"{where} {program}"))


@pytest.mark.parametrize("arguments", [
    f"--hosts n1:3 {ONLY_VERBS} windows", "--hosts n1:2,n2:2 point_to_point", "--hosts n1:2,n2:1 one_sided",
    "--hosts n1:2,n2:2 random_collectives 2 15", f"{WITHIN} --set eager_limit=0 point_to_point"])
def test_they_pass_on_more_ranks_beside_shared_memory_and_unbuffered(n1, arguments):
    assert run(n1, arguments).sends > 50


def test_a_spawned_world_is_reached_beside_verbs(n1):
    assert run(n1, f"{BETWEEN} spawn").sends > 0


def test_a_spawned_world_on_another_node_is_reached_by_rdma(n1):
    """Rank 0 gets 4 MiB from each child."""
    job = run(n1, "brood 2 host n2")
    assert job.stdout == "4: n2 n2\n" and job.sends > 20 and job.packets > 1500 > job.tcp_segments


def test_one_on_the_same_node_is_not(n1):
    job = run(n1, "brood 1 host n1")
    assert job.stdout == "4: n1\n" and job.packets == 0


@both_ways
def test_lammps_prints_the_reference_step(n1, where):
    if not MELT.exists():
        pytest.skip("it takes Debian's lammps and lammps-examples")
    (n1.folder / "in.melt").write_text(MELT.read_text())
    job = run(n1, f"{where} {share_program('/usr/bin/lmp', n1.folder)} -log none </mnt/in.melt")
    assert "250 1.6645597 -4.7774327 0 -2.2812174 5.7526089" in " ".join(job.stdout.split())
    assert_went_over_verbs(job)
