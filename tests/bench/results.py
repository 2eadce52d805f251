"""What a row's rounds amount to."""

import statistics
from dataclasses import dataclass
from typing import Optional

from contenders import FLOOR, OURS
from rows import Row

Round = dict[str, float]  # the figure of each contender that had one


@dataclass(frozen=True)
class Result:
    row: Row
    medians: Round
    ratio: Optional[float]  # None if we failed, or had nothing to compare with
    line_ns: Optional[float] = None

    @property
    def holds(self) -> bool:
        if self.ratio is None:
            return False
        return self.ratio >= self.row.target if self.row.higher_wins else self.ratio <= self.row.target


def judge(row: Row, rounds: list[Round], line_ns: Optional[float] = None, against: Optional[str] = None) -> Result:
    """The ratio is the median over the rounds of our figure divided by that of the peer with the best median."""
    medians = {name: statistics.median(each[name] for each in rounds if name in each)
               for name in set().union(*rounds)}
    ranked = sorted(medians.keys() - {OURS, FLOOR}, key=lambda name: medians[name], reverse=row.higher_wins)
    best = against or next(iter(ranked), None)
    if best not in medians or not all(OURS in each for each in rounds):
        return Result(row, medians, None)
    return Result(row, medians, statistics.median(each[OURS] / each[best] for each in rounds if best in each), line_ns)
