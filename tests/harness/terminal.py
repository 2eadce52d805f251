"""An interactive bash with job control, on a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import time

from harness.user import PATIENCE


class Terminal:
    """A context manager. What is typed is not echoed, so only what programs print is seen."""

    def __init__(self, user):
        self.master, slave = pty.openpty()
        self.unmatched = ""
        self.shell = subprocess.Popen(
            ["setsid", "--ctty", "sh", "-c", "stty -echo rows 30 cols 100; exec bash --norc --noediting -i"],
            stdin=slave, stdout=slave, stderr=slave, cwd=user.folder, env=dict(user.env, PS1="prompt$ ", HISTFILE=""))
        os.close(slave)

    def __enter__(self):
        self.expect_prompt()
        return self

    def __exit__(self, *_):
        self.shell.kill()
        self.shell.wait()
        os.close(self.master)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        """Waits for the pattern, consumes the screen up to its end, and returns the match."""
        end = time.monotonic() + PATIENCE
        while not (match := re.search(pattern, self.unmatched, re.DOTALL)):
            ready = select.select([self.master], [], [], max(end - time.monotonic(), 0))[0]
            assert ready, f"no {pattern!r} in {self.unmatched!r}"
            self.unmatched += os.read(self.master, 65536).decode(errors="replace")
        self.unmatched = self.unmatched[match.end():]
        return match

    def expect_prompt(self):
        """Returns what came before it."""
        return self.expect(r"(.*?)prompt\$ ")[1]

    def status(self):
        """Of the last command; call it at a prompt."""
        self.type("echo status=$?\n")
        return int(self.expect(r"status=(\d+)\r\nprompt\$ ")[1])
