"""Jobs outlive their daemons, and trouble with records harms no job."""

import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import assert_fails, output_of, read_line, soon
from steps import (UNTIL_GO, ask, assert_clean, detach, go, kill, nodes_of, placement, reload, restart, set_settings,
                   state_of)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_outlives_every_daemon_and_loses_no_output(cluster, user, number):
    count = "n=0; until [ -e go ]; do echo $MPID_NODE $((n += 1)); sleep 0.01; done; echo $MPID_NODE $n lines"
    job = user.start(f"mpictl submit --per-node 1 sh -c '{count}'")
    lines = [read_line(job)]
    restart(cluster, *cluster.nodes, number=number)
    assert [node["used_slots"] for node in ask(user, "nodes")] == [1, 1, 1]
    go(user)
    lines += output_of(user.finish(job)).splitlines()
    for node in cluster.nodes:
        *numbers, total = [int(line.split()[1]) for line in lines if line.startswith(node.name)]
        assert numbers == list(range(1, total + 1))
    assert_clean(user, cluster)
    assert [job["state"] for job in ask(user, "jobs --all")] == ["succeeded"]


@pytest.mark.parametrize("status", [0, 7])
def test_a_job_that_ends_while_mpid_is_down_keeps_its_result(cluster, user, status):
    job = user.start(f"mpictl submit --per-node 1 sh -c 'echo $MPID_JOB; {UNTIL_GO}; exit {status}'")
    name = read_line(job)
    for node in cluster.nodes:
        kill(node)
    go(user)
    assert user.finish(job).returncode == status
    for node in cluster.nodes:
        node.start()
    assert soon(cluster.all_up)
    assert user.run(f"mpictl wait {name}").returncode == status
    assert_clean(user, cluster)


@pytest.mark.parametrize("numbers", [[1], [0, 1]], ids=["a member's", "the lead's too"])
def test_a_launch_goes_on_through_a_quick_restart_of_a_daemon(cluster, user, numbers):
    cluster.nodes[1].process.send_signal(signal.SIGSTOP)
    job = user.start("mpictl submit --per-node 1 printenv MPID_NODE")
    assert soon(lambda: "starts 1 of 3 ranks" in cluster.nodes[2].log.read_text())
    restart(cluster, *(cluster.nodes[number] for number in numbers))
    assert sorted(output_of(user.finish(job)).split()) == ["n1", "n2", "n3"]
    assert_clean(user, cluster)


def test_a_job_that_names_a_node_whose_daemon_is_away_waits_for_a_restart_before_it_is_refused(cluster, user):
    kill(cluster.nodes[1])
    assert soon(lambda: state_of(user, "n2") == "down")
    began = time.monotonic()
    assert_fails(user.run("mpictl submit --hosts n2 true"), 125, "node n2 is down")
    assert time.monotonic() - began >= 2


def test_a_job_that_was_placed_by_old_news_is_submitted_again_and_runs_once(cluster, user):
    n2 = cluster.nodes[1]
    detach(user, f"--hosts n2 sh -c '{UNTIL_GO}'")
    n2.process.send_signal(signal.SIGSTOP)
    job = user.start("mpictl submit --per-node 1 printenv MPID_NODE")
    assert soon(lambda: "starts 1 of 3 ranks" in cluster.nodes[2].log.read_text())
    set_settings(n2, oversubscribe=False)
    restart(cluster, n2)
    assert "waits for cores on node n2" in read_line(job, "stderr")
    go(user)
    assert sorted(output_of(user.finish(job)).split()) == ["n1", "n2", "n3"]


def block_record(node, job):
    """Until the folder that is returned is removed, the record cannot be replaced."""
    obstacle = node.folder / f"state/jobs/{job}.new"
    assert soon(lambda: subprocess.run(["mkdir", obstacle]).returncode == 0)
    return obstacle


def test_a_daemon_that_dies_before_it_has_recorded_a_release_leaves_the_job_running(make_cluster, user):
    cluster = make_cluster(2, oversubscribe=False, slots=1)
    n1, n2 = cluster.nodes
    first = detach(user, "--hosts n2 sleep 600")
    assert soon(lambda: ask(user, f"show {first}")["state"] == "running")
    job = user.start(f"mpictl submit --per-node 1 sh -c 'echo started; {UNTIL_GO}'")
    obstacle = block_record(n1, read_line(job, "stderr").split()[2])
    output_of(user.run(f"mpictl cancel {first}"))
    assert read_line(job) == read_line(job) == "started"
    kill(n2)
    kill(n1)
    obstacle.rmdir()
    n1.start()
    assert soon(lambda: nodes_of(user))
    assert soon(lambda: "mpid_cores_in_use 1" in user.run("mpictl metrics").stdout)
    assert [(job["state"], job["reason"]) for job in ask(user, "jobs")] == [("running", "")]
    n2.start()
    go(user)
    assert output_of(user.finish(job)) == ""
    assert_clean(user, cluster)


def test_a_record_that_could_not_be_written_is_written_later(make_cluster, user):
    cluster = make_cluster(1)
    job = detach(user, f"sh -c '{UNTIL_GO}'")
    obstacle = block_record(cluster.nodes[0], job)
    go(user)
    output_of(user.run(f"mpictl wait {job}"))
    assert soon(lambda: cluster.is_clean() and "not up to date" in cluster.nodes[0].log.read_text())
    obstacle.rmdir()
    assert_clean(user, cluster)


def test_a_step_of_the_clock_does_not_count_against_a_timeout(make_cluster, user, monkeypatch):
    cluster = make_cluster(1)
    job = detach(user, f"--timeout 1h sh -c '{UNTIL_GO}'")
    source = Path(__file__).parent / "programs/stepped_clock.c"
    output_of(user.run(f"cc -shared -fPIC {source} -o clock.so; ln -s 7200 step"))
    monkeypatch.setenv("LD_PRELOAD", str(user.folder / "clock.so"))
    monkeypatch.setenv("CLOCK_STEP", str(user.folder / "step"))
    restart(cluster, *cluster.nodes, number=signal.SIGTERM)
    go(user)
    output_of(user.run(f"mpictl wait {job}"))


def test_a_job_from_before_a_restart_can_be_followed_and_cancelled(cluster, user):
    job = detach(user, "--hosts n1,n2 --per-node 1 sh -c 'echo early; exec sleep 600'")
    restart(cluster, *cluster.nodes)
    cluster.serve(user, 3)
    follower = user.start(f"mpictl attach {job}")
    assert read_line(follower) == "early"
    restart(cluster, cluster.nodes[2])
    output_of(user.run(f"mpictl cancel {job}"))
    assert_fails(user.finish(follower), 143, "cancelled")
    assert_clean(user, cluster)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data[:60] + b"?" + data[61:]],
                         ids=["empty", "cut short", "one byte changed"])
def test_damaged_records_stop_neither_the_daemon_nor_any_job(make_cluster, user, damage):
    cluster = make_cluster(1)
    node = cluster.nodes[0]
    ended = output_of(user.run("mpictl submit printenv MPID_JOB")).strip()
    victim, bystander = (detach(user, f"sh -c '{UNTIL_GO}; touch $MPID_SESSION_DIR/file'") for _ in range(2))
    kill(node, signal.SIGTERM)
    for job in ended, victim:
        record = node.folder / "state/jobs" / job
        record.write_bytes(damage(record.read_bytes()))
    node.start()
    assert soon(cluster.all_up)
    assert node.log.read_text().count("is damaged") == 2
    go(user)
    output_of(user.run(f"mpictl wait {victim} && mpictl wait {bystander}"))
    assert_clean(user, cluster)


def test_a_record_of_a_later_version_is_left_alone(make_cluster, user):
    cluster = make_cluster(1)
    record = cluster.nodes[0].folder / "state/jobs/n1-000000000"
    record.write_text("mpid record 2 in a form that is yet to be invented\n")
    restart(cluster, *cluster.nodes)
    assert placement(user) == "n1"
    assert record.exists() and "later mpid" in cluster.nodes[0].log.read_text()


def test_a_full_disk_refuses_new_jobs_and_spares_running_ones(make_hosts, user):
    hosts = make_hosts("n1", "n2")
    n1 = hosts.nodes[0]
    n1.sh(f"mkdir {n1.folder}/state; mount -t tmpfs -o size=64k,mode=700 none {n1.folder}/state")
    hosts.start()
    job = detach(user, f"--per-node 1 sh -c '{UNTIL_GO}'")
    n1.sh(f"while :; do cat /dev/zero >> {n1.folder}/state/filler 2> /dev/null || break; done")
    assert_fails(user.run("mpictl submit --hosts n2 touch ran"), 125, "n1", "No space left")
    go(user)
    output_of(user.run(f"mpictl wait {job}"))
    n1.sh(f"rm {n1.folder}/state/filler")
    assert soon(hosts.all_up)
    assert placement(user, "--per-node 1") == "n1 n2"
    assert not (user.folder / "ran").exists()


def test_a_job_that_ends_on_a_full_disk_keeps_its_result_through_restarts(make_hosts, user):
    hosts = make_hosts("n1")
    n1 = hosts.nodes[0]
    n1.sh(f"mkdir {n1.folder}/state; mount -t tmpfs -o size=128k,mode=700 none {n1.folder}/state")
    hosts.start()
    statuses = {detach(user, f"-n 1 sh -c '{UNTIL_GO}; exit {status}'"): status for status in (0, 7)}
    fill = f"while :; do cat /dev/zero >> {n1.folder}/state/filler 2> /dev/null || break; done"
    kill(n1, signal.SIGTERM)  # so that no record is being replaced, which would leave room
    n1.sh(fill)
    go(user)
    assert soon(lambda: not user.leftovers())
    for _ in range(2):
        n1.start()
        assert soon(hosts.all_up)
        assert {job: user.run(f"mpictl wait {job}").returncode for job in statuses} == statuses
        kill(n1)


def test_a_session_without_a_record_is_swept_and_nothing_that_only_looks_like_one(make_cluster, user):
    cluster = make_cluster(1)
    node, precious = cluster.nodes[0], user.write("precious", "")
    top = Path(output_of(user.run("mpictl submit printenv MPID_SESSION_DIR")).strip()).parent
    assert_clean(user, cluster)
    kill(node, signal.SIGTERM)
    job, seal = top.name.split(".")
    (node.folder / "state/jobs" / job).unlink()
    others = {node.sessions / name for name in ("lab-databases", "backup-202401150", job, f"n1-000000001.{seal}")}
    for folder in top, *others:
        folder.mkdir()
        (folder / "link").symlink_to(user.folder)
    node.start()
    assert soon(cluster.all_up) and soon(lambda: not top.exists())
    kill(node, signal.SIGTERM)
    assert set(node.session_entries()) == others and precious.exists()


def test_nodes_can_share_a_session_root(cluster, user):
    n1, n2, _ = cluster.nodes
    keep = f"sh -c 'echo $MPID_NODE > $MPID_SESSION_DIR/file; echo ready; {UNTIL_GO}; cat $MPID_SESSION_DIR/file'"
    earlier = user.start(f"mpictl submit --hosts n1 -n 1 {keep}")
    assert read_line(earlier) == "ready"
    set_settings(n2, session_root=str(n1.sessions))
    restart(cluster, n2)
    on_both = user.start(f"mpictl submit --hosts n1,n2 --per-node 1 {keep}")
    assert read_line(on_both) == read_line(on_both) == "ready"
    go(user)
    assert output_of(user.finish(earlier)) == "n1\n"
    assert sorted(output_of(user.finish(on_both)).split()) == ["n1", "n2"]
    assert_clean(user, cluster)


def test_history_lasts_through_restarts_for_as_long_as_the_setting_says(make_cluster, user):
    cluster = make_cluster(1)
    user.run("mpictl submit true; mpictl submit false")
    restart(cluster, *cluster.nodes, number=signal.SIGTERM)
    assert [(job["state"], job["exit_status"]) for job in ask(user, "jobs --all")] == [("succeeded", 0), ("failed", 1)]
    reload(cluster.nodes[0], history="1s")
    assert soon(lambda: not ask(user, "jobs --all") and not list(cluster.nodes[0].folder.glob("state/jobs/*")))


def test_a_second_daemon_with_the_same_settings_is_refused(make_cluster, user):
    node = make_cluster(1).nodes[0]
    job = detach(user, f"sh -c '{UNTIL_GO}'")
    second = user.run(f"mpid --config {node.config}")
    assert second.returncode == 1 and "another mpid" in second.stderr
    go(user)
    output_of(user.run(f"mpictl wait {job}"))
