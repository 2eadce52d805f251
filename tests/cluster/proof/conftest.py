"""These tests have a short form, which is the default, and a full one; see docs/reliability.md."""

import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("site_under_test", "sweep_trial", "trial")


@pytest.fixture(scope="session")
def tree(root, public_tree):
    """The programs, with `work` among them, where every user can run them."""
    sources = Path(__file__).parents[1] / "programs"
    subprocess.run([public_tree / "bin/mpicc", "-O1", sources / "work.c", "-o", public_tree / "bin/work"], check=True)
    subprocess.run(["cc", "-shared", "-fPIC", sources / "stepped_clock.c", "-o", public_tree / "clock.so"], check=True)
    return public_tree
