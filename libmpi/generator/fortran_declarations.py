"""Writes mpif.h and the modules mpi and mpi_f08, for the standard ABI."""

from string import Template, ascii_lowercase

import tables
from fortran_model import Argument, Procedure, arguments, fortran_type, procedures

UNCHECKED = "!GCC$ ATTRIBUTES NO_ARG_CHECK ::"


def template(name: str) -> Template:
    return Template((tables.LIBMPI / "include" / name).read_text())


def constant_lines(constant: tables.Constant, f08: bool) -> list[str]:
    """Without f08 the lines suit both source forms."""
    declared = fortran_type(constant.type, f08)
    if f08 and constant.type in tables.by_name("handles"):
        return [f"{declared}, parameter :: {constant.name} = {constant.type}({constant.value})"]
    value = constant.core_value - 1 if "length" in constant.traits else constant.core_value
    return [f"{declared} {constant.name}", f"parameter ({constant.name} = {value})"]


def constants(f08: bool) -> str:
    return "\n".join(f"      {line}" for constant in tables.constants("standard") if "c_only" not in constant.traits
                     for line in constant_lines(constant, f08))


def declaration(argument: Argument, f08: bool) -> str:
    text = argument.declaration(f08)
    return f"{UNCHECKED} {argument.fortran_name}\n{text}" if argument.takes_any_type(f08) else text


def interface_body(procedure: Procedure, name: str, f08: bool) -> str:
    names = [each.fortran_name for each in procedure.arguments]
    lines = [declaration(each, f08) for each in procedure.arguments]
    if procedure.has_ierror:
        names.append("ierror")
        lines.append(f"integer{', optional' if f08 else ''}, intent(out) :: ierror")
    if not procedure.is_subroutine:
        lines.append(f"{fortran_type(procedure.returns, f08)} :: {name}")
    start = "subroutine" if procedure.is_subroutine else "function"
    listed = ", &\n".join(names)
    return "\n".join([f"{start} {name}({listed})", "import", "implicit none", *lines, f"end {start}"])


def f08_interface(procedure: Procedure, prefix: str) -> str:
    body = interface_body(procedure, f"{prefix}{procedure.name}_f08{'ts' if procedure.sections else ''}", f08=True)
    return f"interface {prefix}{procedure.generic_name}\n{body}\nend interface"


def callback_interface(callback: tables.Function) -> str:
    found = arguments(callback, tables.rows("callback_arguments"))
    names = [each.fortran_name for each in found]
    lines = [each.declaration(f08=True) for each in found]
    if callback.row["returns"] == "int":
        names.append("ierror")
        lines.append("integer :: ierror")
    return "\n".join([f"subroutine {callback.name}( &\n{', '.join(names)})", "import", *lines, "end subroutine"])


def for_each_handle(text: str) -> str:
    return "\n".join(text.format(handle=handle) for handle in tables.by_name("handles"))


def modules() -> str:
    everything = procedures("standard")
    callbacks = [callback for callback in tables.callbacks() if callback.row.one_of("fortran", ("f08", ""))]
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
                             for procedure in everything if not procedure.is_only_in_f08),
        callbacks="\n".join(map(callback_interface, callbacks)),
        f08_interfaces="\n".join(f08_interface(procedure, prefix) for prefix in ("", "P") for procedure in everything))


def unchecked_interface(procedure: Procedure) -> str:
    """Lets one file pass buffers of several types. The one-letter names fit the fixed source form.

    A profiler's MPI_Send includes mpif.h too, and can hold an interface of its own name only if that is generic. The
    specific procedure, MPI_Send_, is one of the library's that calls MPI_Send."""
    names = list(ascii_lowercase[:len(procedure.arguments) + 1])
    texts = [name for name, each in zip(names, procedure.arguments) if each.is_text]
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
