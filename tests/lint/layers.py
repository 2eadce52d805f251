"""Checks that includes point only down the layers, which it reads from docs/architecture.md."""

import re
from collections.abc import Iterator
from pathlib import Path

from tidy import ROOT

INCLUDE = re.compile(r'^#include "((?:libmpi|mpid|mpictl|tests)/[^"]+)"', re.MULTILINE)
SHARED_WITH_LIBMPI = "mpid/base/"
SUPERVISOR = "mpid/supervisor/"
SUPERVISOR_MAIN = SUPERVISOR + "main.cpp"
SHARED_IN_SUPERVISOR = SUPERVISOR + "common/"
TRANSPORT = "libmpi/transport/"
SOCKETS_FOR_PORTS = TRANSPORT + "tcp/address.hpp"  # a port of MPI_Open_port is a TCP socket, whatever the transport


def table_of_folders(text: str, heading: str) -> list[list[str]]:
    table = text.partition(heading)[2].partition("\n## ")[0]
    return [re.findall("`(.*?)`", row.split("|")[1]) for row in table.splitlines() if row.startswith("| `")]


def read_layers() -> list[list[str]]:
    """The folders of each layer, from the top: those of the runtime, then those of libmpi."""
    text = (ROOT / "docs/architecture.md").read_text()
    runtime = table_of_folders(text, "## The runtime's folders")
    supervisor = [[SUPERVISOR + name for name in row] for row in table_of_folders(text, "## The supervisor's folders")]
    below_main = runtime.index([SUPERVISOR]) + 1
    runtime[below_main:below_main] = supervisor
    drawing = text.partition("## libmpi")[2].split("```")[1]
    library = [re.match(r"(\w+/ )*", row + " ") for row in drawing.splitlines()]
    return runtime + [[f"libmpi/{name}" for name in row[0].split()] for row in library if row and row[0]]


def folder_of(path: str) -> str:
    if path.startswith(SUPERVISOR):
        return path.rpartition("/")[0] + "/"
    return "/".join(path.split("/")[:1 if path.startswith("mpictl/") else 2]) + "/"


def role_of(folder: str) -> str | None:
    """`lead` for the supervisor's lead/ and the folders in it, and so on. None for all that no single role owns."""
    if folder.startswith(SUPERVISOR) and folder not in (SUPERVISOR, SHARED_IN_SUPERVISOR):
        return folder.split("/")[2]
    return None


def may_include(own: str, other: str, depth_of: dict[str, int]) -> bool:
    if other in (own, SHARED_WITH_LIBMPI):
        return True
    if own.startswith("libmpi/") != other.startswith("libmpi/"):
        return False
    if own.startswith("libmpi/"):
        return depth_of.get(other, -1) >= depth_of[own]
    if other.startswith(SUPERVISOR) and not own.startswith(SUPERVISOR):
        return False
    if role_of(own) and role_of(other) and role_of(own) != role_of(other):
        return False
    return depth_of.get(other, -1) > depth_of[own]


def reaches_past_seam(path: str, header: str) -> bool:
    """Whether a file outside transport/ includes the header of one particular transport."""
    is_particular = header.startswith(TRANSPORT) and "/" in header.removeprefix(TRANSPORT)
    return is_particular and not path.startswith(TRANSPORT) and header != SOCKETS_FOR_PORTS


def findings_in_text(path: str, text: str, layers: list[list[str]]) -> Iterator[str]:
    depth_of = {folder: depth for depth, layer in enumerate(layers) for folder in layer}
    own = folder_of(path)
    if own not in depth_of:
        yield f"{path}: docs/architecture.md gives {own} no layer"
    elif own == SUPERVISOR and path != SUPERVISOR_MAIN:
        yield f"{path}: only main.cpp may be directly in {own}"
    else:
        for header in INCLUDE.findall(text):
            if not may_include(own, folder_of(header), depth_of) or reaches_past_seam(path, header):
                yield f"{path}: {own} may not include {header}"


def findings_in(files: list[Path]) -> Iterator[str]:
    layers = read_layers()
    for file in files:
        path = str(file.relative_to(ROOT))
        if path.startswith(("libmpi/", "mpid/", "mpictl/")):
            yield from findings_in_text(path, file.read_text(), layers)
