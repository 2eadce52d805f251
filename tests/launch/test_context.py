"""What a rank is given: arguments, environment, directory, limits, descriptors and cores."""

import os
import shlex

import pytest
from harness import PREFIX, assert_fails, output_of

pytestmark = pytest.mark.usefixtures("either_way")


def test_arguments_arrive_unchanged(user):
    words = "'' 'a b' -n 3 --mca -- : --help $'\\xff\\n'"
    assert output_of(user.run(f"mpictl submit -- printf '<%s>' {words}")) == user.run(f"printf '<%s>' {words}").stdout


def test_programs_after_a_colon_have_their_own_ranks_directory_and_variables(user):
    report = "sh -c 'echo $MPID_RANK/$MPID_SIZE $A $B $PWD'"
    out = output_of(user.run(f"mpictl submit --env A=1 --env B=1 {report} : -n 2 --env B=2 --chdir /usr {report}"))
    assert sorted(out.splitlines()) == [f"0/3 1 1 {user.folder}", "1/3 1 2 /usr", "2/3 1 2 /usr"]


def test_ranks_inherit_environment_umask_and_soft_limits(user):
    report = "bash -c 'printf %q \"$X\"; umask; ulimit -Ss; ulimit -Sn; ulimit -Sf; pwd'"
    setup = "export X=$'a b\\nc\\xff'; umask 027; ulimit -Ss 4321; ulimit -Sn 40; ulimit -Sf 5"
    assert output_of(user.run(f"{setup}; mpictl submit {report}")) == user.run(f"{setup}; {report}").stdout


def test_a_small_locked_memory_limit_is_not_passed_on(user):
    soft, hard = output_of(user.run("ulimit -Sl 0; mpictl submit bash -c 'ulimit -Sl; ulimit -Hl'")).split()
    assert soft == hard


def test_a_low_descriptor_limit_does_not_limit_the_ranks(user):
    assert output_of(user.run("ulimit -Sn 32; mpictl submit -n 60 echo x")) == "x\n" * 60


def test_other_launchers_variables_describe_this_job_and_not_an_outer_one(user):
    out = output_of(user.run("PMI_FD=7 PMI_RANK=9 PMIX_RANK=9 MPID_RANK=9 mpictl submit -n 3 --label env"))
    entries = [line[4:].partition("=")[::2] for line in out.splitlines() if line.startswith("[2] ")]
    variables = dict(entries)
    ranks = ["MPID_RANK", "MPID_LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "PMI_RANK",
             "MPI_LOCALRANKID"]
    sizes = ["MPID_SIZE", "MPID_LOCAL_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS"]
    assert {variables[name] for name in ranks} == {"2"} and {variables[name] for name in sizes} == {"3"}
    assert not {"PMI_FD", "PMIX_RANK"} & variables.keys()
    assert [value for name, value in entries if name == "PMI_RANK"] == ["2"]


def test_what_describes_the_node_is_the_nodes(user):
    out = output_of(user.run("HOSTNAME=elsewhere TMPDIR=/nowhere mpictl submit sh -c 'echo $HOSTNAME; mktemp'"))
    assert out.split()[0] == os.uname().nodename


def test_our_libraries_come_before_those_of_another_mpi(user):
    path = output_of(user.run("LD_LIBRARY_PATH=/opt/other mpictl submit printenv LD_LIBRARY_PATH")).strip().split(":")
    assert path[0].startswith(str(PREFIX)) and path[0].endswith("/mpid") and path[-1] == "/opt/other"
    assert all(folder.startswith(path[0]) for folder in path[:-1])


def test_ranks_have_no_stray_descriptors(user):
    out = output_of(user.run("mpictl submit -n 3 sh -c 'ls /proc/$$/fd; true' 7< /dev/null"))
    assert sorted(out.split()) == sorted("012" * 3)


def test_ranks_ignore_just_the_signals_that_the_caller_ignores(user):
    report = "grep -E 'Sig(Ign|Blk)' /proc/self/status"
    setup = "trap '' HUP USR2"
    assert output_of(user.run(f"{setup}; mpictl submit {report}")) == user.run(f"{setup}; {report}").stdout


def test_a_bare_name_is_found_in_the_working_directory(user):
    user.write("mine", "echo without a first line \"$@\"\n", executable=True)
    assert output_of(user.run("mpictl submit mine a")) == "without a first line a\n"


@pytest.mark.parametrize("text, executable, words", [
    ("#!/bin/nowhere -x\n", True, ["interpreter", "/bin/nowhere"]),
    ("#!/bin/sh\r\ntrue\r\n", True, ["interpreter", "DOS"]),
    ("true\n", False, ["Permission denied"]),
    ("\x7fELF\0\0\0", True, ["Exec format error"])])
def test_a_program_that_cannot_run_is_explained(user, text, executable, words):
    user.write("app", text, executable)
    assert_fails(user.run("mpictl submit -n 4 ./app"), 126, "./app", "rank ", *words)


def test_no_rank_starts_if_one_program_is_missing(user):
    assert_fails(user.run("mpictl submit touch ran : nowhere"), 127, "nowhere", "rank 1")
    assert not (user.folder / "ran").exists()


def test_a_missing_directory_is_named(user):
    assert_fails(user.run("mpictl submit --chdir nowhere true"), 125, f"{user.folder}/nowhere")


def test_a_name_with_control_characters_stays_text(user):
    result = user.run("mpictl submit " + shlex.quote("a\nb\x1b[31m"))
    assert result.returncode == 127 and result.stderr[:-1].isprintable()


def test_bound_ranks_run_where_the_report_says(user):
    result = user.run("mpictl submit --bind core --report-bindings grep Cpus_allowed_list /proc/self/status")
    assert "rank 0" in result.stderr and result.stderr.split()[-1] == result.stdout.split()[-1]


def test_a_single_rank_is_not_squeezed_onto_one_core(user):
    assert int(output_of(user.run("mpictl submit nproc"))) == len(os.sched_getaffinity(0))
