"""Which CPUs each rank gets, on machines that only a description gives."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import assert_fails, output_of

ROOT = Path(__file__).parents[2]
LARGE = "pack:2 numa:4 l3:2 l2:8 l1:1 core:1 pu:2"  # 128 cores
SMALL = "pack:2 numa:2 l3:2 core:2 pu:2"
OPEN_MPI_4 = ("mpirun.openmpi --allow-run-as-root --mca ras simulator --mca ras_simulator_num_nodes 2 "
              "--mca ras_simulator_slots 128 --mca ras_simulator_max_slots 0 --mca ras_simulator_topo_files")
OPEN_MPI_5 = ("bin/mpirun --allow-run-as-root --prtemca ras simulator --prtemca ras_simulator_num_nodes 2 "
              "--prtemca hwloc_use_topo_file")
BOTH_VERSIONS = [
    "-np 200 --map-by core --bind-to core", "-np 9 --map-by slot:PE=8", "-np 7 --map-by node --bind-to core",
    "-np 7 --map-by l3cache --bind-to core", "-np 130 --map-by node --rank-by slot --bind-to core",
    "-np 6 --map-by node:PE=4", "--map-by ppr:3:socket --bind-to core", "--map-by ppr:2:socket:PE=16",
    "--map-by ppr:2:numa:PE=8", "--map-by ppr:1:l3cache --bind-to l3cache", "--map-by ppr:5:node --bind-to core",
    "--map-by ppr:2:socket --rank-by node --bind-to core", "-np 9 --map-by socket --rank-by slot --bind-to core",
    "-np 9 --map-by socket:span --rank-by slot --bind-to core"]
VERSION_4 = [
    "-np 9 --map-by socket --bind-to core", "-np 5 --map-by socket --bind-to socket", "-np 6 --map-by socket:PE=16",
    "-np 19 --map-by numa --bind-to core", "-np 11 --map-by socket --bind-to numa",
    "-np 5 --map-by core --bind-to hwthread", "-np 5 --map-by socket --bind-to hwthread",
    "-np 5 --map-by slot --bind-to socket", "-np 6 --map-by socket --rank-by core --bind-to core",
    "-np 12 --map-by socket --rank-by numa --bind-to core", "-np 10 --map-by numa --rank-by socket:fill --bind-to core",
    "--map-by ppr:2:socket --rank-by socket:span --bind-to core"]
VERSION_5 = [
    "-np 5 --map-by package", "-np 9 --map-by package --bind-to core", "-np 6 --map-by package:PE=16",
    "-np 9 --map-by package:span --bind-to core", "-np 5 --map-by hwthread", "--map-by ppr:2:package",
    "-np 19 --map-by numa --rank-by fill", "--map-by ppr:2:package --rank-by span --bind-to core",
    "-np 6 --map-by package:PE=3:hwtcpus", "-np 3 --map-by pe-list=9,2,3:ordered", "-np 20 --map-by numa:PE=6 --rank-by fill"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    if not shutil.which("lstopo-no-graphics"):
        pytest.skip("hwloc's tools are not installed")
    path = tmp_path_factory.mktemp("topology") / "large.xml"
    subprocess.run(["lstopo-no-graphics", "--input", LARGE, "--of", "xml", path], check=True)
    return path


def our_map(user, command):
    return [(rank["node"], rank["cpus"]) for rank in json.loads(output_of(user.run(f"{command} --dry-run --json app")))]


def threads_in(binding):
    """Version 4 draws a map, as in [BB/..]. Version 5 has ranges of cores or threads."""
    if "socket" in binding:
        return [thread for thread, mark in enumerate(re.findall("[B.]", binding.partition("]:[")[2])) if mark == "B"]
    threads = []
    for kind, ranges in re.findall(r"(core|hwt):L?([\d,-]+)", binding):
        each = 2 if kind == "core" else 1
        for first, _, last in (part.partition("-") for part in ranges.split(",")):
            threads += range(int(first) * each, (int(last or first) + 1) * each)
    return threads


def their_map(user, command):
    ranks, node = {}, None
    for line in user.run(f"{command} --display-map --do-not-launch true 2>&1").stdout.splitlines():
        if found := re.search(r"node: nodeA(\d)", line):
            node = "ab"[int(found[1])]
        if found := re.search(r"rank: (\d+) Bound: (.*)", line):
            ranks[int(found[1])] = node, threads_in(found[2])
    return [ranks[rank] for rank in sorted(ranks)]


@pytest.mark.skipif(not shutil.which("mpirun.openmpi"), reason="Open MPI is not installed")
@pytest.mark.parametrize("flags", BOTH_VERSIONS + VERSION_4)
def test_the_map_is_that_of_open_mpi_4(user, large, flags):
    ours = our_map(user, f"mpirun -H a:128,b:128 --topology {large} {flags}")
    assert ours == their_map(user, f"{OPEN_MPI_4} {large} {flags}")


@pytest.mark.skipif("OPENMPI5" not in os.environ, reason="$OPENMPI5 names no prefix")
@pytest.mark.parametrize("flags", BOTH_VERSIONS + VERSION_5)
def test_the_map_is_that_of_open_mpi_5(user, large, flags):
    ours = our_map(user, f"mpirun -H a:128,b:128 --topology {large} {flags}")
    assert ours == their_map(user, f"{os.environ['OPENMPI5']}/{OPEN_MPI_5} {large} {flags}")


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
    documented = [{name for cell in re.findall(r"^\| (.*?) \|", table, re.M) for name in re.findall(r"`-([\w-]+)", cell)}
                  for table in tables]
    assert documented == flags_by_kind(user)


@pytest.mark.parametrize("launcher, command", [
    ("mpirun.openmpi", "{} --allow-run-as-root --help all"), ("mpiexec.mpich", "{} -help"),
    (f"{os.environ.get('MPICH5')}/bin/mpiexec", "{} -help"), (f"{os.environ.get('IMPI')}/bin/mpiexec.hydra", "{} -help")],
    ids=["openmpi", "mpich", "mpich5", "impi"])
def test_every_flag_of_another_launcher_is_known(user, launcher, command):
    if not shutil.which(launcher):
        pytest.skip("that launcher is not installed")
    listed = re.findall(r"^ {0,4}(-[\w|/-]+)", user.run(command.format(launcher) + " 2>&1").stdout, re.M)
    theirs = {name.lstrip("-") for names in listed for name in re.split("[|/]", names)}
    assert len(theirs) > 30 and theirs - set.union(*flags_by_kind(user)) == set()
