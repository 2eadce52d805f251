"""The rows of the benchmark. To add one, add a line here, and if need be a test to a program in programs/."""

from dataclasses import dataclass
from pathlib import Path

KIB, MIB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Row:
    name: str
    ranks: int
    mode: str  # shm, tcp, remote, slurm, or crowded: more ranks than cores
    command: str  # a program of programs/ or of the system, and its arguments
    target: float  # for our figure divided by the best peer's
    unit: str = "µs"
    floor: str = ""  # a test of programs/floors.c; for a whole job, "fork"
    peers: tuple[str, ...] = ("",)  # those whose names start with one of these take part
    rounds: int = 25
    proof: str = ""  # what a whole job must print
    setup: str = ""  # a shell command that makes its input
    outlives_ranks: bool = False

    @property
    def higher_wins(self) -> bool:
        return self.unit.endswith("/s")


# MPICH is many times slower with more MPI ranks than cores; waiting for it shows nothing.
YIELDING = ("Open MPI",)
MEMORY_PEERS = ("Open MPI", "MPICH 4")  # MPICH 5 does not finish within 40 s

OPERATIONS = [
    Row("shm pingpong 8B", 2, "shm", "messages pingpong 8", 0.8, floor="ring_pingpong"),
    Row("shm pingpong 1KiB", 2, "shm", "messages pingpong 1024", 0.95, floor="ring_pingpong"),
    Row("shm pingpong 64KiB", 2, "shm", "messages pingpong 65536", 0.5, floor="ring_pingpong"),
    Row("shm echo 64KiB", 2, "shm", "messages echo 65536", 1.0),
    Row("shm bandwidth 1MiB", 2, "shm", "messages bandwidth 1048576", 1.5, "GB/s", floor="memcpy"),
    Row("shm rate 8B", 2, "shm", "messages rate 8", 1.2, "M/s"),
    Row("shm vector 64KiB", 2, "shm", "messages vector 65536", 0.9),
    Row("shm reversed 10,000 posted", 2, "shm", "messages posted 8", 0.5, rounds=3),
    Row("shm reversed 10,000 unexpected", 2, "shm", "messages unexpected 8", 0.5, rounds=3),
    Row("shm barrier", 2, "shm", "collectives barrier 0", 0.8, floor="ring_exchange"),
    Row("shm allreduce 8B", 2, "shm", "collectives allreduce 8", 0.8, floor="ring_exchange"),
    Row("shm allreduce 1MiB", 2, "shm", "collectives allreduce 1048576", 0.6),
    Row("shm iallreduce 8B", 2, "shm", "collectives iallreduce 8", 1.0, floor="ring_exchange"),
    Row("shm iallreduce 1MiB", 2, "shm", "collectives iallreduce 1048576", 1.0),
    Row("shm bcast 1MiB", 2, "shm", "collectives bcast 1048576", 0.8),
    Row("shm alltoall 1KiB", 2, "shm", "collectives alltoall 1024", 0.95, floor="ring_exchange"),
    Row("shm put 8B", 2, "shm", "one_sided put 8", 1.0),
    Row("shm get 8B", 2, "shm", "one_sided get 8", 1.0),
    Row("shm fetch-and-op", 2, "shm", "one_sided fetch_and_op 8", 1.0),
    Row("file strided 4MiB", 2, "shm", "files strided_write 4194304", 1.0, "GB/s", rounds=9),
    # With more ranks than cores, collectives take another path. These rows say nothing of 64 ranks on 64 cores.
    Row("crowded allreduce 8 (the path for shared cores)", 8, "crowded", "collectives allreduce 8", 0.7,
        floor="yield_barrier", peers=YIELDING),
    Row("crowded allreduce 64 (the path for shared cores)", 64, "crowded", "collectives allreduce 8", 0.3,
        floor="yield_barrier", peers=YIELDING),
    Row("tcp pingpong 8B", 2, "tcp", "messages pingpong 8", 1.0, floor="socket_pingpong"),
    Row("tcp bandwidth 1MiB", 2, "tcp", "messages bandwidth 1048576", 1.0, "GB/s", floor="socket_bandwidth"),
    Row("tcp rate 8B", 2, "tcp", "messages rate 8", 1.0, "M/s", floor="socket_rate"),
    Row("tcp allreduce 1MiB", 2, "tcp", "collectives allreduce 1048576", 1.0),
]

MELT = "lmp -log none -in /usr/share/lammps/examples/melt/in.melt"
SILICON = f"pw.x -in {Path(__file__).resolve().parent}/silicon.in"
WATER = "gmx_mpi -nobackup mdrun -s water.tpr -ntomp 1 -noconfout"
# The box is twice that of spc216, so that no molecules clash at its faces.
MAKE_WATER = f"""cp {Path(__file__).resolve().parent}/water/* .
    gmx -nobackup solvate -cs spc216 -box 3.72412 -p water.top -o water.gro
    gmx -nobackup grompp -f water.mdp -c water.gro -p water.top -o water.tpr"""
TOLERANT = ("Open MPI 5",)
LINKED = ("Open MPI 4",)  # what Debian's programs are built for

# A row in ms times the whole job. The others take the figure that it prints.
JOBS = [
    Row("threads 1", 2, "shm", "overlap threads 1", 0.8, rounds=5),
    # Open MPI takes over 40 s.
    Row("threads 8", 2, "shm", "overlap threads 8", 0.5, peers=("MPICH", "Intel"), rounds=5),
    Row("threads 8 unbound", 2, "crowded", "overlap threads 8", 0.5, peers=("MPICH", "Intel"), rounds=5),
    Row("away shm isend 1MiB", 2, "shm", "overlap isend 1048576", 1.0, rounds=5),
    Row("away tcp isend 1MiB", 2, "tcp", "overlap isend 1048576", 1.0, rounds=5),
    Row("away shm iallreduce 4MiB", 2, "shm", "overlap iallreduce 4194304", 0.1, rounds=5),
    Row("away tcp iallreduce 4MiB", 2, "tcp", "overlap iallreduce 4194304", 0.1, rounds=5),
    Row("recovery agree 2", 2, "shm", "recovery agree", 1.0, peers=TOLERANT, rounds=5, outlives_ranks=True),
    Row("recovery agree 8", 8, "crowded", "recovery agree", 1.0, peers=TOLERANT, rounds=5, outlives_ranks=True),
    Row("recovery shrink 8", 8, "crowded", "recovery shrink", 0.2, peers=TOLERANT, rounds=5, outlives_ranks=True),
    Row("recovery shrink 64", 64, "crowded", "recovery shrink", 0.2, peers=TOLERANT, rounds=3, outlives_ranks=True),
    Row("launch true 64", 64, "crowded", "true", 1.0, "ms", floor="fork", rounds=7),
    Row("launch hello 2", 2, "shm", "hello", 0.4, "ms", floor="fork", rounds=7),
    Row("launch hello 64", 64, "crowded", "hello", 0.07, "ms", floor="fork", peers=YIELDING, rounds=3),
    Row("launch hello 320", 320, "crowded", "hello", 0.03, "ms", floor="fork", peers=YIELDING, rounds=1),
    Row("LAMMPS melt 2", 2, "shm", MELT, 0.9, "ms", peers=LINKED, rounds=7, proof="-4.7774327"),
    Row("LAMMPS melt 8", 8, "crowded", MELT, 0.8, "ms", peers=LINKED, rounds=5, proof="-4.7774327"),
    Row("ESPRESSO silicon 2", 2, "shm", SILICON, 0.9, "ms", peers=LINKED, rounds=7, proof="-15.844527"),
    Row("ESPRESSO silicon 8", 8, "crowded", SILICON, 0.8, "ms", peers=LINKED, rounds=5, proof="-15.844527"),
    Row("GROMACS water 2", 2, "shm", WATER, 0.9, "ms", peers=LINKED, rounds=7, proof="Performance:", setup=MAKE_WATER),
    Row("GROMACS water 8", 8, "crowded", WATER, 0.8, "ms", peers=LINKED, rounds=5, proof="Performance:",
        setup=MAKE_WATER),
    Row("memory hello 64", 64, "crowded", "memory 0", 0.5, "MiB", peers=MEMORY_PEERS, rounds=1),
    Row("memory alltoall 64", 64, "crowded", "memory 1024", 0.5, "MiB", peers=MEMORY_PEERS, rounds=1),
]

# Against our own figure with `GROWTH_BASE_RANKS`.
GROWTH_BASE_RANKS = 64
GROWTH = [
    Row("memory hello 320, against our 64", 320, "crowded", "memory 0", 1.5, "MiB", rounds=1),
    Row("memory alltoall 320, against our 64", 320, "crowded", "memory 1024", 1.5, "MiB", rounds=1),
]

# The last size before the library changes its method: for messages, and then for collectives.
SWITCHES = [32, 512, 4 * KIB, 32 * KIB, 64 * KIB, 16 * MIB, 48, 2 * KIB, 16 * KIB, 128 * KIB]
SIZES = sorted([1 << power for power in range(27)] + [size + 8 for size in SWITCHES])


def size_name(size: int) -> str:
    for unit, name in (MIB, "MiB"), (KIB, "KiB"):
        if size >= unit:
            return f"{size // unit}{name}" + (f"+{size % unit}" if size % unit else "")
    return f"{size}B"


def sweep(mode: str, program: str, test: str) -> list[Row]:
    target, unit = (0.95, "GB/s") if test == "bandwidth" else (1.05, "µs")
    return [Row(f"sweep {mode} {test} {size_name(size)}", 2, mode, f"{program} {test} {size}", target, unit,
                rounds=11 if size < 8 * MIB else 5) for size in SIZES]


SWEPT_TESTS = {"messages": ["pingpong", "bandwidth"], "collectives": ["allreduce", "bcast", "allgather", "alltoall"]}
SWEEPS = {f"{mode} {test}": sweep(mode, program, test) for mode in ("shm", "tcp")
          for program, tests in SWEPT_TESTS.items() for test in tests}
SWEPT = [row for rows in SWEEPS.values() for row in rows]
