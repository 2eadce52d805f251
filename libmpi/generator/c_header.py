"""Writes an ABI's mpi.h."""

from string import Template

import tables

PUBLIC_STATUS = ["int MPI_SOURCE", "int MPI_TAG", "int MPI_ERROR"]
STATUS_FIELDS = {
    "standard": [*PUBLIC_STATUS, "int MPI_internal[5]"],
    "openmpi": [*PUBLIC_STATUS, "int cancelled", "int bytes[2]"],
    "mpich": ["unsigned bytes_low", "unsigned bytes_high_and_cancelled", *PUBLIC_STATUS],
}
ENUMERATIONS = ["MPI_T_cb_safety", "MPI_T_source_order"]


def enumeration(name: str, constants: list[tables.Constant]) -> str:
    members = ",\n".join(f"  {constant.name} = {constant.value}" for constant in constants if constant.type == name)
    return f"typedef enum {name} {{\n{members}\n}} {name};"


def definition(constant: tables.Constant) -> str:
    start = f"#define {constant.name}"
    if constant.is_symbol and constant.type.endswith("*"):
        return f"{constant.type.removesuffix('*')} {constant.value};\n{start} (&{constant.value})"
    if constant.is_symbol:
        return f"extern const uint32_t {constant.value}[];\n{start} (({constant.type}){constant.value})"
    if constant.type != "int":
        return f"{start} (({constant.type}){constant.value})"
    return f"{start} ({constant.value})" if constant.value[0] == "-" else f"{start} {constant.value}"


def prototypes(functions: list[tables.Function]) -> str:
    return "\n".join(f"{function.returns} {prefix}{function.name}({function.declared_parameters});"
                     for prefix in ("", "P") for function in functions)


def header(abi: str) -> str:
    constants = tables.constants(abi)
    return Template((tables.LIBMPI / "include" / "mpi.h.in").read_text()).substitute(
        status_fields="\n".join(f"  {field};" for field in STATUS_FIELDS[abi]),
        handles="\n".join(f"typedef {row[abi]} {row['name']};" for row in tables.rows("handles")),
        enumerations="\n".join(enumeration(name, constants) for name in ENUMERATIONS),
        callbacks="\n".join(f"typedef {callback.returns} {callback.name}({callback.declared_parameters});"
                            for callback in tables.functions("callbacks")),
        constants="\n".join(definition(constant) for constant in constants if constant.type not in ENUMERATIONS),
        functions=prototypes([function for function in tables.functions() if function.belongs_to(abi)]))


def fortran_support_header() -> str:
    return prototypes([function for function in tables.functions() if function.scope == "fortran"]) + "\n"
