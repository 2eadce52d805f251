#!/usr/bin/python3
"""Times MPI's hello across test hosts against forking as many trivial processes, and prints a Markdown table.

The hosts are network namespaces on this machine, so it needs root. Each round times both, back to back; the ratio is
the median over the rounds. The exit status is 1 if a row misses its target. The tree is $MPID_PREFIX, or build/stage.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path[:0] = [str(HERE.parent), str(HERE.parent / "cluster")]

from harness import BIN  # noqa: E402
from hosts import HostCluster, can_make_hosts  # noqa: E402

ROUNDS = 9
ROWS = [(4, 80, 5.0), (16, 4, 8.0)]  # nodes, ranks on each, and the highest ratio that is on target


def time_hello(cluster: HostCluster, hello: Path, per_node: int) -> float:
    time.sleep(0.2)  # lets the daemons finish with the last job, and adds the costs that the kernel pays after idle
    start = time.perf_counter()
    subprocess.run([BIN / "mpictl", "submit", "--per-node", str(per_node), hello], check=True, stdin=subprocess.DEVNULL,
                   stdout=subprocess.DEVNULL, env=cluster.admin.env)
    return (time.perf_counter() - start) * 1e3


def time_forks(floor: Path, count: int) -> float:
    time.sleep(0.2)
    subprocess.run([floor, str(count)], check=True, stdout=subprocess.DEVNULL)  # so that the floor is the warm figure
    return float(subprocess.run([floor, str(count)], check=True, stdout=subprocess.PIPE).stdout)


def compare(programs: Path, nodes: int, per_node: int, target: float) -> bool:
    with HostCluster([f"n{number}" for number in range(1, nodes + 1)]) as cluster:
        cluster.start().serve(cluster.admin)
        rounds = [(time_hello(cluster, programs / "hello", per_node), time_forks(programs / "floor", nodes * per_node))
                  for _ in range(ROUNDS)]
    hello_ms, floor_ms = (statistics.median(figures) for figures in zip(*rounds))
    ratio = statistics.median(hello / floor for hello, floor in rounds)
    print(f"| hello, {nodes} nodes of {per_node} ranks | {hello_ms:.1f} | {floor_ms:.1f} | {ratio:.2f} | <= {target} | "
          f"{'ok' if ratio <= target else 'MISSED'} |", flush=True)
    return ratio <= target


def main() -> int:
    if not can_make_hosts():
        sys.exit("cluster_launch: this needs root, iproute2, and the right to make namespaces")
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch)
        subprocess.run([BIN / "mpicc", "-O2", HERE / "programs/hello.c", "-o", programs / "hello"], check=True)
        subprocess.run(["cc", "-O2", HERE / "programs/fork_floor.c", "-o", programs / "floor"], check=True)
        print("| Row | mpid (ms) | Forks (ms) | Ratio | Target | Result |\n|---|--:|--:|--:|--:|--:|")
        held = [compare(programs, *row) for row in ROWS]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
