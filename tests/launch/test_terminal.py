"""mpictl in an interactive shell with job control."""

from pathlib import Path

import pytest
from harness import Terminal, process_state, soon

pytestmark = pytest.mark.usefixtures("either_way")
CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"


@pytest.fixture
def terminal(user, either_way):
    with Terminal(user) as terminal:
        yield terminal


def test_ranks_see_a_terminal_only_where_mpictl_has_one(user, terminal):
    user.write("probe", "test -t 1 && echo output $(stty size <&2); test -t 2 && echo error; true")
    terminal.type("mpictl submit sh probe\n")
    assert terminal.expect_prompt() == "output 30 100\r\nerror\r\n"
    terminal.type("mpictl submit sh probe > file\n")
    terminal.expect_prompt()
    assert (user.folder / "file").read_text() == "error\n"


def test_a_program_that_does_not_flush_is_seen_at_once(terminal):
    terminal.type("mpictl submit sed s/^/got-/\n")
    terminal.type("line\n")
    terminal.expect("got-line")
    terminal.type(CTRL_D)
    terminal.expect_prompt()
    assert terminal.status() == 0


def test_lines_that_were_never_flushed_show_one_by_one_up_to_a_crash(terminal, build):
    terminal.type(f"ulimit -c 0; mpictl submit {build(Path(__file__).parent / 'programs/never_flushes.c')}\n")
    for number in range(3):
        terminal.expect(f"line {number}")
        terminal.type("\n")
    screen = terminal.expect_prompt()
    assert "last line" in screen and "SIGSEGV" in screen
    assert terminal.status() == 139


def test_ctrl_c_ends_the_job(user, terminal):
    terminal.type("mpictl submit sh -c 'echo ready; sleep 600'\n")
    terminal.expect("ready")
    terminal.type(CTRL_C)
    assert "mpictl: interrupted" in terminal.expect_prompt()
    assert terminal.status() == 130


def test_ctrl_z_stops_the_ranks_and_fg_resumes_them(terminal):
    terminal.type("mpictl submit sh -c 'echo pid $$; read answer; echo got $answer'\n")
    rank = terminal.expect(r"pid (\d+)\r")[1]
    terminal.type(CTRL_Z)
    assert "Stopped" in terminal.expect_prompt()
    assert soon(lambda: process_state(rank) == "T")
    terminal.type("fg\n")
    assert soon(lambda: process_state(rank) != "T")
    terminal.type("this\n")
    terminal.expect("got this")
    terminal.expect_prompt()
    assert terminal.status() == 0


def test_ctrl_z_while_ranks_are_still_starting_does_not_wedge_the_job(user, terminal):
    terminal.type("mpictl submit -n 200 sh -c 'test $MPID_RANK != 0 || { echo first; cat; }'\n")
    terminal.expect("first")
    terminal.type(CTRL_Z)
    terminal.expect_prompt()
    terminal.type(f"fg\n{CTRL_D}")
    terminal.expect_prompt()
    assert terminal.status() == 0


def test_a_job_in_the_background_leaves_the_terminal_alone_until_fg(user, terminal):
    user.write("two", "mpictl submit true && mpictl submit sh -c 'echo waiting; read answer; echo got $answer'")
    terminal.type("bash two &\n\n")
    terminal.expect("waiting")
    terminal.type("jobs\n")
    terminal.expect("Running")
    terminal.type("fg\n")
    terminal.expect("prompt. bash two")
    terminal.type("this\n")
    terminal.expect("got this")
