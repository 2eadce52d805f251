"""A wrong command line is refused, with its cause, before anything runs."""

import os

import pytest
from harness import assert_fails, output_of


@pytest.mark.parametrize("options, word", [
    ("-n 0", "-n"), ("-n many", "many"), ("-n 99999999999999999999", "-n"), ("-n 5000", "4096"),
    ("--lable", "--label"), ("--label=1", "no value"), ("-x", "-x"), ("--bind socket", "socket"),
    ("--stdin 2 -n 2", "no rank 2"), ("--stdin some", "some"), ("--timeout soon", "soon"), ("--memory 200", "1M"),
    ("--env NAME", "NAME=VALUE"), ("--output %x", "%x"), ("--output /dev/stdout", "redirect"), ("--chdir=", "empty"),
    ("--set eager_limt=0", "eager_limit"), ("--set mpi=theirs", "theirs"), ("--hosts elsewhere", "elsewhere"),
    ("--hosts a --hostfile b", "not both"), ("--hostfile missing", "missing"), ("--detach", "needs mpid"),
    ("--dedicated", "needs mpid"), ("--detach --stdin 0", "--stdin"), ("true : --label", "after ':'")])
def test_a_bad_option_is_named(user, options, word):
    assert_fails(user.run(f"mpictl submit {options} touch ran"), 125, word)
    assert not (user.folder / "ran").exists()


@pytest.mark.parametrize("arguments, word", [
    ("", "command"), ("sumbit", "submit"), ("submit", "program"), ("submit -n", "needs a value"),
    ("submit true :", "program"), ("wait", "JOB"), ("attach a b", "b")])
def test_an_incomplete_command_is_refused(user, arguments, word):
    assert_fails(user.run(f"mpictl {arguments}"), 125, word)


@pytest.mark.parametrize("options", ["-n2", "-n 1 -n 2", "--hosts=localhost:2", "--per-node 2"])
def test_values_may_be_written_in_the_usual_ways(user, options):
    assert output_of(user.run(f"mpictl submit {options} echo x")) == "x\nx\n"


def test_help_has_examples(user):
    assert "mpictl submit -n 64" in output_of(user.run("mpictl submit --help"))


def test_without_a_daemon_ranks_stay_inside_the_callers_cpus(user):
    cpu = max(os.sched_getaffinity(0))
    report = "grep Cpus_allowed_list /proc/self/status"
    out = output_of(user.run(f"taskset -c {cpu} mpictl submit -n 2 --bind core {report}"))
    assert out.split()[1::2] == [str(cpu)] * 2


def test_running_out_of_descriptors_names_the_limit_and_leaves_nothing(user):
    assert_fails(user.run("ulimit -n 64; mpictl submit -n 100 sleep 600"), 125, "ulimit -Hn")
    assert not user.leftovers()
