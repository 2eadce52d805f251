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
    scope: str
    lock: str

    @property
    def parameters(self) -> list[Parameter]:
        found = re.findall(r"([^,]+) (\w+)([][\d]*)(?:, |$)", self.declared_parameters)
        return [Parameter(*parts) for parts in found]

    @property
    def public_name(self) -> str:
        return self.name.replace("MPIX_Fortran_", "MPI_")

    def belongs_to(self, abi: str) -> bool:
        return self.scope in (("", "standard") if abi == "standard" else ("", "foreign", "removed"))


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    value: str  # a number or a symbol
    core_value: int
    fortran_value: str

    @property
    def is_symbol(self) -> bool:
        return self.value[0].isalpha()


def rows(table: str) -> list[dict[str, str]]:
    with (LIBMPI / "abi" / "tables" / f"{table}.tsv").open() as file:
        return list(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t", restval=""))


def functions(table: str = "functions") -> list[Function]:
    return [Function(row["name"], row["returns"], row["parameters"] or "void", row.get("scope", ""),
                     row.get("lock", ""))
            for row in rows(table)]


def constants(abi: str) -> list[Constant]:
    return [Constant(row["name"], row["type"], row[abi].lstrip("~"), int(row["standard"].lstrip("~")),
                     row.get(f"{abi}_fortran") or row[abi].lstrip("~"))
            for row in rows("constants") if abi != "standard" or row[abi][0] != "~"]


def handle_kinds() -> dict[str, str]:
    """The core's ObjectKind for each type of handle."""
    return {row["name"]: row["kind"] for row in rows("handles")}
