"""Networks and names as real clusters have them."""

import shutil
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import assert_fails, output_of, read_line, soon
from steps import assert_all_talk, assert_clean, go, placement, start_talking, state_of

pytestmark = pytest.mark.usefixtures("talk")
needs_ipv6 = pytest.mark.skipif(not Path("/proc/net/if_inet6").exists(), reason="the kernel has no IPv6")


@needs_ipv6
def test_nodes_with_only_ipv6(make_hosts, user):
    hosts = make_hosts("n1", "n2")
    for node in hosts.nodes:
        node.sh(f"ip -4 addr flush dev eth0; ip addr add fd00::{node.number}/64 dev eth0 nodad")
    hosts.start(nodes=["n1=[fd00::1]", "n2=[fd00::2]:7117"])
    assert_all_talk(user, "n1", "n2")


@needs_ipv6
def test_nodes_without_ipv6(make_hosts, user):
    hosts = make_hosts("n1", "n2")
    for node in hosts.nodes:
        node.sh("echo 1 > /proc/sys/net/ipv6/conf/all/disable_ipv6")
    hosts.start()
    assert_all_talk(user, "n1", "n2")


def test_a_hosts_file_that_gives_each_node_127_0_1_1(make_hosts, user):
    hosts = make_hosts("n1", "n2", "n3")
    for node in hosts.nodes:
        others = "".join(f"10.77.0.{other.number} {other.name}\n" for other in hosts.nodes if other is not node)
        node.replace_file("/etc/hosts", f"127.0.0.1 localhost\n127.0.1.1 {node.name}\n{others}")
    hosts.start(nodes=["n[1-3]"])
    assert_all_talk(user, "n1", "n2", "n3")


def test_daemons_start_before_their_network_and_name_service(make_hosts, user):
    hosts = make_hosts("n1", "n2")
    hosts.configure(nodes=["n1", "n2"], node_timeout="3s")
    for node in hosts.nodes:
        node.sh("ip link set eth0 down")
        node.replace_file("/etc/hosts", "")
        node.replace_file("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n")
        node.start()
    assert soon(lambda: state_of(user, "n1") == "up")
    assert placement(user, "-n 3") == "n1 n1 n1"
    assert_fails(user.run("mpictl submit --hosts n2 true"), 125, "look up n2")
    for node in hosts.nodes:
        node.sh("ip link set eth0 up; printf '10.77.0.1 n1\\n10.77.0.2 n2\\n' > /etc/hosts")
    assert soon(hosts.all_up)
    assert_all_talk(user, "n1", "n2")


def test_names_with_dots_stay_apart_and_aliases_count_once(make_hosts, user):
    hosts = make_hosts("w.1.test", "w.2.test", "solo.test").start()
    assert_all_talk(user, "w.1.test", "w.2.test")
    assert placement(user, "--hosts solo,solo.test,10.77.0.3 --per-node 1") == "solo.test"
    job = output_of(user.run("mpictl submit --detach true")).strip()
    hosts.serve(user, 2)
    output_of(user.run(f"mpictl wait {job}"))


def test_a_node_may_call_from_its_second_address(make_hosts, user):
    hosts = make_hosts("n1", "n2")
    for node in hosts.nodes:
        node.sh(f"ip addr add 10.77.0.10{node.number}/24 dev eth0")
    hosts.start(nodes=["n1=10.77.0.101", "n2=10.77.0.102"])
    assert_all_talk(user, "n1", "n2")


@pytest.mark.parametrize("network", ["10.88.0.0/16", "fast"])
def test_ranks_talk_on_the_data_network(make_hosts, user, network):
    hosts = make_hosts("n1", "n2")
    hosts.nodes[0].sh(f"ip link add fast type veth peer name fast netns {hosts.nodes[1].inside.holder.pid}")
    for node in hosts.nodes:
        node.sh(f"ip addr add 10.88.0.{node.number}/16 dev fast; ip link set fast up")
    hosts.start(data_network=network)
    job = start_talking(user, "--per-node 1")
    [connection] = [line for line in hosts.nodes[0].sh("ss -Htnp state established").splitlines() if '"talk"' in line]
    assert connection.count("10.88.0.") == 2
    go(user)
    output_of(user.finish(job))

    hosts.nodes[1].sh("ip addr flush dev fast")
    assert_fails(user.run("mpictl submit --per-node 1 ./talk pairs"), 125, "n2", "data_network", network)
    assert_clean(user, hosts)


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
def test_ranks_that_cannot_connect_are_named_with_address_and_port(make_hosts, user):
    hosts = make_hosts("n1", "n2", "n3").start(node_timeout="3s")
    for node in hosts.nodes[1:]:
        node.sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
                "add rule ip wall in tcp dport 20000-29999 drop'")
    result = user.run("mpictl submit --hosts n2,n3 --per-node 1 ./talk pairs")
    assert_fails(result, 125, "rank 0", "rank 1", "10.77.0.", "port 2")
    assert_clean(user, hosts)


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.parametrize("unlucky", [0, 1])
def test_a_node_that_gets_only_one_of_its_two_links_to_the_lead_says_why(make_hosts, user, unlucky):
    """One attempt to connect is dropped, so that the other link is up when its repetition is refused."""
    hosts = make_hosts("n1", "n2").start()
    dial = "add rule ip wall in iifname eth0 tcp dport 20000-29999 tcp flags syn"
    hosts.nodes[0].sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
                      f"{dial} numgen inc mod 100 vmap {{ {unlucky}: drop, {1 - unlucky}: accept }}; "
                      f"{dial} reject with tcp reset'")
    assert_fails(user.run("mpictl submit --hosts n2 true"), 125, "n2", "10.77.0.1:2", "Connection refused")
    assert_clean(user, hosts)


def drop(host, hook, packets):
    host.sh(f"nft 'add table ip wall; add chain ip wall {hook} {{ type filter hook {hook} priority 0; }}; "
            f"add rule ip wall {hook} {packets} drop'")


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
def test_a_quiet_job_is_not_forgotten_by_a_firewall(make_hosts, user):
    hosts = make_hosts("n1", "n2").start(node_timeout="3s")
    for hook in "input", "output":
        drop(hosts.nodes[1], hook, "tcp dport != 7117 tcp sport != 7117 ct state new tcp flags & syn == 0")
    hosts.nodes[1].sh("echo 3 > /proc/sys/net/netfilter/nf_conntrack_tcp_timeout_established")
    assert output_of(user.run("(sleep 5; echo late) | mpictl submit --hosts n2:1 cat")) == "late\n"


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.parametrize("receiver", [0, 1], ids=["output", "input"])
def test_a_stream_that_a_wrong_mtu_stops_fails_the_job(make_hosts, user, receiver):
    hosts = make_hosts("n1", "n2").start(node_timeout="3s")
    job = user.start("mpictl submit --hosts n2:1 sh -c 'echo ready; cat'", stdin=PIPE)
    assert read_line(job) == "ready"
    drop(hosts.nodes[receiver], "input", "iifname eth0 meta length gt 1400")
    job.stdin.write("x" * 20000)
    assert_fails(user.finish(job), 125, "n2", "input and output is stuck", "MTU")
    assert_clean(user, hosts)


def test_a_local_job_needs_no_name_service_for_the_hosts_own_name(make_hosts, user):
    """The name server is an address on the test's switch that nobody has; a question would leave a neighbour."""
    host, = make_hosts("nameless").nodes
    host.replace_file("/etc/hosts", "")
    host.replace_file("/etc/resolv.conf", "nameserver 10.77.0.99\n")
    del user.env["MPID_SOCKET"]
    job = f"env -C {user.folder} mpictl submit -n 2 --set transports=tcp ./talk pairs"
    assert sorted(output_of(user.run(f"{' '.join(host.inside.enter)} {job}")).splitlines()) == [
        "0 2 nameless", "1 2 nameless"]
    assert host.sh("ip neighbour show 10.77.0.99") == ""
