"""Jobs that wait: for cores, for each other, and as the tasks of an array."""

import os
import signal

import pytest
from harness import assert_fails, output_of, soon
from steps import UNTIL_GO, ask, assert_clean, detach, go, nodes_of, placement, reload, restart

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")


def hold(user, node):
    """A job that has all of a node, until the file go-NODE exists."""
    return detach(user, f"--dedicated --hosts {node} sh -c 'until [ -e go-{node} ]; do sleep 0.05; done'")


def lines_of(user, name):
    path = user.folder / name
    return path.read_text().splitlines() if path.exists() else []


@pytest.mark.parametrize("free", ["n1", "n2", "n3"])
def test_a_waiting_job_takes_the_node_that_comes_free_first(cluster, user, free):
    for node in "n1", "n2", "n3":
        hold(user, node)
    detached = detach(user, "--dedicated -n 2 printenv MPID_NODE")
    foreground = user.start("sh -c \"echo input | mpictl submit --dedicated -n 2 sh -c 'cat; printenv MPID_NODE'\"")
    assert soon(lambda: [job["state"] for job in ask(user, "jobs")].count("waiting") == 2)
    nodes = nodes_of(user).values()
    assert [node["used_slots"] for node in nodes] == [2, 2, 2] and sum(node["waiting_slots"] for node in nodes) >= 2
    (user.folder / f"go-{free}").touch()
    assert sorted(user.finish(foreground).stdout.split()) == ["input", free, free]
    output_of(user.run(f"mpictl wait {detached}"))
    assert lines_of(user, f"mpid-{detached}.out") == [free, free]


def test_excluded_nodes_are_passed_over(cluster, user):
    assert placement(user, "-n 3 --exclude 'n[1-2]'") == "n3 n3 n3"
    assert placement(user, "--hosts n1,n2 --exclude n1") == "n2 n2"
    assert_fails(user.run("mpictl submit --exclude 'n[1-3]' true"), 125, "excluded")
    assert_fails(user.run("mpictl submit --hosts n1 --exclude n1 true"), 125, "--exclude leaves none")
    assert_fails(user.run("mpictl submit --exclude n9 true"), 125, "--exclude", "n9")


def test_an_array_runs_each_index_once_and_no_more_at_a_time_than_it_may(cluster, user):
    user.write("task", """#!/bin/sh
        mkdir running.$MPID_ARRAY_INDEX; echo $MPID_ARRAY $MPID_ARRAY_INDEX $MPID_JOB
        echo running.* | wc -w >> counts; sleep 0.1; rmdir running.$MPID_ARRAY_INDEX""", executable=True)
    array = detach(user, "--array 20,1-9:2,4%3 --output %A-%a.txt ./task")
    output_of(user.run(f"mpictl wait {array}"))
    for index in 1, 3, 4, 5, 7, 9, 20:
        assert lines_of(user, f"{array}-{index}.txt") == [f"{array} {index} {array}_{index}"]
    assert len(lines_of(user, "counts")) == 7 and max(map(int, lines_of(user, "counts"))) <= 3
    assert ask(user, f"show {array}")["array"] == dict(tasks=7, running=0, ended=7, failed=0)
    assert ask(user, f"show {array}_20")["state"] == "succeeded"
    assert_clean(user, cluster)


def test_an_array_fills_the_cluster_and_no_more(cluster, user):
    array = detach(user, f"--array 1-100 --append --output nodes sh -c 'echo $MPID_NODE; {UNTIL_GO}'")
    assert soon(lambda: sorted(lines_of(user, "nodes")) == ["n1", "n1", "n2", "n2", "n3", "n3"])
    assert soon(lambda: ask(user, f"show {array}")["array"]["running"] == 6)
    assert "0 of 100 tasks" in output_of(user.run("mpictl jobs"))
    assert 'mpid_jobs{state="waiting"} 94' in output_of(user.run("mpictl metrics"))
    output_of(user.run(f"mpictl cancel {array}"))
    assert_fails(user.run(f"mpictl wait {array}"), 143, "cancelled")
    assert ask(user, "jobs") == [] and sum(line.startswith("n") for line in lines_of(user, "nodes")) == 6
    assert_clean(user, cluster)


def test_an_array_names_its_first_failure_and_runs_the_other_tasks(cluster, user):
    array = detach(user, "--array 1-6%1 sh -c 'case $MPID_ARRAY_INDEX in 2) exit 7;; 5) exit 9;; esac'")
    assert_fails(user.run(f"mpictl wait {array}"), 7, "2 of 6 tasks", f"{array}_2")
    failed = ask(user, "jobs --state failed")
    assert [job["id"] for job in failed] == [array, f"{array}_2", f"{array}_5"]
    assert "status 9" in lines_of(user, f"mpid-{array}_5.out")[-1]


def test_single_tasks_can_be_awaited_and_cancelled_before_their_turn(cluster, user):
    array = detach(user, f"--array 1-5%1 sh -c '{UNTIL_GO}; echo $MPID_ARRAY_INDEX >> ran'")
    waiter = user.start(f"mpictl wait {array}_5")
    assert ask(user, f"show {array}_4")["state"] == "waiting"
    output_of(user.run(f"mpictl cancel {array}_2 {array}_4"))
    assert_fails(user.run(f"mpictl wait {array}_4"), 143, "cancelled")
    assert_fails(user.run(f"mpictl show {array}_6"), 125, "no job")
    assert_fails(user.run(f"mpictl inspect {array}"), 125, "array")
    go(user)
    output_of(user.finish(waiter))
    assert_fails(user.run(f"mpictl wait {array}"), 143, "2 of 5 tasks")
    assert lines_of(user, "ran") == ["1", "3", "5"]


@pytest.mark.parametrize("options, status, words", [
    ("--array 1-1000 no-such-program", 127, "no-such-program"),
    ("--array 1-3 -n 100 true", 125, "cores"),
    ("--array 5-1 true", 125, "--array"),
    ("--array 1,1 true", 125, "twice"),
    ("--array 1-200000 true", 125, "100000"),
    ("--array 1-3%0 true", 125, "--array"),
    ("--array '' true", 125, "--array"),
    ("--array 1-3 --output same true", 125, "%a"),
    ("--output %a true", 125, "--array"),
    ("--append true", 125, "--output"),
    ("--detach --after n1-000000000 true", 125, "no job"),
    ("--after 'x;y' true", 125, "no job"),
    ("--detach --after '' true", 125, "empty"),
    ("--signal USR1 true", 125, "USR1@5m"),
    ("--signal NONE@1s true", 125, "not a signal"),
    ("--signal USR1@1s true", 125, "--timeout"),
    ("--timeout 1s --signal USR1@2s true", 125, "timeout"),
])
def test_a_mistake_is_refused_at_once_and_leaves_nothing(cluster, user, options, status, words):
    assert_fails(user.run(f"mpictl submit {options}"), status, words)
    assert soon(lambda: ask(user, "jobs") == [])
    assert not list(user.folder.glob("mpid-*"))
    assert soon(lambda: not list(cluster.nodes[0].folder.glob("state/queue/jobs/*")))


def test_jobs_follow_each_other_across_nodes_and_restarts(cluster, user):
    first = detach(user, f"--hosts n3 -n 1 sh -c '{UNTIL_GO}; echo first >> order'")
    cluster.serve(user, 2)
    second = detach(user, f"--array 1-2 --after {first} sh -c 'echo second >> order'")
    third = detach(user, f"--after {first},{second} sh -c 'echo third >> order'")
    last = user.start(f"mpictl submit --after {third} sh -c 'echo last >> order'")
    assert ask(user, f"show {second}")["reason"] == f"waits for job {first}"
    assert output_of(user.run(f"mpictl inspect {third}")) == "the job has not started yet\n"
    restart(cluster, cluster.nodes[1])
    go(user)
    output_of(user.finish(last))
    assert lines_of(user, "order") == ["first", "second", "second", "third", "last"]


def test_a_failure_stops_the_jobs_that_need_a_success(cluster, user):
    first = detach(user, f"sh -c '{UNTIL_GO}; exit 3'")
    needy, tidy = (detach(user, f"{option} {first} echo ran") for option in ("--after", "--after-any"))
    go(user)
    assert_fails(user.run(f"mpictl wait {needy}"), 125, first, "status 3")
    assert lines_of(user, f"mpid-{needy}.out") == [f"mpictl: --after: job {first} has failed with status 3"]
    output_of(user.run(f"mpictl wait {tidy}"))
    assert lines_of(user, f"mpid-{tidy}.out") == ["ran"]
    for options in "", "--detach":
        assert_fails(user.run(f"mpictl submit {options} --after {first} true"), 125, first, "status 3")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_an_array_goes_on_through_restarts_of_all_daemons(cluster, user, number):
    array = detach(user, "--array 1-60 sh -c 'echo $MPID_ARRAY_INDEX >> ran; sleep 0.1'")
    for count, node in (10, 0), (25, 1), (40, 0):
        assert soon(lambda: len(lines_of(user, "ran")) >= count)
        restart(cluster, cluster.nodes[node], number=number)
    user.run(f"mpictl wait {array}")
    failed = [job for job in ask(user, "jobs --state failed") if job["id"] != array]
    # A supervisor that has no assignment yet dies with its daemon.
    assert all("while mpid was down" in job["reason"] and number == signal.SIGKILL for job in failed), failed
    lost = [int(job["id"].partition("_")[2]) for job in failed]
    assert sorted(list(map(int, lines_of(user, "ran"))) + lost) == list(range(1, 61))


def test_wait_and_cancel_take_many_ids_or_a_name_and_jobs_has_filters(cluster, user):
    quick = detach(user, "--name sweep sh -c 'exit 4'")
    slow = [detach(user, "--name sweep sleep 600") for _ in range(2)]
    other = detach(user, "--name other sleep 600")
    user.run(f"mpictl wait {quick}")

    def listed(options):
        return [job["id"] for job in ask(user, f"jobs {options}")]

    assert listed("--name sweep") == slow and listed("--name sweep --all") == [quick, *slow]
    assert listed("--state failed") == [quick] and listed("--state running,failed --name other") == [other]
    assert listed(f"--user {os.getuid()}") == [*slow, other] and listed("--user nobody") == []
    assert_fails(user.run("mpictl jobs --state asleep"), 125, "asleep")
    output_of(user.run("mpictl cancel --name sweep"))
    result = user.run("mpictl wait --name sweep")
    assert result.returncode == 4 and [line.split()[1] for line in result.stderr.splitlines()] == [
        f"{job}:" for job in (quick, *slow)]
    assert listed("") == [other]
    assert_fails(user.run(f"mpictl cancel n1-000000000 {other}"), 125, "no job")
    assert user.run(f"mpictl wait {other} {quick}").returncode == 143
    assert_fails(user.run("mpictl wait --name none"), 125, "no job named")
    assert_fails(user.run("mpictl cancel"), 125, "JOB")


def test_a_warning_comes_before_the_deadline_and_a_rerun_appends(cluster, user):
    user.write("run", """#!/bin/bash
        trap 'echo warned $((MPID_DEADLINE - $(date +%s) > 500)); exit' USR1; while :; do sleep 0.05; done""",
               executable=True)
    for _ in range(2):
        job = detach(user, "--hosts n2 -n 1 --timeout 10m --signal USR1@599s --output log --append ./run")
        output_of(user.run(f"mpictl wait {job}"))
    assert lines_of(user, "log") == ["warned 1"] * 2
    shown = ask(user, f"show {job}")
    assert (shown["directory"], shown["output"], shown["lead_node"]) == (str(user.folder), f"{user.folder}/log", "n2")


def test_max_timeout_is_the_ceiling_and_the_default(cluster, user):
    reload(cluster.nodes[1], max_timeout="300ms")
    assert soon(lambda: user.run("mpictl submit --hosts n2 -n 1 printenv MPID_DEADLINE").returncode == 0)
    assert_fails(user.run("mpictl submit --hosts n2 -n 1 sleep 600"), 124, "300ms")
    assert_fails(user.run("mpictl submit --hosts n2 --timeout 1h true"), 125, "n2", "max_timeout")
    assert placement(user, "-n 4 --timeout 1h") == "n1 n1 n3 n3"


def test_max_user_slots_makes_further_jobs_wait(make_cluster, user):
    make_cluster(1, slots=8, max_user_slots=3)
    assert_fails(user.run("mpictl submit -n 4 true"), 125, "max_user_slots")
    jobs = [detach(user, f"-n 2 sh -c '{UNTIL_GO}'") for _ in range(2)]
    assert [job["state"] for job in ask(user, "jobs")] == ["running", "waiting"]
    go(user)
    output_of(user.run(f"mpictl wait {' '.join(jobs)}"))


def test_inspect_gives_the_pids(cluster, user):
    job = detach(user, "--hosts n2,n3 --per-node 1 sh -c 'echo $MPID_RANK $MPID_NODE $$; exec sleep 600'")
    assert soon(lambda: len(lines_of(user, f"mpid-{job}.out")) == 2)
    expected = sorted(line.split() for line in lines_of(user, f"mpid-{job}.out"))
    assert [[str(each[key]) for key in ("rank", "node", "pid")]
            for each in ask(user, f"inspect {job}")["processes"]] == expected
    assert [line.split() for line in output_of(user.run(f"mpictl inspect {job}")).splitlines()[-2:]] == expected
