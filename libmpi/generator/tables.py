"""Reads the tables in libmpi/abi/tables."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

LIBMPI = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    brackets: str


@dataclass(frozen=True)
class Function:
    name: str
    returns: str
    declared_parameters: str

    @property
    def parameters(self) -> list[Parameter]:
        found = re.findall(r"([^,]+) (\w+)([][\d]*)(?:, |$)", self.declared_parameters)
        return [Parameter(*parts) for parts in found]


def rows(table: str) -> list[dict[str, str]]:
    with (LIBMPI / "abi" / "tables" / f"{table}.tsv").open() as file:
        return list(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t", restval=""))


def functions(table: str = "functions") -> list[Function]:
    return [Function(row["name"], row["returns"], row["parameters"] or "void") for row in rows(table)]


def handle_kinds() -> dict[str, str]:
    """The core's ObjectKind for each type of handle."""
    return {row["name"]: row["kind"] for row in rows("handles")}
