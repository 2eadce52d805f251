"""mpi4py hands CuPy's arrays to mpid's library."""

from mpi4py import MPI

import cupy

world = MPI.COMM_WORLD
assert MPI.Get_library_version().startswith("mpid")
assert "cuda" in MPI.INFO_ENV["mpi_memory_alloc_kinds"].split(",")
following, previous = (world.rank + 1) % world.size, (world.rank - 1) % world.size

for count in 10, 3_000_000:
    numbers = cupy.arange(count, dtype=cupy.float64)
    own, result = numbers + world.rank, cupy.empty(count)
    cupy.cuda.get_current_stream().synchronize()
    world.Sendrecv(own, following, recvbuf=result, source=previous)
    assert (result == numbers + previous).all()
    world.Allreduce(own, result)
    assert (result == world.size * numbers + sum(range(world.size))).all()
    world.Bcast(own, root=1)
    assert (own == numbers + 1).all()
