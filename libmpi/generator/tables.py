"""Reads the tables in libmpi/abi/tables. Each explains its columns at its head."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NoReturn

LIBMPI = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Row:
    location: str  # its file and line
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return "" if cell == "-" else cell

    def fail(self, message: str) -> NoReturn:
        raise SystemExit(f"{self.location}: {message}")

    def one_of(self, column: str, allowed: Collection[str]) -> str:
        if self[column] not in allowed:
            self.fail(f"{column} is '{self[column]}', which is none of: {', '.join(each or '-' for each in allowed)}")
        return self[column]

    def is_yes(self, column: str) -> bool:
        return self.one_of(column, ("yes", "no")) == "yes"

    def words(self, column: str, allowed: Collection[str]) -> dict[str, str]:
        """Of a cell of the form "WORD WORD=VALUE ...", each word with its value."""
        found = {word: value for word, _, value in (each.partition("=") for each in self[column].split())}
        for word in found.keys() - allowed:
            self.fail(f"{column} has '{word}', which is none of: {', '.join(allowed)}")
        return found


@cache
def rows(table: str, optional_columns: int = 0) -> list[Row]:
    """A row may leave out that many cells at its end."""
    path = LIBMPI / "abi" / "tables" / f"{table}.tsv"
    (_, columns), *lines = [(number, line.split("\t")) for number, line in enumerate(path.read_text().splitlines(), 1)
                            if line and line[0] != "#"]
    for number, cells in lines:
        if not len(columns) - optional_columns <= len(cells) <= len(columns):
            raise SystemExit(f"{path}:{number}: {len(cells)} cells between tabs, for the columns {', '.join(columns)}")
    return [Row(f"{path}:{number}", dict(zip(columns, cells))) for number, cells in lines]


@cache
def by_name(table: str) -> dict[str, Row]:
    return {row["name"]: row for row in rows(table)}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # such as "const int[]"

    @property
    def base_type(self) -> str:
        return self.type.removeprefix("const ").partition("[")[0].rstrip("*")


def parameter(declaration: str) -> Parameter:
    start, _, declarator = declaration.rpartition(" ")
    name, bracket, rest = declarator.partition("[")
    return Parameter(name, start + bracket + rest)


@dataclass(frozen=True)
class Function:
    """A function or a callback."""
    row: Row

    @property
    def name(self) -> str:
        return self.row["name"]

    def prototype(self, prefix: str = "") -> str:
        return f"{self.row['returns']} {prefix}{self.name}({self.row['parameters'] or 'void'})"

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [parameter(each) for each in self.row["parameters"].split(", ") if each not in ("", "...")]

    @cached_property
    def fortran(self) -> dict[str, str]:
        return self.row.words("fortran", ("all", "f08", "cptr", "no_ierror", "calls"))

    @property
    def scope(self) -> Row:
        scopes = by_name("scopes")
        return scopes[self.row.one_of("scope", ["", *scopes]) or "all"]


@cache
def functions() -> list[Function]:
    return [Function(row) for row in rows("functions", optional_columns=2)]


def functions_of(abi: str) -> list[Function]:
    return [function for function in functions() if abi in function.scope.words("abis", by_name("abis"))]


def callbacks() -> list[Function]:
    return [Function(row) for row in rows("callbacks")]


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    traits: Collection[str]
    value: str  # a number or a symbol
    core_value: int
    fortran_value: str

    @property
    def is_symbol(self) -> bool:
        return self.value[0].isalpha()


def constant(row: Row, abi: str) -> Constant:
    value, core_value = row[abi].lstrip("~"), row["standard"].lstrip("~")
    if not value or not core_value.removeprefix("-").isdecimal():
        row.fail("a constant needs a value in each ABI, and a decimal one in the standard ABI")
    return Constant(row["name"], row["type"], row.words("traits", ("error", "length", "enum", "c_only")), value,
                    int(core_value), row[f"{abi}_fortran"] or value)


def constants(abi: str) -> list[Constant]:
    return [constant(row, abi) for row in rows("constants", optional_columns=1)
            if abi != "standard" or not row[abi].startswith("~")]
