"""Which nodes and cores a job gets, and that it starts on all of them or on none."""

import os

import pytest
from harness import LoopbackCluster, assert_fails, output_of, soon
from steps import ask, assert_clean, detach, kill, nodes_of, placement, reload, state_of


@pytest.fixture(scope="module")
def shared_cluster():
    """n1 to n4 have two slots each, and n5 is a login node."""
    with LoopbackCluster(5, slots=2) as cluster:
        for node in cluster.nodes:
            node.config.write_text(node.config.read_text() + '[groups]\nback = ["n[3-4]"]\n[node."n5"]\nslots = 0\n')
            assert "reloaded" in reload(node)
        cluster.serve(cluster.admin)
        assert soon(lambda: nodes_of(cluster.admin)["n5"]["slots"] == 0)
        yield cluster


@pytest.mark.parametrize("options, nodes", [
    ("", "n1"),
    ("-n 3", "n1 n1 n2"),
    ("-n 10", "n1 n1 n1 n2 n2 n2 n3 n3 n4 n4"),
    ("-n 8 --cyclic", "n1 n2 n3 n4 n1 n2 n3 n4"),
    ("--per-node 1", "n1 n2 n3 n4"),
    ("-n 2 --cores-per-rank 2", "n1 n2"),
    ("--hosts n3,n2", "n3 n3 n2 n2"),
    ("--hosts n2:3,n1:1", "n2 n2 n2 n1"),
    ("--hosts n2:3,n1:1 --cyclic", "n2 n1 n2 n2"),
    ("--hosts 'n[2-3]' -n 7", "n2 n2 n2 n2 n3 n3 n3"),
    ("--hosts @back,n5 --per-node 1", "n3 n4"),
    ("--hosts N2,n2 ", "n2 n2"),
])
def test_ranks_go_where_the_options_say(shared_cluster, user, options, nodes):
    shared_cluster.serve(user)
    assert placement(user, options) == nodes


def test_a_login_node_submits_but_runs_no_ranks(shared_cluster, user):
    shared_cluster.serve(user, 5)
    assert soon(lambda: not any(node["used_slots"] for node in ask(user, "nodes")))
    assert placement(user, "-n 3") == "n1 n1 n2"


@pytest.mark.parametrize("text", [
    "n2 slots=2\nn3 slots=1\n", "n2:2\r\nn3:1", "# nodes\n\n  n2\nn2\t\nn3 # last\n",
    "\ufeffN2 slots=2 max_slots=4\nn3:1"])
def test_a_hostfile_reads_as_people_write_it(shared_cluster, user, text):
    shared_cluster.serve(user)
    user.write("hosts", text)
    assert placement(user, "--hostfile hosts") == "n2 n2 n3"


def test_a_hostfile_with_a_line_for_each_core_may_be_larger_than_a_request(shared_cluster, user):
    shared_cluster.serve(user)
    user.write("hosts", "n2\n" * 5 + "n3\n" + "n4\n" * 3)
    assert placement(user, "--hostfile hosts") == "n2 n2 n2 n2 n2 n3 n4 n4 n4"
    user.write("hosts", "".join(f"n{number}.lab.test\n" * 60_000 for number in (2, 3, 4)))
    assert placement(user, "--hostfile hosts -n 3 --cyclic") == "n2 n3 n4"


@pytest.mark.parametrize("options, words", [
    ("--hosts n2,n9", ["n9"]),
    ("--hosts @front", ["front"]),
    ("--hosts n5", ["n5", "slots = 0"]),
    ("--hosts n1,n2 --per-node 1 -n 3", ["3 ranks", "3 nodes"]),
    ("--hosts n2 -n 5000", ["4096", "n2"]),
    ("--hostfile <(printf 'n1\\nn2 slots=many\\n')", [":2", "many"]),
    (f"--name {'x' * 300}", ["256 bytes"]),
])
def test_a_request_that_cannot_be_met_starts_nothing(shared_cluster, user, options, words):
    shared_cluster.serve(user)
    assert_fails(user.run(f"mpictl submit {options} touch ran"), 125, *words)
    assert not (user.folder / "ran").exists()


def test_free_slots_fill_first_whoever_uses_the_others(cluster, user):
    detach(user, "--hosts n1 sleep 600")
    cluster.serve(user, 3)
    detach(user, "--hosts n2 -n 1 sleep 600")
    cluster.serve(user, 1)
    assert soon(lambda: [node["used_slots"] for node in ask(user, "nodes")] == [2, 1, 0])
    assert placement(user, "-n 3") == "n2 n3 n3"


def test_a_dead_node_is_passed_over_unless_it_is_named(cluster, user):
    kill(cluster.nodes[1])
    assert soon(lambda: state_of(user, "n2") == "down")
    assert placement(user, "-n 4") == "n1 n1 n3 n3"
    assert_fails(user.run("mpictl submit --hosts n1,n2 touch ran"), 125, "n2", "refused")
    assert not (user.folder / "ran").exists()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_bound_jobs_get_different_cores_while_free_ones_last(make_cluster, user):
    make_cluster(1)
    show_cpus = "grep Cpus_allowed_list /proc/self/status"
    detach(user, f"--bind core --output first sh -c '{show_cpus}; exec sleep 600'")
    assert soon((user.folder / "first").read_text)
    assert output_of(user.run(f"mpictl submit --bind core {show_cpus}")) != (user.folder / "first").read_text()


def test_what_one_node_lacks_is_named_and_nothing_runs_elsewhere(make_hosts, user):
    cluster = make_hosts("n1", "n2", "n3").start()
    (user.folder / "local/work").mkdir(parents=True)
    user.write("local/program", "#!/bin/sh\ntouch ran\n", executable=True)
    cluster.nodes[2].sh(f"mount -t tmpfs none {user.folder}/local")
    assert_fails(user.run("mpictl submit --per-node 1 local/program"), 127, "local/program", "n3")
    result = user.run(f"cd local/work; mpictl submit --per-node 1 touch {user.folder}/ran")
    assert_fails(result, 125, "local/work", "n3")
    assert not (user.folder / "ran").exists()
    assert_clean(user, cluster)


def test_what_describes_a_node_is_that_nodes(make_hosts, user):
    cluster = make_hosts("n1", "n2").start()
    (user.folder / "local/tmp").mkdir(parents=True)
    cluster.nodes[1].sh(f"mount -t tmpfs none {user.folder}/local")
    script = "HOSTNAME=n1 TMPDIR=$PWD/local/tmp mpictl submit --hosts n2 -n 1 sh -c 'rm $(mktemp) && echo $HOSTNAME'"
    assert output_of(user.run(script)) == "n2\n"
