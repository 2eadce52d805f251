"""Times the verbs transport against perftest, in turns, in one VM with soft-RoCE. `./dev rdma bench` runs it.

The figures say what the library adds to the device, and nothing about RDMA hardware.
"""

import math
import statistics
import sys
import tempfile
from pathlib import Path

from fabric import running_nodes

TURNS = 21  # the host moves its cores every few seconds, which can double either figure
PERFTEST = """{command} >/dev/null & until ss -Hltn | grep -q :18515; do sleep 0.1; done
              taskset -c 1 {command} 10.78.0.1; wait"""
# What is measured, its unit, our program's arguments, perftest's command, its column, and the bounds of the ratio.
ROWS = [("8 B latency", "us", "latency 2000", "ib_send_lat -s 8 -n 2000", 4, (0.0, 1.15)),
        ("1 MiB bandwidth", "MiB/s", "bandwidth 96", "ib_read_bw -s 1048576 -n 96 -t 16 -N", 3, (0.95, math.inf))]


def time_perftest(node, command, column):
    table = node.output("taskset -c 0 " + PERFTEST.format(command=f"{command} -d rxe0 -x 1 -F"), "alice")
    return next(float(line.split()[column]) for line in table.splitlines() if line.strip()[:1].isdigit())


def time_ours(node, arguments):
    """On one port, as perftest is."""
    options = "--hosts n1:2 --set transports=verbs --set verbs_devices=rxe0"
    return float(node.output(f"mpictl submit {options} speed {arguments}", "alice"))


def measure(node, name, unit, arguments, command, column, bounds):
    turns = [(time_ours(node, arguments), time_perftest(node, command, column)) for _ in range(TURNS)]
    ratios = sorted(ours / theirs for ours, theirs in turns)
    ours, theirs = (statistics.median(figures) for figures in zip(*turns))
    ratio = statistics.median(ratios)
    is_met = bounds[0] <= ratio <= bounds[1]
    print(f"{name}: mpid {ours:.1f} {unit}, {command.split()[0]} {theirs:.1f} {unit}, "
          f"ratio {ratio:.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}){'' if is_met else ', MISSED'}", flush=True)
    return is_met


def main():
    with tempfile.TemporaryDirectory() as folder, running_nodes(Path(folder), count=1, cpus=2) as [node]:
        return 0 if all([measure(node, *row) for row in ROWS]) else 1


if __name__ == "__main__":
    sys.exit(main())
