"""Fails unless every suite of the source tree has run, and none has skipped a test that .ci/skips.toml does not list.

The suites are found here, and not taken from CTest, so that one which the build has lost is missed.
"""

import argparse
import sys
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from results import Result, read_results

NOT_RUN = "not run"
SUITES_WITHOUT_A_FILE = [f"odr.{target}" for target in
                         ("mpi_abi", "mpi_openmpi", "mpi_mpich", "mpid", "mpid-supervisor", "mpictl", "violation")]


def suites_in(tests: Path) -> list[str]:
    return [*(f"{file.parent.name}.{file.stem.removeprefix('test_')}" for file in tests.rglob("test_*.py")),
            *(f"unit.{file.stem.removesuffix('_test')}" for file in tests.glob("unit/**/*_test.cpp")),
            *(f"fuzz.{file.stem.removesuffix('_fuzz')}" for file in tests.glob("fuzz/*_fuzz.cpp")),
            *(f"mpi/{file.stem}" for file in tests.glob("mpi/*") if file.suffix in (".c", ".cpp")),
            *(f"gpu/{file.stem}" for file in tests.glob("gpu/programs/*.cpp") if file.stem != "speed"),
            *SUITES_WITHOUT_A_FILE]


def matches(suite: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(suite, pattern) for pattern in patterns)


def complaints(root: Path, results: list[Result], patterns: list[str]) -> Iterator[str]:
    allowed = tomllib.loads((root / ".ci/skips.toml").read_text())["skip"]
    missing = {suite for suite in suites_in(root / "tests") if matches(suite, patterns)}
    missing -= {result.suite for result in results}
    skips = {(result.suite, result.skip_reason) for result in results if result.skip_reason is not None}
    for suite, reason in sorted(skips | {(suite, NOT_RUN) for suite in missing}):
        if not any(matches(suite, entry["suites"]) and matches(reason, entry["reasons"]) for entry in allowed):
            yield f"{suite}: {reason}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder that ./dev filled, such as build/results")
    parser.add_argument("patterns", nargs="*", default=["*"], help="of the suites that had to run; by default all")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2], help="of the source tree")
    options = parser.parse_args()
    found = list(complaints(options.root, read_results(options.results), options.patterns))
    if found:
        print("CI must run these tests, since .ci/skips.toml does not list them:", *found, sep="\n  ")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
