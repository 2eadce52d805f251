"""Writes what module_symbols.tsv lists."""

import re
from string import Template

import tables


def alternatives(pattern: str) -> list[str]:
    braces = re.search(r"(?<!\$)\{(.*?)\}", pattern)
    if not braces:
        return [pattern]
    return [each for choice in braces[1].split(",")
            for each in alternatives(pattern[:braces.start()] + choice + pattern[braces.end():])]


def handles(abi: str, pattern: str) -> list[str]:
    lines = {}
    for constant in tables.constants(abi):
        if constant.type in tables.by_name("handles") and not constant.fortran_value[0].isalpha():
            name = constant.name.lower().partition("_")[2]
            symbol = Template(pattern).substitute(constant=name, short=name.removesuffix("_t"))
            lines[symbol] = f"MPI_Fint {symbol} = static_cast<MPI_Fint>({constant.fortran_value});"
    return list(lines.values())


def definitions(abi: str) -> list[str]:
    kinds = [name.lower().removeprefix("mpi_") for name in tables.by_name("handles")]
    lines = []
    for row in tables.rows("module_symbols"):
        if row.one_of("abi", tables.by_name("abis")) != abi:
            continue
        if row["is"] == "handle":
            lines += handles(abi, row["symbol"])
            continue
        first, *others = dict.fromkeys(Template(pattern).substitute(kind=kind)
                                       for pattern in alternatives(row["symbol"]) for kind in kinds)
        target = first if row["is"].isdecimal() else row["is"]
        lines.append(f"void {first}(void*, int* size, MPI_Fint* ierror) {{ *size = {row['is']}; finish(ierror, 0); }}"
                     if target == first else f"ALIAS({first}, {target});")
        lines += [f"ALIAS({symbol}, {target});" for symbol in others]
    return lines
