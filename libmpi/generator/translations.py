"""Writes the lists that translate between an ABI's values and the core's, which are those of the standard ABI."""

import tables


def error_codes() -> str:
    return "".join(f"{{{code.name}, ErrorCode{{{code.core_value}}}}},\n" for code in tables.constants("standard")
                   if "error" in code.traits)


def predefined_handles(abi: str) -> str:
    """A line PREDEFINED(kind, index, value in C, value in Fortran) for each handle."""
    types = tables.by_name("handles")
    by_index = {handle.core_value: handle for handle in tables.constants(abi) if handle.type in types}
    return "".join(f"PREDEFINED({types[handle.type]['kind']}, {index}, {handle.value}, {handle.fortran_value})\n"
                   for index, handle in by_index.items()) + "#undef PREDEFINED\n"
