"""Buffering, flow control and waiting are as on the other transports."""

import pytest
from steps import BETWEEN, ONLY_VERBS, WITHIN, both_ways, run

MOST_GROWTH_KIB = 6 << 10
RESERVE_KIB = 64 << 10
TCP_FIRST = "--set transports=verbs,tcp"


@both_ways
def test_sends_up_to_the_limit_do_not_wait_for_their_receive(n1, where):
    assert run(n1, f"{where} {ONLY_VERBS} traffic head-to-head 60000").sends >= 60000 // 8192


@both_ways
def test_longer_ones_are_proved_to_be_a_deadlock(n1, where):
    result = n1.submit(f"{where} {ONLY_VERBS} traffic head-to-head 1000000")
    assert result.returncode == 125 and "deadlock" in result.stderr and "MPI_Send" in result.stderr, result


@both_ways
def test_a_flood_is_held_back(n1, where):
    """It is 96 MiB."""
    job = run(n1, f"{where} traffic flood 3072")
    assert int(job.stdout) < RESERVE_KIB + MOST_GROWTH_KIB and job.sends > 3000


@both_ways
def test_a_broadcast_to_a_slow_rank_is_held_back(n1, where):
    job = run(n1, f"{where} traffic feed 200 < <(head -c 12M /dev/zero | tr '\\0' '\\3')")
    figures = [[int(word) for word in line.split()] for line in job.stdout.splitlines()]
    assert len(figures) == 2 and all(total == 3 * 12 << 20 and kib < MOST_GROWTH_KIB for total, kib in figures)
    assert job.packets > 100


def test_the_first_send_does_not_wait_for_a_rank_that_is_outside_mpi(n1):
    assert run(n1, f"--hosts n1:2 {TCP_FIRST} traffic first-send 60000").stdout == ""


@pytest.mark.parametrize("where", [f"--hosts n1:2 {TCP_FIRST}", "--hosts n2:1,n1:1"], ids=["within", "between"])
def test_messages_keep_their_order_while_they_change_from_tcp_to_verbs(n1, where):
    assert 0 < run(n1, f"{where} traffic burst 8000").sends


def test_a_rank_that_takes_nothing_in_holds_up_only_its_own_messages(n1):
    """It is away for longer than a silent peer would be given."""
    assert run(n1, f"--hosts n1:3 {ONLY_VERBS} traffic absent-receiver 12").sends > 1000


def test_a_waiting_rank_sleeps_until_a_completion_wakes_it(n1):
    """Without that, it would wake only at its next look round, which is 0.4 s away."""
    figures = dict(line.split() for line in run(n1, f"{BETWEEN} traffic doze 600").stdout.splitlines())
    assert float(figures["busy"]) < 0.3 and float(figures["delay"]) < 0.25


def test_long_messages_are_read_and_not_sent(n1):
    job = run(n1, f"{WITHIN} memory remap 8")
    assert job.packets > 8 * 256 and job.sends < 200


def test_the_receive_buffers_grow_until_an_incast_of_63_ranks_needs_no_retry(n1):
    """One port gets 504 pieces in each round, and begins with buffers for 256."""
    job = run(n1, f"--hosts n1:24,n2:40 {ONLY_VERBS} --set verbs_devices=rxe0 --set progress=off traffic incast 8")
    retries = [int(line) for line in job.stdout.split()]
    print("retries in each round:", retries)
    assert retries[0] > 0 and retries[-3:] == [0, 0, 0]
