"""What a live job's ranks are doing, where they were when it ended, and where its time went."""

import json
import os
import signal

import pytest
from harness import assert_fails, output_of, process_state, read_line, soon


@pytest.fixture
def slow_job(user, stuck, cluster):
    """Its id, and the pid of rank 0, for which ranks 1-3 wait. It must finish unharmed."""
    job = user.start("mpictl submit --hosts n2,n3 --per-node 2 ./stuck slow")
    name, pid = read_line(job).split()
    assert soon(lambda: [group["ranks"] for group in inspect(user, name)["groups"] if group["place"]] == [[1, 2, 3]])
    yield name, int(pid)
    (user.folder / "go").touch()
    output_of(user.finish(job))


def inspect(user, job, options=""):
    return json.loads(output_of(user.run(f"mpictl inspect {job} --json {options}")))


@pytest.mark.parametrize("node", [1, 3])
def test_any_node_shows_who_waits_for_whom(user, cluster, slow_job, node):
    cluster.serve(user, node)
    working, waiting = output_of(user.run(f"mpictl inspect {slow_job[0]}")).partition("\n\n")[0].splitlines()
    assert working == "rank 0 on node n2: running outside MPI, after MPI_Barrier"
    assert waiting.startswith("ranks 1-3 on nodes n2,n3: waiting in MPI_Recv for a message from rank 0 "
                              "(tag 7, up to 1MiB, MPI_COMM_WORLD), called from slow (stuck.c:")


def test_stacks_are_merged_and_start_at_the_mpi_call(user, slow_job):
    stacks = inspect(user, slow_job[0], "--stacks")["stacks"]
    assert not stacks[0]["frames"][0].startswith("no stack"), stacks
    functions = [[frame.split()[0] for frame in stack["frames"]] for stack in stacks]
    assert [stack["ranks"] for stack in stacks] == [[0], [1, 2, 3]]
    assert functions[0][-3:] == ["await_file", "slow", "main"] and functions[1] == ["MPI_Recv", "slow", "main"]


def test_a_rank_that_waits_shows_its_latest_events(user, slow_job):
    name = slow_job[0]
    events = inspect(user, name, "--events 2")["events"]
    assert events[-1].endswith(" sleeps in a wait: MPI_Recv")
    assert any(" dials rank " in event or " accepts a connection " in event for event in events), events
    assert output_of(user.run(f"mpictl inspect {name} --events 2")).endswith(f"  {events[-1]}\n")
    assert inspect(user, name, "--events 0")["gaps"] == ["no events: rank 0 is not asleep in an MPI call"]
    assert inspect(user, name, "--events 4")["gaps"] == ["no events: no rank 4 is running"]
    assert_fails(user.run(f"mpictl inspect {name} --events two"), 125, "--events")


def test_a_stopped_rank_is_named_and_stays_stopped(user, slow_job):
    name, pid = slow_job
    os.kill(pid, signal.SIGSTOP)
    assert soon(lambda: process_state(pid) == "T")
    snapshot = inspect(user, name, "--stacks")
    assert soon(lambda: process_state(pid) == "T")
    os.kill(pid, signal.SIGCONT)
    assert (snapshot["groups"][0]["state"], snapshot["deadlock"]) == ("stopped", None)


def test_a_program_without_mpi_has_stacks_too_until_it_ends(user, cluster):
    name = user.run("mpictl submit --detach -n 2 --hosts n2 sleep 600").stdout.strip()
    assert soon(lambda: "nanosleep" in output_of(user.run(f"mpictl inspect {name} --stacks")))
    assert output_of(user.run(f"mpictl inspect {name}")).startswith("ranks 0-1 on node n2: running\n\nRANK")
    user.run(f"mpictl cancel {name}; mpictl wait {name}")
    assert_fails(user.run(f"mpictl inspect {name}"), 125, "has ended")


def test_a_timeout_says_where_the_ranks_were(user, stuck):
    result = user.run("mpictl submit -n 3 --timeout 3s ./stuck slow")
    assert_fails(result, 124, "timed out after 3s")
    assert "ranks 1-2 on node" in result.stderr and "waiting in MPI_Recv for a message from rank 0" in result.stderr


@pytest.mark.parametrize("case, status, words", [("crash_inside", 139, ") in MPI_Pack"),
                                                 ("crash_outside", 134, ") outside MPI, after MPI_Barrier")])
def test_a_crash_is_reported_with_the_last_mpi_call(user, stuck, case, status, words):
    assert_fails(user.run(f"ulimit -c 0; mpictl submit -n 2 ./stuck {case}"), status, "rank 1", words)


def test_show_has_the_waiting_by_rank_and_the_bytes_by_transport(user, slow_job):
    name = slow_job[0]
    (user.folder / "go").touch()
    output_of(user.run(f"mpictl wait {name}"))
    usage = json.loads(output_of(user.run(f"mpictl show {name} --json")))["mpi_usage"]
    assert usage["bytes_sent"] == {"shm": 1 << 20, "verbs": 0, "tcp": 2 << 20, "ofi": 0}
    least, most = usage["least_waiting"], usage["most_waiting"]
    assert least["rank"] == 0 and least["waiting_share"] < usage["waiting_share"] < most["waiting_share"] <= 1
    assert "shm 1 MiB, tcp 2 MiB" in output_of(user.run(f"mpictl show {name}"))
