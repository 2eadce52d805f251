"""Writes PMPI_X, the weak MPI_X and their large-count twins for each binding mpi_x that a source file defines."""

import re
from dataclasses import dataclass
from pathlib import Path

import tables

DEFINITION = re.compile(r"^(?:\[\[.*\]\] )?(\w+)\s+(mpix?_\w+)\(([^{;]*)\{", re.MULTILINE)
HAS_ERROR_HANDLER = ("communicator", "window", "file", "session")
RAISED_ON_NULL_FILE = ("MPI_File_open", "MPI_File_delete", "MPI_Register_datarep")
CONDITIONS = {"standard": "MPI_ABI_VERSION > 0", "foreign": "MPI_ABI_VERSION < 0"}


@dataclass(frozen=True)
class Binding:
    name: str
    returns_value: bool
    noexcept: bool


def error_target(function: tables.Function, kinds: dict[str, str]) -> str:
    """The arguments of raise_caught(): the first parameter that has an error handler, and is not a result."""
    if function.public_name.startswith(RAISED_ON_NULL_FILE):
        return "mpid::ObjectKind::file, MPI_FILE_NULL"
    for parameter in function.parameters:
        kind = kinds.get(parameter.type.removesuffix("*"))
        if kind in HAS_ERROR_HANDLER and not parameter.type.endswith("*"):
            return f"mpid::ObjectKind::{kind}, {parameter.name}"
        if kind in HAS_ERROR_HANDLER and function.name.endswith(("_free", "_close", "_disconnect", "_finalize")):
            return f"mpid::ObjectKind::{kind}, mpid::abi::value_or_zero({parameter.name})"
    return ""


def body(function: tables.Function, binding: Binding, kinds: dict[str, str]) -> str:
    call = f"mpid::bindings::{binding.name}({', '.join(parameter.name for parameter in function.parameters)});"
    statements = f"return {call}" if binding.returns_value else f"{call} return MPI_SUCCESS;"
    if binding.noexcept or function.returns != "int":
        return f"  {statements}"
    scope = "GuestEntryPoint" if function.lock else "EntryPoint"
    enter = f'const mpid::abi::{scope} entry_point("{function.public_name}");'
    handle = f"return mpid::abi::raise_caught({error_target(function, kinds)});"
    if function.lock == "none":
        return f"  try {{ {statements} }}\n  catch (...) {{ {enter} {handle} }}"
    return f"  {enter}\n  try {{ {statements} }}\n  catch (...) {{ {handle} }}"


def definitions(function: tables.Function, binding: Binding, kinds: dict[str, str]) -> list[str]:
    name = function.name
    lines = [f"{function.returns} P{name}({function.declared_parameters}) {{", body(function, binding, kinds), "}",
             f'[[gnu::weak, gnu::alias("P{name}")]] decltype(P{name}) {name};']
    return [f"#if {CONDITIONS[function.scope]}", *lines, "#endif"] if function.scope in CONDITIONS else lines


def entry_points(source: str) -> str:
    bindings = {name: Binding(name, returns != "void", "noexcept" in rest)
                for returns, name, rest in DEFINITION.findall(Path(source).read_text())}
    functions = tables.functions()
    unknown = bindings.keys() - {function.name.lower() for function in functions}
    if unknown:
        raise SystemExit(f"{source}: not in the table of functions: {', '.join(sorted(unknown))}")
    kinds = tables.handle_kinds()
    parts = ['extern "C" {']
    for function in functions:
        binding = bindings.get(function.name.lower()) or bindings.get(function.name.lower().removesuffix("_c"))
        if binding:
            parts += definitions(function, binding, kinds)
    return "\n".join([*parts, "}", ""])
