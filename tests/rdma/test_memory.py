"""Registered memory, and windows."""

import pytest
from fabric import PACKET_BYTES
from steps import ONLY_VERBS, WITHIN, both_ways, run

MEBIBYTE_PACKETS = (1 << 20) // PACKET_BYTES
# Rank 1 is on n1, whose counters are read.
TO_N1 = pytest.mark.parametrize("where", [WITHIN, f"--hosts n2:1,n1:1 {ONLY_VERBS}"], ids=["within", "between"])


@TO_N1
@pytest.mark.parametrize("part", ["remap", "read-only", "fork"])
def test_the_data_is_right_whatever_the_program_does_with_its_memory(n1, where, part):
    job = run(n1, f"{where} memory {part} 6")
    assert job.packets > 6 * MEBIBYTE_PACKETS and job.sends < 200


def test_pinned_memory_grows_neither_with_the_job_nor_with_its_messages(n1):
    pair = run(n1, f"{WITHIN} memory pinned 4").stdout.split()
    crowd = run(n1, f"--hosts n1:6,n2:6 {ONLY_VERBS} memory pinned 4").stdout.split()
    assert len(set(pair + crowd)) == 1 and 0 < int(pair[0]) <= 4096


@pytest.mark.parametrize("length", [1, 150, 20000, 700000])
def test_put_and_get_need_no_help_from_the_target(n1, length):
    job = run(n1, f"{WITHIN} memory absent-target {length}")
    assert job.packets > 2 * length // PACKET_BYTES


@both_ways
def test_put_and_get_pass_neither_lock_nor_unlock(n1, where):
    assert run(n1, f"{where} memory count 300").sends > 300
