#!/usr/bin/python3
"""Compares mpid with the other MPIs, and prints Markdown tables. The exit status is 1 if a row misses its target.

The tree is $MPID_PREFIX, or build-bench/stage. As root, everything runs in a private network namespace.
"""

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator

import regressions
import report
from contenders import OURS, Contender, ours, peers, with_setting
from jobs import compare_jobs, measure_growth
from operations import time_operations
from results import Result
from rows import GROWTH, JOBS, OPERATIONS, SWEPT, Row
from services import SERVICES, count_launch

ROOT = Path(__file__).resolve().parents[2]
COUNTERS = ROOT / "build-bench/tests/bench"
WHOLE_JOBS = [*((row, compare_jobs) for row in JOBS), *((row, measure_growth) for row in GROWTH), *SERVICES]


def isolate_network() -> None:
    """Starts this program again where the peers find only loopback, and a host name that resolves."""
    if os.environ.pop("MPID_BENCH_ISOLATED", None):
        return
    unshare = ["unshare", "--net", "--uts"]
    if subprocess.run([*unshare, "true"], stderr=subprocess.DEVNULL).returncode != 0:
        print("No right to make namespaces: the peers may start slowly, and the cluster rows fail.", file=sys.stderr)
        return
    setup = 'ip link set lo up; hostname localhost; MPID_BENCH_ISOLATED=1 exec "$@"'
    os.execvp("unshare", [*unshare, "sh", "-ec", setup, "-", sys.executable, "-B", *sys.argv])


def measure(choose: Callable[[list[Row]], list[Row]], contenders: list[Contender], scratch: Path) -> Iterator[Result]:
    yield from time_operations(choose(OPERATIONS), contenders, scratch)
    for row, method in WHOLE_JOBS:
        yield from (method(chosen, contenders, scratch) for chosen in choose([row]))
    yield from time_operations(choose(SWEPT), contenders, scratch)


def compare_builds(choose: Callable[[list[Row]], list[Row]], builds: regressions.Builds, tolerance: float,
                   scratch: Path) -> int:
    held = []
    print(report.comparison_heading(list(builds)))
    for row, pairs in regressions.plan(builds, scratch):
        for chosen in choose([row]):
            result, count = regressions.compare(chosen, pairs, tolerance)
            print(report.comparison_line(result, list(builds), count), flush=True)
            held.append(result.holds)
    print(f"{sum(held)} of {len(held)} rows on target")
    return 0 if all(held) else 1


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run the rows whose name has one of these; "
                        "for a sweep, whose name starts with one: 'sweep', 'sweep tcp bcast'")
    parser.add_argument("--rounds", type=int, help="instead of each row's own number")
    parser.add_argument("--write", action="store_true", help="run all rows, and put the tables and plots into docs/")
    parser.add_argument("--against", type=Path, metavar="PREFIX",
                        help="compare with the mpid that is installed there, and not with the other MPIs")
    parser.add_argument("--cost-of", metavar="KEY=VALUE",
                        help="compare jobs with and without this setting, or a flag: --cost-of=--check")
    options = parser.parse_args()
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.write and options.words:
        parser.error("--write needs all rows, so name none")
    if (options.against or options.cost_of) and (options.write or "counts" in options.words):
        parser.error("--against and --cost-of go with neither --write nor counts")
    if options.against and not (options.against / "bin/mpictl").exists():
        parser.error(f"--against: there is no {options.against}/bin/mpictl")
    if not options.against and not options.cost_of and not peers():
        parser.error("nothing to compare with: install libopenmpi-dev or libmpich-dev")
    return options


def main() -> int:
    options = parse_options()

    def choose(rows: list[Row]) -> list[Row]:
        words = options.words or [""]
        return [dataclasses.replace(row, rounds=options.rounds or row.rounds) for row in rows
                if any(row.name.startswith(word) if row in SWEPT else word in row.name for word in words)]

    listed = OPERATIONS + [row for row, _ in WHOLE_JOBS]
    counting = "counts" in options.words or not options.words
    if not choose(listed + SWEPT) and not counting:
        sys.exit(f"bench: no such row; there are: {'; '.join(row.name for row in listed)}; sweep; counts")
    isolate_network()

    mpid = ours(Path(os.environ.get("MPID_PREFIX", ROOT / "build-bench/stage")).resolve())
    if options.against or options.cost_of:
        builds = {OURS: with_setting(mpid, options.cost_of) if options.cost_of else mpid,
                  regressions.BASELINE: ours(options.against.resolve()) if options.against else mpid}
        tolerance = regressions.TOLERANCE_FOR_A_BUILD if options.against else regressions.TOLERANCE_FOR_A_SETTING
        with tempfile.TemporaryDirectory() as scratch:
            return compare_builds(choose, builds, tolerance, Path(scratch))

    contenders = [mpid, *peers()]
    names = [contender.name for contender in contenders]
    results, lines = {}, [report.results_heading(names)]
    print(lines[0])
    with tempfile.TemporaryDirectory() as scratch:
        for result in measure(choose, contenders, Path(scratch)):
            results[result.row.name] = result
            swept, line = result.row.name.startswith("sweep"), report.result_line(result, names)
            if not swept:
                lines.append(line)
            if not swept or options.words or not result.holds:
                print(line, flush=True)
        tables = {f"sweep {mode}": report.sweep_table(results, mode) for mode in ("shm", "tcp")}
        if counting:
            for name in "collective counts", "many core counts":
                tables[name] = subprocess.check_output([COUNTERS / name.replace(" ", "_")], text=True).strip()
            tables["launch counts"] = report.launch_table(count_launch(contenders[0], Path(scratch)))
    print("".join(f"\n{name}:\n\n{table}\n" for name, table in tables.items() if table))
    if options.write:
        report.replace_tables(ROOT / "docs/performance.md", tables | {"rows": "\n".join(lines)})
        report.plot(results, "pingpong", "one-way time (µs)", names, ROOT / "docs/latency.svg")
        report.plot(results, "bandwidth", "GB/s", names, ROOT / "docs/bandwidth.svg")
    held = sum(result.holds for result in results.values())
    print(f"{held} of {len(results)} rows on target")
    return 0 if held == len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
