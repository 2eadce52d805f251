"""The MPIs that the benchmark compares, each in its best configuration."""

import os
import shlex
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

OURS = "mpid"
FLOOR = "Floor"
PROGRAMS = Path(__file__).resolve().parent / "programs"


@dataclass(frozen=True)
class Contender:
    name: str
    compiler: str
    launchers: dict[str, str]  # by a row's mode. That of "remote" has {agent}, which stands in for ssh, and {host}
    bin: Path = Path()  # of a build of mpid
    outlive_ranks: str = "--set on_failure=continue"  # the launcher's flags for that

    def folder(self, scratch: Path) -> Path:
        folder = scratch / self.name.replace(" ", "")
        folder.mkdir(exist_ok=True)
        return folder

    def program(self, name: str, scratch: Path) -> str:
        """One of programs/, compiled when it is first needed, or else one of the system."""
        source, program = PROGRAMS / f"{name}.c", self.folder(scratch) / name
        if source.exists() and not program.exists():
            options = ["-O2", "-pthread", str(source), "-o", str(program)]
            subprocess.run([*shlex.split(self.compiler), *options], check=True)
        return str(program) if source.exists() else name


def open_mpi(name: str, compiler: str, launcher: str, shared: str, agent_key: str) -> Contender:
    base = f"{launcher} --allow-run-as-root --mca pml ob1"
    return Contender(name, compiler, {
        "shm": f"{base} --mca btl self,{shared}",
        "tcp": f"{base} --mca btl self,tcp --mca btl_tcp_if_include lo",
        "crowded": f"{base} --mca btl self,{shared} --oversubscribe --bind-to none --mca mpi_yield_when_idle 1",
        "slurm": f"{base} --mca btl self,{shared},tcp --oversubscribe --bind-to none --mca mpi_yield_when_idle 1",
        "remote": f"{base} {agent_key} {{agent}} --host {{host}}"}, outlive_ranks="--with-ft ulfm")


def mpich(name: str, compiler: str, launcher: str, tcp: str) -> Contender:
    return Contender(name, compiler, {
        "shm": f"{launcher} -bind-to core",
        "tcp": f"env MPIR_CVAR_NOLOCAL=1 {tcp} {launcher} -bind-to core",
        "crowded": launcher,
        "remote": f"{launcher} -launcher rsh -launcher-exec {{agent}} -hosts {{host}}"})


def intel_mpi(prefix: str) -> Contender:
    """Its runtime has no headers, and runs MPICH's binaries."""
    headers = subprocess.check_output(["pkg-config", "--cflags", "mpich"], text=True).strip()
    compiler = f"cc {headers} -Wl,--no-as-needed,-rpath,{prefix}/lib {prefix}/lib/libmpi.so.12"
    setup = f"env I_MPI_ROOT={prefix} FI_PROVIDER_PATH={prefix}/lib LD_LIBRARY_PATH={prefix}/lib"
    tcp = "I_MPI_FABRICS=ofi I_MPI_COLL_INTRANODE=pt2pt FI_PROVIDER=tcp FI_TCP_IFACE=lo"
    launcher = f"{prefix}/bin/mpiexec"
    return Contender("Intel MPI", compiler, {
        "shm": f"{setup} I_MPI_FABRICS=shm {launcher}",
        "tcp": f"{setup} {tcp} {launcher}",
        "crowded": f"{setup} I_MPI_FABRICS=shm {launcher}",
        "remote": f"{setup} {launcher} -bootstrap rsh -bootstrap-exec {{agent}} -hosts {{host}}"})


def ours(prefix: Path) -> Contender:
    programs = shlex.quote(str(prefix / "bin"))
    submit = f"{programs}/mpictl submit"
    return Contender(OURS, f"{programs}/mpicc", {"shm": submit, "tcp": f"{submit} --set transports=tcp",
                                                 "crowded": submit, "slurm": f"{programs}/mpirun",
                                                 "remote": f"{submit} --hosts {{host}}"},
                     prefix / "bin")


def with_setting(mpid: Contender, setting: str) -> Contender:
    """KEY=VALUE, or flags such as --check."""
    flags = setting if setting.startswith("-") else f"--set {shlex.quote(setting)}"
    return replace(mpid, launchers={mode: f"{launcher} {flags}" for mode, launcher in mpid.launchers.items()})


def bound(mpid: Contender, name: str) -> Contender:
    """For a job beside another of ours. That one has taken the cores, so this one is bound only if it asks."""
    launchers = {mode: f"{mpid.launchers[mode]} --bind core" for mode in ("shm", "tcp")}
    return Contender(name, mpid.compiler, mpid.launchers | launchers)


def peers() -> list[Contender]:
    """Debian's Open MPI and MPICH, and those whose prefixes $OPENMPI5, $MPICH5 and $IMPI name."""
    found = []
    if shutil.which("mpicc.openmpi"):
        found.append(open_mpi("Open MPI 4", "mpicc.openmpi", "mpirun.openmpi", "vader", "--mca plm_rsh_agent"))
    if "OPENMPI5" in os.environ:
        prefix = shlex.quote(os.environ["OPENMPI5"])
        found.append(open_mpi("Open MPI 5", f"env OMPI_CC=gcc {prefix}/bin/mpicc", f"{prefix}/bin/mpirun", "sm",
                              "--prtemca plm_ssh_agent"))
    if shutil.which("mpicc.mpich"):
        found.append(mpich("MPICH 4", "mpicc.mpich", "mpiexec.mpich", "UCX_TLS=tcp,self UCX_NET_DEVICES=lo"))
    if "MPICH5" in os.environ:
        prefix = shlex.quote(os.environ["MPICH5"])
        found.append(mpich("MPICH 5", f"env MPICH_CC=gcc {prefix}/bin/mpicc -Wl,-rpath,{prefix}/lib",
                           f"{prefix}/bin/mpiexec", "MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp"))
    if "IMPI" in os.environ:
        found.append(intel_mpi(shlex.quote(os.environ["IMPI"])))
    return found
