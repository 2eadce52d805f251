"""A job that outlives its ranks gets the right answer over RDMA, and leaves nothing on the device."""

import random
import sys

import pytest
from fabric import HERE, running_nodes, soon
from steps import ONLY_VERBS, Background

sys.path.insert(0, str(HERE.parent))

from harness.survivors import GO_ON, assert_right_answer, losses_in  # noqa: E402

TRIALS = 50


@pytest.mark.parametrize("seed", range(TRIALS))
def test_ranks_die_at_random_moments(n1, n2, seed):
    choose = random.Random(seed)
    victims = choose.sample(range(4), choose.choice([1, 1, 2]))
    first, spread = choose.randrange(2_000_000), choose.choice([1, 300_000])
    deaths = " ".join(f"{victim}@{first + choose.randrange(spread)}" for victim in victims)
    result = n1.submit(f"{GO_ON} --hosts n1:2,n2:2 {ONLY_VERBS} survivor {seed} 4 {deaths}")
    assert result.returncode == 0 and len(losses_in(result.stderr)) == len(victims), result
    assert_right_answer(result.stdout, [4 - len(victims)], 4)


def test_a_node_loses_power(tmp_path):
    with running_nodes(tmp_path) as [n1, n2]:
        Background(n1, f"{GO_ON} --hosts n1:2,n2:2 {ONLY_VERBS} survivor -u go 1 1")
        n2.power_off()
        assert soon(lambda: n1.succeeds("grep -q 'lost node n2' job.err")), n1.output("cat job.err")
        n1.output("touch go")
        assert n1.is_clean() and not n1.succeeds("test -s job.status")
        assert_right_answer(n1.output("cat job.out"), [2])
