"""Checks on a job that has outlived some of its ranks."""

from pathlib import Path

SURVIVOR = Path(__file__).parents[1] / "recovery/programs/survivor.c"
GO_ON = "--set on_failure=continue"
SUM_OF_A_STEP = 499500


def losses_in(errors):
    """Nothing else may be there."""
    lines = errors.splitlines()
    assert all(line.startswith("mpictl: ") for line in lines), errors
    return [line.removeprefix("mpictl: ") for line in lines]


def assert_right_answer(output, survivors, least_steps=1):
    """So many ranks of survivor.c have printed one and the same answer. Returns the size that they last agreed on."""
    answers = [line.split()[1:] for line in output.splitlines() if line != "ready"]
    assert len(answers) in survivors and all(answer == answers[0] for answer in answers), output
    size, steps, total = map(int, answers[0][:3])
    assert steps >= least_steps and total == steps * SUM_OF_A_STEP, output
    return size
