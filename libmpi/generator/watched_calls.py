"""Writes what an entry point calls in place of its binding while the job is watched."""

import re
from typing import Optional

import tables

# Their pointers to handles give the program nothing new to free.
KEEPS_HANDLES = re.compile(r"mpi_(\w+_(free|commit|close|finalize|disconnect)|start|wait|test|cancel|comm_get_parent"
                           r"|type_(create_f90_\w+|match_size|get_value_index)|t_\w+)")


def plain_name(function: tables.Function) -> str:
    return function.name.lower().removesuffix("_c")


def row_of(function: tables.Function) -> Optional[tables.Row]:
    rows = tables.rows("watched", optional_columns=1)
    return next((row for row in rows if re.fullmatch(f"mpi_({row['names']})", plain_name(function))), None)


def new_handles(function: tables.Function) -> dict[str, str]:
    """The kind of each parameter that gives the program a handle. A message has its own description."""
    handles = tables.by_name("handles")
    kinds = {each.name: handles[each.base_type]["kind"] for each in function.parameters
             if each.base_type in handles and each.type == f"{each.base_type}*"}
    keeps_all = KEEPS_HANDLES.fullmatch(plain_name(function))
    return {name: kind for name, kind in kinds.items() if kind != "message" and not keeps_all}


def is_watched(function: tables.Function) -> bool:
    lock = function.row["lock"]
    if not function.row["binding"].startswith("void ") or function.name.endswith("_call_errhandler"):
        return False
    return lock == "engine" or (lock == "guest" and bool(new_handles(function)))


def form_of(function: tables.Function) -> str:
    if "request" not in new_handles(function).values():
        return "blocking"
    return "persistent" if plain_name(function).endswith("_init") else "nonblocking"


def definition(function: tables.Function, call: str) -> str:
    row = row_of(function)
    lines = ["using namespace mpid::bindings;", f"WatchedCall call{{caller, mpid::coll::Form::{form_of(function)}}};"]
    if row:
        lines.append(f"call.describe([&] {{ {' '.join(f'call.{each};' for each in row['before'].split('; '))} }});")
    lines += ["call.begin();", f"{call};"]
    lines += [f"call.made(mpid::ObjectKind::{kind}, {name});" for name, kind in new_handles(function).items()]
    if row and row["after"]:
        lines.append(f"call.{row['after']};")
    parameters = ", ".join(["mpid::watch::Caller caller", *filter(None, [function.row["parameters"]])])
    return (f"[[gnu::cold, gnu::noinline]] static void watched_{function.name}({parameters}) {{\n  "
            + " ".join(lines) + " call.succeed();\n}")


def statement(function: tables.Function) -> str:
    arguments = ["{__builtin_return_address(0), __builtin_dwarf_cfa()}", *(each.name for each in function.parameters)]
    return (f"if (mpid::watch::is_on) [[unlikely]] {{ watched_{function.name}({', '.join(arguments)}); "
            "return MPI_SUCCESS; }")
