"""Programs that keep Open MPI's or MPICH's own library run under our launcher, and end as ours do."""

import mmap
import os
import signal
import uuid
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import assert_fails, output_of, read_line, soon
from tables import LAUNCH_PROGRAMS, PROGRAMS, each_peer, wrapper_of

LINKED = "mpictl submit --set mpi=linked"
OPEN_MPIRUN = "mpirun.openmpi --allow-run-as-root --oversubscribe"
VERSIONS = {"openmpi": "Open", "mpich": "MPICH"}


@pytest.fixture(autouse=True)
def nothing_is_left(user):
    """The peers stay on loopback, and a test fails if they leave a process or a temporary file."""
    temporary = user.folder / "tmp"
    temporary.mkdir()
    # Over UCX's TCP, MPICH often hangs in MPI_Finalize, also under Hydra.
    user.env.update(TMPDIR=str(temporary), UCX_TLS="self,sm", UCX_LOG_LEVEL="error", FI_PROVIDER="tcp",
                    FI_TCP_IFACE="lo", OMPI_MCA_pml="ob1", OMPI_MCA_btl_tcp_if_include="lo",
                    OMPI_MCA_btl="^ofi,openib,uct,smcuda")
    yield
    assert soon(lambda: not user.leftovers())
    assert soon(lambda: not list(temporary.iterdir()))


def talk(*requests):
    """A rank's script that sends PMI each request, and prints each answer."""
    return "".join(f"echo '{request}' >&$PMI_FD; read -r answer <&$PMI_FD; echo \"$answer\"\n" for request in requests)


INIT = "cmd=init pmi_version=1 pmi_subversion=1"


@each_peer
@pytest.mark.parametrize("wrapper", ["", "sh -c '\"$0\"; true'"], ids=["directly", "through a script"])
def test_the_ranks_form_one_world_on_their_own_library(user, built_by, peer, wrapper):
    result = user.run(f"{LINKED} -n 3 {wrapper} {built_by(peer, PROGRAMS / 'which.c')}")
    assert output_of(result) == f"3 on {VERSIONS[peer.rstrip('5')]}\n"


@each_peer
@pytest.mark.parametrize("layout, neighbours", [("--hosts n2:2,n3:1", "221"), ("--hosts n3:2,n1:1 --cyclic", "212")])
def test_ranks_on_several_nodes_know_their_places_and_share_names(user, cluster, built_by, peer, layout, neighbours):
    program = built_by(peer, PROGRAMS / "layout.c")
    lines = output_of(user.run(f"{LINKED} {layout} -n 1 {program} : -n 2 {program}")).splitlines()
    assert sorted(lines) == [f"rank {rank} program {min(rank, 1)} neighbours {neighbours[rank]} port pier-7"
                             for rank in range(3)]
    assert soon(cluster.is_clean)


@pytest.mark.parametrize("peer", ["openmpi", "openmpi5"])
def test_open_mpi_fetches_the_addresses_of_other_nodes_on_demand(user, cluster, built_by, peer):
    user.env.update(OMPI_MCA_pmix_base_async_modex="1", OMPI_MCA_pmix_base_collect_data="0")
    assert output_of(user.run(f"{LINKED} --hosts n1,n2,n3 {built_by(peer, PROGRAMS / 'which.c')}")) == "3 on Open\n"


@each_peer
@pytest.mark.parametrize("part, status, words", [
    ("abort 42", 42, "called MPI_Abort with code 42"), ("exit 0", 125, "without calling MPI_Finalize"),
    ("crash", 139, "SIGSEGV")])
def test_a_remote_ranks_failure_ends_the_job_with_its_cause(user, cluster, built_by, peer, part, status, words):
    result = user.run(f"ulimit -c 0; {LINKED} --hosts n2,n3 {built_by(peer)} {part}")
    assert_fails(result, status, "rank 1 on node n3", words)
    assert soon(cluster.is_clean)


@each_peer
def test_the_librarys_own_words_about_a_fatal_error_are_shown(user, built_by, peer):
    result = user.run(f"{LINKED} -n 2 {built_by(peer, LAUNCH_PROGRAMS / 'bad_send.c', '-include stddef.h')}")
    assert_fails(result, 6, "rank 1", "MPI_Abort")
    assert "invalid rank" in result.stderr.lower()


@each_peer
def test_a_failure_after_finalize_kills_nobody(user, built_by, peer):
    result = user.run(f"{LINKED} -n 2 {built_by(peer)} fail-late 3")
    assert_fails(result, 3, "rank 1")
    assert result.stdout == "survived\n"


@each_peer
@pytest.mark.parametrize("hosts", ["n2:2", "n2:1,n3:1"])
@pytest.mark.parametrize("command", ["{} save", "{} save dies", "sh -c '{} save; true'"])
def test_a_job_that_is_stopped_can_finalize(user, cluster, built_by, peer, hosts, command):
    if peer.startswith("mpich") and hosts == "n2:2" and "dies" in command:
        pytest.skip("MPICH waits for a dead rank of its node in shared memory, where no launcher can end it")
    job = user.start(f"{LINKED} --set grace=1h --hosts {hosts} {command.format(built_by(peer))}")
    assert [read_line(job), read_line(job)] == ["ready"] * 2
    job.terminate()
    assert_fails(user.finish(job), 143)
    assert (user.folder / "state").read_text() == "saved"


@pytest.mark.parametrize("hosts", ["n2:2", "n2:1,n3:1"])
def test_a_barrier_of_pmi_does_not_wait_for_a_rank_that_the_signal_has_killed(user, cluster, hosts):
    user.write("saves", f"trap 'stop=1' TERM\n{talk(INIT)}until [ $stop ]; do sleep 0.01; done\n"
               + talk("cmd=barrier_in"))
    user.write("dies", talk(INIT) + "sleep 1000")
    job = user.start(f"{LINKED} --set grace=1h --hosts {hosts} -n 1 bash saves : -n 1 bash dies")
    assert "response_to_init" in read_line(job) and "response_to_init" in read_line(job)
    job.terminate()
    assert "barrier_out" in user.finish(job).stdout


@each_peer
def test_a_rank_that_never_starts_mpi_is_named(user, built_by, peer):
    result = user.run(f"{LINKED} -n 1 {built_by(peer)} hello : -n 1 true")
    assert_fails(result, 125, "rank 1", "without calling MPI_Init")


@pytest.mark.parametrize("peer", ["openmpi", "mpich"])
def test_a_program_that_dies_under_a_living_script_ends_the_job(user, built_by, peer):
    result = user.run(f"{LINKED} -n 2 sh -c '{built_by(peer)} exit 0; sleep 1000'")
    assert_fails(result, 125, "the MPI program of rank 1", "MPI_Finalize")


@each_peer
def test_a_script_runs_two_programs_in_turn_or_is_told_why_not(user, built_by, peer):
    program = built_by(peer, PROGRAMS / "which.c")
    result = user.run(f"{LINKED} -n 2 sh -c '{program} && {program}'")
    if peer == "mpich":
        assert_fails(result, 141, "cannot run a second program")
    else:
        assert output_of(result).count("2 on ") == 2


@pytest.mark.parametrize("peer", ["openmpi", "openmpi5"])
def test_spawning_is_refused_with_the_reason(user, built_by, peer):
    assert_fails(user.run(f"{LINKED} {built_by(peer)} spawn localhost /bin/true"), 125, "rank 0", "MPI_Comm_spawn")


@pytest.mark.parametrize("peer", ["openmpi", "openmpi5"])
def test_waiting_for_a_connection_is_refused_with_the_reason(user, built_by, peer):
    source = user.write("accept.c", """#include <mpi.h>
int main(void) {
  char port[MPI_MAX_PORT_NAME];
  MPI_Comm other;
  MPI_Init(0, 0);
  MPI_Open_port(MPI_INFO_NULL, port);
  return MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
}""")
    assert_fails(user.run(f"{LINKED} {built_by(peer, source)}"), 125, "rank 0", "MPI_Comm_connect")


@each_peer
@pytest.mark.parametrize("victim", ["mpictl", "supervisor"])
def test_a_job_that_is_killed_leaves_no_shared_memory(user, built_by, peer, victim):
    job = user.start(f"{LINKED} -n 2 {built_by(peer)} run 'echo $PPID; sleep 1000'")
    rank = int(read_line(job))
    mapped = [line.split(maxsplit=5)[5] for line in Path(f"/proc/{rank}/maps").read_text().splitlines()
              if line.split()[1].endswith("s")]
    assert mapped
    supervisor = int(Path(f"/proc/{rank}/stat").read_text().split()[3])
    os.kill(job.pid if victim == "mpictl" else supervisor, signal.SIGKILL)
    user.finish(job)
    assert soon(lambda: not any(os.path.exists(path) for path in mapped))


@pytest.mark.parametrize("end", ["failure", "supervisor killed"])
def test_only_the_shared_memory_that_the_job_has_abandoned_is_removed(user, end):
    files = [Path(f"/dev/shm/{start}{uuid.uuid4().hex}") for start in ["mpich_shar_tmp"] * 4 + ["unknown"]]
    abandoned, older, bystander, in_use, unknown = files
    try:
        older.touch()
        script = f"exec 5> {abandoned} 6< {older} 7> {in_use} 8> {unknown}; echo $PPID $MPID_SESSION_DIR; read line"
        job = user.start(f"{LINKED} sh -c '{script}'", stdin=PIPE)
        supervisor, session = read_line(job).split()
        bystander.touch()
        assert soon(lambda: len(list(Path(session).glob(".shm.*"))) == 2)
        with in_use.open("w+b") as file:
            file.truncate(4096)
            with mmap.mmap(file.fileno(), 0):
                if end == "supervisor killed":
                    os.kill(int(supervisor), signal.SIGKILL)
                assert user.finish(job).returncode != 0
        assert [path.exists() for path in files] == [False, True, True, True, True]
    finally:
        for path in files:
            path.unlink(missing_ok=True)


def test_two_mpis_that_scripts_start_in_one_job_end_it(user, built_by, build):
    ours = build(PROGRAMS / "which.c")
    for other in built_by("mpich"), ours:
        result = user.run(f"{LINKED} -n 1 env {built_by('openmpi')} : -n 1 env {other}")
        assert_fails(result, 125, "two MPIs", "PMIx")


def test_a_program_built_with_mpid_keeps_ours_and_can_spawn(user, build):
    act = build(LAUNCH_PROGRAMS / "act.c")
    assert output_of(user.run(f"{LINKED} {act} spawn localhost {act} hello")).count("of 2 sum 1") == 2


@pytest.mark.parametrize("setting", ["auto", "linked"])
@pytest.mark.parametrize("peer, launcher", [("mpich", "mpiexec.hydra"), ("openmpi", OPEN_MPIRUN)])
def test_our_library_follows_a_launcher_that_a_job_script_calls(user, build, setting, peer, launcher):
    wrapper_of(peer, "mpicc")  # skips the test if the launcher is not there
    which = build(PROGRAMS / "which.c")
    assert output_of(user.run(f"mpictl submit --set mpi={setting} {launcher} -n 3 {which}")) == "3 on mpid\n"
    assert output_of(user.run(f"mpictl submit --set mpi={setting} -n 2 env {which}")) == "2 on mpid\n"


@pytest.mark.parametrize("launch", ["mpiexec.hydra -pmi-port", "mpictl submit mpiexec.hydra -pmi-port"])
def test_a_launcher_that_our_library_cannot_talk_to_makes_no_worlds_of_one(user, build, launch):
    wrapper_of("mpich", "mpicc")
    result = user.run(f"{launch} -n 2 {build(PROGRAMS / 'which.c')}")
    assert result.returncode != 0 and " on mpid" not in result.stdout
    assert "another launcher has started this program" in result.stderr


def test_a_missing_pmix_is_named_only_where_it_is_needed(user, built_by):
    user.write("libpmix.so.2", "")
    user.env["LD_LIBRARY_PATH"] = str(user.folder)
    assert_fails(user.run(f"{LINKED} -n 2 {built_by('openmpi')} hello"), 125, "needs PMIx", "libpmix.so.2")
    result = user.run(f"{LINKED} -n 2 env -u LD_LIBRARY_PATH {built_by('openmpi')} hello")
    assert_fails(result, 1, "libpmix.so.2")
    assert output_of(user.run(f"{LINKED} -n 2 env {built_by('mpich')} hello")).count("of 2") == 2


@pytest.mark.parametrize("setting, peer", [("auto", "openmpi"), ("linked", "mpich")])
def test_a_job_that_needs_no_pmix_does_not_load_it(user, built_by, setting, peer):
    command = "cat /proc/$(cut -d\" \" -f4 /proc/$PPID/stat)/maps"
    maps = output_of(user.run(f"mpictl submit --set mpi={setting} {built_by(peer)} run '{command}'"))
    assert "mpid-supervisor" in maps and "libpmix" not in maps


def test_pmi_carries_values_between_nodes_and_fails_an_unknown_key_at_once(user, cluster):
    user.write("rank", talk(INIT, "cmd=put kvsname=k key=k'$PMI_RANK' value=a b=c", "cmd=barrier_in",
                            "cmd=get kvsname=k key=k'$((1 - PMI_RANK))'", "cmd=get kvsname=k key=none",
                            "cmd=get kvsname=k key=PMI_process_mapping", "cmd=finalize"))
    out = output_of(user.run(f"{LINKED} --hosts n2,n3 bash rank"))
    for answer in "value=a b=c\n", "rc=-1 msg=key_not_found", "value=(vector,(0,2,1))":
        assert out.count(answer) == 2


@pytest.mark.parametrize("script, words", [
    (talk("cmd=init pmi_version=2 pmi_subversion=0"), "version '2' of PMI"), (talk(INIT, "cmd=dance"), "'cmd=dance'"),
    (talk(INIT, "mcmd=spawn"), "MPI_Comm_spawn"), ("head -c 10000 /dev/zero >&$PMI_FD\n", "over 4096 bytes"),
    ("yes cmd=get_maxes >&$PMI_FD\n", "does not read"), (talk(INIT) + f"({talk(INIT)})\n", "second MPI program")],
    ids=["version", "unknown", "spawn", "long", "deaf", "child"])
def test_what_pmi_cannot_serve_ends_the_job_with_the_reason(user, script, words):
    user.write("rank", script + "sleep 1000")
    assert_fails(user.run(f"{LINKED} bash rank"), 125, "rank 0", words)


@pytest.mark.parametrize("sent", ["", "x"], ids=["idle", "cut short"])
def test_a_stray_connection_to_pmix_does_not_stall_the_job(user, built_by, sent):
    program = built_by("openmpi", PROGRAMS / "which.c")
    user.write("rank", f"""exec 9<> /dev/tcp/127.0.0.1/${{PMIX_SERVER_URI4##*:}}; printf '{sent}' >&9; {program}""")
    assert output_of(user.run(f"{LINKED} -n 2 bash -e rank")) == "2 on Open\n"
