"""The supervisors' debug log."""

import re

import pytest
from harness import output_of, read_line

DEBUG = "--set log_level=debug"
LINE = re.compile(r"mpictl: debug \d+\.\d{3}: (.*)")
PHASES = ["waiting", "starting", "running", "ending", "flushing", "reported", "done"]


def log_in(text):
    return [match[1] for line in text.splitlines() if (match := LINE.fullmatch(line))]


def phases_in(log):
    return [match[1] for line in log if (match := re.match(r"phase (\w+)", line))]


@pytest.mark.usefixtures("either_way")
def test_the_log_has_every_phase_and_leaves_standard_output_alone(user):
    result = user.run(f"mpictl submit -n 2 {DEBUG} printf 'no newline'")
    assert (result.returncode, result.stdout) == (0, "no newline" * 2)
    assert len(log_in(result.stderr)) == len(result.stderr.splitlines())
    assert phases_in(log_in(result.stderr)) == PHASES


def test_there_is_no_log_unless_it_is_asked_for(user):
    assert user.run("mpirun -n 2 true").stderr == ""
    assert phases_in(log_in(user.run("MPID_SET_LOG_LEVEL=debug mpirun -n 2 true").stderr)) == PHASES


def test_the_log_has_the_links_messages_and_ranks_of_other_nodes(user, cluster, act):
    result = user.run(f"mpictl submit --hosts n2,n3 --per-node 1 {DEBUG} ./act hello")
    assert sorted(result.stdout.splitlines()) == ["0 of 2 sum 1 on n2", "1 of 2 sum 1 on n3"]
    story = ["to node n3: prepare", "from node n3: prepared", r"node n3: rank 1 started with pid \d+: ./act hello",
             "node n3: rank 1 is in MPI_Init", "node n3: rank 1 is in MPI_Finalize", "to node n3: release",
             "node n3: rank 1 exited with status 0", "from node n3: finished", "the links to node n3 are closed"]
    assert re.search("\n(.*\n)*".join(story), "\n".join(log_in(result.stderr))), result.stderr


def test_the_log_shows_how_the_other_ranks_of_a_failed_job_were_ended(user):
    result = user.run(f"mpictl submit -n 2 {DEBUG} sh -c '[ $MPID_RANK = 0 ] && exec sleep 100; exit 3'")
    assert result.returncode == 3
    assert any(line.endswith("rank 0 was killed by SIGTERM") for line in log_in(result.stderr))
    assert result.stderr.endswith("exited with status 3\n")


def test_arguments_stay_text_in_the_log_and_the_environment_stays_out(user):
    result = user.run(rf"TOKEN=hush mpictl submit -n 1 {DEBUG} true $'a\nb\e[2J\xff' '{{}}%s'")
    assert len(log_in(result.stderr)) == len(result.stderr.splitlines())
    assert r"true a\nb\x1b[2J\xff {}%s" in result.stderr
    assert "hush" not in result.stderr


def test_attach_shows_the_log_of_a_detached_job_and_its_file_has_only_output(user, cluster):
    script = "echo hello; until [ -e go ]; do sleep 0.01; done"
    job = user.run(f"mpictl submit -n 1 --detach --output out {DEBUG} sh -c '{script}'").stdout.strip()
    attached = user.start(f"mpictl attach {job}")
    assert phases_in(log_in(read_line(attached, "stderr"))) == ["waiting"]
    user.write("go", "")
    assert user.finish(attached).returncode == 0
    assert output_of(user.run("cat out")) == "hello\n"
