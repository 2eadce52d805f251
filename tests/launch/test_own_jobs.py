"""A job without a daemon is listed, inspected and cancelled while it runs."""

import json
import signal

import pytest
from harness import assert_fails, output_of, process_state, read_line, soon


@pytest.fixture
def running(user):
    """A job's mpictl, and its id."""
    job = user.start("""mpictl submit -n 2 --name ours sh -c 'trap "echo got it" USR1; echo $MPID_JOB
        while :; do sleep 0.05; done'""")
    name, _ = read_line(job), read_line(job)
    assert soon(lambda: listed(user, name)["state"] == "running")
    return job, name


def listed(user, name):
    return next((job for job in json.loads(output_of(user.run("mpictl jobs --json"))) if job["id"] == name), None)


def test_it_answers_each_command_and_is_forgotten_at_its_end(user, running):
    job, name = running
    assert (listed(user, name)["name"], listed(user, name)["ranks"]) == ("ours", 2)
    assert json.loads(output_of(user.run(f"mpictl show {name} --json")))["command"].startswith("sh -c")
    assert "0-1" in output_of(user.run(f"mpictl inspect {name}"))
    follower = user.start(f"mpictl attach {name}")
    assert read_line(follower) == name
    output_of(user.run(f"mpictl signal {name} USR1"))
    assert read_line(job) == "got it"

    output_of(user.run(f"mpictl cancel {name}"))
    for process in job, follower:
        assert_fails(user.finish(process), 143, "cancelled")
    assert listed(user, name) is None
    assert_fails(user.run(f"mpictl inspect {name}"), 125, "there is no job")


def test_one_that_is_stopped_is_a_gap_in_the_list(user, running):
    job, name = running
    job.send_signal(signal.SIGSTOP)
    assert soon(lambda: process_state(job.pid) == "T")
    assert f"job {name} does not answer" in output_of(user.run("mpictl jobs"))
    job.send_signal(signal.SIGCONT)
