"""The job links: streams, failures and followers across nodes."""

import os
import signal
import time
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import Terminal, assert_fails, output_of, process_state, read_line, soon

pytestmark = pytest.mark.usefixtures("cluster")
EVERYWHERE = "mpictl submit --hosts n1,n2,n3 --per-node 1"
UNTIL_GO = "until [ -e go ]; do sleep 0.01; done"


def start_everywhere(user):
    """Returns the job, and for each node the pids of its supervisor and its rank."""
    user.write("idle", f"echo $MPID_NODE $PPID $$; {UNTIL_GO}")
    job = user.start(f"{EVERYWHERE} sh idle")
    lines = [read_line(job).split() for _ in range(3)]
    return job, {node: (int(supervisor), int(rank)) for node, supervisor, rank in lines}


def ranks_of(user):
    return [pid for pid in user.leftovers() if b"\0MPID_RANK=" in b"\0" + Path(f"/proc/{pid}/environ").read_bytes()]


def detach(user, script, options=""):
    return output_of(user.run(f"mpictl submit --detach {options} sh -c '{script}'")).strip()


@pytest.mark.parametrize("layout, nodes", [("", "2233"), ("--cyclic", "2323")])
def test_ranks_on_other_nodes_form_one_world(user, act, layout, nodes):
    out = output_of(user.run(f"mpictl submit --hosts n2,n3 {layout} ./act hello"))
    assert sorted(out.splitlines()) == [f"{rank} of 4 sum 6 on n{node}" for rank, node in enumerate(nodes)]


def test_a_large_stream_passes_through_a_remote_rank_unchanged(user):
    output_of(user.run("head -c 30M /dev/urandom > f; mpictl submit --hosts n3:1 cat < f | (sleep 0.3; cmp - f)"))


def test_input_reaches_every_node(user):
    output_of(user.run(f"head -c 5M /dev/urandom > f; {EVERYWHERE} --stdin all cmp - f < f"))


def test_arguments_and_context_reach_a_remote_rank(user):
    report = "bash -c 'printf \"<%q>\" \"$X\" \"$@\"; umask; ulimit -Ss; pwd' - '' ' a b' : -- --mca $'\\xff'"
    setup = "export X=$'a\\n\\xff'; umask 027; ulimit -Ss 4321"
    expected = user.run(f"{setup}; {report}").stdout
    assert output_of(user.run(f"{setup}; mpictl submit --hosts n2:1 -- {report}")) == expected


def test_output_files_of_all_nodes_are_in_the_submitters_directory(user):
    output_of(user.run(f"mkdir sub; cd sub; {EVERYWHERE} --output out.%r printenv MPID_NODE"))
    assert [(user.folder / f"sub/out.{rank}").read_text() for rank in range(3)] == ["n1\n", "n2\n", "n3\n"]


def test_an_output_file_that_one_node_cannot_write_starts_no_rank_anywhere(user):
    assert_fails(user.run(f"mkdir 0 1; {EVERYWHERE} --output %r/out touch ran"), 125, "2/out")
    assert not (user.folder / "ran").exists()


def test_what_is_missing_on_one_node_starts_no_rank_anywhere(user, cluster):
    result = user.run(f"{EVERYWHERE} -n 2 touch ran : --chdir /nowhere true")
    assert_fails(result, 125, "/nowhere", "n3")
    assert not (user.folder / "ran").exists() and soon(cluster.is_clean)


def test_a_remote_crash_is_the_cause_and_not_the_links_that_it_breaks(user, act):
    assert_fails(user.run(f"ulimit -c 0; {EVERYWHERE} ./act crash"), 139, "rank 2", "n3")


def test_ranks_can_be_spawned_on_another_node_of_the_job(user, act):
    out = output_of(user.run("mpictl submit --hosts n1,n2 --per-node 1 ./act spawn n2 ./act hello"))
    assert sorted(out.splitlines()) == ["0 of 2 sum 1 on n2", "1 of 2 sum 1 on n2"]
    assert output_of(user.run("mpictl submit --hosts n1:1 ./act spawn n3 ./act hello")) == "refused\n"


@pytest.mark.parametrize("node, number", [("n1", signal.SIGKILL), ("n3", signal.SIGKILL), ("n3", signal.SIGSTOP)])
def test_a_lost_supervisor_fails_the_job_and_names_its_node(user, cluster, node, number):
    job, pids = start_everywhere(user)
    os.kill(pids[node][0], number)
    result = user.finish(job)
    if number == signal.SIGSTOP:
        os.kill(pids[node][0], signal.SIGCONT)
    assert_fails(result, 125, node)
    assert soon(lambda: not user.leftovers() and cluster.is_clean())


def test_members_end_their_ranks_when_the_lead_falls_silent(user, cluster):
    job, pids = start_everywhere(user)
    os.kill(pids["n1"][0], signal.SIGSTOP)
    assert soon(lambda: not process_state(pids["n2"][1]) and not process_state(pids["n3"][1]))
    os.kill(pids["n1"][0], signal.SIGCONT)
    assert_fails(user.finish(job), 125, "n1 stood still")


def test_a_member_that_is_told_to_stop_gives_the_job_its_reason(user):
    job, pids = start_everywhere(user)
    for pid in reversed(pids["n2"]):
        os.kill(pid, signal.SIGTERM)
    assert_fails(user.finish(job), 143, "n2", "SIGTERM")


def test_a_job_that_is_stopped_for_longer_than_node_timeout_goes_on(user, act):
    with Terminal(user) as terminal:
        terminal.type("mpictl submit --hosts n2,n3 ./act run 'echo pid $PPID; read answer'\n")
        rank = terminal.expect(r"pid (\d+)\r")[1]
        terminal.type("\x1a")
        terminal.expect_prompt()
        assert soon(lambda: process_state(rank) == "T")
        time.sleep(4)
        terminal.type("fg\ngo on\n")
        terminal.expect_prompt()
        assert terminal.status() == 0


def test_a_job_that_is_stopped_that_long_while_it_starts_goes_on(user, act):
    user.write("begin", "test $MPID_RANK != 0 || { echo pid $$; read answer; }; exec ./act")
    with Terminal(user) as terminal:
        terminal.type("mpictl submit --hosts n2,n3 -n 100 sh begin\n")
        rank = terminal.expect(r"pid (\d+)\r")[1]
        terminal.type("\x1a")
        terminal.expect_prompt()
        assert soon(lambda: process_state(rank) == "T")
        time.sleep(4)
        assert soon(lambda: all(process_state(pid) == "T" for pid in ranks_of(user)))
        terminal.type("fg\ngo on\n")
        terminal.expect_prompt()
        assert terminal.status() == 0


def test_unread_output_does_not_delay_a_cancel(user, cluster):
    job = user.start(f"{EVERYWHERE} --set grace=0.2s yes")
    read_line(job)
    job.terminate()
    assert job.wait(60) == 143
    assert not user.leftovers() and soon(cluster.is_clean)


def start_saving(user, how, **options):
    job = user.start(f"mpictl submit --hosts n2,n3 --per-node 1 --set grace=1h sh -c 'echo $PPID > $MPID_NODE; "
                     f"exec ./act save {how}'", **options)
    assert [read_line(job), read_line(job)] == ["ready"] * 2
    return job


@pytest.mark.parametrize("how", ["", "dies", "aborts", "ask"])
def test_a_job_that_is_stopped_can_finalize_across_nodes(user, act, how):
    job = start_saving(user, how)
    job.terminate()
    assert_fails(user.finish(job), 143)
    assert (user.folder / "state").read_text() == "saved"


def test_input_still_reaches_a_job_that_is_being_stopped(user, act):
    job = start_saving(user, "read", stdin=PIPE)
    job.terminate()
    assert read_line(job) == "saving"
    job.communicate("y", 60)
    assert (user.folder / "state").read_text() == "saved"


@pytest.mark.parametrize("victim", ["mpictl", "n3", "the lead"])
def test_ranks_can_finalize_after_a_part_of_the_job_is_lost(user, cluster, act, victim):
    state = user.write("state", "")
    job = start_saving(user, "")
    members = {node: int((user.folder / node).read_text()) for node in ("n2", "n3")}
    daemon = cluster.nodes[0].process.pid
    lead = int(Path(f"/proc/{daemon}/task/{daemon}/children").read_text().split()[-1])
    os.kill({"mpictl": job.pid, "the lead": lead, **members}[victim], signal.SIGKILL)
    user.finish(job)
    assert soon(lambda: state.read_text() == "saved")
    assert soon(lambda: not user.leftovers() and cluster.is_clean())


def test_a_reader_that_pauses_for_longer_than_node_timeout_is_no_dead_link(user):
    assert output_of(user.run(f"{EVERYWHERE} head -c 30M /dev/zero | (sleep 6; wc -c)")) == f"{90 << 20}\n"


def test_a_stalled_reader_holds_neither_cores_nor_waiters_and_loses_nothing(user):
    job = user.start("mpictl submit --dedicated --hosts n2:2 sh -c 'echo $MPID_JOB; seq 100000'")
    output_of(user.run(f"mpictl wait {read_line(job)}"))
    assert user.run("mpictl submit --dedicated --hosts n2:2 true").returncode == 0
    assert output_of(user.finish(job)).count("\n") == 200001


def test_a_job_outlives_its_daemons(user, cluster):
    job, _ = start_everywhere(user)
    for node in cluster.nodes:
        node.process.kill()
        node.process.wait()
    user.write("go", "")
    result = user.finish(job)
    for node in cluster.nodes:
        node.start()
    assert soon(cluster.all_up)
    output_of(result)


def test_a_detached_job_writes_to_a_file_and_keeps_its_status(user):
    job = detach(user, "cat; echo out; echo error >&2; exit 6", "--hosts n2:1")
    assert_fails(user.run(f"mpictl wait {job}"), 6, "rank 0", "n2")
    output = (user.folder / f"mpid-{job}.out").read_text()
    assert output == "out\nerror\nmpictl: rank 0 on node n2 exited with status 6\n"


def test_a_detached_job_that_cannot_start_says_so_at_once(user):
    assert_fails(user.run("mpictl submit --detach --hosts n2:1 ./missing"), 127, "missing", "n2")


@pytest.mark.parametrize("node", [1, 3])
def test_attach_shows_recent_and_further_output_on_any_node(user, cluster, node):
    job = detach(user, f"echo before; {UNTIL_GO}; echo after; exit 5", "--hosts n1:1")
    cluster.serve(user, node)
    attached = user.start(f"mpictl attach {job}")
    assert read_line(attached) == "before"
    user.write("go", "")
    result = user.finish(attached)
    assert_fails(result, 5, "rank 0")
    assert result.stdout == "after\n"


def test_interrupting_attach_leaves_the_job_running(user):
    job = detach(user, f"echo before; {UNTIL_GO}")
    attached = user.start(f"mpictl attach {job}")
    read_line(attached)
    attached.send_signal(signal.SIGINT)
    assert_fails(user.finish(attached), 130, "goes on")
    user.write("go", "")
    output_of(user.run(f"mpictl wait {job}"))


def test_an_attached_reader_that_stalls_does_not_hold_the_job_back(user):
    job = detach(user, f"echo before; {UNTIL_GO}; yes | head -c 40M; touch done; until [ -e end ]; do sleep 0.01; done",
                 "--output /dev/null")
    attached = user.start(f"mpictl attach {job}")
    read_line(attached)
    user.write("go", "")
    assert soon((user.folder / "done").exists)
    user.write("end", "")
    result = user.finish(attached)
    assert result.returncode == 0 and "skipped" in result.stderr
