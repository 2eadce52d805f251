"""clang-tidy, with its findings cached by the content of all that it reads, wherever the checkout lies."""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mpid"
TIDY = "clang-tidy-19"
ONLY_FOR_THE_BUILD = {"-Werror", "-flto", "-ffat-lto-objects", "-fno-lto"}  # so CI and a developer share the cache
FINDING_START = re.compile(r"^(?=(?:\S+:\d+:\d+: )?(?:warning|error|fatal error): )", re.MULTILINE)

Commands = dict[Path, list[str]]
Inputs = dict[Path, set[Path]]


def generate_headers() -> None:
    listing = subprocess.check_output(["ninja", "-C", BUILD, "-t", "targets", "rule", "CUSTOM_COMMAND"], text=True)
    # mpif.h is Fortran, and to make it would build the whole library.
    headers = [target for target in listing.splitlines()
               if target.endswith((".h", ".hpp", ".inc")) and not target.endswith("/mpif.h")]
    subprocess.run(["ninja", "--quiet", "-C", BUILD, *headers], check=True, stdout=subprocess.DEVNULL)


def mpi_headers_for(source: Path) -> list[str]:
    if source != ROOT / "tests/abi/programs/classes.cpp":  # our mpi.h has no C++ classes
        return [f"-I{BUILD}/stage/include/mpid"]
    flags = subprocess.check_output(["pkg-config", "--cflags-only-I", "ompi-cxx"], text=True).split()
    return [f"-isystem{flag.removeprefix('-I')}" for flag in flags]


def compile_commands(sources: list[Path]) -> Commands:
    """One command for each source, even if the build compiles it once for each ABI, or leaves it to a test."""
    built: Commands = {}
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    for entry in sorted(entries, key=lambda entry: ("_standard_" not in entry["command"], entry["command"])):
        words = shlex.split(entry["command"])
        flags = [word for word in words[1:words.index("-o")] if word not in ONLY_FOR_THE_BUILD]
        built.setdefault(Path(entry["file"]).resolve(), flags)
    commands: Commands = {}
    for source in sources:
        is_c = source.suffix == ".c"
        unbuilt = ["-Wall", f"-I{ROOT}", *mpi_headers_for(source), "-std=gnu17" if is_c else "-std=gnu++20"]
        commands[source] = ["clang-19" if is_c else "clang++-19", *built.get(source, unbuilt),
                            "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument", "-c", str(source)]
    return commands


def write_database(commands: Commands, folder: str) -> Path:
    database = Path(folder) / "compile_commands.json"
    database.write_text(json.dumps(
        [{"directory": str(BUILD), "file": str(source), "arguments": words} for source, words in commands.items()]))
    return database


@functools.cache
def input_file(word_of_rule: str) -> Path:
    return (BUILD / word_of_rule.replace("\\ ", " ")).resolve()


def scan_inputs(commands: Commands) -> Inputs:
    """The files that each source includes, and itself. A source that does not preprocess is left out."""
    with tempfile.TemporaryDirectory() as folder:
        scan = ["clang-scan-deps-19", f"--compilation-database={write_database(commands, folder)}"]
        rules = subprocess.run(scan, text=True, capture_output=True)
    inputs = {}
    for rule in rules.stdout.replace("\\\n", " ").splitlines():
        files = [input_file(word) for word in re.split(r"(?<!\\) +", rule.strip())[1:]]
        inputs[files[0]] = set(files)
    return inputs


@functools.cache
def fingerprint(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(bytes(ROOT), b"")).hexdigest()


@functools.cache
def tool_version() -> str:
    return subprocess.check_output([TIDY, "--version"], text=True).splitlines()[0]


def cache_entry(check: str, source: Path, command: list[str], inputs: set[Path]) -> Path:
    settings = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
    contents = sorted(fingerprint(file) for file in [*inputs, *filter(Path.exists, settings)])
    key = "\n".join([tool_version(), *command, *contents]).replace(str(ROOT), "")
    return CACHE / check / hashlib.sha256(key.encode()).hexdigest()


def run_tidy(source: Path, database: Path, entry: Path | None) -> str:
    if entry and entry.exists():
        return entry.read_text()
    result = subprocess.run([TIDY, "--quiet", "-p", database.parent, source], text=True, capture_output=True)
    findings = result.stdout.replace(f"{ROOT}/", "")
    if result.returncode not in (0, 1) or (result.returncode == 1 and not findings):
        return f"error: {TIDY} failed on {source}\n{result.stderr}"
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        draft = entry.with_suffix(f".{os.getpid()}")
        draft.write_text(findings)
        draft.rename(entry)
    return findings


def choose_sources(wanted: list[Path], inputs: Inputs) -> list[Path]:
    """The wanted sources, and for each wanted header that they do not include, the lightest source that does."""
    chosen = [file for file in wanted if file.suffix in (".c", ".cpp")]
    for header in wanted:
        users = [source for source in inputs if header in inputs[source]]
        if users and not set(users) & set(chosen):
            chosen.append(min(users, key=lambda source: (source.stem != header.stem, len(inputs[source]))))
    return chosen


def findings_in(wanted: list[Path], commands: Commands, inputs: Inputs) -> list[str]:
    """clang-tidy's findings in the `wanted` files. The commands and inputs are those of all the project's sources."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        database = write_database(commands, folder)

        def check(source: Path) -> str:
            entry = cache_entry("tidy", source, commands[source], inputs[source]) if source in inputs else None
            return run_tidy(source, database, entry)

        outputs = list(pool.map(check, choose_sources(wanted, inputs)))
    findings = {text.partition("\n")[0]: text for output in outputs for text in FINDING_START.split(output) if text}
    return [text for line, text in sorted(findings.items())
            if "error: " in line or (ROOT / line.partition(":")[0]).resolve() in wanted]
