"""Checks that includes point only down the layers, which it reads from docs/architecture.md."""

import re
from collections.abc import Iterator
from pathlib import Path

from tidy import ROOT

INCLUDE = re.compile(r'^#include "((?:libmpi|mpid|mpictl|tests)/[^"]+)"', re.MULTILINE)
SHARED_WITH_LIBMPI = "mpid/base/"


def read_layers() -> list[list[str]]:
    """The folders of each layer, from the top: those of the runtime, then those of libmpi."""
    text = (ROOT / "docs/architecture.md").read_text()
    table = text.partition("## The runtime's folders")[2].partition("\n## ")[0]
    drawing = text.partition("## libmpi")[2].split("```")[1]
    runtime = [re.findall("`(.*?)`", row.split("|")[1]) for row in table.splitlines() if row.startswith("| `")]
    library = [re.match(r"(\w+/ )*", row + " ") for row in drawing.splitlines()]
    return runtime + [[f"libmpi/{name}" for name in row[0].split()] for row in library if row and row[0]]


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[:1 if path.startswith("mpictl/") else 2]) + "/"


def findings_in(files: list[Path]) -> Iterator[str]:
    depth_of = {folder: depth for depth, layer in enumerate(read_layers()) for folder in layer}
    for file in files:
        path = str(file.relative_to(ROOT))
        own = folder_of(path)
        if not path.startswith(("libmpi/", "mpid/", "mpictl/")):
            continue
        if own not in depth_of:
            yield f"{path}: docs/architecture.md gives {own} no layer"
            continue
        for header in INCLUDE.findall(file.read_text()):
            other = folder_of(header)
            same_side = own.startswith("libmpi/") == other.startswith("libmpi/")
            if other != SHARED_WITH_LIBMPI and not (same_side and depth_of.get(other, -1) >= depth_of[own]):
                yield f"{path}: {own} may not include {header}"
