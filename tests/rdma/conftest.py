"""Tests of the verbs transport on soft-RoCE. They take root, and `./dev rdma` runs them."""

import pytest
from fabric import running_nodes
from steps import Background


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    with running_nodes(tmp_path_factory.mktemp("share")) as nodes:
        yield nodes


@pytest.fixture
def nodes(booted):
    """No test may leave a process, a queue pair or pinned memory behind."""
    yield booted
    assert all(node.is_clean() for node in booted)


@pytest.fixture
def n1(nodes):
    return nodes[0]


@pytest.fixture
def n2(nodes):
    return nodes[1]


@pytest.fixture
def start(n1):
    """start(ARGUMENTS) submits a job from n1. If the test fails, the job does not go on to spoil the next."""
    yield lambda arguments: Background(n1, arguments)
    n1.run("[ -s job.status ] || kill $(<job.pid)")


@pytest.fixture
def until_end():
    """until_end(NODE, DO, UNDO) runs one script as root now, and the other after the test."""
    undos = []

    def change(node, do, undo):
        undos.append((node, undo))
        node.output(do)

    yield change
    for node, undo in reversed(undos):
        node.output(undo)
