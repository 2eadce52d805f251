"""Whatever dies, the job ends with a named cause and leaves the nodes clean."""

import os
import random
import resource
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import assert_fails, output_of, process_state, read_line, soon
from steps import (ask, assert_all_talk, assert_clean, detach, go, nodes_of, ranks_on, start_talking, state_of,
                   supervisor_on)

pytestmark = pytest.mark.usefixtures("talk")
EVERYWHERE = "--hosts n1,n2,n3 --per-node 2"


@pytest.fixture
def hosts(make_hosts):
    return make_hosts("n1", "n2", "n3").start(node_timeout="3s")


def test_the_first_rank_to_die_ends_the_job_on_every_node(cluster, user):
    job = start_talking(user, EVERYWHERE)
    os.kill(ranks_on(user, "n3")[0], signal.SIGKILL)
    assert_fails(user.finish(job), 137, "rank", "n3")
    assert_clean(user, cluster)


@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_end_of_mpictl_leaves_no_session_directory_on_any_node(cluster, user, number, status):
    job = start_talking(user, EVERYWHERE)
    assert all(node.session_entries() for node in cluster.nodes)
    job.send_signal(number)
    assert user.finish(job).returncode == status
    assert_clean(user, cluster)
    assert [job["state"] for job in ask(user, "jobs --all")] == ["cancelled"]


@pytest.mark.parametrize("node", ["n1", "n3"], ids=["the lead", "another"])
def test_a_killed_supervisor_fails_the_job(cluster, user, node):
    job = start_talking(user, EVERYWHERE)
    os.kill(supervisor_on(user, node), signal.SIGKILL)
    assert_fails(user.finish(job), 125, node)
    assert_clean(user, cluster)
    assert [job["state"] for job in ask(user, "jobs --all")] == ["failed"]


def test_mpid_enforces_a_cancel_that_stopped_supervisors_ignore(cluster, user):
    job = detach(user, "--set grace=0 --hosts n1,n2 --per-node 1 sleep 600")
    for node in "n1", "n2":
        os.kill(supervisor_on(user, node), signal.SIGSTOP)
    output_of(user.run(f"mpictl cancel {job}"))
    assert_fails(user.run(f"mpictl wait {job}"), 143, "cancelled")
    assert_clean(user, cluster)


def test_mpid_enforces_a_timeout_that_a_stopped_supervisor_ignores(make_cluster, user):
    cluster = make_cluster(1)
    job = user.start("mpictl submit --set grace=0 --timeout 1s sh -c 'kill -STOP $PPID; exec sleep 600'")
    assert_fails(user.finish(job), 124, "timeout")
    assert_clean(user, cluster)


@pytest.mark.parametrize("fault", ["crash", "power off", "cut off", "freeze"])
def test_a_lost_node_is_named_and_rejoins_by_itself(hosts, user, fault):
    job, bystander = start_talking(user, EVERYWHERE), start_talking(user, "--hosts n1,n2 --per-node 1")
    n3 = hosts.nodes[2]
    if fault in ("power off", "cut off"):
        n3.link("down")
    if fault in ("power off", "crash"):
        n3.crash()
    if fault == "freeze":
        n3.freeze()
    assert_fails(user.finish(job), 125, "n3")
    assert soon(lambda: state_of(user, "n3") == "down")
    go(user)
    output_of(user.finish(bystander))

    n3.thaw()
    if fault in ("power off", "crash"):
        n3.boot()
    assert_clean(user, hosts)
    n3.link("up")
    assert soon(hosts.all_up)
    assert_all_talk(user, "n1", "n2", "n3")


def test_nodes_that_lose_the_submitting_node_kill_their_own_ranks(hosts, user):
    start_talking(user, "--hosts n2,n3 --per-node 2")
    hosts.nodes[0].link("down")
    assert_clean(user, hosts)


def test_after_a_power_cut_sessions_are_wiped_and_records_closed(hosts, user):
    job = detach(user, f"{EVERYWHERE} sh -c 'touch $MPID_SESSION_DIR/file; exec sleep 600'")
    for step in "freeze", "crash", "boot":
        for node in hosts.nodes:
            getattr(node, step)()
    assert soon(hosts.all_up)
    assert_fails(user.run(f"mpictl wait {job}"), 125, "n1 went down")
    assert_clean(user, hosts)


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
def test_a_broken_link_between_two_live_ranks_names_both_ends(hosts, user):
    job = start_talking(user, "--hosts n2,n3 --per-node 1")
    hosts.nodes[2].sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
                      "add rule ip wall in ip saddr 10.77.0.2 tcp dport != 7117 tcp sport != 7117 drop'")
    assert_fails(user.finish(job), 125, "rank 0", "rank 1")
    assert_clean(user, hosts)


def test_an_outage_shorter_than_node_timeout_harms_nothing(make_hosts, user):
    hosts = make_hosts("n1", "n2", "n3").start()
    job = start_talking(user, EVERYWHERE)
    hosts.nodes[2].link("down")
    time.sleep(0.5)  # the length of the outage
    hosts.nodes[2].link("up")
    go(user)
    output_of(user.finish(job))


def test_320_ranks_on_four_nodes_end_without_zombies(make_cluster, user):
    cluster = make_cluster(4)
    for _ in range(3):
        output_of(user.run("mpictl submit --per-node 80 ./talk"))
    assert_clean(user, cluster)
    for node in cluster.nodes:
        assert Path(f"/proc/{node.process.pid}/task/{node.process.pid}/children").read_text() == ""


def test_a_daemon_that_had_too_few_descriptors_for_a_sweep_sweeps_later(make_cluster, user):
    cluster = make_cluster(1)
    daemon = cluster.nodes[0].process.pid
    job = user.start("mpictl submit sh -c 'mkdir -p $MPID_SESSION_DIR/a/b/c/d/e/f/g/h; echo $PPID; exec sleep 600'")
    supervisor, limits = int(read_line(job)), resource.prlimit(daemon, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{daemon}/fd")), limits[1]))
    os.kill(supervisor, signal.SIGKILL)
    assert soon(lambda: "ended with status 125" in cluster.nodes[0].log.read_text())
    assert not cluster.is_clean()
    resource.prlimit(daemon, resource.RLIMIT_NOFILE, limits)
    assert_fails(user.finish(job), 125, "n1")
    assert_clean(user, cluster)


def test_stdin_reaches_a_remote_rank_after_a_killed_job(cluster, user):
    data = random.Random(1).randbytes(3_000_000)
    (user.folder / "in").write_bytes(data)
    for _ in range(2):
        start_talking(user, EVERYWHERE).kill()
        result = user.run("mpictl submit --hosts n2,n3 --per-node 2 ./talk feed < in")
        assert output_of(result) == f"{len(data)} {sum(data)}\n" * 4


FREEZER = Path("/sys/fs/cgroup/freezer")


@pytest.mark.skipif(not os.access(FREEZER / "tasks", os.W_OK), reason="needs the v1 freezer, which defies SIGKILL")
def test_a_process_that_cannot_be_killed_drains_its_node_until_it_is_gone(cluster, user):
    job = detach(user, "--set grace=0 --hosts n1,n2 --per-node 1 sleep 600")
    rank, trap = ranks_on(user, "n2")[0], FREEZER / f"mpid-test-{user.mark}"
    trap.mkdir()
    try:
        (trap / "cgroup.procs").write_text(str(rank))
        (trap / "freezer.state").write_text("FROZEN")
        assert soon(lambda: (trap / "freezer.state").read_text() == "FROZEN\n")
        assert user.run(f"mpictl cancel {job}; mpictl wait {job}").returncode == 143
        assert soon(lambda: state_of(user, "n2") == "drained")
        assert job in nodes_of(user)["n2"]["reason"]
        assert_fails(user.run("mpictl submit --hosts n2 true"), 125, "n2", "cannot be killed")
    finally:
        (trap / "freezer.state").write_text("THAWED")
        user.kill_leftovers()
        assert soon(lambda: process_state(rank) in ("", "Z"))
        trap.rmdir()
    assert soon(cluster.all_up)
    assert_clean(user, cluster)
