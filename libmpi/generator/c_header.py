"""Writes an ABI's mpi.h."""

from string import Template

import tables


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
    return "\n".join(f"{function.prototype(prefix)};" for prefix in ("", "P") for function in functions)


def header(abi: str) -> str:
    constants = tables.constants(abi)
    enumerations = dict.fromkeys(constant.type for constant in constants if "enum" in constant.traits)
    callbacks = [each for each in tables.callbacks() if abi != "standard" or not each.name.startswith("MPIX_")]
    return Template((tables.LIBMPI / "include" / "mpi.h.in").read_text()).substitute(
        status_fields="\n".join(f"  {field};" for field in tables.by_name("abis")[abi]["status"].split(", ")),
        handles="\n".join(f"typedef {row[abi]} {row['name']};" for row in tables.rows("handles")),
        enumerations="\n".join(enumeration(name, constants) for name in enumerations),
        callbacks="\n".join(f"typedef {callback.prototype()};" for callback in callbacks),
        constants="\n".join(definition(constant) for constant in constants if constant.type not in enumerations),
        functions=prototypes(tables.functions_of(abi)))


def fortran_support_header() -> str:
    return prototypes([function for function in tables.functions() if function.scope["name"] == "fortran"]) + "\n"
