"""Spawning, with and without a launcher, and jobs that connect to each other."""

import socket
import subprocess
import urllib.parse
from pathlib import Path

import pytest
from harness import LoopbackCluster, assert_fails, output_of, read_line, soon

HERE = Path(__file__).parent
SUBMIT = "mpictl submit"
with_and_without_launcher = pytest.mark.parametrize("launcher", [SUBMIT, ""], ids=["submitted", "singleton"])


@pytest.fixture
def worlds(build):
    return build(HERE / "programs/worlds.c")


def serve(user, command, **options):
    """Starts a server, and leaves its port's name in a file."""
    server = user.start(command, **options)
    user.write("port", read_line(server) + "\n")
    return server


@with_and_without_launcher
def test_a_thousand_spawns_leave_descriptors_and_memory_level(user, worlds, launcher):
    output = output_of(user.run(f"ulimit -n 256; {launcher} {worlds} repeat 1000", seconds=600))
    descriptors, heap_bytes = zip(*(map(int, line.split()) for line in output.splitlines()))
    assert len(descriptors) == 4 and max(descriptors) < 40  # the last few children may not have exited yet
    assert (heap_bytes[-1] - heap_bytes[0]) / 750 < 256  # a process keeps the id of each that it has met
    assert user.leftovers() == []


def test_a_singleton_spawns_as_a_rank_does(user, build):
    result = user.run(str(build(HERE.parent / "mpi/spawn.c")))
    assert_fails(result, 0, "/no/such/program")  # the spawn that is meant to fail
    assert user.leftovers() == []


@with_and_without_launcher
def test_children_die_with_the_parent_even_after_a_disconnect(user, worlds, launcher):
    parent = user.start(f"{launcher} {worlds} spawn linger")
    assert read_line(parent) == "alone"
    parent.kill()
    user.finish(parent)
    assert soon(lambda: user.leftovers() == [])


def test_a_buffered_message_reaches_a_child_after_both_have_freed_their_communicator(user, worlds):
    assert output_of(user.run(f"{SUBMIT} {worlds} free message")) == "1\n"


def test_a_wait_for_a_parent_that_has_exited_ends_the_job(user, worlds):
    assert_fails(user.run(f"{SUBMIT} {worlds} free nothing"), 125, "MPI_Wait waits for rank 0 of another world")


def test_the_children_of_a_singleton_outlive_the_thread_that_spawned_them(user, worlds):
    assert output_of(user.run(f"{worlds} thread")) == "1 0\n1 0\n"


@with_and_without_launcher
def test_a_child_that_never_calls_mpi_init_does_not_hang_its_parent(user, worlds, launcher):
    result = user.run(f"{launcher} {worlds} run true")
    assert result.returncode != 0 and "MPI_Init" in result.stderr


def test_a_child_that_aborts_ends_the_job(user, worlds):
    assert_fails(user.run(f"{SUBMIT} {worlds} spawn abort"), 42, "MPI_Abort")


def test_a_child_that_aborts_ends_its_singleton_parent(user, worlds):
    """Many times, since the two connections between them can end in any order."""
    for parent in [user.start(f"{worlds} spawn abort") for _ in range(60)]:
        result = user.finish(parent)
        assert result.returncode != 0 and "MPI_Abort" in result.stderr
    assert soon(lambda: user.leftovers() == [])


def test_the_hint_host_places_a_child(user, worlds):
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        assert output_of(user.run(f"{SUBMIT} --hosts n1,n2 {worlds} spawn where n2")) == "n2\n"
        assert output_of(user.run(f"{worlds} spawn where")) == "n1\n"
        assert output_of(user.run(f"{worlds} spawn where n2")) == "n2\n"
        assert_fails(user.run(f"{SUBMIT} --hosts n1 {worlds} spawn where n9"), 53, "MPI_ERR_SPAWN", "n9")
        assert soon(cluster.is_clean)


@pytest.mark.parametrize("launcher, heard", [(f"{SUBMIT} -n 4", "4 6\n"), ("", "1 0\n")], ids=["job", "singleton"])
def test_two_jobs_talk_through_a_port_name_in_a_file(user, worlds, launcher, heard):
    server = serve(user, f"{SUBMIT} -n 3 {worlds} server")
    assert output_of(user.run(f"{launcher} {worlds} client")) == "3 3\n"
    assert output_of(user.finish(server)) == heard


def test_jobs_on_different_nodes_talk(user, worlds):
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        server = serve(user, f"{SUBMIT} --hosts n1:1,n2:1 {worlds} server")
        assert output_of(user.run(f"{SUBMIT} --hosts n2:3 {worlds} client")) == "2 1\n"
        assert output_of(user.finish(server)) == "3 3\n"


def test_callers_that_say_nothing_or_nonsense_do_not_keep_a_client_out(user, worlds):
    server = serve(user, f"{SUBMIT} {worlds} server")
    name = urllib.parse.urlsplit((user.folder / "port").read_text().strip())
    callers = [socket.create_connection((name.hostname, name.port)) for _ in range(80)]
    callers[-1].sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    callers[-2].sendall(b"hello")
    assert output_of(user.run(f"{SUBMIT} {worlds} client")) == "1 0\n"
    assert output_of(user.finish(server)) == "1 0\n"
    for caller in callers:
        caller.close()


def test_the_port_of_a_job_that_has_ended_is_an_error_with_function_class_and_cause(user, worlds):
    server = serve(user, f"{SUBMIT} {worlds} server")
    server.terminate()
    user.finish(server)
    assert_fails(user.run(f"{SUBMIT} {worlds} client"), 43, "rank 0", "MPI_Comm_connect", "MPI_ERR_PORT", "refused")


def test_a_job_ends_when_one_that_it_is_connected_to_dies(user, worlds):
    server = serve(user, f"{SUBMIT} -n 2 {worlds} server wait")
    client = user.start(f"{SUBMIT} -n 2 {worlds} client wait")
    assert read_line(client) == read_line(server) == "2 1"
    client.terminate()
    user.finish(client)
    assert_fails(user.finish(server), 125, "rank 0")


def test_after_a_disconnect_a_job_outlives_the_other(user, worlds):
    server = serve(user, f"{SUBMIT} {worlds} server part", stdin=subprocess.PIPE)
    client = user.start(f"{SUBMIT} {worlds} client part", stdin=subprocess.PIPE)
    for job in server, client:
        assert [read_line(job), read_line(job)] == ["1 0", "parted"]
    client.terminate()
    client.wait()
    assert output_of(user.finish(server)) == ""
    user.finish(client)
