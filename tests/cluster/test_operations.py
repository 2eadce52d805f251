"""Draining, dedicated cores, metrics and watching."""

import itertools
import os
import re
import shutil
import signal

import pytest
from harness import Terminal, assert_fails, output_of, read_line, soon
from steps import UNTIL_GO, ask, assert_clean, detach, go, nodes_of, placement, reload, restart, state_of

needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
CPUS = "grep Cpus_allowed_list /proc/self/status | cut -f2"


def test_a_drained_node_takes_no_ranks_until_it_is_resumed(cluster, user):
    output_of(user.run("mpictl drain 'n[1-2]' --reason 'new disks'"))
    assert placement(user, "-n 3") == "n3 n3 n3"
    assert_fails(user.run("mpictl submit --hosts n2 true"), 125, "n2", "drained", "new disks")
    cluster.nodes[1].stop()
    cluster.nodes[1].start()
    cluster.serve(user, 2)
    assert soon(lambda: state_of(user, "n2") == "drained")
    assert nodes_of(user)["n2"]["reason"] == "new disks"
    assert soon(lambda: user.run("mpictl resume n1,n2").returncode == 0)
    assert placement(user, "--hosts n1,n2 --per-node 1") == "n1 n2"


def test_drain_can_wait_for_the_jobs_that_go_on(cluster, user):
    job = detach(user, f"--hosts n2 sh -c '{UNTIL_GO}'")
    waiter = user.start("mpictl drain n2,n3 --wait")
    assert soon(lambda: state_of(user, "n2") == "drained")
    assert ask(user, f"show {job}")["state"] == "running" and waiter.poll() is None
    go(user)
    output_of(user.finish(waiter))
    assert not cluster.nodes[1].session_entries()
    output_of(user.run(f"mpictl wait {job}"))


@needs_two_cores
def test_dedicated_jobs_wait_in_order_and_say_for_what(cluster, user):
    detach(user, f"--hosts n2 -n 1 sh -c '{UNTIL_GO}'")
    jobs = []
    for name, options in ("wide", "--dedicated -n 2"), ("narrow", "--dedicated -n 1"):
        jobs.append(detach(user, f"--hosts n2 {options} sh -c 'echo {name} >> order'"))
        assert soon(lambda: ask(user, f"show {jobs[-1]}")["reason"] == "waits for cores on node n2")
    assert [job["state"] for job in ask(user, "jobs")] == ["running", "waiting", "waiting"]
    go(user)
    output_of(user.run(f"mpictl wait {jobs[0]} && mpictl wait {jobs[1]}"))
    assert (user.folder / "order").read_text().split() == ["wide", "wide", "narrow"]


@needs_two_cores
def test_later_jobs_are_kept_off_dedicated_cores(make_cluster, user):
    make_cluster(1)
    holder = user.start(f"mpictl submit --dedicated sh -c '{CPUS}; {UNTIL_GO}'")
    dedicated_cpu = re.split("[,-]", read_line(holder))[0]
    later = output_of(user.run("mpictl submit -n 3 python3 -c 'import os; print(*os.sched_getaffinity(0))'"))
    assert dedicated_cpu not in later.split()


def test_a_waiting_job_can_be_interrupted_and_outlives_a_restart(cluster, user):
    for node in cluster.nodes:
        reload(node, oversubscribe=False, slots=1)
    assert soon(lambda: [node["slots"] for node in ask(user, "nodes")] == [1, 1, 1])
    detach(user, f"--hosts n2 sh -c '{UNTIL_GO}'")
    assert soon(lambda: ask(user, "jobs")[0]["state"] == "running")
    impatient, patient = (user.start("mpictl submit --hosts n2,n3 printenv MPID_NODE") for _ in range(2))
    for job in impatient, patient:
        assert "waits for cores on node n2" in read_line(job, "stderr")
    impatient.send_signal(signal.SIGINT)
    assert user.finish(impatient).returncode == 130
    restart(cluster, cluster.nodes[1])
    restart(cluster, cluster.nodes[0])
    assert [job["state"] for job in ask(user, "jobs")] == ["running", "waiting"]
    go(user)
    result = user.finish(patient)
    assert (result.returncode, sorted(result.stdout.split())) == (0, ["n2", "n3"])
    assert_clean(user, cluster)


def test_a_dedicated_job_that_can_never_fit_is_refused(cluster, user):
    assert_fails(user.run("mpictl submit --dedicated --hosts n2 -n 3 true"), 125, "n2", "3 cores")


@needs_two_cores
def test_100_dedicated_jobs_from_three_nodes_all_finish_and_share_no_core(cluster, user):
    user.write("rank", f'core=$MPID_NODE-$({CPUS}); mkdir "$core" && sleep 0.01 && rmdir "$core"\n')
    shapes = itertools.cycle(["--hosts n1,n2,n3 --per-node 1", "--hosts n3,n1 --per-node 2", "-n 3", "--hosts n2 -n 1",
                              "--hosts n3,n2 --per-node 1"])
    jobs = []
    for number in range(100):
        cluster.serve(user, number % 3 + 1)
        jobs.append(user.start(f"mpictl submit --dedicated {next(shapes)} sh rank"))
    assert [result.stderr for result in map(user.finish, jobs) if result.returncode != 0] == []
    assert_clean(user, cluster)


def test_metrics_count_nodes_jobs_launches_and_cores(cluster, user):
    user.run("mpictl submit true; mpictl submit true; mpictl submit false; mpictl drain n3")
    detach(user, "--hosts n1 sleep 600")
    samples = dict(line.split() for line in output_of(user.run("mpictl metrics")).splitlines() if line[0] != "#")
    assert samples.items() >= {
        'mpid_nodes{state="up"}': "2", 'mpid_nodes{state="drained"}': "1", "mpid_cores_in_use": "2",
        'mpid_jobs{state="running"}': "1", 'mpid_jobs_ended_total{outcome="succeeded"}': "2",
        'mpid_jobs_ended_total{outcome="failed"}': "1", "mpid_launch_seconds_count": "4"}.items()
    assert float(samples["mpid_launch_seconds_sum"]) > 0


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, of the package prometheus")
def test_promtool_accepts_the_metrics(make_cluster, user):
    make_cluster(1)
    output_of(user.run("set -o pipefail; mpictl submit true; mpictl metrics | promtool check metrics"))


def test_watch_redraws_a_terminal_and_colour_heeds_no_color(make_cluster, user):
    make_cluster(1)
    user.env.update(TERM="xterm", NO_COLOR="")
    with Terminal(user) as terminal:
        terminal.type("mpictl jobs --watch\n")
        terminal.expect("COMMAND")
        terminal.expect(f"{detach(user, 'sleep 600')}.*\033\\[32mrunning")
        terminal.type("\x03")
        terminal.expect_prompt()
        terminal.type("NO_COLOR=1 mpictl nodes\n")
        screen = terminal.expect_prompt()
        assert " up " in screen and "\033" not in screen
