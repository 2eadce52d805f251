"""Nodes that have an RDMA device which cannot be used. Only their sysfs shows it; tests/rdma has working ones."""

import glob
import json

import pytest
from harness import output_of
from steps import restart

pytestmark = pytest.mark.usefixtures("talk")

JOB = "mpictl submit --hosts n1,n2,n3 --per-node 2 {} ./talk pairs"
LIBRARIES = glob.glob("/usr/lib*/*/libibverbs.so.1.*") + glob.glob("/usr/lib*/libibverbs.so.1.*")


def add_device(node, state="4: ACTIVE"):
    node.sh(f"""mount -t tmpfs none /sys/class; mkdir -p /sys/class/infiniband/absent0/ports/1/gids
        cd /sys/class/infiniband/absent0/ports/1; echo '{state}' >state; echo InfiniBand >link_layer
        echo fe80:0000:0000:0000:0002:c903:0000:0001 >gids/0""")


def port_is_down(node):
    add_device(node, "1: DOWN")
    return "no port is active among absent0:1", "check the cable"


def provider_is_missing(node):
    add_device(node)
    return "absent0", "ibverbs-providers"


def library_is_missing(node):
    add_device(node)
    for library in LIBRARIES:
        node.sh(f"mount --bind /dev/null {library}")
    return "no libibverbs", "libibverbs1"


@pytest.fixture
def hosts(make_hosts):
    return make_hosts("n1", "n2", "n3").start()


@pytest.mark.parametrize("fault", [port_is_down, provider_is_missing, library_is_missing])
def test_the_job_uses_tcp_and_the_user_is_told_once_with_the_cure(hosts, user, fault):
    words = [fault(node) for node in hosts.nodes[1:]][0]
    result = user.run(JOB.format(""))
    assert result.returncode == 0 and len(result.stdout.splitlines()) == 6
    [told] = result.stderr.splitlines()
    assert told.startswith("mpictl: rank") and "node n1" not in told
    assert all(word in told for word in ("uses TCP", *words)), told


def test_without_tcp_it_is_an_error(hosts, user):
    words = port_is_down(hosts.nodes[1])
    result = user.run("mpictl submit --hosts n2:2 --set transports=verbs ./talk pairs")
    assert result.returncode != 0 and result.stdout == ""
    assert all(word in result.stderr for word in ("node n2", "transports", *words)), result.stderr


def test_a_job_that_has_no_use_for_the_device_says_nothing_of_it(hosts, user):
    port_is_down(hosts.nodes[1])
    output_of(user.run("mpictl submit --hosts n2:2 ./talk pairs"))
    output_of(user.run(JOB.format("--set transports=shm,tcp,verbs")))


def test_no_library_is_loaded_where_there_is_no_device(hosts, user):
    for node in hosts.nodes:
        node.sh("mount -t tmpfs none /sys/class")
    loaded = user.run(JOB.format("--env LD_DEBUG=files")).stderr
    assert "libmpi_abi" in loaded and "libibverbs" not in loaded


def test_doctor_finds_what_only_opening_the_device_shows(hosts, user):
    words = provider_is_missing(hosts.nodes[1])
    hosts.nodes[1].program[:0] = ["prlimit", "--memlock=4194304"]
    restart(hosts, hosts.nodes[1])
    problems = [each["problem"] for each in json.loads(user.run("mpictl doctor --json").stdout)]
    assert any(all(word in problem for word in ("node n2", *words)) for problem in problems), problems
