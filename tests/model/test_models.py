"""spin visits every state of each model. Each flaw that is put into one must be found."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

import pytest

MODELS = [Path(__file__).with_name(name) for name in ("ring.pml", "dying_writer.pml", "reply_cell.pml")]
RING, DYING_WRITER, REPLY_CELL = MODELS
CODE = Path(__file__).parents[2] / "libmpi/transport/shm"


def flaws_of(model):
    return dict(re.findall(r"#define ((?:NO|RELAXED|FLAG|WAITER|REPLY_CELL)_\w+) (\d+)", model.read_text()))


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    if not shutil.which("spin"):
        pytest.skip("needs spin")

    @functools.cache
    def verifier_of(model):
        folder = tmp_path_factory.mktemp("model")
        subprocess.run(["spin", "-a", model], cwd=folder, check=True)
        subprocess.run(["cc", "-O1", "-w", "-DSAFETY", "-DMEMLIM=8000", "pan.c", "-o", "pan"], cwd=folder, check=True)
        return folder / "pan"

    def check(model, flaw=0, messages=4, tell_every=1, on_sockets=0):
        env = dict(FLAW=str(flaw), MESSAGES=str(messages), TELL_EVERY=str(tell_every), ON_SOCKETS=str(on_sockets))
        pan = verifier_of(model)
        return subprocess.run([pan, "-n", "-m100000"], cwd=pan.parent, env=env, capture_output=True, text=True).stdout
    return check


def assert_sound(report):
    assert "errors: 0" in report and not re.search("not completed|too small|out of memory", report), report
    print(f"\n{re.search(r'([0-9.e+]+) states, stored', report)[1]} states")


@pytest.mark.parametrize("on_sockets", [0, 1], ids=["on a futex", "on sockets"])
@pytest.mark.parametrize("tell_every", [1, 2], ids=["room is told at once", "room is told late"])
def test_no_message_and_no_wake_up_is_lost(check, size, tell_every, on_sockets):
    assert_sound(check(RING, messages=size(4 - on_sockets, 5), tell_every=tell_every, on_sockets=on_sockets))


@pytest.mark.parametrize("flaw", flaws_of(RING))
def test_a_flaw_of_the_ring_is_found(check, flaw):
    symptom = "pan:1: assertion violated" if flaw.startswith("RELAXED") else "pan:1: invalid end state"
    assert any(symptom in check(RING, flaws_of(RING)[flaw], tell_every=tell_every) for tell_every in (2, 1))


@pytest.mark.parametrize("tell_every", [1, 2], ids=["room is told at once", "room is told late"])
def test_a_writer_that_dies_blocks_no_other_and_spoils_no_message(check, size, tell_every):
    assert_sound(check(DYING_WRITER, messages=size(2, 5), tell_every=tell_every))


@pytest.mark.parametrize("flaw", flaws_of(DYING_WRITER))
def test_a_flaw_in_passing_a_dead_writer_is_found(check, flaw):
    report = check(DYING_WRITER, flaws_of(DYING_WRITER)[flaw], tell_every=2)
    assert re.search("pan:1: (assertion violated|invalid end state)", report)


def test_frames_keep_their_order_between_reply_cell_and_ring(check):
    assert_sound(check(REPLY_CELL))


@pytest.mark.parametrize("flaw", flaws_of(REPLY_CELL))
def test_a_flaw_of_the_reply_cell_is_found(check, flaw):
    assert "pan:1: assertion violated" in check(REPLY_CELL, flaws_of(REPLY_CELL)[flaw])


@pytest.mark.parametrize("file, text", [
    line for model in MODELS for line in re.findall(r"^// code: (\S+): (.*)", model.read_text(), re.MULTILINE)])
def test_the_code_still_has_what_a_model_stands_for(file, text):
    assert text in " ".join(re.sub("//.*", "", (CODE / file).read_text()).split())
