"""Two ports a node, and what their packets are marked with."""

import pytest
from fabric import soon
from steps import BETWEEN, ONLY_VERBS, cut_roce, run

FOUR = f"--hosts n1:2,n2:2 {ONLY_VERBS}"


def growth(node, counter, arguments):
    before = node.counted(counter)
    run(node, arguments)
    return [now - then for now, then in zip(node.counted(counter), before)]


def test_the_ranks_of_a_node_spread_over_its_ports(n1):
    """The messages are all short."""
    assert min(growth(n1, "rdma_recvs", "--hosts n1:2,n2:2 --set transports=shm,verbs traffic ring 9")) >= 9


def test_long_messages_use_both_ports_alike(n1):
    packets = growth(n1, "rcvd_pkts", f"--hosts n2:1,n1:1 {ONLY_VERBS} memory read-only 20")
    assert sum(packets) > 20 * 256 and min(packets) > 0.4 * sum(packets)


def test_a_pair_that_has_only_short_messages_takes_one_queue_pair(n1, start):
    job = start(f"{BETWEEN} {ONLY_VERBS} traffic for-ever 8")
    assert n1.resources()["qp"] == 1
    n1.output("kill $(<job.pid)")
    assert job.failure()[0] == 143


def test_a_setting_keeps_a_job_on_one_port(n1):
    packets = growth(n1, "rcvd_pkts", f"{FOUR} --set verbs_devices=rxe1 traffic ring 30")
    assert packets[0] == 0 < packets[1]


@pytest.mark.parametrize("port", [0, 1], ids=["that of the frames", "the other"])
def test_a_port_that_leads_nowhere_is_named_and_done_without(n1, n2, until_end, start, port):
    until_end(n2, *cut_roce(cards=f"eth{port}"))
    job = start(f"{BETWEEN} {ONLY_VERBS} traffic for-ever 200000")
    assert soon(lambda: n1.succeeds("test -s job.err"))
    before = n1.counted("rcvd_pkts")[1 - port]
    assert soon(lambda: n1.counted("rcvd_pkts")[1 - port] > before + 1000)
    n1.output("kill $(<job.pid)")
    status, told = job.failure()
    assert status == 143 and all(word in told for word in ("uses fewer ports", f"rxe{port}:1", "verbs_devices")), told


def test_packets_have_the_traffic_class_of_the_setting(n1, n2, until_end):
    """n2 drops those of class 0."""
    until_end(n2, *cut_roce("match ip tos 0 0xff"))
    assert run(n1, f"{BETWEEN} {ONLY_VERBS} --set verbs_traffic_class=106 traffic ring 30").sends > 30
    assert "retry" in n1.submit(f"{BETWEEN} {ONLY_VERBS} traffic ring 30").stderr


def test_a_partition_or_service_level_that_the_port_lacks_is_an_error(n1):
    job = f"{BETWEEN} {ONLY_VERBS} --set verbs_pkey={{}} --set verbs_service_level={{}} traffic ring 9"
    assert run(n1, job.format("0xffff", 3)).sends > 9
    assert "no member of the partition 0x8001" in n1.submit(job.format("0x8001", 3)).stderr
    assert "no service level 9" in n1.submit(job.format("0xffff", 9)).stderr
