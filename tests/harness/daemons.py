"""Real daemons n1, n2, ... on loopback. They need no root."""

import json
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.user import BIN, PATIENCE, User, output_of, soon


def reserve_port():
    """While this socket is open, the kernel picks its port for no other. It does not listen, so a daemon can."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Daemon:
    def __init__(self, name, folder, settings, bin=BIN):
        self.name, self.folder, self.bin = name, folder, bin
        self.socket, self.sessions = folder / "sock", folder / "sessions"
        self.config, self.log = folder / "mpid.toml", folder / "log"
        folder.mkdir()
        settings = dict(name=name, socket=str(self.socket), state_dir=str(folder / "state"),
                        session_root=str(self.sessions), **settings)
        self.config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        self.start()

    def start(self, prefix=()):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*prefix, self.bin / "mpid", "--config", self.config],
                                            stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)

    def session_entries(self):
        return list(self.sessions.glob("*"))


class LoopbackCluster:
    """A context manager. One daemon has no mesh; `settings` go into every node's file."""

    def __init__(self, count, bin=BIN, **settings):
        self.scratch = tempfile.TemporaryDirectory(prefix="mpid-test-")
        self.admin = User(Path(self.scratch.name), bin)
        names = [f"n{number}" for number in range(1, count + 1)]
        own_settings = [{}] * count
        self.reserved = []
        if count > 1:
            output_of(self.admin.run("mpictl keygen cluster.key > /dev/null"))
            self.reserved = [reserve_port() for _ in names]
            ports = [holder.getsockname()[1] for holder in self.reserved]
            settings.update(nodes=[f"{name}=127.0.0.1:{port}" for name, port in zip(names, ports)], allow_root=True,
                            key_file=str(self.admin.folder / "cluster.key"))
            own_settings = [{"port": port} for port in ports]
        self.nodes = [Daemon(name, self.admin.folder / name, settings | own, bin)
                      for name, own in zip(names, own_settings)]

    def __enter__(self):
        if not soon(self.all_up):
            logs = "".join(node.log.read_text() for node in self.nodes)
            self.__exit__()
            raise AssertionError(f"the daemons did not come up:\n{logs}")
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.stop()
        for holder in self.reserved:
            holder.close()
        self.scratch.cleanup()

    def all_up(self):
        """Whether every node sees every node up."""
        answers = (self.admin.run(f"MPID_SOCKET={node.socket} mpictl nodes --json") for node in self.nodes)
        return all(answer.returncode == 0 and {n["state"] for n in json.loads(answer.stdout)} == {"up"}
                   for answer in answers)

    def serve(self, user, number=1):
        """From now on `user` talks to that node."""
        user.env["MPID_SOCKET"] = str(self.nodes[number - 1].socket)

    def is_clean(self):
        return not any(node.session_entries() for node in self.nodes)


def shared_daemons(count, **settings):
    """Makes a fixture: a LoopbackCluster that lasts for the whole session."""
    @pytest.fixture(scope="session")
    def daemons():
        with LoopbackCluster(count, **settings) as cluster:
            yield cluster
    return daemons


def user_on(daemons_name):
    """Makes a fixture: the cluster of the fixture with that name, with `user` on its n1."""
    @pytest.fixture
    def cluster(request, user):
        daemons = request.getfixturevalue(daemons_name)
        daemons.serve(user)
        return daemons
    return cluster
