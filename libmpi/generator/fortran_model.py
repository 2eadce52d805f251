"""The Fortran procedures and their arguments, as the tables describe them."""

from dataclasses import dataclass
from string import Template

import tables


def fortran_type(c_type: str, f08: bool) -> str:
    if c_type in tables.by_name("handles"):
        return f"type({c_type})" if f08 else "integer"
    if c_type not in tables.by_name("numbers"):
        raise SystemExit(f"Fortran needs the type '{c_type}', which is in neither numbers.tsv nor handles.tsv")
    return tables.by_name("numbers")[c_type]["fortran"]


def family(c_type: str) -> str:
    return "HANDLE" if c_type in tables.by_name("handles") else "NUMBER" if c_type in tables.by_name("numbers") else ""


@dataclass(frozen=True)
class Argument:
    parameter: tables.Parameter
    row: tables.Row  # of arguments.tsv or callback_arguments.tsv

    def expand(self, column: str, f08: bool) -> str:
        base = self.parameter.base_type
        values = {"name": self.parameter.name}
        if family(base):
            values.update(c=base, fortran=fortran_type(base, f08))
        if family(base) == "HANDLE":
            values.update(converter=tables.by_name("handles")[base]["converter"])
        try:
            return Template(f08 and self.row[f"f08_{column}"] or self.row[column]).substitute(values)
        except (KeyError, ValueError):
            self.row.fail(f"{column} has a $ word that is none of: {', '.join(values)}")

    def declaration(self, f08: bool) -> str:
        return self.expand("declaration", f08)

    @property
    def fortran_name(self) -> str:
        return self.declaration(f08=False).partition(" :: ")[2].partition("(")[0]

    @property
    def is_text(self) -> bool:
        return self.row["declaration"].startswith("character")

    def takes_any_type(self, f08: bool) -> bool:
        """And any rank, without a descriptor."""
        return self.declaration(f08).startswith("type(*)") and not (f08 and self.row["section"])


def arguments(function: tables.Function, table: list[tables.Row]) -> list[Argument]:
    """One for each parameter in C."""
    rows = {(row["type"], row["kind"]): row for row in table}
    kinds = function.row.words("arguments", [parameter.name for parameter in function.parameters])
    found = []
    for parameter in function.parameters:
        kind, base = kinds.get(parameter.name, ""), parameter.base_type
        types = parameter.type, parameter.type.replace(base, family(base) or base)
        row = rows.get((types[0], kind)) or rows.get((types[1], kind))
        if not row:
            known = ", ".join(each["kind"] or "-" for each in table if each["type"] in types) or "none"
            function.row.fail(f"{parameter.name} has the kind '{kind or '-'}', but those of {types[0]} are: {known}")
        found.append(Argument(parameter, row))
    return found


class Procedure:
    def __init__(self, function: tables.Function, callee: tables.Function):
        if ("all" in function.fortran) == ("f08" in function.fortran):
            function.row.fail("fortran needs either 'all' or 'f08=NAME'")
        self.name = function.name
        self.generic_name = function.fortran.get("f08") or function.name
        self.is_only_in_f08 = "f08" in function.fortran
        self.has_cptr_name = "cptr" in function.fortran
        self.callee = callee.name
        self.returns = callee.row["returns"]
        self.is_subroutine = self.returns == "int"
        self.has_ierror = self.is_subroutine and "no_ierror" not in function.fortran
        self.c_arguments = arguments(callee, tables.rows("arguments", optional_columns=3))
        self.arguments = [each for each in self.c_arguments if each.row["received"]]  # without ierror
        self.sections = [each for each in self.arguments if each.row["section"]]
        self.returns_request = any(each.type == "MPI_Request*" for each in callee.parameters)

    @property
    def is_declared_in_mpif(self) -> bool:
        return not self.is_only_in_f08 and any(each.takes_any_type(f08=False) for each in self.arguments)


def callee_of(function: tables.Function) -> tables.Function:
    if "calls" not in function.fortran:
        return function
    name = function.fortran["calls"]
    callee = next((each for each in tables.functions() if each.name == name), None)
    return callee or function.row.fail(f"fortran calls '{name}', which has no row")


def procedures(abi: str) -> list[Procedure]:
    return [Procedure(function, callee_of(function)) for function in tables.functions_of(abi) if function.fortran]
