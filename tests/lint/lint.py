"""Runs every linter and type check on the files named, or on all of the project's. Any finding is a failure."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import headers
import layers
import tidy
from tidy import CACHE, ROOT

SHELL_SCRIPT = re.compile(rb"#!.*\b(ba)?sh\b|# shellcheck shell=")


def files_below(folder: Path) -> list[Path]:
    """The project's files, also in an unpacked tarball."""
    files: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not re.fullmatch(r"build.*|\.git|.*cache_*", name)]
        files += [Path(parent, name) for name in names]
    return sorted(file for file in files if not file.is_symlink())


def passes(command: list[str], files: Sequence[Path]) -> bool:
    return not files or subprocess.run([*command, *(file.relative_to(ROOT) for file in files)]).returncode == 0


def types_check(files: list[Path]) -> bool:
    """Each folder is checked by itself, since several have a conftest.py. Tests need no annotations."""
    results = []
    for folder in sorted({file.parent for file in files}):
        is_test = folder.is_relative_to(ROOT / "tests") and folder != Path(__file__).resolve().parent
        cache = CACHE / "mypy" / "-".join(folder.relative_to(ROOT).parts)
        options = ["--ignore-missing-imports"] if is_test else ["--strict"]
        command = [sys.executable, "-m", "mypy", "--no-error-summary", f"--cache-dir={cache}", *options]
        results.append(passes(command, [file for file in files if file.parent == folder]))
    return all(results)


def is_c_or_cpp(file: Path) -> bool:
    return file.suffix in (".c", ".h", ".cpp", ".hpp")


def clang_verdicts(files: list[Path]) -> dict[str, bool]:
    """Of the checks that compile. A header's flags come from a source that includes it, so all sources are scanned."""
    if not files:
        return {}
    tidy.generate_headers()
    commands = tidy.compile_commands([file for file in {*files_below(ROOT), *files} if file.suffix in (".c", ".cpp")])
    inputs = tidy.scan_inputs(commands)
    verdicts = {}
    for name, check in ("the check of headers", headers.findings_in), ("clang-tidy", tidy.findings_in):
        findings = check(files, commands, inputs)
        print("".join(findings), end="", flush=True)
        verdicts[name] = not findings
    return verdicts


def layers_pass(files: list[Path]) -> bool:
    findings = list(layers.findings_in(files))
    print("".join(f"{finding}\n" for finding in findings), end="")
    return not findings


def main(arguments: list[str]) -> int:
    named = [Path(argument).resolve() for argument in arguments] or [ROOT]
    for path in named:
        if not path.exists() or not path.is_relative_to(ROOT):
            sys.exit(f"lint: {path} is not in the project")
    os.chdir(ROOT)
    files = [file for path in named for file in (files_below(path) if path.is_dir() else [path])]
    python = [file for file in files if file.suffix == ".py"]
    compiled = list(filter(is_c_or_cpp, files))
    verdicts = {
        "clang-format": passes(["clang-format-19", "--dry-run", "--Werror"], compiled),
        "the check of layers": layers_pass(compiled),
        "shellcheck": passes(["shellcheck", "-x"], [file for file in files if SHELL_SCRIPT.match(file.read_bytes())]),
        "flake8": passes([sys.executable, "-m", "flake8"], python),
        "mypy": types_check(python),
        **clang_verdicts(compiled),
    }
    failed = [name for name, passed in verdicts.items() if not passed]
    print(f"lint: {', '.join(failed)} found fault" if failed else f"lint: {len(files)} files are clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
