"""Gives every end-to-end folder the `harness` package and its fixtures."""

import pytest

pytest.register_assert_rewrite("harness")
pytest_plugins = ["harness.exit_status", "harness.fixtures"]
