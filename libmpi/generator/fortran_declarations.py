"""Writes mpif.h and the modules mpi and mpi_f08, for the standard ABI."""

from dataclasses import replace
from string import Template, ascii_lowercase

import tables
from fortran_model import HANDLES, Argument, Procedure, Role, argument, procedures

KINDS = {"MPI_Aint": "(MPI_ADDRESS_KIND)", "MPI_Count": "(MPI_COUNT_KIND)", "MPI_Offset": "(MPI_OFFSET_KIND)"}
UNCHECKED = "!GCC$ ATTRIBUTES NO_ARG_CHECK ::"
DIMENSIONS = {"ranges": "(3, *)", "array_of_argv": "(count, *)"}


def template(name: str) -> Template:
    return Template((tables.LIBMPI / "include" / name).read_text())


def constants(f08: bool) -> str:
    """Without f08 the lines suit both source forms."""
    lines = []
    for constant in tables.constants("standard"):
        name = constant.name
        if name.startswith("MPI_T_") or constant.type.endswith("*"):
            continue
        if f08 and constant.type in HANDLES:
            lines.append(f"type({constant.type}), parameter :: {name} = {constant.type}({constant.value})")
        else:
            value = constant.core_value - name.startswith("MPI_MAX_")  # a Fortran string has no terminator
            lines += [f"integer{KINDS.get(constant.type, '')} {name}", f"parameter ({name} = {value})"]
    return "\n".join(f"      {line}" for line in lines)


def fortran_name(each: Argument) -> str:
    return "index" if each.name == "indx" else each.name


def type_and_dimensions(each: Argument, f08: bool) -> tuple[str, str]:
    dimensions = DIMENSIONS.get(each.name, "(*)" if each.is_array else "")
    if each.role == Role.STATUS and (each.base == "MPI_Fint" or each.base == "MPI_Status" and not f08):
        return "integer", "(MPI_STATUS_SIZE, *)" if each.is_array else "(MPI_STATUS_SIZE)"
    if each.role == Role.BUFFER or each.role == Role.ADDRESS and not f08:
        return "type(*)", "(*)"
    if each.role == Role.HANDLE and f08:
        return f"type({each.base})", dimensions
    return {Role.ADDRESS: "type(c_ptr)", Role.LOGICAL: "logical", Role.PROCEDURE: "external", Role.TEXT: "character(*)",
            Role.STATUS: "type(MPI_Status)"}.get(each.role, f"integer{KINDS.get(each.base, '')}"), dimensions


def declaration(each: Argument, f08: bool) -> str:
    """Unless an argument is a target, the compiler assumes that no later call, such as MPI_Wait, touches it."""
    kind, dimensions = type_and_dimensions(each, f08)
    is_kept = each.role == Role.BUFFER or each.name == "extra_state" and not each.by_value
    attributes = ", intent(in)" * each.is_input + ", target" * is_kept
    text = f"{kind}{attributes} :: {fortran_name(each)}{dimensions}"
    return f"{UNCHECKED} {each.name}\n{text}" if kind == "type(*)" else text


def interface_body(procedure: Procedure, name: str, f08: bool) -> str:
    names = ", &\n".join([*map(fortran_name, procedure.arguments), *["ierror"] * procedure.has_ierror])
    returns = procedure.function.returns
    start = "subroutine" if procedure.is_subroutine else "function"
    lines = [f"{start} {name}({names})", "import", "implicit none"]
    lines += [declaration(each, f08) for each in procedure.arguments]
    if procedure.has_ierror:
        lines.append(f"integer{', optional' if f08 else ''}, intent(out) :: ierror")
    if not procedure.is_subroutine:
        lines.append(f"{'double precision' if returns == 'double' else 'integer' + KINDS[returns]} :: {name}")
    return "\n".join([*lines, f"end {start}"])


def kinds_of(procedure: Procedure) -> list[bool]:
    return [each.base in KINDS for each in procedure.arguments]


def f08_interfaces(everything: list[Procedure], prefix: str) -> str:
    """A large-count procedure shares its twin's generic name, if their arguments tell them apart."""
    by_name = {procedure.name: procedure for procedure in everything}
    blocks = []
    for procedure in everything:
        twin = by_name[procedure.name.removesuffix("_c")]
        generic = twin.name if kinds_of(twin) != kinds_of(procedure) else procedure.name
        body = interface_body(procedure, f"{prefix}{procedure.name}_f08", f08=True)
        blocks.append(f"interface {prefix}{generic}\n{body}\nend interface")
    return "\n".join(blocks)


def callback_declaration(each: Argument) -> str:
    """Data comes as a C pointer, and any other void* is an address-sized integer. The standard states no intents."""
    if each.name.endswith(("vec", "buf")):
        return f"type(c_ptr), value :: {each.name}"
    if each.base == "void":
        return f"integer(MPI_ADDRESS_KIND) :: {each.name}"
    return declaration(replace(each, is_input=False), f08=True)


def callback_interface(callback: tables.Function) -> str:
    arguments = [argument(parameter) for parameter in callback.parameters]
    lines = [callback_declaration(each) for each in arguments]
    names = [each.name for each in arguments]
    if callback.returns == "int":
        names.append("ierror")
        lines.append("integer :: ierror")
    return "\n".join([f"subroutine {callback.name}( &\n{', '.join(names)})", "import", *lines, "end subroutine"])


def for_each_handle(text: str) -> str:
    return "\n".join(text.format(handle=handle) for handle in HANDLES)


def modules() -> str:
    everything = procedures("standard")
    callbacks = [callback for callback in tables.functions("callbacks")
                 if not callback.name.startswith(("MPI_T_", "MPI_Copy_", "MPI_Delete_"))]
    return template("modules.f90.in").substitute(
        common=(tables.LIBMPI / "include" / "common.f.in").read_text(),
        handle_types=for_each_handle("type, bind(c) :: {handle}\ninteger(c_int) :: MPI_VAL\nend type"),
        equal=for_each_handle("module procedure equal_{handle}"),
        unequal=for_each_handle("module procedure unequal_{handle}"),
        comparisons="\n".join(for_each_handle(
            f"elemental logical function {name}_{{handle}}(a, b)\ntype({{handle}}), intent(in) :: a, b\n"
            f"{name}_{{handle}} = a%MPI_VAL {operator} b%MPI_VAL\nend function")
            for name, operator in (("equal", "=="), ("unequal", "/="))),
        constants=constants(f08=False),
        f08_constants=constants(f08=True),
        interfaces="\n".join(interface_body(procedure, prefix + procedure.name, f08=False) for prefix in ("", "P")
                             for procedure in everything if not procedure.is_large_count),
        callbacks="\n".join(map(callback_interface, callbacks)),
        f08_interfaces="\n".join(f08_interfaces(everything, prefix) for prefix in ("", "P")))


def unchecked_interface(procedure: Procedure) -> str:
    """Lets one file pass buffers of several types. The one-letter names fit the fixed source form.

    A profiler's MPI_Send includes mpif.h too, and can hold an interface of its own name only if that is generic. The
    specific procedure, MPI_Send_, is one of the library's that calls MPI_Send."""
    names = list(ascii_lowercase[:len(procedure.arguments) + 1])
    texts = [name for name, each in zip(names, procedure.arguments) if each.role == Role.TEXT]
    others = ",".join(name for name in names if name not in texts)
    return "\n".join([f"      interface {procedure.name}", f"      subroutine {procedure.name}_({','.join(names)})",
                      f"{UNCHECKED} {others}", f"      integer, target :: {others}",
                      *(f"      character*(*) {name}" for name in texts), "      end subroutine",
                      "      end interface"])


def mpif() -> str:
    return template("mpif.h.in").substitute(
        common=(tables.LIBMPI / "include" / "common.f.in").read_text(),
        constants=constants(f08=False),
        interfaces="\n".join(unchecked_interface(procedure) for procedure in procedures("standard")
                             if procedure.is_declared_in_mpif))
