import subprocess
from pathlib import Path

import pytest
from harness import BIN

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    program = tmp_path_factory.mktemp("programs") / "cases"
    subprocess.run([BIN / "mpicc", "-O1", f"-I{HERE.parents[1]}", HERE / "programs/cases.c", "-o", program], check=True)
    return program
