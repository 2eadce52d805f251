"""generate.py OUTPUT WHAT [ARGUMENT...]: writes the mechanical parts of libmpi from the tables."""

import sys
from collections.abc import Callable
from pathlib import Path

import c_header
import entry_points
import fortran_calls
import fortran_declarations
import translations

GENERATORS: dict[str, Callable[..., str]] = {
    "header": c_header.header,
    "error_codes": translations.error_codes,
    "predefined_handles": translations.predefined_handles,
    "entry_points": entry_points.entry_points,
    "fortran_support": c_header.fortran_support_header,
    "fortran_calls": fortran_calls.calls,
    "mpif": fortran_declarations.mpif,
    "modules": fortran_declarations.modules,
}


def main(output: Path, what: str, arguments: list[str]) -> None:
    text = GENERATORS[what](*arguments)
    if not output.exists() or output.read_text() != text:  # an untouched file causes no rebuild
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
