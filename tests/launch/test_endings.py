"""However a job ends, its status and message give the first cause, and nothing is left."""

import contextlib
import fcntl
import os
import signal
from pathlib import Path

import pytest
from harness import PATIENCE, assert_fails, output_of, process_state, read_line, soon

pytestmark = pytest.mark.usefixtures("either_way")

# It leaves a file, and a process in another session that ignores SIGTERM.
LITTER = """touch $MPID_SESSION_DIR/file; (trap '' TERM INT; setsid -f sleep 600 > /dev/null 2>&1)
echo $PPID $MPID_SESSION_DIR; exec sleep 600"""


def start_littering(user):
    """Returns the job, the pid of its supervisor, and its session directory."""
    user.write("litter", LITTER)
    job = user.start("mpictl submit sh litter")
    supervisor, session = read_line(job).split(maxsplit=1)
    return job, int(supervisor), Path(session)


@pytest.mark.parametrize("ending, status, word", [("exit 3", 3, "status 3"), ("kill -SEGV $$", 139, "SIGSEGV")])
def test_the_first_failure_decides_whatever_is_killed_after_it(user, ending, status, word):
    result = user.run(f"ulimit -c 0; mpictl submit -n 3 sleep 600 : sh -c '{ending}'")
    assert_fails(result, status, "rank 3", "node", word)
    assert not user.leftovers()


def test_the_message_starts_on_a_line_of_its_own(user):
    assert user.run("mpictl submit sh -c 'printf unfinished >&2; exit 1'").stderr.startswith("unfinished\nmpictl: ")


def test_ranks_that_exit_at_once_are_all_noticed(user):
    output_of(user.run("for i in {1..5}; do mpictl submit -n 100 true || exit; done"))


def test_a_timeout_says_who_was_still_running(user):
    assert_fails(user.run("mpictl submit --timeout 0.5s sleep 600"), 124, "500ms")


def test_a_rank_that_ignores_sigterm_is_killed_after_grace(user):
    user.write("deaf", "trap '' TERM; touch deaf.now; sleep 600")
    user.write("failing", "until [ -e deaf.now ]; do sleep 0.01; done; exit 4")
    result = user.run("mpictl submit --set grace=0.2s sh deaf : sh failing")
    assert_fails(result, 4, "rank 1")
    assert not user.leftovers()


def test_a_program_below_a_wrapper_gets_its_grace(user):
    user.write("saver", "trap 'sleep 0.4; echo saved; exit' TERM; echo ready; while :; do sleep 0.01; done")
    job = user.start("mpictl submit --set grace=60s sh -c 'sh saver; true'")
    read_line(job)
    job.terminate()
    assert user.finish(job).stdout == "saved\n"


def start_saving(user, command, ranks=3, grace="1h"):
    job = user.start(f"mpictl submit -n {ranks} --set grace={grace} {command}")
    assert [read_line(job) for _ in range(ranks)] == ["ready"] * ranks
    return job


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("command", [
    "./act save", "./act save dies", "./act save aborts", "--set transports=tcp ./act save ask",
    "sh -c './act save; true'", "sh -c './act save | cat | tee log.$MPID_RANK'"])
def test_a_job_that_is_stopped_can_finalize_and_ends_by_itself(user, act, number, command):
    job = start_saving(user, command)
    job.send_signal(number)
    result = user.finish(job)
    assert_fails(result, 128 + number, number.name)
    assert result.stdout.count("saving") >= 2 and (user.folder / "state").read_text() == "saved"


def test_a_program_below_a_wrapper_may_save_though_it_holds_no_output(user, act):
    log = user.write("log", "")
    job = user.start("mpictl submit --set grace=1h sh -c './act save > log 2>&1; true'")
    assert soon(log.read_text)
    job.terminate()
    assert_fails(user.finish(job), 143)
    assert (user.folder / "state").read_text() == "saved"


def test_finalize_returns_before_grace_is_over_though_a_rank_never_calls_it(user, act):
    job = start_saving(user, "./act save hangs", grace="5s")
    job.terminate()
    assert_fails(user.finish(job), 143)
    assert (user.folder / "state").read_text() == "saved"


def test_a_stalled_reader_does_not_keep_a_rank_from_saving(user, act):
    state = user.write("state", "")
    job = start_saving(user, "./act save print", ranks=2)
    job.terminate()
    assert soon(state.read_text)
    assert user.finish(job).stdout.count("\n") == 2 * 4001


def test_a_program_that_reads_a_pipe_still_gets_the_signal(user):
    user.write("rank", "trap 'echo tidied' TERM; : | sh -c 'echo ready; exec sleep 600'")
    job = user.start("mpictl submit --set grace=1h sh rank")
    read_line(job)
    job.terminate()
    assert user.finish(job).stdout == "tidied\n"


def test_a_process_that_came_too_late_for_the_signal_does_not_hold_the_job_for_grace(user):
    user.write("rank", "trap 'sleep 600 & exit' TERM; echo ready; while :; do sleep 0.01; done")
    job = user.start("mpictl submit --set grace=1h sh rank")
    read_line(job)
    job.terminate()
    assert_fails(user.finish(job), 143)


def test_ctrl_c_works_while_a_notice_waits_for_its_reader(user):
    os.mkfifo(user.folder / "errors")
    with open(user.folder / "errors", "r+b", buffering=0) as pipe:
        pipe.write(bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        job = user.start("mpictl submit --report-bindings sh -c 'echo $$; exec sleep 600' 2> errors")
        rank = read_line(job)
        job.send_signal(signal.SIGINT)
        assert soon(lambda: process_state(rank) == "")
        pipe.read(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
        assert user.finish(job).returncode == 130
        assert b"bound" in pipe.readline() and b"SIGINT" in pipe.readline()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_job_is_clean_when_mpictl_returns(user, number):
    job, _, session = start_littering(user)
    job.send_signal(number)
    assert_fails(user.finish(job), 128 + number, number.name, "rank 0")
    assert not user.leftovers() and not session.exists()


def test_a_job_whose_mpictl_is_killed_cleans_itself_up(user):
    job, supervisor, session = start_littering(user)
    job.kill()
    assert soon(lambda: process_state(supervisor) in ("", "Z"))
    assert not user.leftovers() and not session.exists()


def test_a_job_whose_supervisor_is_killed_is_swept_up(user):
    job, supervisor, session = start_littering(user)
    os.kill(supervisor, signal.SIGKILL)
    assert_fails(user.finish(job), 125, "supervisor", "SIGKILL")
    assert soon(lambda: not user.leftovers() and not session.exists())


def test_ranks_die_with_their_supervisor_even_if_mpictl_cannot_sweep(user):
    job = user.start("mpictl submit sh -c 'echo $PPID $$; exec sleep 600'")
    supervisor, rank = read_line(job).split()
    job.send_signal(signal.SIGSTOP)
    os.kill(int(supervisor), signal.SIGKILL)
    assert soon(lambda: process_state(rank) in ("", "Z"))
    job.send_signal(signal.SIGCONT)
    user.finish(job)


def test_a_supervisor_that_is_told_to_stop_says_so(user):
    job, supervisor, session = start_littering(user)
    os.kill(supervisor, signal.SIGTERM)
    assert_fails(user.finish(job), 143, "supervisor", "SIGTERM")
    assert not user.leftovers() and not session.exists()


def test_ranks_get_ctrl_c_as_sigint_and_a_second_one_kills(user):
    user.write("stubborn", "trap 'echo not yet' INT; echo ready; while :; do sleep 0.01; done")
    job = user.start("mpictl submit --set grace=1h sh stubborn")
    read_line(job)
    job.send_signal(signal.SIGINT)
    assert read_line(job) == "not yet"
    job.send_signal(signal.SIGINT)
    assert_fails(user.finish(job), 130, "SIGINT")


def test_a_signal_that_the_caller_ignores_does_not_end_the_job(user):
    job = user.start("nohup mpictl submit sh -c 'echo ready; until [ -e go ]; do sleep 0.01; done; echo done'")
    read_line(job)
    job.send_signal(signal.SIGHUP)
    user.write("go", "")
    assert output_of(user.finish(job)) == "done\n"


def test_a_rank_that_signals_its_process_group_hits_no_other(user):
    output_of(user.run("mpictl submit -n 2 sh -c 'trap \"\" TERM; kill 0' : sleep 0.2"))


def test_what_a_successful_job_left_running_is_killed(user):
    output_of(user.run("mpictl submit -n 2 sh -c 'sleep 600 & setsid -f sleep 600 > /dev/null 2>&1'"))
    assert not user.leftovers()


def test_the_session_directory_is_private_and_removed(user):
    script = 'cd "$MPID_SESSION_DIR" && mkdir -p a/b && ln -s $OLDPWD link && chmod 0 a && stat -c %a . && pwd'
    kept = user.write("kept", "")
    mode, session = output_of(user.run(f"mpictl submit sh -c '{script}'")).split()
    assert mode == "700" and not Path(session).exists() and kept.exists()


def test_a_nested_job_ends_with_the_outer_one(user):
    job = user.start("mpictl submit mpictl submit -n 2 sh -c 'echo $MPID_SESSION_DIR; exec sleep 600'")
    inner_session = Path(read_line(job))
    job.kill()
    assert soon(lambda: not user.leftovers() and not inner_session.exists())


def test_a_second_ctrl_c_ends_mpictl_even_if_the_supervisor_is_stopped(user):
    job, supervisor, session = start_littering(user)
    os.kill(supervisor, signal.SIGSTOP)
    job.send_signal(signal.SIGINT)
    job.send_signal(signal.SIGQUIT)
    job.wait(PATIENCE)
    with contextlib.suppress(ProcessLookupError):
        os.kill(supervisor, signal.SIGCONT)
    assert_fails(user.finish(job), 130, "does not answer")
    assert soon(lambda: not user.leftovers() and not session.exists())


@pytest.fixture
def at_last_message(user):
    """The mpictl of a failed job, which waits to write the cause into a full pipe; and that pipe."""
    os.mkfifo(user.folder / "errors")
    with open(user.folder / "errors", "r+b", buffering=0) as pipe:
        pipe.write(bytes(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)))
        job = user.start("mpictl submit false 2> errors")
        assert soon(lambda: Path(f"/proc/{job.pid}/syscall").read_text().split()[1:2] == ["0x2"])
        yield job, pipe


def test_sigterm_at_the_very_end_does_not_swallow_the_cause(user, at_last_message):
    job, pipe = at_last_message
    job.terminate()
    assert soon(lambda: process_state(job.pid) != "R")
    pipe.read(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
    assert user.finish(job).returncode == 1
    assert b"status 1" in pipe.readline()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_an_mpictl_whose_last_message_nobody_reads(user, at_last_message, number):
    job, _ = at_last_message
    job.send_signal(number)
    assert user.finish(job).returncode == -number
