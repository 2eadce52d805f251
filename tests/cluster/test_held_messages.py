"""Ranks that all sleep are not deadlocked while the network holds a message of theirs."""

import shutil

import pytest
from harness import output_of, soon
from steps import ask, go, start_talking


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
def test_a_message_that_the_network_holds_back_is_no_deadlock(make_hosts, user, talk):
    hosts = make_hosts("n1", "n2", "n3").start(node_timeout="10min")
    job = start_talking(user, "--hosts n2,n3 --per-node 1")
    name = ask(user, "jobs")[0]["id"]
    hosts.nodes[2].sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
                      "add rule ip wall in ip saddr 10.77.0.2 drop'")
    assert soon(lambda: {group["state"] for group in ask(user, f"inspect {name}")["groups"]} == {"waiting"})
    assert ask(user, f"inspect {name}")["deadlock"] is None
    hosts.nodes[2].sh("nft delete table ip wall")
    go(user)
    output_of(user.finish(job))
