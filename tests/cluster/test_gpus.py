"""Daemons count their GPUs, place jobs by them, and keep those of a dedicated job for it."""

import json
import os
from pathlib import Path

import pytest
from harness import assert_fails, output_of, read_line, soon
from harness.machines import SHOW_GPUS, gpus_shown, write_machine
from steps import UNTIL_GO, ask, detach, go, kill, nodes_of

pytestmark = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs the CPUs 0 and 1")


@pytest.fixture
def cluster(make_cluster, user):
    """n1 has no GPU and n2 has two. n3 has four: 2 and 3 at CPU 0, and 0 and 1 at CPU 1."""
    user.env.pop("CUDA_VISIBLE_DEVICES", None)
    cluster = make_cluster(3, slots=4)
    for node, gpus in zip(cluster.nodes, ([0, 0], [1, 1], [2, 2])):
        write_machine(node.folder / "machine.xml", gpus)
    restart(cluster, user, *cluster.nodes)
    return cluster


def restart(cluster, user, *nodes):
    for node in nodes:
        kill(node)
        node.start(["env", f"HWLOC_XMLFILE={node.folder / 'machine.xml'}"])
    assert soon(lambda: cluster.all_up() and counts(user, "gpus") == [0, 2, 4])


def counts(user, field):
    return [node[field] for node in nodes_of(user).values()]


@pytest.fixture
def gpus_of(cluster, user):
    """gpus_of(OPTIONS) runs a job, and returns its ranks' GPUs once every node has given them up."""
    def live_jobs():
        return {record for node in cluster.nodes for record in node.folder.glob("state/live/*")}

    def run(options, program=SHOW_GPUS):
        before = live_jobs()
        shown = gpus_shown(output_of(user.run(f"mpictl submit {options} {program}")))
        assert soon(lambda: live_jobs() <= before)
        return shown
    return run


def hold(user, options):
    """Starts one rank that runs until the file `go` exists, and returns its GPUs."""
    return read_line(user.start(f"mpictl submit -n 1 {options} sh -c 'echo $CUDA_VISIBLE_DEVICES; {UNTIL_GO}'"))


def nodes_in(shown):
    return " ".join(rank.partition(":")[0] for rank in shown.split())


def test_ranks_go_where_gpus_are_and_share_them_last(cluster, user, gpus_of):
    assert gpus_of("--gpus-per-rank 1 -n 2") == "n2:1 n2:0"
    assert gpus_of("--gpus-per-rank 3") == "n3:0,1,2"
    assert gpus_of("--gpus-per-rank 2 --hosts n1,n2,n3") == "n2:0,1 n3:2,3 n3:0,1"
    assert gpus_of("--gpus-per-rank 1 -n 8 --bind none") == "n2:0 n2:1 n2:0 n2:1 n3:0 n3:1 n3:2 n3:3"
    assert nodes_in(gpus_of("--gpus-per-rank 1 --per-node 1")) == "n2 n3"
    assert gpus_of("") == "n1:unset"
    ranks = json.loads(output_of(user.run("mpictl submit --gpus-per-rank 2 --hosts n3 --dry-run --json app")))
    assert ranks[0]["gpus"] == [{"name": "2", "address": "0000:20:00.0"}, {"name": "3", "address": "0000:21:00.0"}]


def test_a_job_that_no_node_can_serve_is_refused(cluster, user):
    assert_fails(user.run("mpictl submit --gpus-per-rank 5 true"), 125, "needs 5 GPUs", "n3 offers 4")
    assert_fails(user.run("mpictl submit --gpus-per-rank 5 --dedicated --detach true"), 125, "needs 5 GPUs")
    assert_fails(user.run("mpictl submit --gpus-per-rank 3 --hosts n1,n2 true"), 125, "more than 2")
    assert_fails(user.run("mpictl submit --gpus-per-rank 1 --hosts n1:1,n2 true"), 125, "n1 offers 0")
    assert_fails(user.run("mpirun -g 1 true"), 125, "n1 offers 0")


def test_jobs_take_idle_gpus_before_busy_ones_and_are_counted(cluster, user, gpus_of):
    assert hold(user, "--gpus-per-rank 1") == "0"
    assert hold(user, "--gpus-per-rank 1") == "1"
    assert nodes_in(gpus_of("--gpus-per-rank 1")) == "n3"
    assert gpus_of("--gpus-per-rank 2 --hosts n2") == "n2:0,1"
    assert counts(user, "used_gpus") == [0, 2, 0]
    header, *rows = (line.split() for line in output_of(user.run("mpictl nodes")).splitlines())
    assert [row[header.index("GPUS")] for row in rows] == ["-", "2/2", "0/4"]
    job = ask(user, "jobs")[0]["id"]
    assert ask(user, f"show {job}")["gpus_per_rank"] == 1 and "1 per rank" in output_of(user.run(f"mpictl show {job}"))


@pytest.mark.parametrize("restarts", [False, True])
def test_the_gpus_of_a_dedicated_job_are_its_own(cluster, user, gpus_of, restarts):
    assert hold(user, "--dedicated --hosts n3 --gpus-per-rank 3") == "2,3,0"
    if restarts:
        restart(cluster, user, cluster.nodes[2])
    assert soon(lambda: counts(user, "used_gpus") == [0, 0, 3])
    assert gpus_of("--hosts n3:2 --gpus-per-rank 1") == "n3:1 n3:1"
    assert gpus_of("--hosts n3:1") == "n3:1"
    assert gpus_of("--hosts n3:1 --env CUDA_VISIBLE_DEVICES=2") == "n3:2"
    job = detach(user, f"--hosts n3:1 --gpus-per-rank 2 --output out {SHOW_GPUS}")
    assert "GPUs on node n3" in ask(user, f"show {job}")["reason"]
    assert counts(user, "waiting_gpus") == [0, 0, 2]
    go(user)
    output_of(user.run(f"mpictl wait {job}"))
    assert gpus_shown((user.folder / "out").read_text()) == "n3:0,1"


def test_a_dedicated_job_waits_for_idle_gpus_and_takes_the_first_that_come_free(cluster, user):
    assert hold(user, "--hosts n2 --gpus-per-rank 2") == "0,1"
    blocker = detach(user, "--hosts n3:1 --gpus-per-rank 4 sleep 600")
    cluster.serve(user, 3)
    assert soon(lambda: counts(user, "used_gpus") == [0, 2, 4])
    waiting = user.start(f"mpictl submit --dedicated --gpus-per-rank 2 {SHOW_GPUS}")
    assert "waits for cores and GPUs" in read_line(waiting, "stderr")
    output_of(user.run(f"mpictl cancel {blocker}"))
    assert gpus_shown(user.finish(waiting).stdout) == "n3:2,3"


def test_the_tasks_of_an_array_never_share_a_gpu(cluster, user):
    task = "sh -c 'held=$MPID_NODE-$CUDA_VISIBLE_DEVICES; mkdir $held && sleep 0.1 && rmdir $held'"
    array = detach(user, f"--array 1-12 --gpus-per-rank 2 --output /dev/null {task}")
    output_of(user.run(f"mpictl wait {array}"))
    assert ask(user, f"show {array}")["array"] == {"tasks": 12, "running": 0, "ended": 12, "failed": 0}


def test_an_inner_job_keeps_to_the_gpus_of_its_dedicated_outer_job(cluster, user, gpus_of):
    outer = "--dedicated --hosts n3:1 --gpus-per-rank 2"
    inner = f"env MPID_SOCKET={cluster.nodes[2].socket} mpictl submit --dedicated --hosts n3:1"
    assert gpus_of(outer, f"{inner} --gpus-per-rank 2 {SHOW_GPUS}") == "n3:2,3"
    result = user.run(f"mpictl submit {outer} {inner} --gpus-per-rank 3 true")
    assert result.returncode == 125 and "the outer job has 2" in result.stderr


def test_spawned_ranks_get_idle_gpus_on_nodes_that_have_some(cluster, user, gpus_of, build):
    program = build(Path(__file__).parent / "programs/show_gpus.c")
    assert gpus_of("--gpus-per-rank 1", f"{program} 3") == "n2:0 n2:1 n3:0 n3:1"
    assert gpus_of("--gpus-per-rank 1 --dedicated --hosts n3:1", f"{program} 1") == "n3:2 n3:2"
    cluster.serve(user, 2)
    assert soon(lambda: not any(counts(user, "used_slots")))
    assert gpus_of("--gpus-per-rank 1 -n 1 --hosts n3:1,n2:2", f"{program} 2") == "n3:0 n2:0 n2:1"
