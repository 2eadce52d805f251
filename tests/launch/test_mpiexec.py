"""mpiexec and mpirun run the same jobs, in the words of Open MPI, Hydra and Intel MPI."""

import os
import re
import signal

import pytest
from harness import BIN, LoopbackCluster, assert_fails, output_of, read_line, soon

WHERE = "sh -c 'echo $MPID_RANK $MPID_NODE'"


@pytest.fixture(autouse=True)
def ours_is_first_in_path():
    """Otherwise these commands would reach another MPI's launcher."""
    assert (BIN / "mpiexec").exists() and (BIN / "mpirun").exists()


def nodes_of(result):
    """The number of each rank's node, in rank order."""
    return "".join(line[-1] for line in sorted(output_of(result).splitlines()))


@pytest.mark.parametrize("command", [
    "mpiexec -n 2", "mpirun -np 2", "mpirun --np=2", "mpirun -H localhost:2", "mpiexec -hosts localhost -ppn 2",
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --map-by :OVERSUBSCRIBE -c 2",
    "mpirun --mca btl self,vader --mca btl_vader_eager_limit 4096 -n 2",
    "mpirun --prefix /usr --mca pml ucx --mca btl ^vader,tcp,openib --prtemca plm ssh --map-by socket -n 2",
    "mpiexec -launcher ssh -print-all-exitcodes -iface lo -genv I_MPI_PIN_DOMAIN auto -n 2"])
def test_the_usual_spellings_run_in_silence(user, command):
    assert output_of(user.run(f"{command} echo x")) == "x\nx\n"


def test_variables_and_directories_are_for_one_program_or_for_all(user):
    report = "sh -c 'echo $A$B$C $PWD'"
    out = output_of(user.run(f"mpiexec -l -x A=1 -genv B 2 -env C 3 -wdir /usr {report} : -env C=4 {report}"))
    assert sorted(out.splitlines()) == ["[0] 123 /usr", f"[1] 124 {user.folder}"]


def test_flags_after_the_program_are_its_own(user):
    assert output_of(user.run("mpirun -n 1 printf '<%s>' --mca -n '' --")) == "<--mca><-n><><-->"


@pytest.mark.parametrize("command", ["mpirun --timeout 0.2", "MPIEXEC_TIMEOUT=0.2 mpiexec"])
def test_a_timeout_ends_the_job(user, command):
    assert_fails(user.run(f"{command} sleep 600"), 124)


def test_a_variable_that_is_not_set_is_warned_about(user):
    result = user.run("mpirun -n 1 -x UNSET_VARIABLE echo x")
    assert_fails(result, 0, "warning", "UNSET_VARIABLE")
    assert result.stdout == "x\n"


def test_without_a_count_the_job_fills_the_slots(user, cluster):
    assert nodes_of(user.run(f"mpirun {WHERE}")) == "11"


def test_parameters_and_their_files_reach_the_ranks(user):
    user.write("tuning", "# a site's\r\n-x A=1 --mca pml 'ob1'\r\ncoll_tuned_priority = 0\r\n")
    out = output_of(user.run("mpirun -n 1 -tune tuning printenv A OMPI_MCA_pml OMPI_MCA_coll_tuned_priority"))
    assert out.split() == ["1", "ob1", "0"]


def test_a_list_of_variables_keeps_the_others_back(user, cluster):
    report = "sh -c 'echo $MPID_RANK $A$B$C'"
    out = output_of(user.run(f"A=a B=b mpiexec -genvlist A -genv C c -hosts n1,n2 {report} : -envnone {report}"))
    assert sorted(out.splitlines()) == ["0 ac", "1 c"]


@pytest.mark.parametrize("flag", ["--app", "-configfile"])
def test_programs_come_from_a_file(user, cluster, flag):
    user.write("apps", f"\ufeff-genv A 1 # for all\r\n\r\n-n 1 -host n3 {WHERE}\r\n-n 2 \\\r\n -host n2 {WHERE} :\r\n")
    assert nodes_of(user.run(f"mpirun {flag} apps")) == "322"


def test_output_goes_to_the_files_of_each_launcher(user, cluster):
    speak = "sh -c 'echo out$MPID_RANK; echo err$MPID_RANK >&2'"
    result = user.run(f"mpirun -H n1,n2 --output-filename 100% {speak} 2>&1")
    assert sorted(output_of(result).split()) == ["err0", "err1", "out0", "out1"]
    folder = user.folder / "100%/1/rank.1"
    assert [(folder / name).read_text() for name in ("stdout", "stderr")] == ["out1\n", "err1\n"]
    result = user.run(f"mpiexec -hosts n1,n2 -outfile-pattern %h.%r -prepend-pattern '%g.%r: ' {speak}")
    assert (result.stdout, sorted(result.stderr.splitlines())) == ("", ["0.0: err0", "0.1: err1"])
    assert (user.folder / "n2.1").read_text() == "0.1: out1\n"


def test_errors_are_merged_and_lines_stamped(user):
    out = output_of(user.run("mpirun -n 1 --output tag,timestamp,merge-stderr-to-stdout sh -c 'echo x >&2'"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \[0\] x\n", out)


def test_a_network_that_a_node_lacks_is_named(user, cluster):
    assert_fails(user.run("mpirun -H n1,n2 --mca btl_tcp_if_include ib7,ib8 true"), 125, "ib7,ib8")


@pytest.mark.parametrize("flags, word", [
    ("--hostfil h", "hostfile"), ("--map-by ppr:2:shelf", "shelf"), ("--bind-to gpu", "gpu"), ("-l=1", "no value"),
    ("--mca btl_tcp_eager_limit lots", "eager_limit"), ("--map-by node true : --map-by core", "whole job"),
    ("--xml", "--xml is not supported"), ("-s", "not copied"), ("--mca rmaps_dist_device mlx5", "rmaps_dist_device"),
    ("-n 9999 --nooversubscribe", "do not fit"), ("--cpu-set 4000", "no core 4000"),
    ("-rf <(echo rank 1=localhost slot=0)", "no line for rank 0"), ("-rf <(echo; echo rank 0 slot=0)", ":2"),
    ("-genv I_MPI_PIN_DOMAIN 4:scatter", "I_MPI_PIN_DOMAIN"), ("-outfile-pattern %z", "%z"),
    ("-tune <(echo -tune x)", "cannot name another"), ("--app <(echo \"'\") true :", "may have none")])
def test_what_would_be_another_job_is_refused(user, flags, word):
    assert_fails(user.run(f"mpirun {flags} touch ran"), 125, word)
    assert not (user.folder / "ran").exists()


def test_a_packages_name_for_it_works_too(user):
    assert "mpid" in output_of(user.run("ln -s $(command -v mpirun) mpirun.mpid; ./mpirun.mpid --version"))


@pytest.mark.parametrize("command, nodes", [
    ("mpirun -n 5", "11111"),
    ("mpirun -H n1,n2,n3 --map-by node -n 6", "123123"),
    ("mpirun -host n2 -host n3 --map-by ppr:1:node", "23"),
    ("mpirun -H n2,n3", "23"),
    ("mpirun -H n3,n2,n3", "332"),
    ("mpirun --hostfile <(echo n2; echo n3) -n 3", "223"),
    ("mpirun --hostfile <(echo n2 slots=1 max_slots=1; echo n3 slots=1) -n 4", "2333"),
    ("mpirun --hostfile <(echo n2:1; echo n3:3) -H n3", "333"),
    ("mpirun --hostfile <(echo n1; echo n2; echo n3) -H +n2:1,+n1:1", "32"),
    ("mpirun --nolocal -n 3", "223"),
    ("mpirun -H n2:2,n3:2 --map-by node --rank-by slot", "2233"),
    ("mpirun -H n2:2,n3:2 --rank-by node", "2323"),
    ("mpirun --hostfile <(echo n3:2; echo n2; echo n3) --map-by seq", "323"),
    ("mpirun -rf <(echo rank 1=n2 slot=0; echo rank 0=n3; echo 'rank 2 = n3 slot = 0:*')", "323"),
    ("mpiexec -hosts n2,n3 -n 5", "23232"),
    ("mpiexec -f <(echo n2:2; echo n3; echo n2) -n 6", "223222"),
    ("I_MPI_PERHOST=2 mpiexec -hostfile <(echo n2; echo n3) -n 5", "22332"),
    ("OMPI_MCA_rmaps_base_mapping_policy=node mpirun -H n2:2,n3:2", "2323"),
    (f"mpirun --hostfile <(echo n2; echo n3) -n 1 {WHERE} : -H n1 -n 1 {WHERE} : -n 2", "2123"),
    (f"mpiexec -n 1 -host n3 {WHERE} : -n 3 -host n2", "3222"),
    (r"printf 'n1 1 all.q UNDEFINED\r\nn3.site 3 all.q 0,1\n\n' > pe; PE_HOSTFILE=pe mpirun", "1333"),
    ("LSB_MCPU_HOSTS='n2 2 n3 1 ' mpictl submit", "223"),
    ("LSB_HOSTS='n3 n2' mpirun", "32"),
    ("printf 'n3\\nn2\\n' > nodes; PBS_NODEFILE=nodes mpiexec", "32"),
    ("printf 'n3\\nn3\\nn2\\n' > nodes; PBS_NODEFILE=nodes mpiexec", "332")])
def test_ranks_go_to_the_nodes_meant(user, cluster, command, nodes):
    assert nodes_of(user.run(f"{command} {WHERE}")) == nodes


def test_map_by_node_deals_eight_ranks_round_four_nodes(user):
    with LoopbackCluster(4, slots=2) as cluster:
        cluster.serve(user)
        assert nodes_of(user.run(f"mpirun -H n1,n2,n3,n4 --map-by node -n 8 {WHERE}")) == "12341234"


@pytest.mark.parametrize("names", [
    "OMPI_COMM_WORLD_RANK OMPI_COMM_WORLD_SIZE OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_LOCAL_SIZE",
    "PMI_RANK PMI_SIZE MPI_LOCALRANKID MPI_LOCALNRANKS"], ids=["openmpi", "hydra"])
def test_the_variables_of_other_launchers_give_a_ranks_place_on_its_node(user, cluster, names):
    out = output_of(user.run(f"mpirun -H n1:3,n2:1 --map-by node -n 4 sh -c 'echo $(printenv {names})'"))
    assert sorted(out.splitlines()) == ["0 4 0 3", "1 4 0 1", "2 4 1 3", "3 4 2 3"]


def test_a_bare_name_in_the_working_directory_runs(user, either_way, act):
    assert output_of(user.run("mpirun -n 2 act hello")).count("of 2 sum 1") == 2


def test_the_threads_of_a_single_rank_may_use_every_cpu(user, either_way, act):
    assert int(output_of(user.run("mpirun -n 1 ./act run nproc"))) == len(os.sched_getaffinity(0))


@pytest.mark.parametrize("launcher", ["", "mpiexec -n 3"], ids=["singleton", "rank"])
def test_called_by_an_mpi_process_it_starts_a_fresh_world(user, either_way, act, launcher):
    assert output_of(user.run(f"{launcher} ./act run 'mpiexec -n 2 ./act hello'")).count("of 2 sum 1") == 2


@pytest.mark.parametrize("launcher", ["", "mpiexec -n 3"], ids=["singleton", "rank"])
def test_that_world_ends_when_the_shell_kills_the_outer_job(user, either_way, act, launcher):
    job = user.start(f"{launcher} ./act run 'mpiexec -n 2 ./act checkpoint'")
    assert read_line(job) == "ready"
    os.killpg(job.pid, signal.SIGTERM)
    assert user.finish(job).returncode == (143 if launcher else -signal.SIGTERM)
    assert soon(lambda: not user.leftovers())
