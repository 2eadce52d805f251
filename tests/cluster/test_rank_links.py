"""A link between two ranks is not taken for dead because of a short outage, or because one of them computes."""

import shutil
import time
from pathlib import Path

import pytest
from harness import assert_fails, output_of, read_line, soon

pytestmark = pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
NODE_TIMEOUT = 6


@pytest.fixture
def hosts(make_hosts, user, build):
    """Rank 0 runs on n2 and the others on n3, so that the job's own links take another way than theirs."""
    (user.folder / "paced").symlink_to(build(Path(__file__).parent / "programs/paced.c"))
    return make_hosts("n1", "n2", "n3").start(node_timeout=f"{NODE_TIMEOUT}s")


def add_filter(node, hook, rule):
    node.sh(f"nft 'add table ip wall; add chain ip wall link {{ type filter hook {hook} priority 0; }}; "
            f"add rule ip wall link {rule}'")


def has_filtered(node, packets):
    words = node.sh("nft list table ip wall").split()
    return int(words[words.index("packets") + 1]) >= packets


def interrupt(user, node, verdict, *stages):
    """Has n2 miss what n3 sends. Each stage makes a file, and lasts until so many packets are missed in all."""
    add_filter(node, "input", f"ip saddr 10.77.0.3 counter {verdict}")
    for file, packets in stages:
        (user.folder / file).touch()
        assert soon(lambda: has_filtered(node, packets))
    node.sh("nft delete table ip wall")


def test_a_short_outage_after_a_long_computation(hosts, user):
    """The sender sees an outage, computes for longer than a link may be silent, and comes back during another."""
    steps = "send:first receive:. send:second receive:. meet:third"
    job = user.start(f"mpictl submit --hosts n2,n3 --per-node 1 ./paced {steps}")
    interrupt(user, hosts.nodes[1], "drop", ("first", 1))
    assert {read_line(job), read_line(job)} == {"sent", "received"}
    time.sleep(NODE_TIMEOUT)
    interrupt(user, hosts.nodes[1], "drop", ("second", 3), ("third", 4))
    assert sorted(output_of(user.finish(job)).split()) == ["received", "sent"]


# The kernel overlooks a refusal that comes while connect() still runs, as the first does here.
NO_ROUTE = "reject with icmp type host-unreachable"


def test_a_first_message_while_there_is_no_route(hosts, user):
    job = user.start("mpictl submit --hosts n2,n3 --per-node 1 ./paced send:first receive:.")
    interrupt(user, hosts.nodes[1], NO_ROUTE, ("first", 2))
    assert sorted(output_of(user.finish(job)).split()) == ["received", "sent"]


def test_more_callers_than_the_listen_queue_of_a_rank_that_computes(hosts, user):
    hosts.nodes[1].sh("echo 1 > /proc/sys/net/core/somaxconn")
    job = user.start("mpictl submit --hosts n2:1,n3:6 ./paced send:. receive:go")
    time.sleep(2 * NODE_TIMEOUT)
    (user.folder / "go").touch()
    assert sorted(output_of(user.finish(job)).split()) == ["received", "sent"]


def test_a_filter_that_lets_only_refusals_through_is_not_taken_for_a_busy_rank(hosts, user):
    add_filter(hosts.nodes[2], "input", "ip saddr 10.77.0.2 tcp sport 20000-29999 tcp flags & rst == 0 drop")
    result = user.run("mpictl submit --hosts n2,n3 --per-node 1 ./paced send:. receive:.")
    assert_fails(result, 125, "the link from rank 1", "no answer")


def test_a_message_survives_a_connection_that_only_its_sender_believed_in(hosts, user):
    """So it is when a listen queue fills between the first packet of a handshake and the last."""
    add_filter(hosts.nodes[1], "input", "ip saddr 10.77.0.3 tcp flags & (syn | rst) == 0 counter drop")
    hosts.nodes[1].sh("echo 0 > /proc/sys/net/ipv4/tcp_synack_retries")
    job = user.start("mpictl submit --hosts n2,n3 --per-node 1 ./paced send:. receive:.")
    assert read_line(job) == "sent"
    assert soon(lambda: hosts.nodes[1].sh("ss -Htn state syn-recv") == "")
    hosts.nodes[1].sh("nft delete table ip wall")
    assert output_of(user.finish(job)) == "received\n"


def test_a_child_reaches_its_parent_though_there_was_no_route_at_first(hosts, user, build):
    worlds = build(Path(__file__).parents[1] / "dynamic/programs/worlds.c")
    for ports in "once", "twice":
        hosts.nodes[1].sh(f"nft 'add table ip wall; add set ip wall {ports} {{ type inet_service; flags dynamic; }}'")
        add_filter(hosts.nodes[1], "input", f"ip saddr 10.77.0.3 tcp flags == syn tcp dport != @{ports} "
                   f"add @{ports} {{ tcp dport }} counter {NO_ROUTE}")
    assert output_of(user.run(f"mpictl submit --hosts n2,n3 --per-node 1 {worlds} spawn where n3")) == "n3\n"
    assert has_filtered(hosts.nodes[1], 1)
