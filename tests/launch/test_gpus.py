"""Which GPUs ranks get where no daemon keeps count, and in a dry run."""

import json
import os

import pytest
from harness import assert_fails, output_of, read_line
from harness.machines import SHOW_GPUS, gpus_shown, write_machine

needs_two_cpus = pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs the CPUs 0 and 1")


@pytest.fixture
def four_gpus(user):
    """CPU 0 has the GPUs 2 and 3, and CPU 1 has 0 and 1."""
    user.env.pop("CUDA_VISIBLE_DEVICES", None)
    user.env["HWLOC_XMLFILE"] = str(write_machine(user.folder / "machine.xml", [2, 2]))


def gpus_of(user, command):
    shown = gpus_shown(output_of(user.run(f"{command} {SHOW_GPUS}")))
    return " ".join(rank.partition(":")[2] for rank in shown.split())


@pytest.mark.parametrize("gpus, command, expected", [
    ([1, 1, 1, 1], "mpictl submit -n 4 --cores-per-rank 4 --gpus-per-rank 1", "3 2 1 0"),
    ([1, 1, 1, 1], "mpictl submit -n 2 --cores-per-rank 8 --gpus-per-rank 2", "2,3 0,1"),
    ([1, 1, 1, 1], "mpictl submit -n 3 --cores-per-rank 1 --gpus-per-rank 1", "3 2 0"),
    ([1, 1, 1, 1], "mpictl submit -n 8 --cores-per-rank 2 --gpus-per-rank 1", "3 3 2 2 1 1 0 0"),
    ([0, 1, 1, 0], "mpictl submit -n 1 --cores-per-rank 1 --gpus-per-rank 1", "1"),
    ([0, 0, 1, 1], "mpictl submit -n 4 --cores-per-rank 4 --gpus-per-rank 1", "0 1 1 0"),
    ([2, 0, 1, 0], "mpictl submit -n 3 --gpus-per-rank 2 --bind none", "0,1 2,0 1,2"),
    ([2, 0, 2, 0], "mpirun --map-by socket -gpus-per-proc 1", "2 0 3 1"),
    ([2, 0, 2, 0], "mpiexec -bind-to socket -g 2", "2,3 0,1")])
def test_ranks_get_the_nearest_and_share_only_if_there_are_too_few(user, gpus, command, expected):
    write_machine(user.folder / "machine.xml", gpus, cores=4)
    ranks = json.loads(output_of(user.run(f"{command} --dry-run --topology machine.xml --json app")))
    assert " ".join(",".join(gpu["name"] for gpu in rank["gpus"]) for rank in ranks) == expected


def test_a_dry_run_fills_the_gpus_of_each_host_and_shows_their_addresses(user):
    write_machine(user.folder / "machine.xml", [1, 1], cores=4)
    table = output_of(user.run("mpictl submit --hosts a,b --cores-per-rank 2 --gpus-per-rank 1 --dry-run "
                               "--topology machine.xml app"))
    assert [line.split() for line in table.splitlines()] == [
        ["RANK", "NODE", "CPUS", "GPUS", "ADDRESSES"],
        ["0", "a", "0-1", "1", "0000:20:00.0"], ["1", "a", "2-3", "0", "0000:10:00.0"],
        ["2", "b", "0-1", "1", "0000:20:00.0"], ["3", "b", "2-3", "0", "0000:10:00.0"]]


@needs_two_cpus
@pytest.mark.parametrize("command, expected", [
    ("mpictl submit -n 2 --bind core --gpus-per-rank 2", "2,3 0,1"),
    ("taskset -c 0 mpictl submit --gpus-per-rank 1", "2"),
    ("mpirun -g 4 -n 1 -genvnone", "0,1,2,3"),
    ("CUDA_VISIBLE_DEVICES=1,3 mpirun -g 1 --bind-to core", "3 1"),
    ("CUDA_VISIBLE_DEVICES=1,-1,3 mpirun -g 1 -n 2", "1 1"),
    ("CUDA_VISIBLE_DEVICES=MIG-a,MIG-b mpirun -g 1", "MIG-a MIG-b"),
    ("CUDA_VISIBLE_DEVICES=1,3 mpirun -n 1", "1,3"),
    ("mpirun -n 1", "unset")])
def test_ranks_are_told_their_gpus_within_the_submitters_own(user, four_gpus, command, expected):
    assert gpus_of(user, f"taskset -pc 0,1 $$ > /dev/null; {command}") == expected


def test_our_numbers_come_with_their_order_and_the_submitters_keep_theirs(user, four_gpus):
    user.env["CUDA_DEVICE_ORDER"] = "FASTEST_FIRST"
    job = "mpirun -n 1 -g 1 env | grep ^CUDA_DEVICE_ORDER"
    assert output_of(user.run(f"{job}; CUDA_VISIBLE_DEVICES=1 {job}")).split() == [
        "CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_DEVICE_ORDER=FASTEST_FIRST"]


def test_launchers_that_run_at_once_take_different_gpus(user, four_gpus):
    first = user.start("mpirun -n 1 -g 3 sh -c 'echo $CUDA_VISIBLE_DEVICES; exec sleep 600'")
    taken = read_line(first).split(",")
    assert sorted([*taken, gpus_of(user, "mpirun -n 1 -g 1")]) == ["0", "1", "2", "3"]


@needs_two_cpus
def test_bindings_are_reported_with_their_gpus(user, four_gpus):
    result = user.run("taskset -c 0 mpictl submit --gpus-per-rank 2 --report-bindings true")
    assert result.returncode == 0 and result.stderr.endswith(", and has GPUs 2,3 at 0000:20:00.0,0000:21:00.0\n")


@pytest.mark.parametrize("command, words", [
    ("mpictl submit --gpus-per-rank 5", ["needs 5 GPUs", "offers 4"]),
    ("CUDA_VISIBLE_DEVICES= mpirun -g 1", ["needs 1 GPU,", "CUDA_VISIBLE_DEVICES='' leaves 0"]),
    ("CUDA_VISIBLE_DEVICES=0,0,1 mpirun -g 2", ["leaves 1"]),
    ("CUDA_VISIBLE_DEVICES=$(seq -f MIG-%g -s, 257) mpirun -g 1", ["more than 256"]),
    ("mpirun -g 1 --dry-run --topology 'pack:2 pu:2'", ["offers 0"]),
    ("mpirun -g 1 -x CUDA_VISIBLE_DEVICES=2", ["sets CUDA_VISIBLE_DEVICES"]),
    ("mpictl submit --gpus-per-rank 0", ["--gpus-per-rank"]),
    ("mpictl submit --gpus-per-rank 65", ["--gpus-per-rank", "64"])])
def test_a_job_that_cannot_have_its_gpus_is_refused(user, four_gpus, command, words):
    assert_fails(user.run(f"{command} true"), 125, *words)
