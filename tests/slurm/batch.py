"""Words for the scripts of these tests."""

import shlex

from harness import output_of

FOUR_TASKS = "-N2 --ntasks-per-node=2"
HELLOS = [f"{rank} of 4 sum 6 on n{1 + rank // 2}" for rank in range(4)]


def batch(options, script):
    """Runs a batch job, and prints its output and returns its status. `sbatch --wait` would look only now and then."""
    whole = f"trap 'echo $? > ended' EXIT; {script}"
    return (f"sbatch --quiet --output=out {options} --wrap {shlex.quote(whole)}; await '[ -s ended ]'; cat out; "
            "[ $(cat ended) = 0 ]")


def allocate(options, script):
    return f"salloc --quiet {options} bash -ec {shlex.quote(script)}"


def lines_of(result):
    return sorted(output_of(result).splitlines())
