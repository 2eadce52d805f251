"""Drives a built tree from the outside, as a user would.

The tree is $MPID_PREFIX, or else build/stage. To run one folder by hand: /usr/bin/python3 -B -m pytest tests/launch
"""

from harness.daemons import Daemon, LoopbackCluster, shared_daemons, user_on
from harness.terminal import Terminal
from harness.user import BIN, PATIENCE, PREFIX, SANITIZED, User, assert_fails, output_of, process_state, read_line, soon

__all__ = ["BIN", "PATIENCE", "PREFIX", "SANITIZED", "Daemon", "LoopbackCluster", "Terminal", "User", "assert_fails",
           "output_of", "process_state", "read_line", "shared_daemons", "soon", "user_on"]
