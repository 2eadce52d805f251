"""Ranks share memory although they cannot open each other's descriptors through /proc, as in containers."""

import shutil
from pathlib import Path

import pytest
from harness import output_of

WAYS = {
    "user": "unshare -U {}",
    "user and pid": "unshare -Urpf --mount-proc {}",
    "only rank 1": "sh -c '[ $MPID_RANK = 1 ] && exec unshare -U {0}; exec {0}'",
    "not dumpable": "{} hidden",
}


@pytest.fixture
def program(user, build):
    if user.run("unshare -Urpf --mount-proc true").returncode != 0:
        pytest.skip("needs the right to make namespaces")
    return build(Path(__file__).parent / "programs/share_memory.c")


@pytest.mark.parametrize("way", WAYS)
def test_a_window_and_the_collectives_get_shared_memory(user, program, way):
    assert output_of(user.run(f"mpictl submit -n 3 {WAYS[way].format(program)}")) == "2\n" * 3


@pytest.mark.skipif(not shutil.which("mpiexec.hydra"), reason="MPICH is not installed")
@pytest.mark.parametrize("way", ["user", "user and pid"])
def test_they_do_under_another_launcher_too(user, program, way):
    assert output_of(user.run(f"mpiexec.hydra -n 3 {WAYS[way].format(program)}")) == "2\n" * 3
