"""libfabric's provider verbs;ofi_rxm on soft-RoCE. It demands registered buffers, and makes its own keys."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from fabric import MODULES, PACKET_BYTES, share_program
from steps import BETWEEN, cut_roce, run

ONLY_OFI = "--set transports=ofi --set 'ofi_provider=verbs;ofi_rxm'"
OVER_OFI = f"{BETWEEN} {ONLY_OFI}"
MELT = Path("/usr/share/lammps/examples/melt/in.melt")
MODULES.append("rdma_ucm")  # ofi_rxm connects through librdmacm


@pytest.fixture(scope="module", autouse=True)
def libfabric(booted):
    """The VMs get this machine's, and those of its libraries that they lack."""
    library = subprocess.check_output(["cc", "-print-file-name=libfabric.so.1"], text=True).strip()
    folder = booted[0].folder / "libfabric"
    folder.mkdir()
    for path in [library, *re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", library], text=True))]:
        shutil.copy(path, folder)
    for node in booted:
        node.output("cp -n /mnt/libfabric/* /usr/lib/*-linux-gnu; ldconfig; test -e /dev/infiniband/rdma_cm")


@pytest.mark.parametrize("program", ["point_to_point", "long_messages", "collectives", "one_sided"])
def test_the_librarys_tests_pass(n1, program):
    job = run(n1, f"{OVER_OFI} {program}")
    assert job.packets > 2 * job.tcp_segments, job


@pytest.mark.parametrize("part", ["remap", "read-only", "fork"])
def test_the_data_is_right_whatever_the_program_does_with_its_memory(n1, part):
    """Rank 1 reads 1 MiB in each round. It is on n1, whose counters are read."""
    job = run(n1, f"--hosts n2:1,n1:1 {ONLY_OFI} memory {part} 6")
    assert job.packets > 6 * (1 << 20) // PACKET_BYTES, job


def test_lammps_prints_the_reference_step(n1):
    (n1.folder / "in.melt").write_text(MELT.read_text())
    job = run(n1, f"{OVER_OFI} {share_program('/usr/bin/lmp', n1.folder)} -log none </mnt/in.melt")
    assert "250 1.6645597 -4.7774327 0 -2.2812174 5.7526089" in " ".join(job.stdout.split())


def test_a_cut_fabric_is_named(n2, start, until_end):
    job = start(f"{OVER_OFI} traffic for-ever 200000")
    until_end(n2, *cut_roce())
    status, message = job.failure()
    assert status == 125 and "libfabric's verbs;ofi_rxm on rxe0" in message, message
