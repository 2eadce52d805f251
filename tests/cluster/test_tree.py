"""Jobs that are wider than tree_width. With a width of 2, n1 talks to n2 and n5; n2 passes on to n3 and n4, n5 to n6
and n7, and n7 to n8."""

import os
import random
import signal

import pytest
from harness import assert_fails, output_of, read_line, soon
from steps import (UNTIL_GO, ask, assert_all_talk, assert_clean, detach, go, kill, nodes_of, ranks_on, reload, restart,
                   start_talking, state_of, supervisor_on)

pytestmark = pytest.mark.usefixtures("talk")
NAMES = [f"n{number}" for number in range(1, 9)]


@pytest.fixture
def wide(make_cluster):
    return make_cluster(len(NAMES), tree_width=2)


def sockets_of(pid):
    return sum(os.readlink(f"/proc/{pid}/fd/{fd}").startswith("socket:") for fd in os.listdir(f"/proc/{pid}/fd"))


def used_slots(user):
    return [node["used_slots"] for node in nodes_of(user).values()]


@pytest.mark.parametrize("names", [NAMES, NAMES[1:], NAMES[3:] + NAMES[:3]], ids=["first", "absent", "in the middle"])
def test_all_ranks_talk_wherever_the_submitting_node_stands(wide, user, names):
    assert_all_talk(user, *names)
    assert_clean(user, wide)


def test_a_lead_has_no_more_links_for_seven_other_nodes_than_for_two(wide, user):
    def sockets_of_lead(names):
        job = detach(user, f"--hosts {','.join(names)} --per-node 1 sleep 600")
        count = sockets_of(supervisor_on(user, "n1"))
        user.run(f"mpictl cancel {job}; mpictl wait {job}")
        assert_clean(user, wide)
        return count
    assert sockets_of_lead(NAMES) <= sockets_of_lead(NAMES[:3]) + 1  # the submitter's may still be open


def test_input_and_output_pass_through_other_nodes_whole(wide, user):
    data = "".join(f"{number}\n" for number in random.Random(1).sample(range(10 ** 9), 100_000))
    (user.folder / "in").write_text(data)
    script = "mpictl submit --per-node 1 --stdin all --label cat < in | (sleep 0.3; cat)"
    lines = output_of(user.run(script)).splitlines()
    by_rank = {}
    for line in lines:
        label, number = line.split()
        by_rank.setdefault(label, []).append(number)
    assert list(by_rank.values()) == [data.split()] * len(NAMES)
    assert output_of(user.run("mpictl submit --per-node 1 --stdin 7 cat < in")) == data


def test_a_rank_that_dies_far_from_the_lead_is_named(wide, user):
    job = start_talking(user, "--per-node 1")
    os.kill(ranks_on(user, "n8")[0], signal.SIGKILL)
    assert_fails(user.finish(job), 137, "rank 7", "n8")
    assert_clean(user, wide)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("node", ["n5", "n7", "n8"])
def test_a_lost_supervisor_is_named_and_not_those_behind_it(make_cluster, user, node, number):
    cluster = make_cluster(len(NAMES), tree_width=2, node_timeout="3s", grace="0s")
    job = user.start("mpictl submit --per-node 1 sh -c 'echo up; exec sleep 600'")
    assert [read_line(job) for _ in NAMES] == ["up"] * len(NAMES)
    os.kill(supervisor_on(user, node), number)
    assert_fails(user.finish(job), 125, f"lost node {node} with rank {NAMES.index(node)}")
    assert_clean(user, cluster)


def test_the_refusal_of_a_far_node_reaches_the_submitter(wide, user):
    reload(wide.nodes[7], allow_groups=[], allow_root=False)
    assert_fails(user.run("mpictl submit --per-node 1 touch ran"), 125, "node n8 refuses")
    assert not (user.folder / "ran").exists()
    assert_clean(user, wide)


@pytest.mark.parametrize("numbers", [[7], [4, 7], [0, 6, 7]], ids=["a leaf's", "one between", "the lead's too"])
def test_a_launch_goes_on_through_a_quick_restart_of_a_daemon(wide, user, numbers):
    wide.nodes[7].process.send_signal(signal.SIGSTOP)
    job = user.start("mpictl submit --per-node 1 printenv MPID_NODE")
    assert soon(lambda: "starts 1 of 8 ranks" in wide.nodes[6].log.read_text())
    restart(wide, *(wide.nodes[number] for number in numbers))
    assert sorted(output_of(user.finish(job)).split()) == NAMES
    assert_clean(user, wide)


def test_a_dedicated_job_waits_at_a_far_node_through_its_restart(wide, user):
    detach(user, f"--hosts n8 sh -c '{UNTIL_GO}'")
    job = user.start("mpictl submit --dedicated --per-node 2 printenv MPID_NODE")
    assert "waits for cores on node n8" in read_line(job, "stderr")
    restart(wide, wide.nodes[7])
    go(user)
    assert sorted(output_of(user.finish(job)).split()) == sorted(NAMES * 2)


def test_other_nodes_know_a_wide_jobs_load_also_while_its_origin_is_down(wide, user):
    job = detach(user, f"--dedicated --hosts n1:1,n2:2,n3:2,n5:2,n6:1 sh -c '{UNTIL_GO}'")
    assert soon(lambda: ask(user, f"show {job}")["state"] == "running")
    load = [1, 2, 2, 0, 2, 1, 0, 0]
    wide.serve(user, 8)
    assert soon(lambda: used_slots(user) == load)
    kill(wide.nodes[0])
    assert soon(lambda: state_of(user, "n1") == "down" and used_slots(user)[1:] == load[1:])
    wide.nodes[0].start()
    assert soon(lambda: wide.all_up() and used_slots(user) == load)
    behind = user.start("mpictl submit --hosts n3 -n 1 true")
    assert "waits for cores on node n3" in read_line(behind, "stderr")
    go(user)
    assert user.finish(behind).returncode == 0
    assert soon(lambda: not any(used_slots(user)))


def test_a_jobs_usage_has_the_nodes_behind_one_whose_daemon_is_away(wide, user):
    job = detach(user, f"--per-node 1 sh -c '{UNTIL_GO}'")

    def measured():
        return [each["node"] for each in ask(user, f"show {job}")["usage"] if each["cpu_seconds"] is not None]
    if not measured():
        pytest.skip("needs cgroups")
    assert measured() == NAMES
    kill(wide.nodes[4])
    assert measured() == NAMES[:4] + NAMES[5:]
    wide.nodes[4].start()
