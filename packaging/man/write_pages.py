"""write_pages.py BIN MAN: writes the manual pages of the programs in BIN into the folder MAN.

A page is the program's --help, followed by the sections in this folder's file of the same name, if there is one.
help2man cannot do it: it knows neither subcommands nor the layout of CLI11.
"""

import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SEE_ALSO = "mpictl(1) mpictl-submit(1) mpicc(1) mpid.toml(5) mpid(8)"
WRAPPERS = ["mpicxx", "mpic++", "mpifort", "mpif90", "mpif77"]


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def verbatim(lines: str) -> str:
    return f".PP\n.EX\n{escaped(lines)}\n.EE\n"


def term_list(lines: str) -> str:
    """Each entry is a term, two blanks or a line break, and its explanation."""
    entries = [re.split(r"\s{2,}", entry.strip(), maxsplit=1) for entry in re.split(r"\n(?=  \S)", lines)]
    return "".join(f".TP\n\\fB{escaped(term.replace(',-', ', -'))}\\fR\n{escaped(' '.join(' '.join(rest).split()))}\n"
                   for term, *rest in entries)


def sections_of_help(text: str) -> str:
    synopsis, description, others = "", "", ""
    for block in re.split(r"\n\n+|\n(?=[A-Z][^\n]*:\n)", text.strip()):
        heading, _, body = block.partition("\n")
        if block.startswith("Usage: "):
            synopsis = escaped(block.removeprefix("Usage: ")).replace("\n", "\n.br\n") + "\n"
        elif heading.endswith(":") and body:
            title = heading[:-1].upper().replace("POSITIONALS", "OPERANDS")
            others += f".SH {escaped(title)}\n" + (verbatim(body) if title.startswith("EXAMPLE") else term_list(body))
        else:
            description += verbatim(block) if block.startswith(" ") else f".PP\n{escaped(block)}\n"
    return f".SH SYNOPSIS\n{synopsis}.SH DESCRIPTION\n{description}{others}"


def sections_of_settings(template: str) -> str:
    """The commented file has "## HEADING", and for each setting "# HELP" lines and "#KEY = DEFAULT"."""
    sections = ""
    for heading, help_text, setting in re.findall(r"^## (.*)|((?:^# .*\n)+)#(\w+ = .*)", template, re.MULTILINE):
        explanation = escaped(" ".join(line[2:] for line in help_text.splitlines()))
        sections += f".SH {heading.upper()}\n" if heading else f".TP\n\\fB{escaped(setting)}\\fR\n{explanation}\n"
    return sections


class Manual:
    def __init__(self, folder: Path, version: str) -> None:
        self.folder = folder
        self.version = version

    def path(self, page: str) -> Path:
        path = self.folder / f"man{page[-1]}" / page
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, page: str, summary: str, before: str = "", after: str = "", related: str = SEE_ALSO) -> None:
        name, section = page.rsplit(".", 1)
        written = (HERE / page).read_text() if (HERE / page).exists() else ""
        others = [other.replace("(", " (") for other in related.split() if other != f"{name}({section})"]
        self.path(page).write_text(
            f'.TH {escaped(name.upper())} {section} "" "mpid {self.version}" "mpid manual"\n.nh\n.ad l\n'
            f".SH NAME\n{escaped(name)} \\- {escaped(summary)}\n{before}{written}{after}"
            ".SH SEE ALSO\n" + ",\n".join(f".BR {escaped(other)}" for other in others) + "\n")

    def alias(self, name: str, page: str) -> None:
        self.path(f"{name}.1").unlink(missing_ok=True)
        self.path(f"{name}.1").symlink_to(page)


def main(programs: Path, folder: Path) -> None:
    mpictl = programs / "mpictl"
    manual = Manual(folder, output_of(mpictl, "--version").split()[-1])
    overview = output_of(mpictl, "--help")
    commands = re.findall(r"^  (\w+) +(.*)", overview.partition("Commands:")[2].partition("\n\n")[0], re.MULTILINE)
    for command, summary in commands:
        sections = sections_of_help(output_of(mpictl, command, "--help"))
        manual.write(f"mpictl-{command}.1", summary[0].lower() + summary[1:], sections)
    related = " ".join(f"mpictl-{command}(1)" for command, _ in commands) + " mpid.toml(5) mpid(8)"
    manual.write("mpictl.1", "run and manage MPI jobs", sections_of_help(overview), related=related)
    manual.write("mpid.8", "the MPI job daemon", sections_of_help(output_of(programs / "mpid", "--help")))
    manual.write("mpid.toml.5", "the settings of mpid",
                 after=sections_of_settings(output_of(mpictl, "config", "--template")))
    manual.write("mpicc.1", "compile and link MPI programs")
    for wrapper in WRAPPERS:
        if (programs / wrapper).exists():
            manual.alias(wrapper, "mpicc.1")
    if (programs / "mpiexec").exists():
        manual.write("mpiexec.1", "start an MPI job, in the words of other launchers",
                     sections_of_help(output_of(programs / "mpiexec", "--help")))
        manual.alias("mpirun", "mpiexec.1")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
