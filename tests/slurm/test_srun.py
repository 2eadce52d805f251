"""srun starts programs on our library, also those that were built for another."""

import shutil
from pathlib import Path

import pytest
from batch import FOUR_TASKS, HELLOS, batch, lines_of
from harness import PREFIX, SANITIZED, output_of

LOAD_MODULE = f". /usr/share/modules/init/sh; module use {PREFIX}/share/mpid/modulefiles; module load mpid"
MELT = "lmp -log none -in /usr/share/lammps/examples/melt/in.melt"
foreign = pytest.mark.skipif(SANITIZED, reason="other people's programs cannot load a sanitized library")


@pytest.mark.parametrize("interface", ["pmix", "pmi2"])
def test_the_tasks_are_one_world_and_those_of_a_node_share_memory(slurm, interface):
    script = f"""srun --mpi={interface} {FOUR_TASKS} ./act hello
        MPID_SET_TRANSPORTS=shm srun --quiet --mpi={interface} -N1 -n2 ./talk pairs > /dev/null"""
    assert lines_of(slurm(script)) == HELLOS


@pytest.mark.parametrize("interface", ["pmix", "pmi2"])
def test_finalize_waits_for_the_ranks_of_other_nodes(slurm, build, interface):
    output_of(slurm(f"srun --mpi={interface} {FOUR_TASKS} {build(Path(__file__).parent / 'late.c')}"))


@pytest.mark.parametrize("interface", ["pmix", "pmi2"])
def test_the_end_of_a_rank_ends_the_others_and_is_named(slurm, interface):
    endings = ["./act exit 0", "./act exit 3", "./act crash", "./act abort 3", "env MPID_SET_PROGRESS=off ./act exit 3"]
    script = "".join(f"srun --mpi={interface} {FOUR_TASKS} {ending} 2>&1 && echo succeeded; echo ==\n"
                     for ending in endings)
    reports = output_of(slurm(script + "left_behind")).split("==\n")
    assert reports.pop() == "" and len(reports) == len(endings)
    for report in reports:
        assert "succeeded" not in report and ("rank 3" in report or "task 3" in report), report


@foreign
@pytest.mark.parametrize("compiler", ["mpicc.openmpi", "mpicc.mpich"])
def test_the_module_puts_binaries_of_other_mpis_on_our_library(slurm, compiler):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    source = Path(__file__).parents[1] / "abi/programs/which.c"
    assert lines_of(slurm(f"{compiler} {source} -o which; {LOAD_MODULE}; srun {FOUR_TASKS} ./which")) == ["4 on mpid"]


@foreign
@pytest.mark.skipif(not shutil.which("lmp"), reason="needs LAMMPS")
@pytest.mark.parametrize("launcher", ["mpirun", "srun --mpi=pmix"])
def test_lammps_runs_on_our_library_from_an_unchanged_script(slurm, user, launcher):
    user.write("melt.sh", f"#!/bin/sh\n#SBATCH {FOUR_TASKS}\nexport OMP_NUM_THREADS=1\n{launcher} {MELT}\n")
    output = output_of(slurm(f"""{LOAD_MODULE}; LD_DEBUG=libs LD_DEBUG_OUTPUT=$PWD/loaded sbatch --quiet -o out melt.sh
        await queue_is_empty; cat out; grep -h 'calling init: .*/libmpi.so.40' loaded.*"""))
    assert "on 4 procs" in output and "-4.7774327" in output
    assert output.count(f"calling init: {PREFIX}/") == 4 == output.count("calling init:")


def test_a_lone_task_may_run_one_program_after_another(slurm):
    script = "srun --mpi=pmix -n1 sh -c './act hello; ./act hello'"
    assert lines_of(slurm(batch("-N1", script))) == ["0 of 1 sum 0 on n1"] * 2
