"""Registered memory, and windows."""

import pytest
from fabric import PACKET_BYTES, PORTS
from steps import BETWEEN, ONLY_VERBS, WITHIN, both_ways, run

MEBIBYTE_PACKETS = (1 << 20) // PACKET_BYTES
# Rank 1 is on n1, whose counters are read.
TO_N1 = pytest.mark.parametrize("where", [WITHIN, f"--hosts n2:1,n1:1 {ONLY_VERBS}"], ids=["within", "between"])


@TO_N1
@pytest.mark.parametrize("part", ["remap", "read-only", "fork"])
def test_the_data_is_right_whatever_the_program_does_with_its_memory(n1, where, part):
    job = run(n1, f"{where} memory {part} 6")
    assert job.packets > 6 * MEBIBYTE_PACKETS and job.sends < 200


@pytest.mark.parametrize("way", ["free", "munmap", "mmap", "mremap", "madvise", "brk", "fork", "truncate", "unwatched"])
def test_a_stale_registration_is_never_used(n1, way):
    job = run(n1, f"{WITHIN} stale {way} 4")
    assert job.packets > 8 * MEBIBYTE_PACKETS and job.sends < 200


def test_a_buffer_that_is_sent_a_thousand_times_is_registered_once_at_each_end(n1):
    """The kernel numbers each device's registrations. Both ranks are on n1, and each registers with both devices."""
    assert run(n1, f"{WITHIN} stale count 1000").stdout.split() == ["2", "2"]


def test_pinned_memory_grows_neither_with_the_job_nor_with_its_messages(n1):
    pair = run(n1, f"{WITHIN} memory pinned 4").stdout.split()
    crowd = run(n1, f"--hosts n1:6,n2:6 {ONLY_VERBS} memory pinned 4").stdout.split()
    assert len(set(pair + crowd)) == 1 and 0 < int(pair[0]) <= 4096 * len(PORTS)


@pytest.mark.parametrize("length", [1, 150, 20000, 700000])
def test_put_and_get_need_no_help_from_the_target(n1, length):
    job = run(n1, f"{WITHIN} memory absent-target {length}")
    assert job.packets > 2 * length // PACKET_BYTES


@both_ways
def test_put_and_get_pass_neither_lock_nor_unlock(n1, where):
    assert run(n1, f"{where} memory count 300").sends > 300


def test_locks_and_fetch_and_op_need_no_help_from_the_target(n1):
    assert run(n1, f"{WITHIN} --set progress=off atomics absent-target 20").packets > 20 * 10


@pytest.mark.parametrize("part", ["one-word", "locks", "order"])
@pytest.mark.parametrize("where", ["--hosts n1:2,n2:2", f"--hosts n1:4 {ONLY_VERBS}", BETWEEN],
                         ids=["beside shared memory", "within", "between"])
def test_devices_processors_and_messages_agree(n1, where, part):
    assert run(n1, f"{where} atomics {part} 300").packets > 300
