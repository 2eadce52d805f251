import re
from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"


def marked_lines(name, case):
    """"FILE:LINE" of each line in that function which ends with a comment "here"."""
    found, inside = [], False
    for number, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1):
        if start := re.match(r"(?:static \w+\*?|subroutine) (\w+)\(", line):
            inside = start[1] == case
        if inside and line.endswith(("// here", "! here")):
            found.append(f"{name}:{number}")
    assert found, case
    return found
