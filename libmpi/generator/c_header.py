"""Writes an ABI's mpi.h."""

from string import Template

import tables

PUBLIC_STATUS = ["int MPI_SOURCE", "int MPI_TAG", "int MPI_ERROR"]
STATUS_FIELDS = {
    "standard": [*PUBLIC_STATUS, "int MPI_internal[5]"],
    "openmpi": [*PUBLIC_STATUS, "int cancelled", "size_t bytes"],
    "mpich": ["unsigned bytes_low", "unsigned bytes_high_and_cancelled", *PUBLIC_STATUS],
}
ENUMERATIONS = ["MPI_T_cb_safety", "MPI_T_source_order"]


def enumeration(name: str, constants: list[dict[str, str]], abi: str) -> str:
    members = ",\n".join(f"  {row['name']} = {row[abi]}" for row in constants if row["type"] == name)
    return f"typedef enum {name} {{\n{members}\n}} {name};"


def definition(row: dict[str, str], abi: str) -> str:
    value = row[abi]
    if row["type"] != "int":
        value = f"(({row['type']}){value})"
    elif value.startswith("-"):
        value = f"({value})"
    return f"#define {row['name']} {value}"


def header(abi: str) -> str:
    constants = tables.rows("constants")
    return Template((tables.LIBMPI / "include" / "mpi.h.in").read_text()).substitute(
        status_fields="\n".join(f"  {field};" for field in STATUS_FIELDS[abi]),
        handles="\n".join(f"typedef {row[abi]} {row['name']};" for row in tables.rows("handles")),
        enumerations="\n".join(enumeration(name, constants, abi) for name in ENUMERATIONS),
        callbacks="\n".join(f"typedef {callback.returns} {callback.name}({callback.declared_parameters});"
                            for callback in tables.functions("callbacks")),
        constants="\n".join(definition(row, abi) for row in constants if row["type"] not in ENUMERATIONS),
        functions="\n".join(f"{function.returns} {prefix}{function.name}({function.declared_parameters});"
                            for prefix in ("", "P") for function in tables.functions()))
