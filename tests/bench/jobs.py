"""Measures whole jobs. Each round runs every MPI once, back to back."""

import dataclasses
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Optional

from contenders import FLOOR, OURS, PROGRAMS, Contender
from results import Result, judge
from rows import GROWTH_BASE_RANKS, Row

LONGEST_SECONDS = 40


def run(contender: Contender, row: Row, script: str, scratch: Path, limit_seconds: float) -> Optional[float]:
    """The milliseconds that a shell command takes, or for a row in MiB or µs what it prints. None if it failed."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"} if row.proof else None
    time.sleep(0.05)  # costs that the kernel pays only after idle belong in the figure
    start = time.perf_counter()
    grace_seconds = min(limit_seconds / 2, 5)
    result = subprocess.run(["timeout", "-k", str(grace_seconds), str(limit_seconds), *shlex.split(script)],
                            env=environment, cwd=contender.folder(scratch), stdin=subprocess.DEVNULL,
                            capture_output=True, text=True)
    elapsed_ms = (time.perf_counter() - start) * 1e3
    if elapsed_ms >= LONGEST_SECONDS * 1e3 and contender.name != OURS and row.unit == "ms":
        return LONGEST_SECONDS * 1e3  # which flatters the peer
    if result.returncode != 0 or row.proof not in result.stdout + result.stderr:
        print(f"{row.name}: {contender.name} failed with status {result.returncode}. {result.stderr.strip()[:300]}",
              file=sys.stderr)
        return None
    return float(result.stdout.split()[-1]) if row.unit in ("MiB", "µs") else elapsed_ms


def job_line(contender: Contender, row: Row, scratch: Path) -> str:
    name, _, arguments = row.command.partition(" ")
    launcher = f"{contender.launchers[row.mode]} {contender.outlive_ranks if row.outlives_ranks else ''}"
    return f"{launcher} -n {row.ranks} {shlex.quote(contender.program(name, scratch))} {arguments}"


def run_job(contender: Contender, row: Row, scratch: Path) -> Optional[float]:
    limit_seconds = 2 if row.command == "true" else LONGEST_SECONDS  # Open MPI's launcher sometimes hangs on `true`
    return run(contender, row, job_line(contender, row, scratch), scratch, limit_seconds)


def time_forks(count: int, scratch: Path) -> float:
    program = scratch / "fork_floor"
    if not program.exists():
        subprocess.run(["cc", "-O2", str(PROGRAMS / "fork_floor.c"), "-o", str(program)], check=True)
    return min(float(subprocess.check_output([str(program), str(count)])) for _ in range(2))  # the warm figure


def compare_jobs(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    players = [each for each in contenders if each.name == OURS or each.name.startswith(row.peers)]
    for player in players if row.setup else []:
        subprocess.run(["sh", "-ec", row.setup], cwd=player.folder(scratch), check=True, capture_output=True)
    rounds = []
    for _ in range(row.rounds):
        rounds.append({player.name: figure for player in players if (figure := run_job(player, row, scratch))})
        if row.floor:
            rounds[-1][FLOOR] = time_forks(row.ranks, scratch)
    return judge(row, rounds)


def measure_growth(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    """Compares our figure with our own for fewer ranks, which is shown as the floor."""
    sizes = {OURS: row, FLOOR: dataclasses.replace(row, ranks=GROWTH_BASE_RANKS)}
    figures = {name: figure for name, sized in sizes.items() if (figure := run_job(contenders[0], sized, scratch))}
    return judge(row, [figures], against=FLOOR)
