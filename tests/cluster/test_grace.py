"""A job's grace has a ceiling, and does not hold up root."""

import os
import signal

import pytest
from harness import assert_fails, output_of, read_line
from steps import UNTIL_GO, ask, assert_clean, go, reload, restart

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def start_stubborn(user, options="", ending="while :; do wait; done"):
    """Returns mpictl, the job's id and its lead. Two ranks, on n1 and n2, and their children outlast SIGTERM."""
    script = f'trap "" TERM; sleep 600 & trap "echo asked" TERM; echo $MPID_NODE $MPID_JOB $PPID; {ending}'
    job = user.start(f"mpictl submit --hosts n1,n2 --per-node 1 --set grace=300d {options} sh -c '{script}'")
    _, name, lead = min(read_line(job), read_line(job)).split()
    return job, name, int(lead)


@pytest.mark.parametrize("end, status", [("interrupt", 143), ("failure", 3), ("timeout", 124)])
def test_no_end_of_a_job_takes_longer_than_max_grace(make_cluster, user, end, status):
    cluster = make_cluster(2, grace="100ms", max_grace="200ms")
    job, _, _ = start_stubborn(user, "--timeout 3s" * (end == "timeout"), f"{UNTIL_GO}; exit 3")
    if end == "interrupt":
        job.terminate()
    elif end == "failure":
        go(user)
    assert_fails(user.finish(job), status)
    assert_clean(user, cluster)


def test_max_grace_does_not_shorten_the_nodes_own(make_cluster, user):
    make_cluster(1, grace="1h", max_grace="0s")
    job = user.start(f"""mpictl submit sh -c 'trap "sleep 1; touch saved; exit" TERM; echo ready; {UNTIL_GO}'""")
    read_line(job)
    job.terminate()
    assert_fails(user.finish(job), 143)
    assert (user.folder / "saved").exists()


def test_a_lower_max_grace_holds_for_running_jobs_that_are_cancelled(make_cluster, user):
    cluster = make_cluster(2, grace="100ms", max_grace="1h")
    job, name, _ = start_stubborn(user)
    reload(cluster.nodes[0], max_grace="200ms")
    output_of(user.run(f"mpictl cancel {name}"))
    assert_fails(user.finish(job), 143, "cancelled")
    assert_clean(user, cluster)


@as_root
@pytest.mark.parametrize("command, status", [("cancel {}", 143), ("signal {} KILL", 137)])
@pytest.mark.parametrize("is_ending", [False, True], ids=["running", "in its grace"])
def test_root_leaves_a_job_only_the_nodes_grace(make_cluster, user, command, status, is_ending):
    cluster = make_cluster(2, grace="200ms", max_grace="1h")
    job, name, _ = start_stubborn(user)
    if is_ending:
        job.terminate()
        assert read_line(job) == "asked"
    output_of(user.run(f"mpictl {command.format(name)}"))
    assert user.finish(job).returncode == (143 if is_ending else status)
    assert_clean(user, cluster)


def test_a_job_that_is_off_the_list_has_only_the_nodes_grace(make_cluster, user):
    cluster = make_cluster(2, grace="200ms", max_grace="1h")
    job, _, lead = start_stubborn(user)
    os.kill(lead, signal.SIGKILL)
    assert_fails(user.finish(job), 125, "SIGKILL")
    assert ask(user, "jobs") == []
    assert_clean(user, cluster)


def test_a_stopped_supervisor_without_a_cgroup_is_killed_after_a_restart_too(make_hosts, user):
    hosts = make_hosts("n1")
    hosts.nodes[0].sh("umount -l /sys")
    hosts.start(grace="100ms")
    job = user.start("mpictl submit sh -c 'echo $MPID_JOB $PPID; exec sleep 600'")
    name, lead = read_line(job).split()
    assert "in a subreaper" in hosts.nodes[0].log.read_text()
    restart(hosts, *hosts.nodes)
    os.kill(int(lead), signal.SIGSTOP)
    output_of(user.run(f"mpictl cancel {name}"))
    assert_fails(user.finish(job), 143, "cancelled")
    assert_clean(user, hosts)
