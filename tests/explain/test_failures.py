"""Without any flag, a crash has a backtrace, an error has its line, and idle threads hide no deadlock."""

import pytest
from harness import assert_fails, output_of
from sources import marked_lines

PYTHON = "mpictl submit -n 2 /usr/bin/python3 script.py"


def frames_in(result):
    return [line.strip() for line in result.stderr.splitlines() if line.startswith("  ")]


@pytest.mark.parametrize("case, caller", [("crash", "crash"), ("crashing_thread", "crash_in_thread")])
def test_a_crash_shows_the_stack_from_the_fault_on(user, built, case, caller):
    result = user.run(f"ulimit -c 0; mpictl submit -n 2 {built('mistakes.c')} {case}")
    assert_fails(result, 139, "rank 1", "SIGSEGV")
    assert frames_in(result)[:2] == [f"{name} ({marked_lines('mistakes.c', name)[0]})"
                                     for name in ("store_through", caller)]
    assert user.leftovers() == []


def test_also_if_all_ranks_crash_at_once(user, built):
    for _ in range(10):
        result = user.run(f"ulimit -c 0; mpictl submit -n 8 {built('mistakes.c')} aborts")
        assert_fails(result, 134, "SIGABRT")
        assert any(frame.startswith("main (mistakes.c:") for frame in frames_in(result)), result.stderr


def test_also_below_a_script_on_another_node(user, cluster, built):
    result = user.run(f"ulimit -c 0; mpirun -H n1,n2 sh -c '{built('mistakes.c')} crash; exit 3'")
    assert_fails(result, 3, "rank 1 on node n2")
    assert frames_in(result)[0].startswith("store_through")


def test_also_when_the_stack_has_overflowed(user, built):
    result = user.run(f"ulimit -c 0 -s 1024; mpictl submit -n 2 {built('mistakes.c')} overflow")
    assert_fails(result, 139, "rank 1")
    assert frames_in(result)[-2:] == [f"overflow ({marked_lines('mistakes.c', 'overflow')[0]})", "..."]


def test_the_handler_of_a_program_stays(user, built):
    assert_fails(user.run(f"mpictl submit {built('mistakes.c')} own_handler"), 6, "exited with status 6")


@pytest.mark.parametrize("case, words", [("bad_rank", "no rank 5"), ("null_window", "null pointer"),
                                         ("open_epoch", "MPI_Win_fence first"),
                                         ("short_partitions", "has 8 bytes, and its receive 16")])
def test_an_error_names_its_line(user, built, case, words):
    result = user.run(f"mpictl submit -n 2 {built('mistakes.c')} {case}")
    assert result.returncode not in (0, 125)
    assert_fails(result, result.returncode, words, f"called from {case} ({marked_lines('mistakes.c', case)[0]})")


def test_in_python_that_is_the_line_of_the_script(user):
    user.write("script.py", "import mpi4py\nmpi4py.rc.errors = 'fatal'\nfrom mpi4py import MPI\n"
               "def greet():\n    MPI.COMM_WORLD.send('hello', 5)\ngreet()\n")
    assert_fails(user.run(PYTHON), 6, "no rank 5", "called from greet (script.py:5)")


def test_so_it_is_for_a_crash(user):
    user.write("script.py", "import ctypes\nfrom mpi4py import MPI\nctypes.string_at(0)\n")
    result = user.run(f"ulimit -c 0; {PYTHON}")
    assert result.returncode == 139 and 'script.py", line 3' in result.stderr


RECEIVE = "MPI.COMM_WORLD.recv(source=1 - MPI.COMM_WORLD.rank)"
SEND = "MPI.COMM_WORLD.send(0, 1 - MPI.COMM_WORLD.rank)"


@pytest.mark.parametrize("script", [
    f"threading.Thread(target=threading.Event().wait, daemon=True).start(); {RECEIVE}",
    f"worker = threading.Thread(target=lambda: {RECEIVE}); worker.start(); worker.join()",
    f"threading.Thread(target=lambda: {RECEIVE}).start(); {RECEIVE}"], ids=["pool", "joined", "both_in_mpi"])
def test_threads_that_nothing_can_wake_hide_no_deadlock(user, script):
    user.write("script.py", f"import threading\nfrom mpi4py import MPI\n{script}\n")
    result = user.run(PYTHON)
    assert_fails(result, 125, "deadlock")
    assert "(script.py:3)" in result.stderr


def test_a_thread_that_a_timeout_or_a_signal_will_wake_is_left_alone(user):
    user.write("script.py", f"""import signal, sys, threading
from mpi4py import MPI
alarm = threading.Event()
if sys.argv[1] == "signal":
    signal.signal(signal.SIGALRM, lambda *_: alarm.set())
    signal.alarm(3)
threading.Thread(target=lambda: {RECEIVE}).start()
alarm.wait(3 if sys.argv[1] == "timeout" else None)
{SEND}
""")
    for job in [user.start(f"{PYTHON} {waker}") for waker in ("timeout", "signal")]:
        output_of(user.finish(job))
