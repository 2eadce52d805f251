"""What the daemon and a scope add to a job on an idle node, against the time to fork 64 trivial processes.

It takes root, and prints a Markdown table. The exit status is 1 if a row misses its target.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from machines import Host, root_with_build

RANK_COUNTS = 1, 64, 256

# Each figure follows a pause: to move a process between cgroups is slow only after one. Without its socket,
# mpictl runs the job by itself.
ROUND = """
timed() { sleep 0.1; local start=${EPOCHREALTIME/./}; "$@"; echo $((${EPOCHREALTIME/./} - start)); }
submit() { setpriv --reuid alice --regid alice --init-groups mpictl submit -n $ranks true </dev/null; }
fork_64() { perl -e 'for (1..64) { fork or exec "/bin/true" } 1 while wait > 0'; }
for ((round = 0; round < rounds; round++)); do
  timed submit
  mv /run/mpid /run/mpid.hidden; timed submit; mv /run/mpid.hidden /run/mpid
  timed fork_64
  timed perl -e 1
done
"""


def measure(host: Host, ranks: int, rounds: int) -> bool:
    times = [int(word) / 1000 for word in host.output(f"ranks={ranks} rounds={rounds}{ROUND}").split()]
    with_daemon, alone, forking, perl = (times[column::4] for column in range(4))
    added = statistics.median(a - b for a, b in zip(with_daemon, alone))
    floor = statistics.median(forking) - statistics.median(perl)
    cells = statistics.median(with_daemon), statistics.median(alone), added, floor
    print(f"| scope true {ranks} | ms | " + " | ".join(f"{cell:.1f}" for cell in cells) +
          f" | {added / floor:.2f} | < 1 | {'ok' if added < floor else 'MISSED'} |", flush=True)
    return added < floor


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).resolve().parents[2] / "build-bench")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    print("| Row | Unit | Daemon and scope | No daemon | Added | Fork 64 | Ratio | Target | Result |")
    print("|---|---|--:|--:|--:|--:|--:|--:|---|")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            host = Host(1, root_with_build(options.build, Path(scratch) / "root"))
            return 0 if all([measure(host, ranks, options.rounds) for ranks in RANK_COUNTS]) else 1
        finally:
            Host.remove_all()


if __name__ == "__main__":
    sys.exit(main())
