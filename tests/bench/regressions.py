"""Compares two builds of mpid, or one with and without a setting. A row is judged by the median of its pairs."""

import dataclasses
import shlex
from pathlib import Path
from typing import Callable, Iterator

from contenders import OURS, Contender
from jobs import compare_jobs
from operations import Servers
from results import Result, Round, judge
from rows import GROWTH, JOBS, OPERATIONS, SWEPT, Row
from services import SERVICES, Measure

BASELINE = "Baseline"
TOLERANCE_FOR_A_BUILD = 0.05
TOLERANCE_FOR_A_SETTING = 0.02

# The place of a job's memory shifts all its figures alike, so an operation is timed in several pairs of jobs.
JOB_PAIRS_FOR_AN_OPERATION = 5
PAIRS_OF_WHOLE_JOBS = 15
PAIRS_WITH_DAEMONS = 7

Builds = dict[str, Contender]  # by OURS and BASELINE
Pairs = Callable[[Row], Iterator[Round]]


def in_turn(builds: Builds, number: int) -> list[tuple[str, Contender]]:
    """Each build goes first in every other pair."""
    return list(builds.items())[::-1 if number % 2 else 1]


def unaware_of_others(build: Contender, name: str, scratch: Path) -> Contender:
    """Launchers claim cores by locking /dev/full, and ranks that find theirs taken yield instead of spinning. The two
    jobs never work at the same time, so each gets a file of its own there."""
    claims = scratch / f"{name}.claims"
    claims.touch()
    script = 'mount --bind "$0" /dev/full && exec "$@"'
    prefix = shlex.join(["unshare", "--map-root-user", "--mount", "sh", "-c", script, str(claims)])
    return Contender(name, build.compiler, {mode: f"{prefix} {launcher}" for mode, launcher in build.launchers.items()})


def pairs_of_operations(builds: Builds, scratch: Path) -> Pairs:
    def pairs(row: Row) -> Iterator[Round]:
        for number in range(JOB_PAIRS_FOR_AN_OPERATION):
            contenders = [unaware_of_others(build, name, scratch) for name, build in in_turn(builds, number)]
            with Servers(contenders, scratch) as servers:
                yield from (figures for figures, _ in servers.rounds(row))
    return pairs


def pairs_of_runs(builds: Builds, scratch: Path, measure: Measure, count: int, rounds: int) -> Pairs:
    """Each figure comes from measuring one build alone, for so many rounds."""
    def figure_of(name: str, build: Contender, row: Row) -> Round:
        (scratch / name).mkdir(exist_ok=True)
        medians = measure(dataclasses.replace(row, rounds=min(row.rounds, rounds)), [build], scratch / name).medians
        return {name: medians[OURS]} if medians.get(OURS) else {}

    def pairs(row: Row) -> Iterator[Round]:
        for number in range(count):
            first, second = (figure_of(name, build, row) for name, build in in_turn(builds, number))
            yield first | second
    return pairs


def plan(builds: Builds, scratch: Path) -> list[tuple[Row, Pairs]]:
    """Every row, with the way to measure it."""
    operations = pairs_of_operations(builds, scratch)
    jobs = pairs_of_runs(builds, scratch, compare_jobs, PAIRS_OF_WHOLE_JOBS, rounds=1)
    return [*((row, operations) for row in OPERATIONS),
            *((row, jobs) for row in JOBS + GROWTH),
            *((row, pairs_of_runs(builds, scratch, method, PAIRS_WITH_DAEMONS, rounds=3)) for row, method in SERVICES),
            *((row, operations) for row in SWEPT)]


def compare(row: Row, pairs: Pairs, tolerance: float) -> tuple[Result, int]:
    """Also returns the number of pairs. A row that seems worse gets three times as many, and is judged on them all."""
    row = dataclasses.replace(row, target=1 - tolerance if row.higher_wins else 1 + tolerance, floor="", peers=("",))
    rounds: list[Round] = []
    for repeats in 1, 2:
        rounds += [pair for _ in range(repeats) for pair in pairs(row)]
        complete = all(len(pair) == 2 for pair in rounds)
        result = judge(row, rounds, against=BASELINE) if complete else Result(row, {}, None)
        if result.holds or not complete:
            break
    return result, len(rounds)
