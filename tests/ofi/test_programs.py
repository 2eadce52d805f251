"""The library's own tests, and an application, over each provider that needs no device."""

import re
from pathlib import Path

import pytest

MPI_TESTS = Path(__file__).resolve().parents[1] / "mpi"
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
LOSE_PACKETS = """nft 'add table ip lossy; add chain ip lossy in { type filter hook input priority 0; }
                       add rule ip lossy in meta l4proto udp numgen random mod 100 < 2 counter drop'"""
PROVIDERS = {"tcp": "tcp", "lossy": "udp;ofi_rxd", "shm": "shm", "strict": "strict"}
SHORT = [("tcp", "point_to_point", 2), ("tcp", "long_messages", 2), ("tcp", "one_sided", 2), ("tcp", "sessions", 3),
         ("tcp", "spawn", 2), ("lossy", "point_to_point", 2), ("shm", "one_sided", 2), ("shm", "pending_accesses", 2),
         ("strict", "point_to_point", 2), ("strict", "long_messages", 2), ("strict", "one_sided", 2)]

IS_SLOW = "a million small messages take ofi_rxd many minutes while packets are lost"
UNFIT = {("lossy", "background"): "it wants no helper thread, but only that can repeat a lost packet",
         ("lossy", "many_sends"): IS_SLOW, ("lossy", "pending_accesses"): IS_SLOW}


def library_tests():
    """Those that run over TCP too, with as many ranks."""
    for source in sorted([*MPI_TESTS.glob("*.c"), *MPI_TESTS.glob("*.cpp")]):
        lines = dict(re.findall(r"^// (ranks|variants): (.*)", source.read_text(), re.MULTILINE))
        ranks = int(lines.get("ranks", "1").split()[-1])
        if ranks > 1 and "tcp" in lines.get("variants", "tcp"):
            yield source.stem, ranks


def pytest_generate_tests(metafunc):
    is_full = metafunc.config.option.full
    if "program" in metafunc.fixturenames:
        cases = [(way, *test) for way in PROVIDERS for test in library_tests()] if is_full else SHORT
        metafunc.parametrize("way, program, ranks", cases)
    else:
        metafunc.parametrize("way", PROVIDERS if is_full else ["tcp"])
    metafunc.parametrize("library", ["system", "newer"] if is_full else ["system"])


@pytest.fixture
def submit(machine, way, library):
    if library == "newer":
        machine.use_library("newer")
        machine.user.env["STRICT_REAL"] = str((machine.programs / "newer/libfabric.so.1").resolve())
    if way == "strict":
        machine.use_library("strict")
    if way == "lossy":
        machine.sh(LOSE_PACKETS)

    def run(arguments):
        result = machine.over(PROVIDERS[way], arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout
    return run


def test_the_librarys_tests_pass(submit, way, library, program, ranks):
    if (way, program) in UNFIT:
        pytest.skip(UNFIT[way, program])
    # It forbids itself process_vm_readv, with which the provider shm copies.
    options = "--env FI_SHM_DISABLE_CMA=1" if program == "long_messages" else ""
    assert "skipped" not in submit(f"{options} -n {ranks} {program}")


def test_a_send_that_has_returned_arrives_while_its_sender_computes(submit):
    assert submit("-n 2 guest absent-sender 100") == ""


def test_lammps_prints_the_reference_step(submit):
    printed = submit(f"-n 2 lmp -log none -in {MELT}")
    assert "250 1.6645597 -4.7774327 0 -2.2812174 5.7526089" in " ".join(printed.split())
