"""The product's tables, and the other MPIs that are installed."""

import csv
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(__file__).parent / "programs"
LAUNCH_PROGRAMS = ROOT / "tests/launch/programs"


def rows(name):
    with (ROOT / "libmpi/abi/tables" / f"{name}.tsv").open() as file:
        return list(csv.DictReader((line for line in file if line[0] != "#"), delimiter="\t", restval=""))


def wrapper_of(peer, name):
    """The command of a peer's compiler wrapper. $OPENMPI5 and $MPICH5 may name the prefixes of version 5."""
    if peer.endswith("5"):
        if peer.upper() not in os.environ:
            pytest.skip(f"${peer.upper()} names no prefix")
        compilers = "OMPI_CC=gcc OMPI_CXX=g++ OMPI_FC=gfortran MPICH_CC=gcc MPICH_CXX=g++ MPICH_FC=gfortran"
        prefix = os.environ[peer.upper()]
        return f"env {compilers} {prefix}/bin/{name} -Wl,--enable-new-dtags,-rpath,{prefix}/lib"
    if not shutil.which(f"{name}.{peer}"):
        pytest.skip(f"{name}.{peer} is not installed")
    return f"{name}.{peer}"


each_peer = pytest.mark.parametrize("peer", ["openmpi", "openmpi5", "mpich", "mpich5"])
