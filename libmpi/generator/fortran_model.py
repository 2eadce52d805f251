"""Which functions Fortran has, and what each of their parameters is there. Its C type and name tell."""

from dataclasses import dataclass
from enum import Enum, auto

import tables

HANDLES = tables.handle_kinds()
ONLY_IN_C = ("_c2f", "_f2c", "_c2f08", "_f082c", "_toint", "_fromint")
LOGICALS = ("commute", "flag", "high", "is_set", "logical_false", "logical_true", "periods", "remain_dims", "reorder",
            "weighted", "complete")
ADDRESS_RESULTS = ("baseptr", "buffer_addr")


class Role(Enum):
    ADDRESS = auto()  # a result that is a C pointer
    BUFFER = auto()
    HANDLE = auto()
    LOGICAL = auto()
    NUMBER = auto()
    PROCEDURE = auto()
    STATUS = auto()
    TEXT = auto()


@dataclass(frozen=True)
class Argument:
    name: str
    base: str  # the C type without const, * and []
    role: Role
    by_value: bool
    is_input: bool
    is_array: bool


@dataclass(frozen=True)
class Procedure:
    name: str
    function: tables.Function
    arguments: list[Argument]  # without ierror

    @property
    def is_subroutine(self) -> bool:
        return self.function.returns == "int"

    @property
    def has_ierror(self) -> bool:
        return self.is_subroutine and not self.function.declared_parameters.endswith("...")

    @property
    def is_large_count(self) -> bool:
        return self.name.endswith("_c")

    @property
    def is_declared_in_mpif(self) -> bool:
        return not self.is_large_count and any(each.role in (Role.BUFFER, Role.ADDRESS) for each in self.arguments)


def role_of(name: str, base: str) -> Role:
    if name in LOGICALS:
        return Role.LOGICAL
    if base == "void":
        return Role.ADDRESS if name in ADDRESS_RESULTS else Role.BUFFER
    if base in HANDLES:
        return Role.HANDLE
    return {"char": Role.TEXT, "MPIX_Procedure": Role.PROCEDURE, "MPI_Status": Role.STATUS, "MPI_Fint": Role.STATUS,
            "MPI_F08_status": Role.STATUS}.get(base, Role.NUMBER)


def argument(parameter: tables.Parameter) -> Argument:
    base = parameter.type.removeprefix("const ").rstrip("*")
    by_value = "*" not in parameter.type and not parameter.brackets
    is_array = (parameter.name.startswith("array_of") or parameter.name.endswith("weights")
                or bool(parameter.brackets) and parameter.type != "const char")
    return Argument(parameter.name, base, role_of(parameter.name, base), by_value,
                    by_value or parameter.type.startswith("const"), is_array)


def takes_command_line(function: tables.Function) -> bool:
    """Then its first two parameters are argc and argv, which Fortran has not."""
    return any(parameter.name == "argc" for parameter in function.parameters)


def arguments_of(function: tables.Function) -> list[Argument]:
    return [argument(each) for each in function.parameters[2 if takes_command_line(function) else 0:]]


def procedures(abi: str) -> list[Procedure]:
    functions = {function.public_name: function for function in tables.functions()  # the scope "fortran" comes last
                 if function.belongs_to(abi) and function.scope != "removed" or function.scope == "fortran"}
    return [Procedure(name, function, arguments_of(function)) for name, function in functions.items()
            if name.startswith("MPI_") and not name.startswith("MPI_T_") and not name.endswith(ONLY_IN_C)]
