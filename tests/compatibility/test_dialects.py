"""Ranks whose libraries differ in how they talk are refused before they exchange a message."""

import re
from pathlib import Path

import pytest
from harness import PREFIX, LoopbackCluster, assert_fails


@pytest.mark.parametrize("transport", ["shm", "tcp"])
def test_a_rank_with_another_dialect_fails_the_job(user, build, transport):
    library = next(PREFIX.glob("lib*/**/libmpi_abi.so.1")).read_bytes()
    dialect = re.search(rb"dialect[2-9]", library)
    if not dialect:
        pytest.skip("this compiler stores the dialect in pieces")
    (user.folder / "other.so").write_bytes(library.replace(dialect[0], b"dialect1"))
    program = build(Path(__file__).parents[1] / "launch/programs/act.c")
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        hosts = "n1:2" if transport == "shm" else "n1:1,n2:1"
        result = user.run(f"mpictl submit --hosts {hosts} -n 1 {program} hello : -n 1 sh -c "
                          f"'LD_PRELOAD=./other.so exec {program} hello'")
    assert result.returncode != 0 and result.stdout == ""
    assert_fails(result, result.returncode, "another version of mpid's library")
