"""A job with on_failure=continue loses a node. proof/recovery_trial.py does that at random moments."""

import os
import signal
from pathlib import Path

import pytest
from harness import assert_fails, output_of, read_line, soon
from harness.survivors import GO_ON, SURVIVOR, assert_right_answer
from steps import UNTIL_GO, ask, detach, go, ranks_on, supervisor_on

ROOT = Path(__file__).parents[2]


@pytest.fixture
def hosts(make_hosts):
    return make_hosts("n1", "n2", "n3", "n4").start(node_timeout="3s")


def test_the_example_finishes_on_another_node_with_the_right_answer(user, hosts):
    output_of(user.run(f"mpicc -O1 {ROOT}/docs/example/heat.c {SURVIVOR.with_name('third_agreement.c')} -o heat"))
    expected = sorted(output_of(user.run("mpictl submit -n 6 ./heat 500")).splitlines())
    user.env["THIRD_AGREEMENT"] = f'[ $MPID_NODE != n1 ] || {{ echo waiting; {UNTIL_GO}; }}; echo $MPID_NODE >> nodes'
    job = user.start(f"mpictl submit {GO_ON} -n 6 ./heat 500")
    assert [read_line(job), read_line(job)] == ["waiting"] * 2
    [victim] = [node for node in hosts.nodes[1:] if ranks_on(user, node.name)][:1]
    victim.link("down")
    victim.crash()
    go(user)
    result = user.finish(job)
    assert_fails(result, 0, f"lost node {victim.name}")
    assert sorted(result.stdout.splitlines()) == expected and len(expected) == 6
    assert sorted((user.folder / "nodes").read_text().split()).count("n4") == 2


def test_a_node_that_is_cut_off_ends_its_own_ranks(user, hosts, build):
    job = user.start(f"mpictl submit {GO_ON} --hosts n1,n2 --per-node 1 {build(SURVIVOR)} -u go 1 1")
    assert read_line(job) == "ready"
    hosts.nodes[1].link("down")
    assert soon(lambda: not ranks_on(user, "n2")) and ranks_on(user, "n1")
    go(user)
    assert_fails(user.finish(job), 0, "lost node n2")


def test_the_loss_of_the_leads_node_ends_the_job(user, hosts, build):
    job = detach(user, f"{GO_ON} --output log --hosts n2,n3 --per-node 1 {build(SURVIVOR)} -u go 1 1")
    assert soon(lambda: (user.folder / "log").exists() and "ready" in (user.folder / "log").read_text())
    hosts.nodes[1].link("down")
    hosts.nodes[1].crash()
    assert user.run(f"mpictl wait {job}").returncode == 125
    assert "n2" in ask(user, f"show {job}")["reason"]
    assert soon(lambda: not user.leftovers())


def test_a_job_on_many_nodes_loses_no_node_along_with_another(user, make_cluster, build):
    make_cluster(8, tree_width=2, grace="0s")
    job = user.start(f"mpictl submit {GO_ON} --per-node 1 {build(SURVIVOR)} -u go 1 1")
    assert read_line(job) == "ready"
    os.kill(supervisor_on(user, "n5"), signal.SIGKILL)
    assert "lost node n5 with rank 4" in read_line(job, "stderr")
    go(user)
    assert_right_answer(output_of(user.finish(job)), [7])
