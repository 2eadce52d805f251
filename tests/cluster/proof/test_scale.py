"""A large mesh forms, runs a job everywhere and heals, and an idle node costs what it does in a small one."""

import os
import signal
import time
from pathlib import Path

from harness import PATIENCE, output_of, soon
from site_under_test import Site, assert_output_of_work, descriptors_of, memory_kib_of


class Mesh(Site):
    def __init__(self, count, tree):
        """The kernel has one table of 1,024 neighbours for all namespaces, but does not count permanent entries."""
        super().__init__(count, tree)
        self.figures = {}
        neighbours = self.admin.write("neighbours", "".join(
            f"neigh add 10.77.0.{node.number} lladdr {mac_of(node)} dev eth0 nud permanent\n" for node in self.nodes))
        for host in self.switch, *(node.inside for node in self.nodes):
            host.sh("for off in /proc/sys/net/ipv6/conf/*/disable_ipv6; do [ ! -e $off ] || echo 1 > $off; done")
        for node in self.nodes:
            node.sh(f"ip link set eth0 address {mac_of(node)}; ip -batch {neighbours}")

    def await_views(self, nodes, up):
        """Waits until each of `nodes` sees the nodes in `up` as up, and no others."""
        for node in nodes:
            def seen_up():
                return {each["name"] for each in self.ask(node, "nodes") if each["state"] == "up"}
            assert soon(lambda: seen_up() == {each.name for each in up}, 2 * PATIENCE, 0.2), (node.name, seen_up())

    def sent(self):
        """Each node's traffic: bytes, with their headers, and packets."""
        rows = (Path(f"/proc/{node.inside.holder.pid}/net/dev").read_text().partition("eth0:")[2].split()
                for node in self.nodes)
        return [(int(row[8]), int(row[9])) for row in rows]

    def cpu_seconds(self):
        paths = (Path(f"/proc/{node.process.pid}/schedstat") for node in self.nodes if node.process)
        return sum(int(path.read_text().split()[0]) for path in paths) / 1e9

    def measure(self, what, step):
        before, began = self.sent(), time.monotonic()
        step()
        seconds, sent = time.monotonic() - began, [now[0] - then[0] for now, then in zip(self.sent(), before)]
        self.figures[f"{what}: seconds"] = seconds
        self.figures[f"{what}: KiB sent by the mean node"] = sum(sent) / len(sent) / 1024
        self.figures[f"{what}: KiB sent by the busiest"] = max(sent) / 1024

    def start_all(self):
        for node in self.nodes:
            node.start()
        self.await_views(self.nodes, self.nodes)

    def restart_all(self):
        for node in self.nodes:
            node.process.send_signal(signal.SIGKILL)
        for node in self.nodes:
            node.process.wait(PATIENCE)
        self.start_all()

    def run_everywhere(self):
        result = self.mpictl(0, self.nodes[0], ["submit", "--per-node", 1, "work", "/", 0])
        assert_output_of_work(output_of(result), len(self.nodes), b"")

    def hold_everywhere(self):
        """The job runs long enough for every node to hear of its load, and later of its end."""
        job = output_of(self.mpictl(0, self.nodes[0], ["submit", "--detach", "--per-node", 1, "sleep", 600])).strip()
        assert soon(lambda: self.sees_all(self.nodes[-1], used_slots=1), pause=0.2)
        lead, = (pid for pid in self.nodes[0].inside.processes()
                 if Path(f"/proc/{pid}/comm").read_text() == "mpid-supervisor\n")
        self.figures["that job's lead: KiB"] = memory_kib_of(lead)
        self.figures["that job's lead: descriptors"] = descriptors_of(lead)
        self.figures["the daemon that took it: KiB"] = memory_kib_of(self.nodes[0].process.pid)
        self.figures["the daemon that took it: descriptors"] = descriptors_of(self.nodes[0].process.pid)
        output_of(self.mpictl(0, self.nodes[0], ["cancel", job]))
        assert soon(lambda: self.sees_all(self.nodes[-1], used_slots=0), pause=0.2)

    def plug(self, nodes, switch):
        commands = self.admin.write("plugs", "".join(f"link set port{node.number} master {switch}\n" for node in nodes))
        self.switch.sh(f"ip -batch {commands}")

    def idle(self, seconds):
        before, cpu_before, began = self.sent(), self.cpu_seconds(), time.monotonic()
        time.sleep(seconds)
        after, node_seconds = self.sent(), (time.monotonic() - began) * len(self.nodes)
        for place, unit in enumerate(["bytes", "packets"]):
            total = sum(now[place] - then[place] for now, then in zip(after, before))
            self.figures[f"idle: {unit} a second from the mean node"] = total / node_seconds
        self.figures["idle: microseconds of CPU a second"] = (self.cpu_seconds() - cpu_before) * 1e6 / node_seconds
        self.figures["idle: KiB of the mean daemon"] = (
            sum(memory_kib_of(node.process.pid) for node in self.nodes) / len(self.nodes))


def mac_of(node):
    return f"02:77:00:00:00:{node.number:02x}"


def exercise(count, tree, node_timeout, tree_width):
    with Mesh(count, tree) as mesh:
        mesh.configure(node_timeout=f"{node_timeout}s", tree_width=tree_width)
        mesh.measure("forming", mesh.start_all)
        mesh.measure("an MPI job on all nodes", mesh.run_everywhere)
        mesh.measure("a job on all nodes whose load all hear of", mesh.hold_everywhere)
        mesh.assert_idle_and_clean()
        mesh.idle(min(node_timeout, 12))

        halves = mesh.nodes[:count // 2], mesh.nodes[count // 2:]
        mesh.switch.sh("ip link add island up type bridge")
        mesh.plug(halves[1], "island")
        mesh.measure("seeing a partition", lambda: [mesh.await_views(half, half) for half in halves])
        mesh.plug(halves[1], "switch")
        mesh.measure("healing it", lambda: mesh.await_views(mesh.nodes, mesh.nodes))
        mesh.run_everywhere()
        mesh.measure("restarting all at once", mesh.restart_all)
        mesh.run_everywhere()
        mesh.assert_idle_and_clean()
        return mesh.figures


def test_a_large_mesh_forms_and_heals_and_idles_as_cheaply_as_a_small_one(tree, size, pytestconfig):
    counts, *settings = ((16, size(0, 128)), 20, 16) if pytestconfig.option.full else ((6, size(18, 0)), 2, 5)
    small, large = (exercise(count, tree, *settings) for count in counts)
    print(f"\n{f'on {len(os.sched_getaffinity(0))} cores, with daemons:':70}{counts[0]:10}{counts[1]:10}")
    for name in small:
        print(f"{name:70}{small[name]:10.1f}{large[name]:10.1f}")
    traffic = "idle: bytes a second from the mean node"
    assert large[traffic] < 1.5 * small[traffic]
    for name in small:
        if name.startswith("a job on all nodes") and "KiB" in name or "lead: descriptors" in name:
            assert large[name] <= 2 * small[name], name
