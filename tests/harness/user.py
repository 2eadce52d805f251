"""A user at a shell, and checks on what their commands did."""

import contextlib
import os
import select
import signal
import subprocess
import time
import uuid
from pathlib import Path
from subprocess import DEVNULL, PIPE

PREFIX = Path(os.environ.get("MPID_PREFIX", Path(__file__).parents[2] / "build/stage")).resolve()
BIN = PREFIX / "bin"
PATIENCE = 60  # seconds; only a failing test waits this long
SANITIZED = "MPID_SANITIZER" in os.environ


def soon(condition, seconds=PATIENCE, pause=0.01):
    """Whether `condition()` comes true in time."""
    end = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > end:
            return False
        time.sleep(pause)
    return True


def read_line(process, stream="stdout"):
    """One line from a started command, leaving the rest unread."""
    descriptor = getattr(process, stream).fileno()
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([descriptor], [], [], PATIENCE)[0], f"no line, only {line!r}"
        byte = os.read(descriptor, 1)
        assert byte, f"output ended after {line!r}"
        line += byte
    return line.decode().strip()


def output_of(result):
    """The standard output of a command that succeeded in silence."""
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def assert_fails(result, status, *words):
    """The command exited with `status`, and printed one message of mpictl's that has each of `words`."""
    messages = [line for line in result.stderr.splitlines() if line.startswith("mpictl: ")]
    assert (result.returncode, len(messages)) == (status, 1), result.stderr
    assert all(word in messages[0] for word in words), result.stderr


def process_state(pid):
    """The letter that ps shows, or "" if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return ""


class User:
    """Runs bash commands in `folder`. A mark in their environment identifies whatever they leave running."""

    def __init__(self, folder, bin=BIN):
        self.folder = folder
        self.mark = uuid.uuid4().hex
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("MPID_", "OMP_")) or name in ("MPID_CC", "MPID_CXX")}
        self.env.update(PATH=f"{bin}:{os.environ['PATH']}", HOME=str(folder), XDG_CONFIG_HOME=str(folder / ".config"),
                        LC_ALL="C", TEST_MARK=self.mark)

    def start(self, command, stdin=DEVNULL):
        """Starts one command. The process returned is the command itself, not a shell."""
        return self._shell(f"exec {command}", stdin)

    def run(self, script, seconds=PATIENCE):
        return self.finish(self._shell(script, DEVNULL), seconds)

    def finish(self, process, seconds=PATIENCE):
        out, err = process.communicate(timeout=seconds)
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def write(self, name, text, executable=False):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o755 if executable else 0o644)
        return path

    def leftovers(self):
        """The pids of this user's living processes."""
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if self.mark.encode() in environ.read_bytes():
                    found.append(int(environ.parent.name))
        return found

    def kill_leftovers(self):
        for pid in self.leftovers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _shell(self, script, stdin):
        return subprocess.Popen(["bash", "-c", script], cwd=self.folder, env=self.env, stdin=stdin, stdout=PIPE,
                                stderr=PIPE, text=True, errors="surrogateescape", start_new_session=True)
