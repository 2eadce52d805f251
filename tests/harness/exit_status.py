"""pytest exits with 0 when it has skipped every test. This plugin makes it exit with SKIPPED, which CTest knows."""

import pytest

SKIPPED = 77  # as in Pytest.cmake


def pytest_sessionfinish(session, exitstatus):
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    nothing_failed = exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    if nothing_failed and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = SKIPPED
