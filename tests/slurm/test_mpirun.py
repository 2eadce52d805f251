"""Inside an allocation, mpirun starts its supervisors through srun, and the ranks stay Slurm's."""

import json
import os
import random
from pathlib import Path

import pytest
from batch import FOUR_TASKS, HELLOS, allocate, batch, lines_of
from harness import assert_fails, output_of
from harness.survivors import SURVIVOR, assert_right_answer

WHERE = "sh -c 'echo $MPID_RANK $MPID_NODE'"


def nodes_of(lines):
    return "".join(line.split()[1][1:] for line in sorted(lines, key=lambda line: int(line.split()[0])))


@pytest.mark.parametrize("wrap, daemons", [(batch, False), (allocate, True)])
def test_one_world_fills_the_allocation_below_slurmstepd_and_leaves_nothing(slurm, user, wrap, daemons):
    user.write("ancestors", "pid=$$; while [ $pid -gt 1 ]; do ps -o comm= -p $pid; pid=$(ps -o ppid= -p $pid); done")
    script = "mpirun ./act hello; mpictl submit bash ancestors | grep -cx slurmstepd"
    assert lines_of(slurm(f"({wrap(FOUR_TASKS, script)}); left_behind", daemons=daemons)) == [*HELLOS, "4"]


def test_ranks_go_where_the_allocation_and_the_flags_say(slurm):
    cases = {"": "1122334", "-n 3": "112", "-n 9": "111222334", "-H n4,n2": "42", "--map-by node -n 5": "12341",
             "-ppn 1": "1234", "-H localhost:3": "111", "-ppn 2 -n 9": "112233441",
             "--nolocal --map-by ppr:1:socket": "234", "-H +n3,+n1:2": "422"}
    script = "echo $SLURM_TASKS_PER_NODE; " + "; ".join(f"mpirun {flags} {WHERE} | paste -sd," for flags in cases)
    tasks, *jobs = output_of(slurm(batch("-N4 -n7", script), nodes=4)).splitlines()
    assert tasks == "2(x3),1"
    assert dict(zip(cases, (nodes_of(job.split(",")) for job in jobs))) == cases


def test_spawned_ranks_reach_the_nodes_of_the_allocation_that_had_none(slurm, build):
    brood = build(Path(__file__).parents[1] / "launch/programs/brood.c")
    script = batch("-N3 --ntasks-per-node=2", f"mpirun -n 1 {brood} 5")
    assert lines_of(slurm(f"({script}); left_behind", nodes=3)) == ["6: n1 n2 n2 n3 n3"]


def test_a_host_outside_the_allocation_is_refused(slurm):
    assert_fails(slurm(allocate("-N1 -w n1", "mpirun -H n2 true")), 125, "n2", "Slurm has allocated")


def test_ranks_get_their_own_nodes_cpus_gpus_and_variables_and_the_jobs_tasks(slurm):
    report = ("sh -c 'echo $MPID_NODE $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES "
              "$SLURM_PROCID $SLURM_LOCALID $SLURM_NTASKS $MINE $(nproc)'")
    script = f"MINE=kept mpirun --bind-to none {report}"
    assert lines_of(slurm(batch("-w n2,n3 --ntasks-per-node=2 --gpus-per-task=1", script), nodes=3)) == [
        f"n{2 + rank // 2} n{2 + rank // 2} 0,1 {rank} {rank % 2} 4 kept 2" for rank in range(4)]


@pytest.mark.parametrize("options, gpus", [("-n3 --gpus-per-task=1", ["n2 0,1", "n3 0"]),
                                           ("--gpus=5", ["n2 0,1", "n3 0,1,2"])])
def test_each_node_has_all_its_gpus_if_their_numbers_differ(slurm, options, gpus):
    script = "mpirun -ppn 1 sh -c 'echo $MPID_NODE $CUDA_VISIBLE_DEVICES'"
    assert lines_of(slurm(allocate(f"-w n2,n3 {options}", script), nodes=3)) == gpus


@pytest.mark.parametrize("cpus", [1, 2])
def test_a_rank_has_the_cpus_of_its_task(slurm, cpus):
    script = "mpirun sh -c 'echo $(nproc) $SLURM_CPUS_PER_TASK'"
    assert lines_of(slurm(batch(f"-N2 -n2 -c{cpus}", script))) == [f"{cpus} {cpus}"] * 2


def test_launchers_that_run_at_once_take_different_tasks(slurm):
    script = """mpirun -n 2 sh -c 'echo $MPID_NODE; touch first; until [ -e second ]; do sleep 0.05; done' > one &
        until [ -e first ]; do sleep 0.05; done
        mpirun -n 2 sh -c 'echo $MPID_NODE; touch second' > two; wait; cat one two"""
    assert output_of(slurm(batch(FOUR_TASKS, script))).split() == ["n1", "n1", "n2", "n2"]


def test_streams_and_the_status_pass_and_no_secret_shows(slurm, user):
    data = "".join(f"{number}\n" for number in random.Random(1).sample(range(10 ** 9), 200_000))
    user.write("in", data)
    script = """mpirun --stdin 3 cat < in > copy; mpirun -n 1 pgrep -ax srun > line
        mpirun sh -c '[ $MPID_RANK != 3 ] || exit 7; exec sleep 60'"""
    assert_fails(slurm(allocate(FOUR_TASKS, script)), 7, "rank 3", "n2")
    assert (user.folder / "copy").read_text() == data
    assert (user.folder / "line").read_text().endswith("/mpictl slurm-member\n")


def test_a_wide_job_goes_through_a_tree(slurm):
    script = "echo 'tree_width = 2' > /etc/mpid/mpid.toml; " + allocate("-N7 -n7", "mpirun ./talk pairs")
    assert lines_of(slurm(script, nodes=7)) == [f"{rank} 7 n{rank + 1}" for rank in range(7)]


def test_a_deadlock_is_reported(slurm):
    program = os.path.join(os.path.dirname(__file__), "stuck.c")
    result = slurm(f"mpicc {program} -o stuck; " + allocate(FOUR_TASKS, "mpirun ./stuck"))
    assert_fails(result, 125, "deadlock", "rank 3")


def test_an_interrupt_ends_the_job_in_order(slurm):
    script = """set -m; mpirun ./talk until never > out & until [ -s out ]; do sleep 0.05; done
        kill -INT -- -$!; wait $! || echo $?"""
    result = slurm(allocate(FOUR_TASKS, script) + "; left_behind")
    assert (result.stdout, "interrupted" in result.stderr) == ("130\n", True), result.stderr


def test_a_lost_node_is_named(slurm):
    script = """mpirun ./talk until never > out & until [ -s out ]; do sleep 0.05; done
        nsenter --target $(cat /run/n2.pid) --net ip link set eth0 down; wait $! || echo $? > status"""
    result = slurm(f"""printf 'node_timeout = "2s"\ngrace = "0s"\n' > /etc/mpid/mpid.toml
        {allocate(FOUR_TASKS, script)} & await '[ -s status ]'; cat status""")
    assert (result.stdout, "lost node n2" in result.stderr) == ("125\n", True), result.stderr


def test_a_job_may_outlive_a_rank_and_a_node(slurm, build):
    script = f"""mpirun --with-ft ulfm {build(SURVIVOR)} -u go 1 1 0@1000 > out 2> errors &
        until [ -s out ] && [ -s errors ]; do sleep 0.05; done
        nsenter --target $(cat /run/n2.pid) --net ip link set eth0 down
        until grep -q 'lost node n2' errors; do sleep 0.05; done
        nsenter --target $(cat /run/n2.pid) --net ip link set eth0 up; touch go; wait $!; cat out"""
    result = slurm(f"""printf 'node_timeout = "2s"\ngrace = "0s"\n' > /etc/mpid/mpid.toml
        {allocate("-N3 --ntasks-per-node=2", script)}""", nodes=3)
    assert result.returncode == 0, result.stderr
    assert_right_answer(result.stdout, [3])


@pytest.mark.parametrize("ending", ["scancel $job", "scontrol update job=$job EndTime=now"],
                         ids=["scancel", "time limit"])
def test_the_end_of_slurms_job_leaves_nothing_whatever_the_grace(slurm, user, pytestconfig, ending):
    if "EndTime" in ending and not pytestconfig.option.full:
        pytest.skip("Slurm looks at time limits only every 30 s; ./dev slurm runs it")
    user.write("stubborn", "trap '' TERM; touch $MPID_SESSION_DIR/file; sleep 100 & sleep 100")
    script = f"""job=$(MPID_SET_GRACE=1min sbatch --parsable -o out {FOUR_TASKS} --wrap 'mpirun sh stubborn')
        await '[ $(pgrep -cfx "sleep 100") = 8 ]'; {ending}; left_behind"""
    assert lines_of(slurm(script)) == []


def test_without_srun_a_job_stays_on_its_node(slurm):
    hidden = "PATH=$(dirname $(command -v mpirun)) mpirun"
    result = slurm(batch(FOUR_TASKS, f"{hidden} -n 2 ./act hello; {hidden} ./act hello || echo $?"))
    assert lines_of(result) == [
        "0 of 2 sum 1 on n1", "1 of 2 sum 1 on n1", "125",
        "mpictl: there is no srun in PATH, so this job cannot reach the other nodes of its allocation"]


def test_a_step_that_slurm_refuses_fails_the_job(slurm):
    result = slurm(allocate("-N1", "SLURM_JOB_ID=999 mpirun true"))
    assert result.returncode == 125 and "srun ended with status 1" in result.stderr and "999" in result.stderr


def test_a_batch_jobs_mpirun_is_listed_inspected_and_cancelled_from_another_node(slurm, user):
    script = """sbatch --quiet -o out -w n2,n3 --wrap 'mpirun -n 2 ./talk until never; echo $? > status'
        await '[ -s out ]'; mpictl jobs --json > listed
        job=$(mpictl jobs | awk 'NR == 2 {print $1}')
        mpictl inspect $job > inspected; mpictl cancel $job; await '[ -s status ]'; cat status; left_behind"""
    assert lines_of(slurm(script, nodes=3)) == ["143"]
    job, = json.loads((user.folder / "listed").read_text())
    assert (job["command"], job["ranks"], job["nodes"], job["state"]) == ("talk", 2, ["n2", "n3"], "running")
    assert "n3" in (user.folder / "inspected").read_text()


def test_a_job_is_checked_and_profiled_across_the_allocation(slurm, user, build):
    programs = Path(__file__).parents[1] / "explain/programs"
    result = slurm(allocate("-N2 -n2", f"mpirun --profile out.json {build(programs / 'uneven.c')} ring && "
                                       f"mpirun --check {build(programs / 'mistakes.c')} type"))
    assert_fails(result, 125, "different types")
    assert [flow["transport"] for flow in json.loads((user.folder / "out.json").read_text())["traffic"]] == ["tcp"] * 2
