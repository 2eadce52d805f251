#!/usr/bin/python3
"""Writes open_mpi_maps.tsv: where Open MPI 4, and the 5 in $OPENMPI5, put ranks on two nodes that they only simulate.

The maps are recorded because version 4's simulator crashes in one run of fifty.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

TABLE = Path(__file__).with_suffix(".tsv")
LARGE = "pack:2 numa:4 l3:2 l2:8 l1:1 core:1 pu:2"  # 128 cores
OPEN_MPI_4 = ("mpirun.openmpi --allow-run-as-root --mca ras simulator --mca ras_simulator_num_nodes 2 "
              "--mca ras_simulator_slots 128 --mca ras_simulator_max_slots 0 --mca ras_simulator_topo_files")
OPEN_MPI_5 = ("bin/mpirun --allow-run-as-root --prtemca ras simulator --prtemca ras_simulator_num_nodes 2 "
              "--prtemca hwloc_use_topo_file")
BOTH_VERSIONS = [
    "-np 9 --map-by slot:PE=8", "-np 7 --map-by node --bind-to core",
    "-np 7 --map-by l3cache --bind-to core", "-np 130 --map-by node --rank-by slot --bind-to core",
    "-np 6 --map-by node:PE=4", "--map-by ppr:3:socket --bind-to core", "--map-by ppr:2:socket:PE=16",
    "--map-by ppr:2:numa:PE=8", "--map-by ppr:5:node --bind-to core",
    "--map-by ppr:2:socket --rank-by node --bind-to core", "-np 9 --map-by socket --rank-by slot --bind-to core",
    "-np 9 --map-by socket:span --rank-by slot --bind-to core"]
VERSION_4 = [
    "-np 9 --map-by socket --bind-to core", "-np 6 --map-by socket:PE=16",
    "-np 19 --map-by numa --bind-to core", "-np 11 --map-by socket --bind-to numa",
    "-np 5 --map-by core --bind-to hwthread", "-np 5 --map-by socket --bind-to hwthread",
    "-np 5 --map-by slot --bind-to socket", "-np 6 --map-by socket --rank-by core --bind-to core",
    "-np 12 --map-by socket --rank-by numa --bind-to core", "-np 10 --map-by numa --rank-by socket:fill --bind-to core",
    "--map-by ppr:2:socket --rank-by socket:span --bind-to core"]
VERSION_5 = [  # version 4 does not print a binding at the level of the mapping
    "-np 200 --map-by core --bind-to core", "--map-by ppr:1:l3cache --bind-to l3cache",
    "-np 5 --map-by package", "-np 9 --map-by package --bind-to core", "-np 6 --map-by package:PE=16",
    "-np 9 --map-by package:span --bind-to core", "-np 5 --map-by hwthread", "--map-by ppr:2:package",
    "-np 19 --map-by numa --rank-by fill", "--map-by ppr:2:package --rank-by span --bind-to core",
    "-np 6 --map-by package:PE=3:hwtcpus", "-np 3 --map-by pe-list=9,2,3:ordered",
    "-np 20 --map-by numa:PE=6 --rank-by fill"]


def write_xml(path):
    subprocess.run(["lstopo-no-graphics", "--input", LARGE, "--of", "xml", path], check=True)


def place(node, threads):
    """Such as a0-3."""
    assert threads == list(range(threads[0], threads[-1] + 1))
    return f"{node}{threads[0]}-{threads[-1]}"


def threads_in(binding):
    """Version 4 draws a map, as in [BB/..]. Version 5 has ranges of cores or threads."""
    if "socket" in binding:
        return [thread for thread, mark in enumerate(re.findall("[B.]", binding.rpartition(":")[2])) if mark == "B"]
    threads = []
    for kind, ranges in re.findall(r"(core|hwt):L?([\d,-]+)", binding):
        each = 2 if kind == "core" else 1
        for first, _, last in (part.partition("-") for part in ranges.split(",")):
            threads += range(int(first) * each, (int(last or first) + 1) * each)
    return threads


def their_map(command):
    ranks, node = {}, None
    out = subprocess.getoutput(f"{command} --display-map --do-not-launch true")
    for line in out.splitlines():
        if found := re.search(r"node: nodeA(\d)", line):
            node = "ab"[int(found[1])]
        if found := re.search(r"rank: (\d+) Bound: (.*)", line):
            ranks[int(found[1])] = place(node, threads_in(found[2]))
    assert ranks, out
    return " ".join(ranks[rank] for rank in sorted(ranks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_xml(f"{folder}/large.xml")
        versions = [(4, OPEN_MPI_4, VERSION_4), (5, f"{os.environ['OPENMPI5']}/{OPEN_MPI_5}", VERSION_5)]
        TABLE.write_text("".join(f"{version}\t{flags}\t{their_map(f'{command} {folder}/large.xml {flags}')}\n"
                                 for version, command, own in versions for flags in BOTH_VERSIONS + own))
