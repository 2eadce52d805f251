"""Times single operations. The jobs of all MPIs are alive at once, and take turns of a few milliseconds.

So the figures of one round meet the same machine, even where a hypervisor moves the cores every few seconds.
programs/benchmark.h has the other side.
"""

import contextlib
import itertools
import os
import select
import shlex
import statistics
import subprocess
from pathlib import Path
from typing import Iterator, Optional

from contenders import FLOOR, Contender, bound
from results import Result, Round, judge
from rows import Row

PATIENCE_SECONDS = 60


class Server:
    """A job that times a batch whenever it is asked, and otherwise sleeps."""

    def __init__(self, contender: Contender, program: str, row: Row, scratch: Path) -> None:
        self.name, folder = contender.name, contender.folder(scratch)
        self.answers, *self.orders = (self.open_pipe(folder / name) for name in
                                      ["answers", *(f"orders.{rank}" for rank in range(row.ranks))])
        self.job = subprocess.Popen([*shlex.split(contender.launchers[row.mode]), "-n", str(row.ranks),
                                     contender.program(program, scratch)], cwd=folder, stdin=subprocess.DEVNULL)
        self.ended = os.pidfd_open(self.job.pid)

    @staticmethod
    def open_pipe(path: Path) -> int:
        path.unlink(missing_ok=True)
        os.mkfifo(path)
        return os.open(path, os.O_RDWR)

    def ask(self, order: str) -> Optional[list[float]]:
        """None if the job has failed or hung."""
        for pipe in self.orders:
            os.write(pipe, f"{order}\n".encode())
        if self.answers not in select.select([self.answers, self.ended], [], [], PATIENCE_SECONDS)[0]:
            self.job.terminate()
            return None
        return [float(word) for word in os.read(self.answers, 100).split()]

    def close(self) -> None:
        for pipe in self.orders:
            os.close(pipe)
        if not select.select([self.ended], [], [], 5)[0]:
            self.job.terminate()
        self.job.wait()
        os.close(self.answers)
        os.close(self.ended)


class Servers(contextlib.ExitStack):
    """For rows that have one program, mode and number of ranks."""

    def __init__(self, contenders: list[Contender], scratch: Path) -> None:
        super().__init__()
        self.contenders, self.scratch = contenders, scratch
        self.started: dict[str, Server] = {}

    def ask(self, contender: Contender, row: Row) -> Optional[list[float]]:
        program, test, size = row.command.split()
        if contender.name == FLOOR:
            program, test = "floors", row.floor
        if contender.name not in self.started:
            self.started[contender.name] = Server(contender, program, row, self.scratch)
            self.callback(self.started[contender.name].close)
        return self.started[contender.name].ask(f"{test} {size} {0.02 if row.mode == 'crowded' else 0.002}")

    def rounds(self, row: Row) -> Iterator[tuple[Round, list[float]]]:
        """Yields each round's figures, and the cache line's time that was measured with each."""
        mpid, *peers = self.contenders
        players = [mpid, *(peer for peer in peers if peer.name.startswith(row.peers))]
        players += [bound(mpid, FLOOR)] if row.floor else []
        players = [player for player in players if self.ask(player, row)]  # lets each start and prepare by itself
        for _ in range(row.rounds):
            players = players[1:] + players[:1]
            answers = {player.name: answer for player in players if (answer := self.ask(player, row))}
            yield {name: answer[0] for name, answer in answers.items()}, [answer[1] for answer in answers.values()]


def time_operations(rows: list[Row], contenders: list[Contender], scratch: Path) -> Iterator[Result]:
    for _, alike in itertools.groupby(rows, lambda row: (row.command.split()[0], row.mode, row.ranks)):
        with Servers(contenders, scratch) as servers:
            for row in alike:
                rounds = list(servers.rounds(row))
                line_ns = statistics.median([line for _, lines in rounds for line in lines] or [0])
                yield judge(row, [figures for figures, _ in rounds], line_ns)
