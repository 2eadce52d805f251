"""Writes the functions that Fortran programs call. Each passes its arguments through the converters of
fortran/arguments.hpp to the C function."""

from fortran_model import Argument, Procedure, Role, procedures, takes_command_line

# The arguments that need more than their role's converter.
BY_NAME = {
    "argv": "ArgumentLists(argv, argv_length, 1, *root, *comm)",
    "array_of_argv": "ArgumentLists(array_of_argv, array_of_argv_length, *count, *root, *comm)",
    "array_of_commands": "TextList(array_of_commands, array_of_commands_length, at_root(*count, *root, *comm))",
    "array_of_errcodes": "error_codes(array_of_errcodes)",
    "array_of_indices": "Indices(array_of_indices, outcount)",
    "buflen": "TextLength(buflen)",
    "pset_len": "TextLength(pset_len)",
    "weights": "edge_weights(weights)",
    "destweights": "edge_weights(destweights)",
    "sourceweights": "edge_weights(sourceweights)",
}
KEEP_LEADING_BLANKS = ("comm_name", "type_name", "win_name", "filename", "string")


def array_length(argument: Argument, procedure: Procedure) -> str:
    names = [each.name for each in procedure.arguments]
    if argument.name in ("sendtypes", "recvtypes") and "neighbor" in procedure.name.lower():
        return f"neighbor_counts(*comm).{'destinations' if argument.name == 'sendtypes' else 'sources'}"
    if argument.name in ("sendtypes", "recvtypes"):
        return "peer_count(*comm, sendbuf)" if argument.name == "sendtypes" else "peer_count(*comm, recvbuf)"
    if "root" in names:
        return "at_root(*count, *root, *comm)"
    return "*" + next(name for name in ("count", "incount", "max_datatypes") if name in names)


def converted_handle(argument: Argument, procedure: Procedure) -> str:
    kind = argument.base.removeprefix("MPI_")
    if argument.by_value:
        return f"{kind}::to_c(*{argument.name})"
    if argument.is_array:
        converter = "InputHandles" if argument.is_input else "Handles"
        return f"{converter}<{kind}>({argument.name}, {array_length(argument, procedure)})"
    return f"Handle<{kind}>({argument.name})"


def converted(argument: Argument, procedure: Procedure, f08: bool) -> str:
    name = argument.name
    if name in BY_NAME:
        return BY_NAME[name]
    if argument.role == Role.HANDLE:
        return converted_handle(argument, procedure)
    if argument.role == Role.TEXT and argument.is_input:
        return f"{'Name' if name in KEEP_LEADING_BLANKS else 'Text'}({name}, {name}_length)"
    if argument.role == Role.TEXT:
        return f"TextResult({name}, {name}_length)"
    if name == "indx" and not argument.is_array:
        return "Index(indx)"
    if name == "buffer_addr" and not f08:
        return "unwanted_address(buffer_addr)"
    converter = {Role.BUFFER: "address_of", Role.STATUS: "status_of", Role.PROCEDURE: "procedure_of"}.get(argument.role)
    return f"{converter}({name})" if converter else "*" * argument.by_value + name


def c_parameter(argument: Argument) -> str:
    base = "MPI_Fint" if argument.role == Role.HANDLE else argument.base
    return f"int {argument.name}[][3]" if argument.name == "ranges" else f"{base}* {argument.name}"


def c_parameters(procedure: Procedure) -> list[str]:
    return [*map(c_parameter, procedure.arguments), *["MPI_Fint* ierror"] * procedure.has_ierror,
            *(f"std::size_t {each.name}_length" for each in procedure.arguments if each.role == Role.TEXT)]


def specific_of_mpif(procedure: Procedure) -> str:
    """What mpif.h's generic interface resolves to. The call goes through the dynamic linker, so a profiler gets it."""
    name, parameters = procedure.name.lower(), c_parameters(procedure)
    arguments = ", ".join(each.split()[-1] for each in parameters)
    return f"void {name}__({', '.join(parameters)}) {{ {name}_({arguments}); }}"


def definition(procedure: Procedure, c_prefix: str, f08: bool) -> tuple[str, str]:
    """The return type, and all that follows the name."""
    parameters = c_parameters(procedure)
    arguments = [*["{}", "{}"] * takes_command_line(procedure.function),
                 *(converted(each, procedure, f08) for each in procedure.arguments)]
    call = f"{c_prefix}{procedure.function.name}({', '.join(arguments)})"
    if not procedure.is_subroutine:
        return procedure.function.returns, f"({', '.join(parameters)}) {{ return {call}; }}"
    return "void", f"({', '.join(parameters)}) {{ finish({'ierror' if procedure.has_ierror else 'nullptr'}, {call}); }}"


def symbols(procedure: Procedure, abi: str) -> list[tuple[str, bool]]:
    """Its names for the linker, each with whether it is mpi_f08's."""
    name = procedure.name.lower()
    found = [] if procedure.is_large_count else [(f"{name}_", False)]
    if found and any(each.name == "baseptr" for each in procedure.arguments):
        found.append((f"{name}_cptr_", False))
    return found + [(f"{name}_f08_", True)] * (abi == "standard")


def calls(abi: str) -> str:
    # A profiler of the C functions sees Fortran's calls, except under Open MPI, whose profilers wrap both languages.
    c_prefix = "P" if abi == "openmpi" else ""
    lines = []
    for procedure in procedures(abi):
        defined: dict[str, str] = {}
        for symbol, f08 in symbols(procedure, abi):
            returns, rest = definition(procedure, c_prefix, f08)
            target = defined.setdefault(rest, f"p{symbol}")
            lines.append(f"{returns} {target}{rest}" if target == f"p{symbol}" else f"ALIAS(p{symbol}, {target});")
            lines.append(f"ALIAS({symbol}, {target});")
        if abi == "standard" and procedure.is_declared_in_mpif:
            lines.append(specific_of_mpif(procedure))
    return "\n".join([*lines, ""])
