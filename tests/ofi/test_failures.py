"""A broken fabric is named in time, and a rank that computes is not taken for one."""

import pytest
from harness import assert_fails, output_of, read_line

NODE_TIMEOUT = 3
BETWEEN = "mpictl submit --hosts n1:1,n2:1"
ONLY_OFI = "--set transports=ofi"
# Both let the ranks' own TCP pass, and that of mpid.
CUTS = {"udp;ofi_rxd": "meta l4proto udp", "tcp": "tcp sport 40000-49999 tcp dport 40000-49999"}


def start(hosts, provider):
    for node in hosts.nodes:
        node.sh("echo 40000 49999 > /proc/sys/net/ipv4/ip_local_port_range")
    hosts.start(node_timeout=f"{NODE_TIMEOUT}s", ofi_provider=provider)


def cut(node, provider, which=""):
    node.sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
            f"add rule ip wall in iifname eth0 {CUTS[provider]} {which} drop'")


@pytest.mark.parametrize("provider, size", [("tcp", 8), ("udp;ofi_rxd", 200000)])
def test_a_fabric_that_falls_silent_ends_the_job(hosts, user, provider, size):
    start(hosts, provider)
    job = user.start(f"{BETWEEN} {ONLY_OFI} traffic for-ever {size}")
    assert read_line(job) == "ready"
    cut(hosts.nodes[1], provider)
    assert_fails(user.finish(job), 125, "rank 0 on node n1", "rank 1 on node n2", f"libfabric's {provider}", "eth0")


def test_reads_that_never_end_are_no_deadlock(hosts, user):
    """Both offers arrive, so no frame is missing. Inspections try the proof until the link's verdict has come."""
    start(hosts, "udp;ofi_rxd")
    job = user.start(f"{BETWEEN} {ONLY_OFI} sh -c 'echo $MPID_JOB >id; exec traffic for-ever 200000'")
    assert read_line(job) == "ready"
    for node in hosts.nodes:
        cut(node, "udp;ofi_rxd", "meta length gt 1000")
    seen = user.run("id=$(<id); while mpictl inspect $id; do :; done").stdout
    assert "MPI_Sendrecv" in seen and "deadlock" not in seen
    assert_fails(user.finish(job), 125, "the link from", "libfabric's udp;ofi_rxd")


def test_a_pair_that_it_never_joins_uses_tcp_and_says_so(hosts, user):
    start(hosts, "tcp")
    cut(hosts.nodes[1], "tcp")
    job = user.start(f"{BETWEEN} guest linger")
    told = read_line(job, "stderr")
    assert all(word in told for word in ("uses TCP to rank", "libfabric's tcp", "fi_pingpong")), told
    (user.folder / "go").touch()
    assert output_of(user.finish(job)) == ""


def test_a_rank_that_is_killed_is_named_and_not_its_link(hosts, user):
    start(hosts, "tcp")
    job = user.start(f"{BETWEEN} {ONLY_OFI} sh -c 'echo $$ >pid$MPID_RANK; exec traffic for-ever 200000'")
    assert read_line(job) == "ready"
    output_of(user.run("kill -KILL $(<pid1)"))
    assert_fails(user.finish(job), 137, "rank 1 on node n2", "SIGKILL")


def test_a_rank_that_takes_nothing_in_holds_up_only_its_own_messages(hosts, user):
    """It is away for longer than a silent path would be given."""
    start(hosts, "udp;ofi_rxd")
    job = user.run(f"mpictl submit --hosts n1:3 {ONLY_OFI} traffic absent-receiver {NODE_TIMEOUT + 1}")
    assert output_of(job) == ""
