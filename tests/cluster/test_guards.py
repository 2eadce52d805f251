"""What one user cannot do to another, to root, or to the daemon."""

import contextlib
import os
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import assert_fails, output_of, read_line, soon
from people import Person, make_shared_hosts
from steps import UNTIL_GO, ask, assert_clean, detach, forge_history, go, ranks_on, supervisor_on


@pytest.fixture
def hosts(make_hosts, public_tree):
    return make_shared_hosts(make_hosts, public_tree)


@pytest.fixture
def alice(hosts):
    return Person(hosts, 61001, "61001")


@pytest.fixture
def bob(hosts):
    return Person(hosts, 61002, "61002")


@pytest.fixture
def precious(hosts):
    """A folder of root's, with a file. Afterwards both must be as they were."""
    folder = hosts.admin.folder / "precious"
    folder.mkdir()
    (folder / "file").write_text("kept")

    def state():
        return [(path, path.stat().st_uid, path.stat().st_mode, path.stat().st_size)
                for path in (folder, *folder.iterdir())]
    before = state()
    yield folder
    assert state() == before


def test_nothing_of_a_job_or_of_the_daemon_can_be_read_by_another_user(hosts, alice, bob):
    job = detach(alice, "--per-node 1 --env SECRET=hidden sleep 600")
    n1 = hosts.nodes[0]
    session, = n1.sessions.glob(f"{job}.*")
    paths = [session, n1.folder / "state/jobs" / job, n1.folder / "state/live", "../cluster.key"]
    for pid in ranks_on(alice, "n2")[0], supervisor_on(alice, "n2"):
        paths += [f"/proc/{pid}/{name}" for name in ("environ", "fd", "mem")]
    for path in paths:
        assert "Permission denied" in bob.run(f"head -c 1 {path}").stderr
    assert "hidden" not in output_of(bob.run(f"mpictl show {job} --json")) + n1.log.read_text()


def test_a_program_with_the_variables_of_anothers_rank_does_not_join_the_job(hosts, alice, bob, public_tree):
    talk, n2 = public_tree / "talk", hosts.nodes[1]
    subprocess.run([public_tree / "bin/mpicc", Path(__file__).parent / "programs/talk.c", "-o", talk], check=True)
    job = alice.start(f"mpictl submit --hosts n2 -n 1 sh -c 'echo $(env | grep ^MPID_); {UNTIL_GO}; {talk} pairs'")
    variables = read_line(job)
    stranger = subprocess.run([*n2.inside.enter, *bob.become.split(), "env", *variables.split(), talk, "pairs"],
                              capture_output=True, text=True)
    assert (stranger.returncode != 0, stranger.stdout) == (True, "") and "supervisor" in stranger.stderr
    go(alice)
    assert output_of(alice.finish(job)) == "0 1 n2\n"


@pytest.mark.parametrize("trick", ["ln -s $TARGET session/link", "rmdir session; ln -s $TARGET session",
                                   "mkdir -p session/a/b; ln -s $TARGET/file session/a/b/link; chmod 0 session/a .",
                                   "while :; do mkdir -p a/b; mv a c; ln -s $TARGET a; rm -r a c; done 2>&- & :"])
def test_roots_sweep_follows_no_link_of_a_users(hosts, alice, precious, trick):
    script = f"cd $MPID_SESSION_DIR/..; {trick}; echo ready; exec sleep 600"
    job = alice.start(f"mpictl submit --hosts n2 -n 1 --env TARGET={precious} sh -c '{script}'")
    assert read_line(job) == "ready"
    for pid in hosts.nodes[1].inside.processes():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "mpid-supervisor\n":
                os.kill(pid, signal.SIGKILL)
    assert_fails(alice.finish(job), 125, "n2")
    assert_clean(alice, hosts)


def test_a_jobs_files_are_opened_with_the_users_rights(hosts, alice, precious):
    (alice.folder / "link").symlink_to(precious / "file")
    for options in f"--output {precious}/file", f"--output {precious}/%j", "--detach --output link":
        assert_fails(alice.run(f"mpictl submit --hosts n2 {options} echo changed"), 125, "Permission denied")
    assert_fails(alice.run(f"mpictl submit --hosts n2 --chdir {hosts.nodes[1].folder}/state true"), 125, "denied")


@pytest.mark.parametrize("command", ["show", "cancel", "wait"])
def test_a_jobs_id_is_never_taken_for_a_path(hosts, alice, precious, command):
    assert_fails(alice.run(f"mpictl {command} ../../../precious/file"), 125, "no job")


@contextlib.contextmanager
def connections(node, uid, count, request=b""):
    """The kernel notes the effective uid of the caller of connect()."""
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(socket.socket(socket.AF_UNIX)) for _ in range(count)]
        os.seteuid(uid)
        try:
            for caller in callers:
                caller.connect(str(node.socket))
                with contextlib.suppress(ConnectionError):
                    caller.sendall(request)
        finally:
            os.seteuid(0)
        yield callers


@pytest.mark.parametrize("request_start", [b"", struct.pack("<I", 2 << 20) + b"x"], ids=["silent", "unfinished"])
def test_one_users_connections_keep_no_other_user_out(hosts, alice, bob, request_start):
    with connections(hosts.nodes[0], 61001, 600, request_start):
        assert_fails(alice.run("mpictl nodes"), 125, "limit")
        output_of(bob.run("mpictl submit --hosts n1,n2 true"))
    assert soon(lambda: alice.run("mpictl nodes").returncode == 0)


def test_long_answers_that_a_user_leaves_unread_are_made_few_at_a_time(hosts, alice, bob):
    n1 = hosts.nodes[0]
    job = output_of(bob.run(f"mpictl submit --hosts n1 -n 1 sh -c 'printenv MPID_JOB' {'x' * 1000}")).strip()
    assert soon(lambda: not os.listdir(n1.folder / "state/live"))  # the record is closed
    n1.stop()
    forge_history(n1.folder / "state/jobs" / job, 499)
    n1.start()
    assert soon(hosts.all_up)
    list_all_jobs = bytes([6, 0, 0, 0, 0x08, 1, 0x22, 2, 0x08, 1])  # of daemon.proto; the answer outgrows a socket

    def answered(callers):
        def unread_bytes(caller):
            with contextlib.suppress(BlockingIOError):
                return len(caller.recv(1000, socket.MSG_PEEK | socket.MSG_DONTWAIT))
            return 0
        return [caller for caller in callers if unread_bytes(caller) == 1000]

    with connections(hosts.nodes[0], 61001, 100, list_all_jobs) as callers:
        assert soon(lambda: len(answered(callers)) >= 4)
        assert len(ask(bob, "jobs --all")) == 500
        first = answered(callers)
        assert len(first) == 4
        for caller in first:
            callers.remove(caller)
            caller.close()
        assert soon(lambda: len(answered(callers)) == 4)
