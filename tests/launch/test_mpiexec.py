"""mpiexec and mpirun run the same jobs, in the words of Open MPI and Hydra."""

import os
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
    "mpirun --mca btl self,vader --mca btl_vader_eager_limit 4096 -n 2"])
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


@pytest.mark.parametrize("flags, word", [
    ("--mca pml ucx", "pml"), ("--mca btl_tcp_if_include ib0", "data_network"), ("--bind-to socket", "numa"),
    ("--map-by socket", "socket"), ("-x UNSET_VARIABLE", "UNSET_VARIABLE"), ("--mca btl self,usnic", "usnic")])
def test_what_cannot_be_honoured_is_warned_about(user, flags, word):
    result = user.run(f"mpirun {flags} echo x")
    assert_fails(result, 0, "warning", word)
    assert result.stdout == "x\n"


@pytest.mark.parametrize("flags, word", [
    ("--hostfil h", "hostfile"), ("--map-by ppr:2:socket", "ppr:N:node"), ("--bind-to gpu", "gpu"),
    ("-l=1", "no value"),
    ("--mca btl_tcp_eager_limit lots", "eager_limit"), ("-host a,b true : -host c", "one host for each")])
def test_what_would_be_another_job_is_refused(user, flags, word):
    assert_fails(user.run(f"mpirun {flags} touch ran"), 125, word)
    assert not (user.folder / "ran").exists()


def test_a_packages_name_for_it_works_too(user):
    assert "mpid" in output_of(user.run("ln -s $(command -v mpirun) mpirun.mpid; ./mpirun.mpid --version"))


@pytest.mark.parametrize("command, nodes", [
    ("mpirun -n 5", "11111"),
    ("mpirun -H n1,n2,n3 --map-by node -n 6", "123123"),
    ("mpirun -host n2 -host n3 --map-by ppr:1:node", "23"),
    (f"mpiexec -n 1 -host n3 {WHERE} : -n 3 -host n2", "3222"),
    (r"printf 'n1 1 all.q UNDEFINED\r\nn3.site 3 all.q 0,1\n\n' > pe; PE_HOSTFILE=pe mpirun", "1333"),
    ("LSB_MCPU_HOSTS='n2 2 n3 1 ' mpictl submit", "223"),
    ("LSB_HOSTS='n3 n2' mpirun", "32"),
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
