"""A detached job is led from one of its own nodes, and needs no other."""

import os
import signal

import pytest
from harness import assert_fails, output_of, process_state, read_line, soon
from steps import UNTIL_GO, ask, assert_clean, detach, go, kill, ranks_on, reload, state_of, supervisor_on

WAITER = f"sh -c 'echo started; {UNTIL_GO}; echo done'"


@pytest.fixture
def hosts(make_hosts):
    return make_hosts("n1", "n2", "n3", "n4").start(node_timeout="2s")


def test_it_is_found_followed_and_cancelled_while_its_login_node_is_away(hosts, user):
    lasting, doomed = (detach(user, f"--hosts n2,n3 --per-node 1 {WAITER}") for _ in range(2))
    waiting = detach(user, f"--after {lasting} echo later")
    hosts.nodes[0].crash()
    hosts.serve(user, 4)
    assert soon(lambda: state_of(user, "n1") == "down")
    assert [(job["id"], job["state"]) for job in ask(user, "jobs")] == [(lasting, "running"), (doomed, "running")]
    assert ask(user, f"show {lasting}")["nodes"] == ["n2", "n3"]
    follower = user.start(f"mpictl attach {lasting}")
    assert read_line(follower) == "started"
    output_of(user.run(f"mpictl signal {lasting} CONT; mpictl cancel {doomed}"))
    assert_fails(user.run(f"mpictl wait {doomed}"), 143, "cancelled")
    go(user)
    assert output_of(user.finish(follower)).count("done") == 2
    hosts.nodes[0].boot()
    assert soon(hosts.all_up)
    output_of(user.run(f"mpictl wait {lasting} {waiting}"))
    assert soon(lambda: [job["state"] for job in ask(user, "jobs --all")] == ["succeeded", "cancelled", "succeeded"])
    assert_clean(user, hosts)


def test_the_loss_of_its_lead_is_told_in_the_output_and_the_usage_of_the_others_is_kept(hosts, user):
    job = detach(user, "--hosts n2,n3 --per-node 1 sh -c 'seq 3000000 > /dev/null; printf busy; exec sleep 600'")
    output = user.folder / f"mpid-{job}.out"
    assert soon(lambda: output.read_text().count("busy") == 2)
    hosts.nodes[1].crash()
    assert_fails(user.run(f"mpictl wait {job}"), 125, "n2")
    last = output.read_text().splitlines()[-1]
    assert last.startswith("mpictl: ") and "n2" in last
    assert soon(lambda: ask(user, f"show {job}")["usage"][1]["cpu_seconds"])


def test_the_death_of_its_supervisor_is_told_in_the_output(cluster, user):
    job = detach(user, "--hosts n2 -n 1 sleep 600")
    os.kill(supervisor_on(user, "n2"), signal.SIGKILL)
    assert_fails(user.run(f"mpictl wait {job}"), 125, "SIGKILL")
    assert soon(lambda: "SIGKILL" in (user.folder / f"mpid-{job}.out").read_text())


def test_it_is_not_given_up_while_only_the_daemon_of_its_lead_is_away(make_cluster, user):
    cluster = make_cluster(3, node_timeout="1s")
    job = detach(user, f"--hosts n2 -n 1 {WAITER}")
    later = detach(user, f"--hosts n3 -n 1 --after {job} true")
    kill(cluster.nodes[1], signal.SIGTERM)
    assert soon(lambda: state_of(user, "n2") == "down")
    assert not soon(lambda: ask(user, f"show {job}")["state"] != "running", 3, pause=0.2)
    follower = user.start(f"mpictl attach {job}")
    assert read_line(follower) == "started"
    go(user)
    assert output_of(user.finish(follower)) == "done\n"
    output_of(user.run(f"mpictl wait {later}"))
    cluster.nodes[1].start()
    assert_clean(user, cluster)


def test_the_jobs_of_a_removed_node_are_still_listed_and_can_be_cancelled(cluster, user):
    cluster.serve(user, 3)
    job = user.start(f"mpictl submit --hosts n1,n2 --per-node 1 {WAITER}")
    assert read_line(job) == "started"
    nodes = next(line for line in cluster.nodes[0].config.read_text().splitlines() if line.startswith("nodes"))
    for node in cluster.nodes[:2]:
        reload(node, nodes=nodes.split('"')[1:4:2])
    cluster.serve(user, 1)
    listed, = ask(user, "jobs")
    assert (listed["state"], listed["nodes"]) == ("running", ["n1", "n2"])
    output_of(user.run(f"mpictl cancel {listed['id']}"))
    assert_fails(user.finish(job), 143, "cancelled")
    assert soon(lambda: not ranks_on(user, "n1") and not ranks_on(user, "n2"))


@pytest.mark.parametrize("node", [1, 2, 3])
def test_a_reader_that_comes_while_it_waits_misses_nothing(cluster, user, node):
    first = detach(user, f"sh -c '{UNTIL_GO}'")
    job = detach(user, f"--hosts n2 -n 1 --after {first} echo brief")
    cluster.serve(user, node)
    follower = user.start(f"mpictl attach {job}")
    assert soon(lambda: "socket:" in user.run(f"ls -l /proc/{follower.pid}/fd").stdout)
    assert soon(lambda: process_state(follower.pid) == "S")
    ask(user, f"show {job}")  # by now the daemons have seen its request
    go(user)
    assert output_of(user.finish(follower)) == "brief\n"
