"""Nodes that cannot run jobs take themselves out, and the jobs go elsewhere."""

import pytest
from harness import assert_fails, output_of, soon
from steps import ask, assert_clean, detach, kill, nodes_of, placement, reload, restart, set_settings, state_of


def program(user, name, text):
    return str(user.write(name, f"#!/bin/sh\ncd {user.folder}\n{text}\n", executable=True))


def test_a_node_is_drained_for_as_long_as_its_health_check_fails(cluster, user):
    check = program(user, "check", 'echo looking; [ ! -e sick ] || { echo "$MPID_NODE lacks /scratch" >&2; exit 1; }')
    sick = user.write("sick", "")
    reload(cluster.nodes[1], health_check=check, health_interval="100ms")
    assert soon(lambda: nodes_of(user)["n2"]["reason"] == "health_check: n2 lacks /scratch")
    assert placement(user, "-n 4") == "n1 n1 n3 n3"
    sick.unlink()
    assert soon(cluster.all_up)


def test_prolog_and_epilog_surround_the_ranks_of_each_node(cluster, user):
    hooks = {name: program(user, name, f"echo {name} $MPID_JOB $MPID_UID >> log.$MPID_NODE")
             for name in ("prolog", "epilog")}
    for node in cluster.nodes:
        reload(node, **hooks)
    program(user, "rank", "echo rank $MPID_JOB $(id -u) >> log.$MPID_NODE")
    for options in "", "--dedicated", "--detach":
        user.run("rm -f log.*")
        user.run(f"mpictl submit {options} --hosts n2,n3 --per-node 1 ./rank")
        for name in "log.n2", "log.n3":
            path = user.folder / name
            assert soon(lambda: path.exists() and "epilog" in path.read_text())
            steps, facts = zip(*(line.split(" ", 1) for line in path.read_text().splitlines()))
            assert steps == ("prolog", "rank", "epilog") and len(set(facts)) == 1
        assert not (user.folder / "log.n1").exists()


@pytest.mark.parametrize("sick", [0, 1], ids=["this node", "another"])
@pytest.mark.parametrize("options", ["", "--dedicated", "--detach", "--detach --dedicated"])
def test_a_failing_prolog_drains_the_node_and_the_job_goes_elsewhere(cluster, user, sick, options):
    node = cluster.nodes[sick]
    reload(node, prolog=program(user, "prolog", "echo no GPU; exit 1"))
    result = user.run(f"mpictl submit {options} -n 4 sh -c 'echo $MPID_NODE >> ran'")
    assert result.returncode == 0, result.stderr
    assert soon(lambda: ask(user, "jobs") == [])
    assert sorted((user.folder / "ran").read_text().split()) == sorted(["n2" if sick == 0 else "n1", "n3"] * 2)
    assert nodes_of(user)[node.name]["reason"] == "prolog: no GPU"
    assert_fails(user.run(f"mpictl submit {options} --hosts {node.name} true"), 125, "no GPU")
    assert_clean(user, cluster)


def test_a_failing_epilog_drains_the_node_until_it_is_resumed(cluster, user):
    reload(cluster.nodes[1], epilog=program(user, "epilog", "exit 3"))
    output_of(user.run("mpictl submit --hosts n2 true"))
    assert soon(lambda: nodes_of(user)["n2"]["reason"] == "epilog: it exited with status 3")
    output_of(user.run("mpictl resume n2"))
    assert soon(cluster.all_up)


def test_a_prolog_that_hangs_is_killed(make_cluster, user):
    cluster = make_cluster(2, node_timeout="2s")
    reload(cluster.nodes[0], prolog=program(user, "prolog", "exec sleep 600"))
    assert placement(user, "-n 2") == "n2 n2"
    assert "has not ended" in nodes_of(user)["n1"]["reason"]


@pytest.mark.parametrize("options", ["", "--detach"])
@pytest.mark.parametrize("sick", [0, 1], ids=["this node", "another"])
def test_a_node_with_a_broken_disk_is_drained_until_that_is_mended(make_hosts, user, sick, options):
    hosts = make_hosts("n1", "n2", "n3").start()
    node = hosts.nodes[sick]
    node.sh(f"mount -t tmpfs -o mode=755,ro none {node.sessions}")
    output_of(user.run(f"mpictl submit {options} -n 4 sh -c 'echo $MPID_NODE >> ran' > /dev/null"))
    assert soon(lambda: ask(user, "jobs") == [])
    ran = (user.folder / "ran").read_text().split()
    assert len(ran) == 4 and node.name not in ran
    assert "Read-only" in nodes_of(user)[node.name]["reason"]
    node.sh(f"umount {node.sessions}")
    assert soon(hosts.all_up)


def test_a_node_that_is_down_can_be_drained_and_resumed(cluster, user):
    n1, n2, n3 = cluster.nodes
    kill(n3)
    assert soon(lambda: state_of(user, "n3") == "down")
    output_of(user.run("mpictl drain n3 --reason 'bad memory'"))
    assert "bad memory" in nodes_of(user)["n3"]["reason"]
    kill(n1)
    n1.start()
    n3.start()
    cluster.serve(user, 3)
    assert soon(lambda: nodes_of(user).get("n3", {}).get("reason") == "bad memory")
    kill(n3)
    cluster.serve(user, 2)
    assert soon(lambda: state_of(user, "n3") == "down")
    output_of(user.run("mpictl resume n3"))
    n3.start()
    assert soon(cluster.all_up)
    restart(cluster, *cluster.nodes)


def test_a_waiting_job_outlasts_a_drain_of_all_nodes(cluster, user):
    first = detach(user, "sleep 600")
    job = detach(user, f"--after-any {first} true")
    output_of(user.run(f"mpictl drain 'n[1-3]'; mpictl cancel {first}"))
    assert soon(lambda: "drained" in ask(user, f"show {job}")["reason"])
    output_of(user.run(f"mpictl resume n3; mpictl wait {job}"))
    assert ask(user, f"show {job}")["nodes"] == ["n3"]


def test_reload_says_whether_the_settings_are_in_force(cluster, user):
    set_settings(cluster.nodes[0], slots=5)
    output_of(user.run("mpictl reload"))
    assert nodes_of(user)["n1"]["slots"] == 5
    set_settings(cluster.nodes[0], slots=7, state_dir="/elsewhere")
    assert_fails(user.run("mpictl reload"), 125, "old settings", "state_dir")
    assert nodes_of(user)["n1"]["slots"] == 5
