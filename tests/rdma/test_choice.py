"""Which way a job takes, what the user is told, and what `mpictl doctor` makes of it."""

import json

import pytest
from fabric import ADD_DEVICES, is_meshed, soon
from steps import BETWEEN, ONLY_VERBS, WITHIN, cut_roce, received, run

RING = "traffic ring 30"
LIBRARY = "/usr/lib/x86_64-linux-gnu/libibverbs.so.1"
DUMMY_DEVICE = """ip link add spare type dummy; ip addr add 10.79.0.1/24 dev spare
                  rdma link add rxe2 type rxe netdev spare"""


def assert_told_once(job, *words):
    [line] = job.stderr.splitlines()
    assert all(word in line for word in ("mpictl: rank", "uses TCP", *words)), line


def findings(node):
    return " ".join(f"{each['node']} {each['check']}: {each['problem']}; {each['cure']}"
                    for each in json.loads(node.run("mpictl doctor --json", "alice").stdout))


@pytest.fixture
def lockable(nodes):
    """Restarts the daemon of n2 with a limit."""
    def limit(size):
        nodes[1].start_daemon(size)
        assert is_meshed(nodes)
    yield limit
    limit("unlimited")


def test_a_job_takes_shared_memory_within_a_node_and_verbs_between(n1):
    assert run(n1, f"--hosts n1:2 {RING}").packets == 0
    assert run(n1, f"--hosts n1:2 --set transports=verbs,shm {RING}").sends > 0
    assert run(n1, f"{BETWEEN} --set transports=tcp,verbs {RING}").packets == 0
    assert run(n1, f"--hosts n1:2,n2:2 --name both {RING}").sends > 0
    [job] = [job for job in json.loads(n1.output("mpictl jobs --all --json")) if job["name"] == "both"]
    shown = n1.output(f"mpictl show {job['id']}")
    assert "verbs" in shown and "shm" in shown, shown


def test_the_submitters_memlock_limit_does_not_matter(n1):
    assert run(n1, f"{BETWEEN} {RING}", before="ulimit -l 64").sends > 0


def test_doctor_finds_nothing_and_has_tried_rdma(n1):
    assert "and over RDMA on 2. No finding" in n1.output("mpictl doctor", "alice")


def test_nodes_with_and_without_a_device_mix_in_silence(n1, n2, until_end):
    until_end(n2, "rdma link delete rxe0; rdma link delete rxe1", ADD_DEVICES)
    assert run(n1, f"{BETWEEN} {RING}").packets == 0
    assert run(n1, "--hosts n1:2,n2:1 --set transports=verbs,tcp memory count 30").sends > 0
    assert findings(n1) == ""


def test_a_missing_library_means_tcp(n1, n2, until_end):
    until_end(n2, f"mv {LIBRARY} /root", f"mv /root/libibverbs.so.1 {LIBRARY}")
    assert_told_once(run(n1, f"--hosts n1:2,n2:2 {RING}", is_told=True), "node n2", "libibverbs1")
    assert "libibverbs1" in findings(n1)


def test_a_device_that_users_may_not_open_means_tcp(n1, n2, until_end):
    until_end(n2, "chmod 600 /dev/infiniband/uverbs*", "chmod 666 /dev/infiniband/uverbs*")
    assert_told_once(run(n1, f"{BETWEEN} {RING}", is_told=True), "node n2", "/dev/infiniband")


def test_a_port_that_is_down_is_passed_over_and_named_if_it_is_the_only_one(n1, until_end):
    until_end(n1, DUMMY_DEVICE, "rdma link delete rxe2; ip link delete spare")
    assert run(n1, f"{BETWEEN} {RING}").sends > 0
    job = run(n1, f"--hosts n1:2 --set transports=verbs,tcp --set verbs_devices=rxe2 {RING}", is_told=True)
    assert_told_once(job, "no port is active among rxe2:1", "cable")


def test_the_device_on_the_ranks_network_is_chosen_unless_a_setting_names_another(n1, until_end):
    until_end(n1, f"{DUMMY_DEVICE}; ip link set spare up; rdma dev set rxe2 name first",
              "rdma link delete first; ip link delete spare")
    assert run(n1, f"{BETWEEN} {ONLY_VERBS} --set verbs_devices=first,rxe0 {RING}").sends > 0
    assert run(n1, f"{WITHIN} --set verbs_devices=first:1 {RING}").packets == 0
    assert int(n1.output("cat /sys/class/infiniband/first/ports/1/hw_counters/rdma_recvs")) > 0


def test_settings_choose_gid_and_mtu(n1):
    usual = run(n1, f"{WITHIN} --set verbs_gid_index=1 memory remap 1")
    assert run(n1, f"{WITHIN} --set verbs_mtu=512 memory remap 1").packets > 4 * usual.packets
    result = n1.submit(f"{WITHIN} --set verbs_gid_index=9 {RING}")
    assert result.returncode != 0 and "no GID at index 9" in result.stderr


def test_ports_with_different_mtus_agree_on_the_smaller(n1, n2, until_end):
    until_end(n2, *(f"ip link set eth0 mtu {mtu}; ip link set eth1 mtu {mtu}" for mtu in (1500, 4200)))
    assert run(n1, f"{BETWEEN} {ONLY_VERBS} {RING}").packets > 3 * 1024


def test_too_low_a_memlock_limit_means_tcp_or_an_error(n1, lockable):
    lockable(64 << 10)
    job = run(n1, f"--hosts n1:2,n2:2 {RING}", is_told=True)
    assert_told_once(job, "node n2", "64", "LimitMEMLOCK")
    assert job.packets == 0
    result = n1.submit(f"{BETWEEN} {ONLY_VERBS} {RING}")
    assert result.returncode != 0 and "LimitMEMLOCK" in result.stderr
    assert "n2 rdma: ranks may lock only" in findings(n1)


@pytest.mark.parametrize("program", [RING, "memory fork 2"])
def test_under_a_limit_that_allows_only_our_buffers_long_data_goes_through_them(n1, lockable, program):
    lockable(4 << 20)
    assert run(n1, f"--hosts n2:1,n1:1 {ONLY_VERBS} {program}").sends > 256


@pytest.mark.parametrize("lost", ["", "match u16 0x1000 0xf000 at 2"], ids=["all packets", "full-sized packets"])
def test_a_fabric_that_drops_packets_means_tcp_or_an_error(n1, n2, until_end, start, lost):
    until_end(n2, *cut_roce(lost))
    sends_before = received(n1)[1]
    job = start(f"{BETWEEN} traffic for-ever 8")
    assert soon(lambda: n1.succeeds("test -s job.err"))
    n1.output("kill $(<job.pid)")
    status, told = job.failure()
    assert status == 143 and told.count("uses TCP to rank") == 1 and "retry" in told and "ibv_rc_pingpong" in told
    assert received(n1)[1] - sends_before <= 2, "n2 has sent more than its probes to queue pairs that failed"
    found = findings(n1)
    words = ("rdma: ", "node n1", "node n2", "RDMA over rxe0:1, rxe1:1", "verbs_mtu")
    assert all(word in found for word in words), found
