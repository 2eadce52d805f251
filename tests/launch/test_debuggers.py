"""The MPIR interface, with gdb in the place of a parallel debugger."""

import re
import shutil

import pytest
from harness import BIN, read_line

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")
ENTRY = re.compile(r'host_name = \S+ "(.*?)", executable_name = \S+ "(.*?)", pid = (\d+)')
GDB = "gdb -nx -batch -iex 'set debuginfod enabled off' -iex 'set print elements 0' -iex 'set print repeats 0'"
PRINT_TABLE = "-ex 'print *MPIR_proctable@MPIR_proctable_size'"


def test_a_debugger_that_starts_mpirun_finds_the_ranks_held_in_mpi_init(user, cluster, act):
    result = user.run(f"{GDB} -ex 'break main' -ex run -ex 'set var MPIR_being_debugged = 1' "
                      "-ex 'break MPIR_Breakpoint' "
                      f"-ex continue {PRINT_TABLE} -ex 'shell sleep 0.3; echo going on' -ex continue "
                      f"--args {BIN}/mpirun -hosts n2,n1 -n 3 ./act hello")
    before, _, after = result.stdout.partition("going on")
    assert [(node, path.rpartition("/")[2]) for node, path, _ in ENTRY.findall(before)] == [
        ("n2", "act"), ("n1", "act"), ("n2", "act")], result.stderr
    assert (before.count("of 3 sum"), after.count("of 3 sum")) == (0, 3)


def test_one_that_attaches_later_finds_their_pids(user, either_way):
    job = user.start("mpirun -n 1 sh -c 'sleep 0.2; echo $$; exec sleep 600' : sleep 600")
    pid = read_line(job)
    first, second = ENTRY.findall(user.run(f"{GDB} -p {job.pid} {PRINT_TABLE}").stdout)
    assert first[2] == pid and second[1].endswith("/sleep")
