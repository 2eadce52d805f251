"""The MPIs that the benchmark compares, each in its best configuration."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Contender:
    name: str
    compiler: str
    launchers: dict[str, str]  # by a row's mode


def open_mpi(name: str, compiler: str, launcher: str, shared: str) -> Contender:
    base = f"{launcher} --allow-run-as-root --mca pml ob1"
    return Contender(name, compiler, {
        "shm": f"{base} --mca btl self,{shared}",
        "tcp": f"{base} --mca btl self,tcp --mca btl_tcp_if_include lo",
        "crowded": f"{base} --mca btl self,{shared} --oversubscribe --bind-to none --mca mpi_yield_when_idle 1"})


def mpich(name: str, compiler: str, launcher: str, tcp: str) -> Contender:
    return Contender(name, compiler, {
        "shm": f"{launcher} -bind-to core",
        "tcp": f"env MPIR_CVAR_NOLOCAL=1 {tcp} {launcher} -bind-to core",
        "crowded": launcher})


def ours(prefix: Path) -> Contender:
    programs = shlex.quote(str(prefix / "bin"))
    submit = f"{programs}/mpictl submit"
    return Contender("mpid", f"{programs}/mpicc",
                     {"shm": submit, "tcp": f"{submit} --set transports=tcp", "crowded": submit})


def peers() -> list[Contender]:
    """Debian's Open MPI and MPICH, and those whose prefixes $OPENMPI5 and $MPICH5 name."""
    found = []
    if shutil.which("mpicc.openmpi"):
        found.append(open_mpi("Open MPI 4", "mpicc.openmpi", "mpirun.openmpi", "vader"))
    if shutil.which("mpicc.mpich"):
        found.append(mpich("MPICH 4", "mpicc.mpich", "mpiexec.mpich", "UCX_TLS=tcp,self UCX_NET_DEVICES=lo"))
    if "OPENMPI5" in os.environ:
        prefix = shlex.quote(os.environ["OPENMPI5"])
        found.append(open_mpi("Open MPI 5", f"env OMPI_CC=gcc {prefix}/bin/mpicc", f"{prefix}/bin/mpirun", "sm"))
    if "MPICH5" in os.environ:
        prefix = shlex.quote(os.environ["MPICH5"])
        found.append(mpich("MPICH 5", f"env MPICH_CC=gcc {prefix}/bin/mpicc -Wl,-rpath,{prefix}/lib",
                           f"{prefix}/bin/mpiexec", "MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp"))
    return found
