"""Buffering and waiting are as on the other transports."""

import json
from pathlib import Path

import pytest
from harness import output_of

TCP_FIRST = "--set transports=ofi,tcp --set ofi_provider=tcp"


def test_sends_up_to_the_limit_do_not_wait_for_their_receive(machine):
    assert output_of(machine.over("tcp", "-n 2 traffic head-to-head 60000")) == ""


def test_longer_ones_are_proved_to_be_a_deadlock(machine):
    result = machine.over("tcp", "-n 2 traffic head-to-head 1000000")
    assert result.returncode == 125 and "deadlock" in result.stderr and "MPI_Send" in result.stderr, result


def test_the_first_send_does_not_wait_for_a_rank_that_is_outside_mpi(machine):
    assert output_of(machine.submit(f"{TCP_FIRST} -n 2 traffic first-send 60000")) == ""


def test_messages_keep_their_order_while_they_change_from_tcp(machine):
    machine.use_library("strict")
    assert output_of(machine.submit(f"{TCP_FIRST} -n 2 traffic burst 50000")) == ""


def test_memory_may_be_mapped_again(machine):
    machine.use_library("strict")
    assert output_of(machine.over("strict", "-n 2 memory remap 8")) == ""


@pytest.mark.parametrize("part", ["one-word", "locks", "order"])
def test_slingshots_atomics_agree_with_processors_and_messages(machine, part):
    machine.use_library("strict")
    machine.user.env.update(SLINGSHOT_DEVICES="cxi0", STRICT_TELLS="")
    assert "atomics" in output_of(machine.over("cxi", f"-n 3 atomics {part} 100")).split()


@pytest.mark.parametrize("provider", ["tcp", "shm"], ids=["with a descriptor", "without"])
def test_a_waiting_rank_sleeps_until_a_message_comes(machine, provider):
    """Unless that woke it, it would go on only at its next look round."""
    figures = dict(line.split() for line in output_of(machine.over(provider, "-n 2 traffic doze 300")).splitlines())
    assert float(figures["busy"]) < 0.3 and float(figures["delay"]) < 0.1


def test_the_programs_signals_and_environment_are_left_alone(machine):
    assert output_of(machine.over("tcp", "-n 2 guest untouched")) == ""


def test_show_counts_the_bytes(hosts, user):
    hosts.start(ofi_provider="tcp")
    name = output_of(user.run("mpictl submit --detach --hosts n1:1,n2:1 traffic ring 500")).strip()
    output_of(user.run(f"mpictl wait {name}"))
    sent = json.loads(output_of(user.run(f"mpictl show {name} --json")))["mpi_usage"]["bytes_sent"]
    assert sent["ofi"] > sent["tcp"] > 0 and sent["ofi"] + sent["tcp"] > 100 << 20, sent


def test_the_script_for_owners_of_hardware_passes(hosts, user, pytestconfig):
    if not pytestconfig.option.full:
        pytest.skip("it builds and runs many programs; ./dev ofi has it")
    hosts.start(ofi_provider="tcp")
    script = Path(__file__).parents[1] / "rdma/try-fabric"
    assert "tests failed: 0" in output_of(user.run(f"ROUNDS=100 {script} n1 n2 --set transports=shm,ofi", 300))
