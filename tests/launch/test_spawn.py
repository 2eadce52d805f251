"""Where spawned ranks run, and how they talk to their parents."""

import json

import pytest
from conftest import PROGRAMS
from harness import LoopbackCluster, output_of, soon


@pytest.fixture(autouse=True)
def brood(user, build):
    (user.folder / "brood").symlink_to(build(PROGRAMS / "brood.c"))


def is_idle(user, cluster):
    """Any node may lead the next job, so all must have heard of the end of the last."""
    views = (output_of(user.run(f"MPID_SOCKET={node.socket} mpictl nodes --json")) for node in cluster.nodes)
    return not any(node["used_slots"] for view in views for node in json.loads(view))


@pytest.mark.parametrize("command, expected", [
    ("mpictl submit ./brood 5", "6: n1 n2 n2 n3 n3"),
    ("mpictl submit --exclude n2 ./brood 3", "4: n1 n3 n3"),
    ("mpictl submit --dedicated ./brood 3", "6: n2 n2 n3"),
    ("mpictl submit ./brood 2 host n3", "6: n3 n3"),
    ("mpictl submit ./brood 9 soft 2:8:2,9", "6: n1 n2 n2 n3"),
    ("printf 'n3 slots=1\\r\\nn2:2' > hosts; mpictl submit ./brood 3 hostfile hosts", "6: n3 n2 n2"),
    ("mpirun -n 1 ./brood 3", "2: n1 n1 n1"),
    ("mpirun -n 1 -H n2,n3:2 ./brood 2", "3: n3 n3"),
    ("mpirun -n 1 -H n2,n1 ./brood 1", "2: n1"),
    ("mpiexec -n 1 -hosts n1,n2 -usize 9 ./brood 3", "9: n1 n2 n2")])
def test_children_take_the_free_slots_that_the_job_may_use(user, cluster, command, expected):
    assert soon(lambda: is_idle(user, cluster))
    assert output_of(user.run(command)) == expected + "\n"
    assert soon(lambda: not user.leftovers() and cluster.is_clean())


def test_a_pool_of_mpi4py_fills_the_cluster(user, cluster):
    if user.run("/usr/bin/python3 -c 'import mpi4py'").returncode != 0:
        pytest.skip("mpi4py is not installed")
    user.write("pool.py", """from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor
def where(_):
    MPI.COMM_WORLD.Barrier()  # so each worker gets one task
    return MPI.Get_processor_name()
if __name__ == "__main__":
    with MPIPoolExecutor() as pool:
        print(*sorted(pool.map(where, range(5))))
""")
    assert soon(lambda: is_idle(user, cluster))
    assert output_of(user.run("mpictl submit /usr/bin/python3 pool.py")) == "n1 n2 n2 n3 n3\n"


def test_a_detached_job_grows_and_its_record_has_the_new_nodes(user, cluster):
    assert soon(lambda: is_idle(user, cluster))
    job = output_of(user.run("mpictl submit --detach --exclude n1 --output out ./brood 3")).strip()
    output_of(user.run(f"mpictl wait {job}"))
    assert (user.folder / "out").read_text() == "4: n2 n3 n3\n"
    assert json.loads(output_of(user.run(f"mpictl show {job} --json")))["nodes"] == ["n2", "n3"]


def test_a_node_that_refuses_the_job_is_passed_over_unless_a_hint_names_it(user):
    with LoopbackCluster(3, slots=1) as cluster:
        cluster.serve(user)
        after_drain = "sh -c 'mpictl drain n2 --reason sick; ./brood 1 $0 $1; mpictl resume n2'"
        assert output_of(user.run(f"mpirun -n 1 -H n1,n2,n3 {after_drain} key value")) == "3: n3\n"
        result = user.run(f"mpirun -n 1 -H n1,n2,n3 {after_drain} host n2")
        assert result.returncode != 0 and "MPI_ERR_SPAWN" in result.stderr and "sick" in result.stderr


@pytest.mark.parametrize("transports, busiest", [("shm,tcp", "shm"), ("tcp", "tcp")])
def test_worlds_on_one_node_talk_through_shared_memory(user, one_daemon, transports, busiest):
    one_daemon.serve(user)
    job = output_of(user.run(f"mpictl submit --detach --set transports={transports} ./brood 2")).strip()
    output_of(user.run(f"mpictl wait {job}"))
    sent = json.loads(output_of(user.run(f"mpictl show {job} --json")))["mpi_usage"]["bytes_sent"]
    assert sent[busiest] > 0.9 * sum(sent.values())


def test_a_program_without_a_launcher_obeys_soft(user):
    assert len(output_of(user.run("./brood 60 soft 1,60")).split()) in (2, 61)
