"""Checks that each header compiles alone. A success is cached, by the content of all that the header includes."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import BUILD, ROOT, Commands, Inputs, cache_entry, scan_inputs


def first_include(source: Path) -> Path | None:
    """The header that the source opens with. To compile the source is to compile that header alone."""
    opening = re.match(r'(?:\s*//.*\n)*\s*#include "(.*)"', source.read_text())
    return ROOT / opening[1] if opening else None


def command_for(header: Path, command_of_source: list[str]) -> list[str]:
    compiler_and_flags = command_of_source[:command_of_source.index("-c")]
    language = "c++" if compiler_and_flags[0].startswith("clang++") else "c"
    return [*compiler_and_flags, "-w", "-x", language, "-c", str(header)]


def compile_alone(header: Path, command: list[str], inputs: set[Path] | None) -> str:
    """Returns the first error, or nothing."""
    entry = cache_entry("headers", header, command, inputs) if inputs else None
    if entry and entry.exists():
        return ""
    result = subprocess.run([*command, "-fsyntax-only", "-ferror-limit=1"], cwd=BUILD, text=True, capture_output=True)
    if result.returncode != 0:
        return f"{header} does not compile alone:\n{result.stderr}".replace(f"{ROOT}/", "")
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        entry.touch()
    return ""


def findings_in(wanted: list[Path], source_commands: Commands, source_inputs: Inputs) -> list[str]:
    """Each header gets the flags of a source that includes it: if there is one, of a source in its own folder."""
    proved = set(map(first_include, source_commands))
    findings, commands = [], {}
    for header in (file for file in wanted if file.suffix in (".h", ".hpp") and file not in proved):
        if users := [source for source in source_inputs if header in source_inputs[source]]:
            nearest = min(users, key=lambda source: (source.parent != header.parent, source))
            commands[header] = command_for(header, source_commands[nearest])
        else:
            findings.append(f"{header.relative_to(ROOT)} is included by no source that preprocesses\n")
    inputs = scan_inputs(commands)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings += pool.map(lambda header: compile_alone(header, commands[header], inputs.get(header)), commands)
    return list(filter(None, findings))
