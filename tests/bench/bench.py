#!/usr/bin/python3
"""Compares mpid with Open MPI and MPICH, and prints a Markdown table. The exit status is 1 if a row misses its target.

Each round runs every MPI once, back to back. A row's ratio is the median over the rounds of our figure divided by
that of the peer with the best median. As root, everything runs in a private network namespace.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Optional

from contenders import Contender, ours, peers
from rows import ROWS, Row

HERE = Path(__file__).resolve().parent


def command_of(row: Row, contender: Contender, scratch: Path) -> list[str]:
    """Compiles the row's program for the contender when it is first needed."""
    name, *arguments = row.command.split()
    source = HERE / "programs" / f"{name}.c"
    if not source.exists():
        return [name, *arguments]
    program = scratch / f"{name}-{contender.name.replace(' ', '')}"
    if not program.exists():
        subprocess.run([*shlex.split(contender.compiler), "-O2", str(source), "-o", str(program)], check=True)
    return [str(program), *arguments]


def measure(row: Row, contender: Contender, scratch: Path) -> Optional[float]:
    """None if the job failed or hung, as Open MPI's launcher sometimes does on `true`."""
    limit_seconds = 2 if row.command == "true" else 20
    command = ["timeout", "-k", "1", str(limit_seconds), *shlex.split(contender.launchers[row.mode]),
               "-n", str(row.ranks), *command_of(row, contender, scratch)]
    time.sleep(0.05)  # costs that the kernel pays only after idle belong in the figure
    start = time.perf_counter()
    result = subprocess.run(command, cwd=scratch, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    elapsed_ms = (time.perf_counter() - start) * 1e3
    if result.returncode != 0:
        if contender.name == "mpid":
            print(f"{row.name}: status {result.returncode}: {result.stderr.strip()}", file=sys.stderr)
        return None
    return elapsed_ms if row.unit == "ms" else float(result.stdout.split()[-1])


def takes_part(contender: Contender, row: Row) -> bool:
    """MPICH is many times slower than Open MPI with more MPI ranks than cores; waiting for it shows nothing."""
    return not (contender.name.startswith("MPICH") and row.mode == "crowded" and row.command != "true")


def print_line(name: str, *cells: str) -> None:
    print(f"| {name:22} | " + " | ".join(f"{cell:>10}" for cell in cells) + " |", flush=True)


def compare(row: Row, contenders: list[Contender], round_count: int, scratch: Path) -> bool:
    """Prints the row, and returns whether it reaches its target."""
    rounds = [{contender.name: figure for contender in contenders
               if takes_part(contender, row) and (figure := measure(row, contender, scratch))}
              for _ in range(round_count)]
    medians = {contender.name: statistics.median(figures) for contender in contenders
               if (figures := [each[contender.name] for each in rounds if contender.name in each])}
    cells = [f"{medians[contender.name]:.4g}" if contender.name in medians else "-" for contender in contenders]
    target = f"{'>=' if row.higher_wins else '<='} {row.target}"
    ranked = sorted(medians.keys() - {"mpid"}, key=lambda name: medians[name], reverse=row.higher_wins)
    if not ranked or not all("mpid" in each for each in rounds):
        print_line(row.name, row.unit, *cells, "-", target, "FAILED")
        return False
    ratio = statistics.median(each["mpid"] / each[ranked[0]] for each in rounds if ranked[0] in each)
    holds = ratio >= row.target if row.higher_wins else ratio <= row.target
    print_line(row.name, row.unit, *cells, f"{ratio:.2f}", target, "ok" if holds else "MISSED")
    return holds


def isolate_network() -> None:
    """Starts this program again where the peers find only loopback, and a host name that resolves."""
    if os.environ.pop("MPID_BENCH_ISOLATED", None):
        return
    unshare = ["unshare", "--net", "--uts"]
    if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode != 0:
        print("No right to make a network namespace: the peers may start more slowly.", file=sys.stderr)
        return
    setup = 'ip link set lo up; hostname localhost; MPID_BENCH_ISOLATED=1 exec "$@"'
    os.execvp("unshare", [*unshare, "sh", "-ec", setup, "-", sys.executable, "-B", *sys.argv])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run the rows whose name has one of these")
    parser.add_argument("--prefix", type=Path, default=HERE.parent.parent / "build" / "stage", help="mpid's tree")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rows = [row for row in ROWS if not options.words or any(word in row.name for word in options.words)]
    if not rows:
        parser.error(f"no such row; there are: {', '.join(row.name for row in ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if not peers():
        parser.error("nothing to compare with: install libopenmpi-dev or libmpich-dev")
    isolate_network()

    contenders = [ours(options.prefix.resolve()), *peers()]
    columns = ["Unit", *(contender.name for contender in contenders), "Ratio", "Target", "Result"]
    print_line("Row", *columns)
    print_line("-" * 22, *["---------:"] * len(columns))
    with tempfile.TemporaryDirectory() as scratch:
        held = sum(compare(row, contenders, options.rounds, Path(scratch)) for row in rows)
    print(f"\n{held} of {len(rows)} rows on target")
    return 0 if held == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
