"""Writes PMPI_X and the weak MPI_X for each function whose binding is in one source file."""

from pathlib import Path

import tables
import watched_calls

BINDINGS = tables.LIBMPI / "bindings"


def error_target(function: tables.Function) -> str:
    """The arguments of raise_caught()."""
    handles = tables.by_name("handles")
    targets = {"default": "", "MPI_FILE_NULL": "mpid::ObjectKind::file, MPI_FILE_NULL"}
    for each in function.parameters:
        if each.base_type in handles and handles[each.base_type].is_yes("error_handler"):
            handle = each.name if each.type == each.base_type else f"mpid::abi::value_or_zero({each.name})"
            targets[each.name] = f"mpid::ObjectKind::{handles[each.base_type]['kind']}, {handle}"
    return targets[function.row.one_of("errors", targets)]


def reported_name(function: tables.Function) -> str:
    """A function that Fortran calls in place of another is reported under that one's name."""
    return next((each.name for each in tables.functions() if each.fortran.get("calls") == function.name), function.name)


def call_of_binding(function: tables.Function) -> str:
    binding = function.row["binding"].rpartition(" ")[2]
    return f"mpid::bindings::{binding}({', '.join(parameter.name for parameter in function.parameters)})"


def body(function: tables.Function) -> list[str]:
    """Its assertions hold the binding to its row. Otherwise a result could be dropped, or an exception get out."""
    row = function.row
    returns = row["binding"].rpartition(" ")[0]
    if returns not in ("void", row["returns"]):
        row.fail(f"binding must be 'void NAME' or '{row['returns']} NAME'")
    call = call_of_binding(function)
    statements = f"{call}; return MPI_SUCCESS;" if returns == "void" else f"return {call};"
    if watched_calls.is_watched(function):
        statements = f"{watched_calls.statement(function)} {statements}"
    lines = [f'static_assert(std::is_same_v<decltype({call}), {returns}>, "see binding in functions.tsv");']
    lock = row.one_of("lock", ("engine", "guest", "on_error", ""))
    if not lock:
        row.one_of("errors", [""])
        if row["returns"] == "int":
            lines.append(f'static_assert(noexcept({call}), "see lock in functions.tsv");')
        return [*lines, statements]
    scope = "EntryPoint" if lock == "engine" else "GuestEntryPoint"
    enter = f'const mpid::abi::{scope} entry_point("{reported_name(function)}");'
    handle = f"error_code = mpid::abi::raise_caught({error_target(function)});"
    if lock == "on_error":
        attempt = f"try {{ {statements} }} catch (...) {{ {enter} {handle} }}"
    elif function.name.endswith("_call_errhandler"):
        attempt = f"{{ {enter} try {{ {call}; }} catch (...) {{ {handle} }} }}"
    else:
        attempt = f"{{ {enter} try {{ {statements} }} catch (...) {{ {handle} }} }}"
    raised = "errorcode" if function.name.endswith("_call_errhandler") else "error_code"
    return [*lines, "int error_code = MPI_SUCCESS;", attempt, f"return mpid::abi::throw_if_owed(error_code, {raised});"]


def definitions(function: tables.Function) -> list[str]:
    name, condition = function.name, function.scope["condition"]
    lines = [f"{function.prototype('P')} {{", *(f"  {line}" for line in body(function)), "}",
             f'[[gnu::weak, gnu::alias("P{name}")]] decltype(P{name}) {name};']
    if watched_calls.is_watched(function):
        lines.insert(0, watched_calls.definition(function, call_of_binding(function)))
    return [f"#if {condition}", *lines, "#endif"] if condition else lines


def entry_points(source: str) -> str:
    files = sorted(str(path.relative_to(BINDINGS)) for path in BINDINGS.rglob("*.cpp"))
    own_file = str(Path(source).resolve().relative_to(BINDINGS))
    functions = [function for function in tables.functions() if function.row.one_of("file", files) == own_file]
    return "\n".join(['#include "libmpi/bindings/watched/watched_call.hpp"', 'extern "C" {',
                      *(line for function in functions for line in definitions(function)), "}", ""])
