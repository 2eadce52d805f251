"""Fortran plug-ins each have their own copies of sentinels such as MPI_IN_PLACE. The library knows them all."""

import pytest
from harness import BIN, SANITIZED, output_of
from tables import PROGRAMS, wrapper_of

pytestmark = pytest.mark.skipif(not (BIN / "mpifort").exists(), reason="the build found no Fortran compiler")


@pytest.mark.parametrize("peer, interfaces", [
    (None, ["", "-DUSE_MODULE", "-DUSE_F08"]), ("openmpi", ["", "-DUSE_MODULE"]), ("mpich", ["", "-DUSE_MODULE"])])
def test_the_sentinels_of_every_plugin_are_known(user, peer, interfaces):
    c, fortran = (wrapper_of(peer, name) if peer else name for name in ("mpicc", "mpif90"))
    output_of(user.run(f"{c} {PROGRAMS}/plugin_host.c -o host"))
    for number, interface in enumerate(interfaces):
        output_of(user.run(f"{fortran} -w -fallow-argument-mismatch -shared -fPIC {interface} {PROGRAMS}/plugin.F90 "
                           f"-o a{number}.so && cp a{number}.so b{number}.so"))
    every = output_of(user.run("echo ./[ab]?.so")).strip()
    deep = [] if SANITIZED else ["./a0.so deep ./b0.so ./b1.so"]
    for words in every, "./a0.so close ./a1.so ./b0.so close ./b1.so ./b0.so", *deep:
        output_of(user.run(f"mpictl submit -n 2 --set mpi=mpid ./host {words}"))
