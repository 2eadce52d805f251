"""Writes the functions that Fortran programs call. Each passes its arguments through the converters of
fortran/arguments.hpp to the C function."""

import re
from string import Template

import module_symbols
import tables
from fortran_model import Procedure, procedures

CALLER = "const Caller caller{__builtin_return_address(0)};"


def c_parameters(procedure: Procedure) -> dict[str, str]:
    """Each declaration under its name. gfortran passes the lengths of strings last."""
    found = {each.parameter.name: each.expand("received", f08=False) for each in procedure.arguments}
    if procedure.has_ierror:
        found["ierror"] = "MPI_Fint* ierror"
    lengths = [f"{each.parameter.name}_length" for each in procedure.arguments if each.is_text]
    return found | {length: f"std::size_t {length}" for length in lengths}


def specific_of_mpif(procedure: Procedure) -> str:
    """What mpif.h's generic interface resolves to. The call goes through the dynamic linker, so a profiler gets it."""
    name, parameters = procedure.name.lower(), c_parameters(procedure)
    return f"void {name}__({', '.join(parameters.values())}) {{ {CALLER} {name}_({', '.join(parameters)}); }}"


def definition(procedure: Procedure, c_prefix: str, f08: bool) -> tuple[str, str]:
    """The return type, and all that follows the name."""
    parameters = ", ".join(c_parameters(procedure).values())
    call = f"{c_prefix}{procedure.callee}({', '.join(each.expand('converted', f08) for each in procedure.c_arguments)})"
    if not procedure.is_subroutine:
        return procedure.returns, f"({parameters}) {{ return {call}; }}"
    ierror = "ierror" if procedure.has_ierror else "nullptr"
    return "void", f"({parameters}) {{ {CALLER} finish({ierror}, {call}); }}"


def definition_for_sections(procedure: Procedure, plain: str) -> str:
    """It makes an address of each descriptor, and calls the procedure that takes addresses."""
    parameters = c_parameters(procedure)
    names = [*parameters, "", ""]
    request = "request" if procedure.returns_request else "nullptr"
    passed = {name: "&code" if name == "ierror" else name for name in parameters}
    statements = [CALLER, "MPI_Fint code = MPI_SUCCESS; {"]
    for argument in procedure.sections:
        name = argument.parameter.name
        count, datatype = names[names.index(name) + 1:][:2]
        address = Template(argument.row["section"]).substitute(name=name, count=count, datatype=datatype,
                                                               request=request)
        statements.append(f"const auto {name}_address = {address};")
        parameters[name], passed[name] = f"const Descriptor* {name}", f"{name}_address"
    statements.append(f"{plain}({', '.join(passed.values())}); }} finish(ierror, code);")
    return f"({', '.join(parameters.values())}) {{ {' '.join(statements)} }}"


def symbols(procedure: Procedure) -> list[tuple[str, bool]]:
    """Its names for the linker, each with whether it is mpi_f08's."""
    name = procedure.name.lower()
    found = [] if procedure.is_only_in_f08 else [(f"{name}_", False)]
    if procedure.has_cptr_name:
        found.append((f"{name}_cptr_", False))
    return [*found, (f"{name}_f08_", True)]


def aliases(symbol: str, rules: str) -> list[str]:
    """Its names with and without the prefix for profilers, and what the ABI's rules make of them."""
    names = [symbol, f"p{symbol}"]
    for pattern, _, replacement in (rule.partition("=") for rule in rules.split()):
        names += [re.sub(pattern, replacement, name) for name in names]
    return list(dict.fromkeys(names))


def calls(abi: str) -> str:
    row = tables.by_name("abis")[abi]
    c_prefix = "P" if row.one_of("fortran_calls", ("MPI_", "PMPI_")) == "PMPI_" else ""
    lines = []

    def define(symbol: str, returns: str, rest: str, defined: dict[str, str], f08: bool) -> str:
        target = defined.setdefault(rest, f"p{symbol}")
        if target == f"p{symbol}":
            lines.append(f"{returns} {target}{rest}")
        lines.extend(f"ALIAS({name}, {target});" for name in aliases(symbol, row["f08_aliases"] if f08 else "")
                     if name != target)
        return target

    for procedure in procedures(abi):
        defined: dict[str, str] = {}
        for symbol, f08 in symbols(procedure):
            plain = define(symbol, *definition(procedure, c_prefix, f08), defined, f08)
        if row.is_yes("sections") and procedure.sections:
            define(f"{procedure.name.lower()}_f08ts_", "void", definition_for_sections(procedure, plain), defined, True)
        if row.is_yes("modules") and procedure.is_declared_in_mpif:
            lines.append(specific_of_mpif(procedure))
    return "\n".join([*lines, *module_symbols.definitions(abi), ""])
