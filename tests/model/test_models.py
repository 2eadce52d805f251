"""spin visits every state of ring.pml. Each flaw that is put into the model must be found."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("ring.pml")
CODE = Path(__file__).parents[2] / "libmpi/transport/shm"
FLAWS = dict(re.findall(r"#define ((?:NO|RELAXED|FLAG|WAITER)_\w+) (\d+)", MODEL.read_text()))


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    if not shutil.which("spin"):
        pytest.skip("needs spin")
    folder = tmp_path_factory.mktemp("model")
    subprocess.run(["spin", "-a", MODEL], cwd=folder, check=True)
    subprocess.run(["cc", "-O1", "-w", "-DSAFETY", "-DMEMLIM=8000", "pan.c", "-o", "pan"], cwd=folder, check=True)

    def check(flaw=0, messages=4, tell_every=1, on_sockets=0):
        env = dict(FLAW=str(flaw), MESSAGES=str(messages), TELL_EVERY=str(tell_every), ON_SOCKETS=str(on_sockets))
        return subprocess.run(["./pan", "-n", "-m100000"], cwd=folder, env=env, capture_output=True, text=True).stdout
    return check


@pytest.mark.parametrize("on_sockets", [0, 1], ids=["on a futex", "on sockets"])
@pytest.mark.parametrize("tell_every", [1, 2], ids=["room is told at once", "room is told late"])
def test_no_message_and_no_wake_up_is_lost(check, size, tell_every, on_sockets):
    report = check(messages=size(4 - on_sockets, 5), tell_every=tell_every, on_sockets=on_sockets)
    assert "errors: 0" in report and not re.search("not completed|too small|out of memory", report), report
    print(f"\n{re.search(r'([0-9.e+]+) states, stored', report)[1]} states")


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_flaw_is_found(check, flaw):
    symptom = "pan:1: assertion violated" if flaw.startswith("RELAXED") else "pan:1: invalid end state"
    assert any(symptom in check(FLAWS[flaw], tell_every=tell_every) for tell_every in (2, 1))


@pytest.mark.parametrize("file, text", re.findall(r"^// code: (\S+): (.*)", MODEL.read_text(), re.MULTILINE))
def test_the_code_still_has_what_the_model_stands_for(file, text):
    assert text in " ".join(re.sub("//.*", "", (CODE / file).read_text()).split())
