import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE

HERE = Path(__file__).parent

# For the scripts: `on NODE COMMAND...`, `await COMMAND...`, and `left_behind`, which prints what jobs have left.
TOOLS = """
on() { nsenter --target "$(cat /run/$1.pid)" --net --uts --mount env --chdir="$PWD" "${@:2}"; }
await() { until eval "$1" > /dev/null 2>&1; do sleep 0.05; done; }
queue_is_empty() { [ -z "$(squeue --noheader)" ]; }
left_behind() {
  await queue_is_empty
  ps -eo comm= | grep -xE 'mpid-supervisor|mpictl|mpirun|srun|act|talk|sleep' || true
  for holder in /run/n*.pid; do on "$(basename $holder .pid)" find /run/node/tmp /dev/shm -name 'mpid*'; done
}
"""


@pytest.fixture
def slurm(user, build):
    """slurm(SCRIPT) runs bash on n1 of a new cluster, with ./act and ./talk at hand."""
    if os.geteuid() != 0 or not shutil.which("slurmd", path=f"{os.environ['PATH']}:/usr/sbin"):
        pytest.skip("needs root and Slurm")
    if subprocess.run(["unshare", "--pid", "--net", "--fork", "true"], stderr=subprocess.DEVNULL).returncode != 0:
        pytest.skip("needs the right to make namespaces")
    for source in "launch/programs/act.c", "cluster/programs/talk.c":
        (user.folder / Path(source).stem).symlink_to(build(HERE.parent / source))

    def run(script, nodes=2, daemons=False):
        words = [HERE / "bed", nodes, "timeout", "-k", 5, PATIENCE, "bash", "-ec", TOOLS + script]
        return user.run(f"BED_DAEMONS={'1' * daemons} {shlex.join(map(str, words))}", 3 * PATIENCE)
    return run
