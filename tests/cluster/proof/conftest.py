"""These tests have a short form, which is the default, and a full one; see docs/reliability.md."""

import subprocess
from pathlib import Path

import pytest
from harness.survivors import SURVIVOR

pytest.register_assert_rewrite("recovery_trial", "site_under_test", "sweep_trial", "trial")


@pytest.fixture(scope="session")
def tree(root, public_tree):
    """The programs, with `work` and `survivor` among them, where every user can run them."""
    sources = Path(__file__).parents[1] / "programs"
    for source in sources / "work.c", SURVIVOR:
        subprocess.run([public_tree / "bin/mpicc", "-O1", source, "-o", public_tree / "bin" / source.stem], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", sources / "stepped_clock.c", "-o", public_tree / "clock.so"], check=True)
    return public_tree
