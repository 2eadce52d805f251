"""Tests of the verbs transport on soft-RoCE. They take root, and `./dev rdma` runs them."""

import pytest
from fabric import is_meshed, running_nodes
from steps import Background


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """The VMs keep nothing, so a failure's report takes along what they know."""
    report = (yield).get_result()
    if report.failed:
        report.sections += [(f"n{node.number}", node.state()) for node in item.funcargs.get("booted", [])]


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    with running_nodes(tmp_path_factory.mktemp("share")) as nodes:
        yield nodes


@pytest.fixture
def nodes(booted, request):
    """No test may leave a process, a queue pair or pinned memory behind, or a node that is not up."""
    yield booted
    if not (all(node.is_clean() for node in booted) and is_meshed(booted)):
        request.session.shouldfail = "the VMs are unfit for further tests"
        pytest.fail(request.session.shouldfail)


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
