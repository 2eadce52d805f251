"""Standard input, output and error behave as those of a local program."""

import fcntl
import os
import re
import sys

import pytest
from harness import SANITIZED, assert_fails, output_of, read_line, soon

pytestmark = pytest.mark.usefixtures("either_way")
MEMORY_CAP = "true" if SANITIZED else "ulimit -d 1000000"  # sanitizers map terabytes


@pytest.mark.parametrize("option, expected", [
    ("", ["[0] x"]), ("--stdin 2", ["[2] x"]), ("--stdin all", ["[0] x", "[1] x", "[2] x"]), ("--stdin none", [])])
def test_input_goes_to_the_ranks_named(user, option, expected):
    assert sorted(output_of(user.run(f"echo x | mpictl submit -n 3 --label {option} cat")).splitlines()) == expected


def test_input_that_no_rank_reads_stays_unread(user):
    assert output_of(user.run("seq 3 | while read x; do mpictl submit -n 2 true; echo $x; done")) == "1\n2\n3\n"


def test_every_rank_gets_all_of_a_large_input_though_one_stops_reading(user):
    script = "if [ $MPID_RANK = 0 ]; then head -c 1 > /dev/null; else cmp - in; fi"
    output_of(user.run(f"head -c 20M /dev/urandom > in; cat in | mpictl submit -n 3 --stdin all sh -c '{script}'"))


@pytest.mark.parametrize("script", ["mpictl submit -n 2 cat <&-", "yes | mpictl submit -n 2 --stdin all true"])
def test_closed_or_endless_input_does_no_harm(user, script):
    assert output_of(user.run(f"{MEMORY_CAP}; {script}")) == ""


def test_the_callers_descriptors_stay_blocking(user):
    reader, writer = os.pipe()
    job = user.start("mpictl submit -n 2 --stdin all cat", stdin=reader)
    os.write(writer, b"line\n")
    assert read_line(job) == "line"
    assert not fcntl.fcntl(reader, fcntl.F_GETFL) & os.O_NONBLOCK
    os.close(writer)
    os.close(reader)
    output_of(user.finish(job))


def test_long_lines_of_many_ranks_stay_whole(user):
    script = "line=$(printf %060000d $MPID_RANK); for i in $(seq 20); do echo $line; done"
    lines = output_of(user.run(f"mpictl submit -n 8 sh -c '{script}'")).splitlines()
    assert sorted(lines) == sorted(f"{rank:060000}" for rank in range(8) for _ in range(20))


def test_a_slow_reader_does_not_break_lines(user):
    script = "line=$(printf %030000d $MPID_RANK); for i in $(seq 40); do echo $line; done"
    out = output_of(user.run(f"mpictl submit -n 4 sh -c '{script}' | (sleep 0.6; cat)"))
    assert set(out.splitlines()) == {f"{rank:030000}" for rank in range(4)}


# Each prints rows through a buffer of its own, and then waits with a part of one still in it.
BLOCK_WRITERS = {
    "awk": "awk -v r=$MPID_RANK 'BEGIN { for (i = 0; i < 600; i++) printf \"%d %030d\\n\", r, i; getline < \"gate\" }'",
    "python": f"{sys.executable} -E -c \"import os, sys\nfor i in range(600): "
              "print(os.environ['MPID_RANK'], '%030d' % i)\nopen('gate').read()\""}


@pytest.mark.parametrize("writer", BLOCK_WRITERS)
def test_a_line_that_a_block_buffer_has_cut_waits_for_its_end(user, writer):
    os.mkfifo(user.folder / "gate")
    user.write("writer", BLOCK_WRITERS[writer])
    user.write("other", "until [ -s out ]; do sleep 0.01; done; sleep 3; printf '0 %030d\\n' 0; "
                        "until grep -q '0 0*$' out; do sleep 0.01; done; : > gate")
    output_of(user.run("mpictl submit sh other : sh writer > out"))
    rows = (user.folder / "out").read_text().splitlines()
    assert len(rows) == 601 and all(re.fullmatch(r"[01] \d{30}", row) for row in rows)


def test_a_prompt_at_the_end_of_a_long_write_appears(user):
    user.write("menu", "item\n" * 1000 + "N?")
    out = user.write("out", "")
    user.start("mpictl submit sh -c 'cat menu; sleep 600' : sleep 600 > out")
    assert soon(lambda: out.read_text().endswith("N?"))


def test_what_python_has_printed_survives_the_failure_of_another_rank(user):
    user.env.pop("PYTHONUNBUFFERED", None)
    user.write("talk.py", "import time\nprint('spoke')\nopen('spoken', 'w')\ntime.sleep(600)")
    user.write("fail", "until [ -e spoken ]; do sleep 0.01; done; false")
    result = user.run(f"mpictl submit {sys.executable} talk.py : sh fail")
    assert (result.returncode, result.stdout) == (1, "spoke\n")
    assert output_of(user.run("PYTHONUNBUFFERED= mpictl submit printenv PYTHONUNBUFFERED")) == "\n"


def test_binary_output_is_unchanged(user):
    output_of(user.run("head -c 10M /dev/urandom > f; mpictl submit cat f | cmp - f"))


def test_output_and_error_stay_apart(user):
    result = user.run("mpictl submit sh -c 'echo out; echo error >&2'")
    assert (result.stdout, result.stderr) == ("out\n", "error\n")


def test_output_and_error_keep_their_order_when_joined(user):
    out = output_of(user.run("mpictl submit sh -c 'for i in $(seq 100); do echo $i; echo $i >&2; done' 2>&1"))
    assert out.split() == [str(i) for i in range(1, 101) for _ in range(2)]


def test_a_prompt_without_a_newline_appears(user):
    user.start("mpictl submit sh -c 'printf N?; sleep 600' > out")
    assert soon(lambda: (user.folder / "out").exists() and (user.folder / "out").read_text() == "N?")


@pytest.mark.parametrize("piece", [r"\r%d", "."])
def test_a_progress_bar_that_never_pauses_is_seen_to_move(user, piece):
    user.write("bar", f"i=0; until [ -e stop ]; do printf '{piece}' $((i += 1)); sleep 0.01; done")
    out = user.write("out", "")
    job = user.start("mpictl submit sh bar > out")
    for _ in range(5):
        shown = out.stat().st_size
        assert soon(lambda: out.stat().st_size > shown)
    user.write("stop", "")
    output_of(user.finish(job))


def test_labels_start_every_line_and_part_unfinished_ones(user):
    out = output_of(user.run(r"mpictl submit -n 2 --label printf 'a\nb'"))
    assert sorted(out.splitlines()) == ["[0] a", "[0] b", "[1] a", "[1] b"]


def test_output_that_a_helper_of_the_rank_still_holds_arrives(user):
    assert output_of(user.run("mpictl submit bash -c 'exec > >(tac); seq 3'")) == "3\n2\n1\n"


@pytest.mark.parametrize("status", [0, 3])
def test_a_tee_is_not_killed_while_it_waits_for_a_slow_reader(user, status):
    """The first rank fills all that the lead keeps, so that the tee of the second is stuck when the ranks end."""
    user.write("flood", "setsid -f sh -c 'trap \"\" TERM; yes | head -c 20M; touch flooded'")
    user.write("logged", f"exec > >(tee log); sleep 0.5; seq 20000; touch ended; exit {status}")
    job = user.start("mpictl submit --set grace=1h sh flood : bash logged")
    assert soon((user.folder / "ended").exists)
    assert not soon((user.folder / "flooded").exists, 1.5)  # the reader's slowness
    result = user.finish(job)
    assert result.returncode == status
    assert [line for line in result.stdout.split() if line != "y"] == [str(i + 1) for i in range(20000)]


def test_a_helper_that_has_work_left_may_finish_it(user):
    user.write("slow.py", "import sys, time\ntext = sys.stdin.read()\n"
                          "while time.process_time() < 0.6: pass\nprint(text, end='')")
    job = f"mpictl submit --set grace=1h bash -c 'exec > >({sys.executable} slow.py); echo done'"
    assert output_of(user.run(job)) == "done\n"


@pytest.mark.parametrize("grace, leftover", [("1h", "yes"), ("0.3s", "while :; do :; done")])
def test_a_helper_that_never_finishes_is_ended_and_reported(user, grace, leftover):
    assert_fails(user.run(f"mpictl submit --set grace={grace} sh -c '{leftover} &' > /dev/null"), 0, "may be missing")
    assert not user.leftovers()


def test_a_closed_pipe_ends_the_job(user):
    result = user.run(f"{MEMORY_CAP}; set -o pipefail; mpictl submit -n 4 yes | head -1")
    assert result.stdout == "y\n"
    assert_fails(result, 141, "standard output")
    assert not user.leftovers()


def test_a_failed_write_is_reported(user):
    assert_fails(user.run("mpictl submit -n 2 echo x > /dev/full"), 125, "standard output", "No space left")


def test_a_reader_that_never_reads_cannot_hold_a_job_past_its_timeout(user):
    job = user.start("mpictl submit -n 2 --timeout 0.3s --set grace=0.2s yes")
    assert job.wait(60) == 124


def test_output_that_a_reader_was_too_slow_for_is_reported(user):
    job = user.start("mpictl submit --set grace=0.2s sh -c 'seq 100000; touch written; sleep 600'")
    assert soon((user.folder / "written").exists)
    job.terminate()
    job.wait(60)
    assert_fails(user.finish(job), 143, "SIGTERM", "of standard output was dropped")


def test_output_files_are_named_by_job_and_rank(user):
    script = "echo $MPID_JOB; echo rank $MPID_RANK >&2"
    setup = "mkdir 100%; cd 100%; umask 027"
    assert output_of(user.run(f"{setup}; mpictl submit -n 2 --chdir / --output %j.%r.%% sh -c '{script}'")) == ""
    files = sorted((user.folder / "100%").iterdir())
    job = files[0].read_text().split()[0]
    assert [(f.name, f.read_text(), f.stat().st_mode & 0o777) for f in files] == [
        (f"{job}.{rank}.%", f"{job}\nrank {rank}\n", 0o640) for rank in range(2)]


def test_an_unwritable_output_file_starts_no_rank(user):
    assert_fails(user.run("mpictl submit --output nowhere/out touch ran"), 125, "nowhere/out")
    assert not (user.folder / "ran").exists()


def test_a_job_that_cannot_start_leaves_an_earlier_output_file_alone(user):
    earlier = user.write("out", "results\n")
    assert_fails(user.run("mpictl submit --output out ./missing"), 127)
    assert earlier.read_text() == "results\n"
