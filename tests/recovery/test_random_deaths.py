"""Ranks die at random instructions, and the survivors still get the right answer."""

import random

import pytest
from harness.survivors import GO_ON, SURVIVOR, assert_right_answer, losses_in

STEPS = 30


@pytest.mark.parametrize("transport", ["shm", "tcp"])
@pytest.mark.parametrize("replaces", [False, True], ids=["shrinking", "replacing"])
def test_the_survivors_agree_on_the_right_answer(user, build, size, seed, transport, replaces):
    for number in range(seed * 1_000_000, seed * 1_000_000 + size(12, 500)):
        choose = random.Random(number)
        ranks = choose.choice([2, 3, 5, 8])
        victims = choose.sample(range(ranks), choose.randint(1, min(ranks - 1, 3)))
        first, spread = choose.randrange(50_000), choose.choice([1, 300, 20_000])
        deaths = " ".join(f"{victim}@{first + choose.randrange(spread)}" for victim in victims)
        command = (f"mpictl submit {GO_ON} --set transports={transport} -n {ranks} {build(SURVIVOR)} "
                   f"{'-r' * replaces} -f data {number} {STEPS} {deaths}")
        print(command)
        result = user.run(command)
        assert result.returncode == 0, result.stderr
        losses = losses_in(result.stderr)
        assert sum("SIGKILL" in loss for loss in losses) == len(victims) and (replaces or len(losses) == len(victims))
        survivors = ranks if replaces else ranks - len(victims)
        assert assert_right_answer(result.stdout, [survivors], STEPS) == survivors
        assert user.leftovers() == []
