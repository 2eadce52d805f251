"""A daemon frees no job of what confines its submitter."""

import os
import signal
import subprocess

import pytest
from harness import assert_fails, output_of, read_line, soon
from people import Person, make_shared_hosts
from steps import UNTIL_GO, ask, assert_clean, detach, go, restart

LAST_CPU = max(os.sched_getaffinity(0))
CPUS = "grep Cpus_allowed_list /proc/self/status"
PRIVATE_MOUNT = """unshare --mount sh -ec 'mount -t tmpfs none private; touch private/file; exec "$@"' -"""


@pytest.mark.parametrize("launcher", [
    "mpirun -n 1", "mpictl submit", "mpictl submit --bind core", "mpirun -H n1:1,n2:1"])
def test_ranks_on_the_submitters_node_keep_its_cpus_priorities_and_hard_limits(cluster, user, launcher):
    user.write("report", f"""[ "$MPID_NODE" = n2 ] && exit
        {CPUS}; nice; chrt -p $$ | cut -d: -f2; ionice; cat /proc/self/oom_score_adj
        grep NoNewPrivs /proc/self/status; ulimit -Hf; ulimit -Hn; ulimit -Ht; ulimit -Hc""")
    confine = f"""ulimit -f 9000 -n 500 -t 900 -c 0
        taskset -c {LAST_CPU} nice -n 7 chrt -b 0 ionice -c 3 choom -n 300 --"""
    for more in "", "setpriv --no-new-privs":
        expected = output_of(user.run(f"{confine} {more} bash report"))
        assert output_of(user.run(f"{confine} {more} {launcher} bash report")) == expected


def test_another_node_has_its_own_cpus(cluster, user):
    assert output_of(user.run(f"taskset -c {LAST_CPU} mpirun -n 1 -H n2 {CPUS}")) == output_of(user.run(CPUS))


@pytest.mark.parametrize("host", ["n1", "n2"])
def test_output_does_not_outgrow_the_limit_of_a_files_size(cluster, user, host):
    result = user.run(f"ulimit -f 1000; mpirun -n 1 -H {host} head -c 2M /dev/zero > out")
    assert_fails(result, 125, "File too large")
    assert (user.folder / "out").stat().st_size == 1000 * 1024


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_dedicated_job_that_cannot_fit_its_submitters_cpus_is_refused(cluster, user):
    assert_fails(user.run(f"taskset -c {LAST_CPU} mpictl submit --dedicated -n 2 true"), 125, "CPU set")


@pytest.mark.parametrize("confine, report", [
    (PRIVATE_MOUNT, "ls private"),
    ("unshare --net", "cat /proc/net/route"),
    ("unshare --user --map-user 4321", "id -u"),
    ("""unshare --uts sh -ec 'hostname inner; exec "$@"' -""", "hostname"),
    ("unshare --pid --fork --mount-proc", "sh -c 'test $$ -lt 100; echo $?'"),
    ("setpriv --bounding-set -sys_admin", "grep CapBnd /proc/self/status"),
    ("setarch -R", "cat /proc/self/personality"),
], ids=["mounts", "network", "users", "host name", "pids", "capabilities", "personality"])
def test_a_local_mpirun_keeps_what_only_a_child_can_inherit(root, cluster, user, talk, confine, report):
    (user.folder / "private").mkdir()
    assert output_of(user.run(f"{confine} mpirun -n 1 {report}")) == output_of(user.run(f"{confine} {report}"))
    assert sorted(output_of(user.run(f"{confine} mpirun -n 2 ./talk pairs")).split()[::3]) == ["0", "1"]
    assert soon(lambda: [job["state"] for job in ask(user, "jobs --all")] == ["succeeded"] * 2)
    assert_clean(user, cluster)


def test_a_users_own_namespaces_are_kept_too(make_hosts, public_tree):
    alice = Person(make_shared_hosts(make_hosts, public_tree), 61001, "61001")
    output_of(alice.run("mkdir private"))
    if alice.run("unshare --map-root-user true").returncode != 0:
        pytest.skip("users may make no namespaces here")
    assert output_of(alice.run(f"unshare --map-root-user {PRIVATE_MOUNT} mpirun -n 1 ls private")) == "file\n"
    assert soon(lambda: [(job["user"], job["state"]) for job in ask(alice, "jobs --all")] == [("alice", "succeeded")])


@pytest.mark.parametrize("trouble", ["none", "restart", "stopped supervisor"])
def test_a_child_of_mpirun_is_a_job_like_any_other(root, make_cluster, user, trouble):
    cluster = make_cluster(1, grace="100ms")
    job = user.start("unshare --mount mpirun -n 1 sh -c 'echo $MPID_JOB $PPID $MPID_SESSION_DIR; sleep 600 & wait'")
    name, lead, session = read_line(job).split()
    assert subprocess.check_output(["ps", "-o", "ppid=", lead]).split() == [str(job.pid).encode()]
    if trouble == "restart":
        restart(cluster, *cluster.nodes)
    assert soon(lambda: [job["state"] for job in ask(user, "jobs")] == ["running"])
    assert ask(user, "nodes")[0]["used_slots"] == 1 and ask(user, f"inspect {name}")["groups"]
    if trouble == "stopped supervisor":
        os.kill(int(lead), signal.SIGSTOP)
    output_of(user.run(f"mpictl cancel {name}"))
    assert user.finish(job).returncode == (125 if trouble == "stopped supervisor" else 143)
    assert_fails(user.run(f"mpictl wait {name}"), 143, "cancelled")
    assert_clean(user, cluster)
    assert not os.path.exists(session)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) != 2, reason="needs a machine that two ranks fill")
def test_a_child_of_mpirun_waits_for_dedicated_cores(root, make_cluster, user):
    make_cluster(1)
    detach(user, f"--dedicated -n 2 sh -c '{UNTIL_GO}'")
    job = user.start("unshare --mount mpirun -n 1 ls go")
    assert "waits for cores" in read_line(job, "stderr")
    go(user)
    assert output_of(user.finish(job)) == "go\n"


@pytest.mark.parametrize("launcher", ["mpirun -n 1", "mpictl submit"])
def test_with_no_daemon_the_job_is_the_callers_child(cluster, user, launcher):
    job = user.start(f"{launcher} --no-daemon sh -c 'ps -o ppid= $PPID'")
    assert int(output_of(user.finish(job))) == job.pid
    assert ask(user, "jobs --all") == []
    assert_fails(user.run(f"{launcher} --no-daemon --hosts n2 true"), 125, "n2", "this machine")
