"""--gpus-per-rank chooses among the GPUs that Slurm has given. Node nK has K of them."""

from pathlib import Path

from batch import allocate, batch
from harness import assert_fails, output_of
from harness.machines import SHOW_GPUS, gpus_shown, write_machine


def jobs_in(result):
    return [gpus_shown(job.replace(";", "\n")) for job in output_of(result).splitlines()]


def show(*commands):
    return "; ".join(f"{command} | paste -sd';'" for command in commands)


def test_ranks_go_where_the_job_has_gpus(slurm, build):
    spawner = build(Path(__file__).parents[1] / "cluster/programs/show_gpus.c")
    script = show(f"mpirun -g 2 {SHOW_GPUS}", f"mpirun -g 1 -n 3 {SHOW_GPUS}", f"mpirun -g 3 -n 2 {SHOW_GPUS}",
                  f"mpirun -g 2 -n 1 {spawner} 1")
    assert jobs_in(slurm(allocate("-N3 --exclusive --gpus=6", script), nodes=3)) == [
        "n2:0,1 n3:0,1", "n1:0 n2:0 n2:1", "n3:0,1,2 n3:0,1,2", "n2:0,1 n3:0,1"]


def test_ranks_get_the_nearest_of_those_that_no_other_job_has(slurm, user):
    user.env["HWLOC_XMLFILE"] = str(write_machine(user.folder / "machine.xml", [1, 2]))
    other = "sbatch --quiet -w n3 --gpus=1 --oversubscribe --wrap 'touch began; sleep 600'; await '[ -e began ]'"
    script = show(f"mpirun -g 1 -n 2 {SHOW_GPUS}", f"mpictl submit --no-daemon --gpus-per-rank 2 {SHOW_GPUS}")
    both, alone = jobs_in(slurm(f"{other}; {batch('-w n3 -n1 --gres=gpu:2', script)}", nodes=3))
    assert both == "n3:1 n3:2" and alone == "n3:1,2"


def test_a_dry_run_counts_the_gpus_of_each_node(slurm):
    table = output_of(slurm(allocate("-N2 --exclusive --gpus=3", "mpirun -g 1 --dry-run app")))
    assert [(line.split()[1], line.split()[3]) for line in table.splitlines()[1:]] == [
        ("n1", "0"), ("n2", "0"), ("n2", "1")]


def test_a_job_gets_no_more_than_slurm_has_given(slurm):
    assert_fails(slurm(allocate("-w n2 --gres=gpu:1", "mpirun -g 2 true")), 125, "needs 2 GPUs", "n2 offers 1")
    assert_fails(slurm(allocate("-N2", "mpirun -g 1 true")), 125, "needs 1 GPU,", "more than 0")
