"""A launcher inside a job never waits for that job."""

import os

import pytest
from harness import output_of, read_line, soon
from steps import UNTIL_GO, ask, assert_clean, detach, go, restart

WHOLE_NODE = "--dedicated --hosts n1 -n 1 --cores-per-rank 2"
CPUS = "grep Cpus_allowed_list /proc/self/status"
pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


@pytest.mark.parametrize("launcher, ranks", [
    ("mpirun -n 2", 2), ("mpirun -n 5", 5), ("mpictl submit -n 2", 2), ("mpictl submit -n 2 --dedicated", 2),
    ("mpictl submit --hosts n1 -n 3 --dedicated", 3), ("mpictl submit --cores-per-rank 2 mpirun -n 2", 2)])
def test_a_launcher_in_a_dedicated_job_runs_on_that_jobs_node(cluster, user, launcher, ranks):
    assert output_of(user.run(f"mpictl submit {WHOLE_NODE} {launcher} printenv MPID_NODE")) == "n1\n" * ranks
    assert soon(lambda: not any(node["used_slots"] for node in ask(user, "nodes")))
    assert_clean(user, cluster)


def test_it_stays_on_that_jobs_cores(cluster, user):
    lines = output_of(user.run(f"mpictl submit --dedicated sh -c '{CPUS}; mpictl submit {CPUS}; mpirun -n 2 {CPUS}'"))
    assert len(lines.splitlines()) == 4 and len(set(lines.splitlines())) == 1


def test_two_launchers_share_out_the_cores(cluster, user):
    inner = f"mpictl submit --bind core sh -c '{CPUS}; {UNTIL_GO}'"
    user.write("script", f"{inner} & {inner}; wait")
    job = user.start(f"mpictl submit {WHOLE_NODE} sh script")
    assert read_line(job) != read_line(job)
    go(user)
    output_of(user.finish(job))


def test_launchers_that_outgrow_the_job_take_free_cores(make_cluster, user):
    make_cluster(2, oversubscribe=False)
    inner = f"mpictl submit sh -c 'echo $MPID_NODE $({CPUS}); {UNTIL_GO}'"
    user.write("script", f"{inner} & {inner} & {inner}; wait")
    job = user.start("mpictl submit sh script")
    assert len({read_line(job) for _ in range(3)}) == 3
    go(user)
    assert user.finish(job).returncode == 0


@pytest.mark.parametrize("hosts", ["", "--hosts n2,n3"])
def test_it_uses_all_nodes_of_the_job(cluster, user, hosts):
    cluster.serve(user, 2)
    script = f"[ $MPID_RANK != 0 ] || mpictl submit {hosts} -n 4 printenv MPID_NODE"
    nodes = output_of(user.run(f"mpictl submit --dedicated --hosts n2,n3 sh -c '{script}'")).split()
    assert sorted(nodes) == ["n2", "n2", "n3", "n3"]


@pytest.mark.parametrize("outer", ["-n 1", "-n 1 --dedicated", WHOLE_NODE])
@pytest.mark.parametrize("event", ["queue", "restart", "drain"])
def test_neither_a_waiting_job_nor_maintenance_holds_it_up(make_cluster, user, outer, event):
    cluster = make_cluster(1)
    job = user.start(f"mpictl submit {outer} sh -c 'echo ready; {UNTIL_GO}; mpirun -n 2 echo inner'")
    read_line(job)
    if event == "queue":
        waiting = detach(user, f"{WHOLE_NODE} true")
        assert soon(lambda: "cores" in user.run(f"mpictl show {waiting}").stdout)
    elif event == "restart":
        restart(cluster, *cluster.nodes)
    else:
        output_of(user.run("mpictl drain n1"))
    go(user)
    assert output_of(user.finish(job)) == "inner\n" * 2


def test_where_every_job_is_dedicated_two_scripts_do_not_wait_for_each_other(make_cluster, user):
    make_cluster(1, oversubscribe=False)
    jobs = [user.start(f"mpictl submit sh -c 'echo ready; {UNTIL_GO}; mpictl submit -n 2 echo inner'") for _ in "ab"]
    assert [read_line(job) for job in jobs] == ["ready"] * 2
    go(user)
    assert [output_of(user.finish(job)) for job in jobs] == ["inner\n" * 2] * 2


def test_a_detached_job_is_no_inner_one_and_waits_its_turn(make_cluster, user):
    make_cluster(1)
    outer = user.start(f"mpictl submit {WHOLE_NODE} sh -c 'mpictl submit --detach {WHOLE_NODE} true; {UNTIL_GO}'")
    successor = read_line(outer)
    assert ask(user, f"show {successor}")["state"] == "waiting"
    go(user)
    output_of(user.run(f"mpictl wait {successor}"))
