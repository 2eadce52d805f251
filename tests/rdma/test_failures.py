"""A job whose fabric, peer or node fails says so, and leaves nothing on the device."""

import pytest
from fabric import running_nodes
from steps import BETWEEN, ONLY_VERBS, Background, cut_roce

SHORT, LONG = 8, 200000


def for_ever(size):
    return f"{BETWEEN} {ONLY_VERBS} traffic for-ever {size}"


def assert_names(failure, status, *words):
    assert failure[0] == status and all(word in failure[1] for word in words), failure


@pytest.mark.parametrize("size", [SHORT, LONG])
def test_a_failed_completion_names_both_ranks_and_nodes(n2, start, until_end, size):
    job = start(for_ever(size))
    until_end(n2, *cut_roce())
    assert_names(job.failure(), 125, "rank 0 on node n1", "rank 1 on node n2", "RDMA over rxe", "retry")


def test_a_rank_that_is_killed_is_named(n2, start):
    job = start(for_ever(LONG))
    n2.output("kill -KILL $(pgrep -x traffic)")
    assert_names(job.failure(), 137, "rank 1 on node n2", "SIGKILL")


def test_a_job_whose_mpictl_is_killed_leaves_nothing(n1, n2, start):
    start(for_ever(LONG))
    assert all(held["qp"] == 2 and held["mr"] >= 2 for held in (n1.resources(), n2.resources()))
    n1.output("kill -KILL $(<job.pid)")
    assert n1.is_clean() and n2.is_clean()


def test_a_node_that_loses_power_is_named(tmp_path):
    with running_nodes(tmp_path) as [n1, n2]:
        job = Background(n1, for_ever(LONG))
        n2.power_off()
        assert_names(job.failure(), 125, "lost node n2", "rank 1")
        assert n1.is_clean()
