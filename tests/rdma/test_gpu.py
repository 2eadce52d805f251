"""Buffers on the stand-in for a GPU, which verbs cannot register."""

import shutil

import pytest
from fabric import BUILD
from steps import BETWEEN, ONLY_VERBS, WITHIN, run

WITH_GPU = "--env LD_LIBRARY_PATH=/mnt/gpu"
ACROSS = f"{BETWEEN} {ONLY_VERBS}"


@pytest.fixture(scope="module", autouse=True)
def stand_in(booted):
    folder = booted[0].folder / "gpu"
    folder.mkdir()
    for name in ["stand_in/libcuda.so.1", "librelocation.so", "buffers", "errors"]:
        shutil.copy(BUILD / "tests/gpu" / name, folder)


@pytest.mark.parametrize("where, program", [(ACROSS, "buffers"), (WITHIN, "errors")], ids=["buffers", "errors"])
def test_the_tests_of_gpu_buffers_pass(n1, where, program):
    """The second writes a file, and the VMs share no folder for that."""
    assert run(n1, f"{where} {WITH_GPU} /mnt/gpu/{program}").sends > 0


@pytest.mark.parametrize("program, memory", [("long_messages", "mixed"), ("one_sided", "device")])
def test_the_librarys_tests_pass_with_their_buffers_moved(n1, program, memory):
    job = run(n1, f"{ACROSS} {WITH_GPU} env TEST_MEMORY={memory} LD_PRELOAD=/mnt/gpu/librelocation.so {program}")
    assert job.sends > 50 and int(job.stdout.partition(" buffers were moved")[0].split()[-1]) > 0, job
