"""What a rank keeps for a communicator or a window does not grow with the world."""

import os
from pathlib import Path

import pytest
from harness import output_of


@pytest.mark.skipif("MPID_SANITIZER" in os.environ, reason="a sanitizer has its own heap")
def test_communicators_and_windows_take_no_more_memory_in_a_world_of_ten_times_the_ranks(make_cluster, user, build):
    make_cluster(3)
    program = build(Path(__file__).parent / "programs/footprint.c")

    def bytes_with(others):
        output = output_of(user.run(f"mpictl submit --hosts n1:4,n2:{others},n3:{others} {program}"))
        return [int(word) for word in output.split()]
    small, large = bytes_with(6), bytes_with(78)
    print("bytes for a communicator and a window, with 16 ranks and with 160:", small, large)
    for few, many in zip(small, large):
        assert 0 < many < few + 160 - 16
