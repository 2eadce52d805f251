"""Writes the functions that Fortran programs call. Each passes its arguments through the converters of
fortran/arguments.hpp to the C function."""

import tables
from fortran_model import Procedure, procedures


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
    return f"void {name}__({', '.join(parameters.values())}) {{ {name}_({', '.join(parameters)}); }}"


def definition(procedure: Procedure, c_prefix: str, f08: bool) -> tuple[str, str]:
    """The return type, and all that follows the name."""
    parameters = ", ".join(c_parameters(procedure).values())
    call = f"{c_prefix}{procedure.callee}({', '.join(each.expand('converted', f08) for each in procedure.c_arguments)})"
    if not procedure.is_subroutine:
        return procedure.returns, f"({parameters}) {{ return {call}; }}"
    return "void", f"({parameters}) {{ finish({'ierror' if procedure.has_ierror else 'nullptr'}, {call}); }}"


def symbols(procedure: Procedure, with_f08: bool) -> list[tuple[str, bool]]:
    """Its names for the linker, each with whether it is mpi_f08's."""
    name = procedure.name.lower()
    found = [] if procedure.is_only_in_f08 else [(f"{name}_", False)]
    if procedure.has_cptr_name:
        found.append((f"{name}_cptr_", False))
    if with_f08:
        found.append((f"{name}_f08_", True))
    return found


def calls(abi: str) -> str:
    row = tables.by_name("abis")[abi]
    c_prefix = "P" if row.one_of("fortran_calls", ("MPI_", "PMPI_")) == "PMPI_" else ""
    has_modules = row.is_yes("modules")
    lines = []
    for procedure in procedures(abi):
        defined: dict[str, str] = {}
        for symbol, f08 in symbols(procedure, with_f08=has_modules):
            returns, rest = definition(procedure, c_prefix, f08)
            target = defined.setdefault(rest, f"p{symbol}")
            lines.append(f"{returns} {target}{rest}" if target == f"p{symbol}" else f"ALIAS(p{symbol}, {target});")
            lines.append(f"ALIAS({symbol}, {target});")
        if has_modules and procedure.is_declared_in_mpif:
            lines.append(specific_of_mpif(procedure))
    return "\n".join([*lines, ""])
