"""What many of these tests do."""

from dataclasses import dataclass

import pytest
from fabric import soon

ONLY_VERBS = "--set transports=verbs"
WITHIN = f"--hosts n1:2 {ONLY_VERBS}"
BETWEEN = "--hosts n1:1,n2:1"
both_ways = pytest.mark.parametrize("where", [WITHIN, BETWEEN], ids=["within", "between"])


def cut_roce(which="", cards="eth0 eth1"):
    """The scripts after which a node drops RoCE's packets without a word, while TCP still passes, and no longer."""
    return (f"""for card in {cards}; do tc qdisc add dev $card ingress
                tc filter add dev $card ingress protocol ip u32 match ip protocol 17 0xff {which} action drop; done""",
            f"for card in {cards}; do tc qdisc del dev $card ingress; done")


@dataclass
class Run:
    """A job that has succeeded, and what n1 received meanwhile."""
    stdout: str
    stderr: str
    packets: int  # by its devices
    sends: int  # by its devices; RDMA reads and writes are none
    tcp_segments: int


def received(node):
    counts = node.output("""cat /sys/class/infiniband/rxe[01]/ports/1/hw_counters/{rcvd_pkts,rdma_recvs}
                            grep ^Tcp: /proc/net/snmp | tail -1 | cut -d' ' -f11""")
    *by_port, segments = (int(count) for count in counts.split())
    return [sum(by_port[:2]), sum(by_port[2:]), segments]


def run(node, arguments, before="", is_told=False):
    at_start = received(node)
    result = node.submit(arguments, before)
    assert result.returncode == 0 and (is_told or result.stderr == ""), result
    return Run(result.stdout, result.stderr, *(now - then for now, then in zip(received(node), at_start)))


class Background:
    """A job that has printed `ready`."""

    def __init__(self, node, arguments):
        self.node = node
        node.output(f"""rm -f job.*; (mpictl submit --timeout 300s {arguments} >job.out 2>job.err & echo $! >job.pid
                        wait $! || echo $? >job.status) >/dev/null 2>&1 &""", "alice")
        assert soon(lambda: node.succeeds("grep -q ready job.out")), node.output("cat job.err")

    def failure(self):
        """Waits for its exit status, and returns that and its message."""
        assert soon(lambda: self.node.succeeds("test -s job.status"))
        return int(self.node.output("cat job.status")), self.node.output("cat job.err")
