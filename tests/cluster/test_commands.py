"""Jobs are listed, followed, signalled and cancelled from any node."""

import json
import re
import signal
import socket
import struct

import pytest
from harness import PATIENCE, assert_fails, output_of, read_line, soon
from steps import UNTIL_GO, ask, assert_clean, detach, go, kill, state_of


def test_every_node_tells_the_same_of_a_job(cluster, user):
    job = detach(user, "--hosts n2,n3 -n 3 --name pilot sleep 600")
    for number in 1, 2, 3:
        cluster.serve(user, number)
        [listed] = ask(user, "jobs")
        assert listed.items() >= dict(id=job, name="pilot", state="running", ranks=3, nodes=["n2", "n3"],
                                      command="sleep 600", exit_status=None, reason="", submit_node="n1").items()
        assert ask(user, f"show {job}").items() >= listed.items()
    assert re.fullmatch(r"[a-z0-9-]+", job)


def test_tables_are_aligned_and_keep_a_users_text_from_the_terminal(cluster, user):
    detach(user, "--hosts n1,n2,n3 --name $'red\\e[31m\\nline\\xff' sleep 600")
    job = detach(user, "-n 12 sleep 600")
    heading, *rows = output_of(user.run("mpictl jobs")).splitlines()
    assert [row[heading.index("NODES"):].split()[0] for row in rows] == ["n[1-3]", "n[1-3]"]
    assert rows[0][heading.index("COMMAND"):] == r"red\x1b[31m\nline\xff: sleep 600"
    assert ask(user, "jobs")[0]["name"] == "red\x1b[31m\nline\ufffd"
    assert re.search(r"State +running\n", output_of(user.run(f"mpictl show {job}")))


def test_a_long_command_is_listed_with_a_mark_where_it_was_cut(make_cluster, user):
    make_cluster(1)
    output_of(user.run(f"mpictl submit true {'x' * 2000}"))
    assert [job["command"] for job in ask(user, "jobs --all")] == [f"true {'x' * 1019}..."]


def test_show_gives_the_reason_and_the_usage_of_each_node(cluster, user):
    work = "i=0; while [ $((i += 1)) -lt 20000 ]; do :; done"
    job = detach(user, f"--hosts n2,n3 --per-node 1 sh -c '{work}; {UNTIL_GO}; exit $((MPID_RANK * 9))'")
    go(user)
    assert user.run(f"mpictl wait {job}").returncode == 9
    shown = ask(user, f"show {job}")
    assert (shown["state"], shown["exit_status"]) == ("failed", 9) and "rank 1" in shown["reason"]
    assert [usage["node"] for usage in shown["usage"]] == ["n2", "n3"]
    assert shown["usage"][1]["cpu_seconds"] > 0 and shown["usage"][1]["peak_memory_bytes"] > 0


@pytest.mark.parametrize("hosts", ["n1", "n1,n2"])
@pytest.mark.parametrize("number", [1, 3], ids=["on its node", "on another"])
def test_attach_shows_output_until_the_end_and_has_the_jobs_status(cluster, user, hosts, number):
    script = f"[ $MPID_RANK = 0 ] || exit 0; echo before; {UNTIL_GO}; echo after; exit 4"
    job = detach(user, f"--hosts {hosts} --per-node 1 sh -c '{script}'")
    cluster.serve(user, number)
    follower = user.start(f"mpictl attach {job}")
    assert read_line(follower) == "before"
    go(user)
    result = user.finish(follower)
    assert (result.returncode, result.stdout) == (4, "after\n")
    assert_fails(user.run(f"mpictl wait {job}"), 4, "rank 0")
    assert (user.folder / f"mpid-{job}.out").read_text() == f"before\nafter\n{result.stderr}"
    assert_clean(user, cluster)


def test_wait_keeps_what_a_supervisor_sends_from_steering_the_terminal(user):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    accepted = field(2, b"n1-000000000")  # of daemon.proto; the others are of job.proto
    output, notice = field(3, field(2, b"\x1b[1m")), field(2, b"\x1b[2m")
    result = field(4, b"\x08\x03" + field(2, b"first\n\x1b[3m"))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(user.folder / "s"))
        listener.listen()
        listener.settimeout(PATIENCE)
        waiter = user.start("env MPID_SOCKET=s mpictl wait n1-000000000")
        with listener.accept()[0] as lead:
            for frame in accepted, output, notice, result:
                lead.sendall(struct.pack("<I", len(frame)) + frame)
            ended = user.finish(waiter)
    assert (ended.returncode, ended.stdout, ended.stderr) == (3, "", "mpictl: \\x1b[2m\nmpictl: first\n\\x1b[3m\n")


def test_a_follower_that_leaves_does_not_end_the_job(cluster, user):
    job = detach(user, f"sh -c 'echo here; {UNTIL_GO}'")
    cluster.serve(user, 2)
    follower = user.start(f"mpictl attach {job}")
    assert read_line(follower) == "here"
    follower.send_signal(signal.SIGINT)
    user.finish(follower)
    go(user)
    output_of(user.run(f"mpictl wait {job}"))
    assert_clean(user, cluster)


def test_a_signal_reaches_every_rank(cluster, user):
    script = 'trap "echo got; exit" USR1; echo $MPID_JOB; while :; do sleep 0.05; done 2> /dev/null'
    job = user.start(f"mpictl submit --per-node 1 sh -c '{script}'")
    [name] = {read_line(job) for _ in range(3)}
    assert soon(lambda: ask(user, f"show {name}")["state"] == "running")
    cluster.serve(user, 2)
    output_of(user.run(f"mpictl signal {name} usr1"))
    assert user.finish(job).stdout == "got\n" * 3
    assert_fails(user.run(f"mpictl signal {name} SIGUSR1"), 125, "has ended")


def test_cancel_tells_the_submitter_who_did_it_and_may_be_repeated(cluster, user):
    job = user.start("mpictl submit --hosts n2 -n 1 sh -c 'echo $MPID_JOB; exec sleep 600'")
    name = read_line(job)
    cluster.serve(user, 3)
    output_of(user.run(f"mpictl cancel {name}"))
    assert_fails(user.finish(job), 143, "cancelled by", "n3")
    output_of(user.run(f"mpictl cancel {name}"))
    assert ask(user, "jobs") == []


def test_wrong_words_are_refused_by_name(cluster, user):
    for command in "show", "cancel", "wait", "attach":
        for job in "n2-000000000", "n9-000000000", "../../etc":
            assert_fails(user.run(f"mpictl {command} {job}"), 125, "no job", job)
        assert_fails(user.run(f"mpictl {command}"), 125, "JOB")
    assert_fails(user.run("mpictl signal n1-000000000 LOUD"), 125, "LOUD")
    assert_fails(user.run("mpictl jobs --watch"), 125, "terminal")
    assert_fails(user.run("mpictl nodes > /dev/full"), 125, "No space")


def test_jobs_says_when_a_node_that_may_have_some_is_down(cluster, user):
    cluster.serve(user, 2)
    job = detach(user, f"--hosts n1 sh -c '{UNTIL_GO}'")
    kill(cluster.nodes[1])
    cluster.serve(user, 1)
    assert soon(lambda: state_of(user, "n2") == "down")
    assert "may be missing: node n2 is down" in output_of(user.run("mpictl jobs"))
    assert ask(user, f"show {job}")["state"] == "running"
    assert_fails(user.run("mpictl show n2-000000000"), 125, "n2 is down")
    go(user)
    cluster.nodes[1].start()
    assert soon(cluster.all_up)
    assert_clean(user, cluster)


def test_ids_are_never_reused(make_cluster, user):
    make_cluster(1)
    ids = output_of(user.run("for i in {1..20}; do mpictl submit printenv MPID_JOB & done; wait")).split()
    assert len(set(ids)) == 20
    assert sorted(ids) == sorted(job["id"] for job in json.loads(user.run("mpictl jobs --all --json").stdout))


def test_a_daemon_that_should_answer_and_does_not_is_an_error(make_cluster, user):
    assert_fails(user.run("MPID_SOCKET=$PWD/absent mpictl submit touch ran"), 125, "absent")
    kill(make_cluster(1).nodes[0])
    assert_fails(user.run("mpictl submit touch ran"), 125, "refused")
    assert not (user.folder / "ran").exists()
