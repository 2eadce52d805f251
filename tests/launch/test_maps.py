"""Which CPUs each rank gets, on machines that only a description gives."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import assert_fails, output_of
from open_mpi_maps import TABLE, place, write_xml

ROOT = Path(__file__).parents[2]
SMALL = "pack:2 numa:2 l3:2 core:2 pu:2"
RECORDED = [line.split("\t") for line in TABLE.read_text().splitlines()]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    if not shutil.which("lstopo-no-graphics"):
        pytest.skip("hwloc's tools are not installed")
    path = tmp_path_factory.mktemp("topology") / "large.xml"
    write_xml(path)
    return path


def our_map(user, command):
    return [(rank["node"], rank["cpus"]) for rank in json.loads(output_of(user.run(f"{command} --dry-run --json app")))]


@pytest.mark.parametrize("version, flags, theirs", RECORDED, ids=[" ".join(row[:2]) for row in RECORDED])
def test_the_map_is_the_one_that_open_mpi_prints(user, large, version, flags, theirs):
    ours = our_map(user, f"mpirun -H a:128,b:128 --topology {large} {flags}")
    assert " ".join(place(*rank) for rank in ours) == theirs


@pytest.mark.parametrize("command, cpus", [
    ("mpictl submit -n 2 --cores-per-rank 3", "0-5 6-11"),
    ("mpictl submit -n 2 --cores-per-rank 4 --bind numa", "0-7 8-15"),
    ("mpirun -n 2", "0-31 0-31"),
    ("OMP_NUM_THREADS=4 mpirun", "0-7 8-15 16-23 24-31"),
    ("mpirun -n 17 --map-by socket", " ".join(["0-31"] * 17)),
    ("mpirun --use-hwthread-cpus", " ".join(map(str, range(32)))),
    ("mpirun -n 3 --cpu-set 2,3,9 --bind-to core", "4-5 6-7 18-19"),
    ("mpirun -n 1 --cpu-set 2,3,9", "4-7,18-19"),
    ("mpirun -n 2 --cpu-list 9,2 --bind-to cpu-list:ordered", "18-19 4-5"),
    ("mpirun -rf <(echo rank 0=+n0 slot=1:0-1; echo 'rank 1=+n0 slot=0:1;1:7')", "16-19 2-3,30-31"),
    ("mpirun --mca rmaps_rank_file_physical 1 -rf <(echo rank 0=localhost slot=5)", "4-5"),
    ("mpiexec -n 3 -bind-to core:2", "0-3 4-7 8-11"),
    ("mpiexec -n 3 -bind-to numa:2", "0-15 16-31 0-15"),
    ("mpiexec -n 3 -bind-to core -map-by core:2", "0-1 4-5 8-9"),
    ("mpiexec -n 3 -bind-to user:4+6,1", "4,6 1 4,6"),
    ("mpiexec -n 2 -bind-to rr", "0 1"),
    ("I_MPI_PIN_DOMAIN=auto mpirun -n 4", "0-7 8-15 16-23 24-31"),
    ("I_MPI_PIN_DOMAIN=socket mpirun -n 2", "0-15 16-31"),
    ("OMP_NUM_THREADS=4 mpirun -genv I_MPI_PIN_DOMAIN omp -n 4", "0-3 4-7 16-19 20-23"),
    ("I_MPI_PIN_DOMAIN=4 I_MPI_PIN_ORDER=scatter mpirun -n 3", "0-3 16-19 4-7"),
    ("I_MPI_PIN_DOMAIN=core I_MPI_PIN_ORDER=spread mpirun -n 4", "0-1 8-9 16-17 24-25"),
    ("I_MPI_PIN_DOMAIN=[f0,10001] mpirun -n 2", "4-7 0,16"),
    ("I_MPI_PIN_PROCESSOR_LIST=7,2-3 mpirun -n 3", "7 2 3"),
    ("I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0-27 mpirun -n 1", "28-31"),
    ("I_MPI_PIN=off mpirun", " ".join(["0-31"] * 16))])
def test_each_launchers_words_give_its_cpus(user, command, cpus):
    heading, *rows = output_of(user.run(f"{command} --dry-run --topology '{SMALL}' app")).splitlines()
    assert (heading.split(), [row.split()[2] for row in rows]) == (["RANK", "NODE", "CPUS"], cpus.split())


@pytest.mark.parametrize("topology, word", [("missing.xml", "missing.xml"), ("shelf:2", "shelf"),
                                            ("'pack:999 core:999 pu:2'", "8192")])
def test_a_bad_topology_is_refused(user, topology, word):
    assert_fails(user.run(f"mpictl submit --dry-run --topology {topology} app"), 125, "--topology", word)


@pytest.mark.parametrize("flags", ["-H n2:2,n3 --bind-to core", "-hosts n3,n2 -n 3", "-H n2 -N 2 --map-by socket"])
def test_a_dry_run_says_what_the_job_then_gets(user, cluster, flags):
    said = output_of(user.run(f"mpirun {flags} --dry-run touch ran")).splitlines()[1:]
    assert not (user.folder / "ran").exists()
    report = "sh -c 'echo $MPID_RANK $MPID_NODE $(sed -n s/Cpus_allowed_list://p /proc/self/status)'"
    got = sorted(output_of(user.run(f"mpirun {flags} {report}")).splitlines())
    assert [line.split() for line in said] == [line.split() for line in got]


def flags_by_kind(user):
    sections = output_of(user.run("mpirun --help")).split("\n\n")[2:5]
    return [{name for line in re.findall(r"^  (-\S+)", section, re.M) for name in re.findall(r"-([^,]+)", line)}
            for section in sections]


def test_the_manual_has_each_flag_where_the_parser_has_it(user):
    text = (ROOT / "docs/from-mpirun.md").read_text()
    tables = [text.partition(f"### {heading}\n")[2].partition("\n#")[0]
              for heading in ("Honoured", "Without meaning here", "Refused")]
    documented = [{name for cell in re.findall(r"^\| (.*?) \|", table, re.M)
                   for name in re.findall(r"`-([\w-]+)", cell)} for table in tables]
    assert documented == flags_by_kind(user)


@pytest.mark.parametrize("variable, command", [
    (None, "mpirun.openmpi --allow-run-as-root --help all"), (None, "mpiexec.mpich -help"),
    ("MPICH5", "{}/bin/mpiexec -help"), ("IMPI", "{}/bin/mpiexec.hydra -help")],
    ids=["openmpi", "mpich", "mpich5", "impi"])
def test_every_flag_of_another_launcher_is_known(user, variable, command):
    command = command.format(variable and os.environ.get(variable))
    if not shutil.which(command.split()[0]):
        pytest.skip(f"${variable} names no prefix" if variable else "that launcher is not installed")
    listed = re.findall(r"^ {0,4}(-[\w|/-]+)", user.run(command + " 2>&1").stdout, re.M)
    theirs = {name.lstrip("-") for names in listed for name in re.split("[|/]", names)}
    assert len(theirs) > 30 and theirs - set.union(*flags_by_kind(user)) == set()
