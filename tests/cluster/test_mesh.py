"""Daemons find each other, keep strangers out, and change their settings and keys as they run."""

import contextlib
import json
import random
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess

import pytest
from harness import PATIENCE, assert_fails, output_of, read_line, soon
from steps import (UNTIL_GO, assert_all_talk, go, kill, nodes_of, placement, reload, set_settings,
                   start_talking, state_of, supervisor_on)


def setting_of(node, key):
    return json.loads(re.search(f"^{key} = (.*)$", node.config.read_text(), re.MULTILINE)[1])


def new_key(user, name):
    output_of(user.run(f"mpictl keygen {name}"))
    return user.folder / name


def sockets_of(pids, state):
    """The local and remote address of each TCP socket of these processes."""
    lines = subprocess.run(["ss", "-Htnp", "state", state], stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [line.split()[2:4] for line in lines if any(f"pid={pid}," in line for pid in pids)]


def test_keygen_makes_a_private_new_key_and_overwrites_nothing(user):
    first, second = new_key(user, "first"), new_key(user, "second")
    before = first.read_text()
    assert first.stat().st_mode & 0o777 == 0o600 and before != second.read_text()
    assert_fails(user.run("mpictl keygen first"), 125, "exists")
    assert first.read_text() == before


@pytest.mark.parametrize("change, words", [
    ("true", None),
    ("printf '\\xef\\xbb\\xbf# 2031\\r\\n %s \\r\\n' $(tr a-f A-F < key) > copy; cat copy > key", None),
    ("chmod 644 key", "chmod 600"),
    ("rm key", "mpictl keygen"),
    (": > key", "0 keys"),
    ("echo abc >> key", "key:2"),
    ("echo 'slot = 1' >> config", "slots"),
    ("printf '[node.c]\\nslots = 1' >> config", "fits no node"),
])
def test_check_config_judges_the_settings_and_the_key_file(user, change, words):
    user.write("config", f'name = "a"\nnodes = ["a", "b"]\nkey_file = "{new_key(user, "key")}"\n')
    result = user.run(f"{change}; mpid --config config --check-config")
    assert result.returncode == (125 if words else 0) and (words or "") in result.stderr


def test_a_node_with_another_key_is_kept_out(cluster, user):
    reload(cluster.nodes[2], key_file=str(new_key(user, "other")))
    assert soon(lambda: state_of(user, "n3") == "down")
    assert_fails(user.run("mpictl submit --hosts n1,n3 touch ran"), 125, "n3", "key")
    assert not (user.folder / "ran").exists()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl, to make a certificate")
def test_a_server_that_shows_a_certificate_instead_of_the_key_learns_nothing(cluster, user):
    user.run("openssl req -x509 -newkey ed25519 -nodes -subj /CN=n3 -keyout server.key -out server.crt")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(user.folder / "server.crt", user.folder / "server.key")
    kill(cluster.nodes[2])
    with socket.create_server(("127.0.0.1", setting_of(cluster.nodes[2], "port"))) as server:
        server.settimeout(PATIENCE)
        with server.accept()[0] as connection, pytest.raises(ssl.SSLError):
            context.wrap_socket(connection, server_side=True).recv(1)


@pytest.mark.usefixtures("talk")
def test_keys_change_while_jobs_run_and_start(cluster, user):
    job = start_talking(user, "--per-node 1")
    old, new = (cluster.admin.folder / "cluster.key").read_text(), new_key(user, "new").read_text()
    for keys in new + old, new:
        for node in cluster.nodes:
            (node.folder / "key").touch(0o600)
            (node.folder / "key").write_text(keys)
            assert "reloaded" in reload(node, key_file=str(node.folder / "key"))
            assert soon(cluster.all_up)
            assert placement(user, "--hosts n1,n2,n3 --per-node 1") == "n1 n2 n3"
    go(user)
    output_of(user.finish(job))


def test_a_reload_adds_and_removes_nodes(cluster, user):
    everyone = setting_of(cluster.nodes[0], "nodes")
    for node in cluster.nodes[:2]:
        reload(node, nodes=everyone[:2])
    assert list(nodes_of(user)) == ["n1", "n2"]
    cluster.serve(user, 3)
    assert_fails(user.run("mpictl submit --hosts n1 true"), 125, "n1")
    assert soon(lambda: "does not list n3" in nodes_of(user)["n1"]["reason"])
    for node in cluster.nodes[:2]:
        reload(node, nodes=everyone)
    assert soon(cluster.all_up)
    assert placement(user, "--per-node 1") == "n3 n1 n2"


@pytest.mark.parametrize("settings, words", [({"slots": "many"}, "many"), ({"state_dir": "/elsewhere"}, "restart")])
def test_a_reload_of_wrong_settings_keeps_the_old_ones(make_cluster, user, settings, words):
    log = reload(make_cluster(1).nodes[0], **settings)
    assert "old settings stay" in log and words in log
    assert nodes_of(user)["n1"]["slots"] == 2


def test_two_names_for_one_daemon_are_not_taken_for_two_nodes(cluster, user):
    nodes = setting_of(cluster.nodes[0], "nodes")
    reload(cluster.nodes[0], nodes=[*nodes[:2], nodes[2].replace("n3=", "n4=")])
    assert_fails(user.run("mpictl submit --hosts n4 true"), 125, "n4", "answers as node n3")


@pytest.mark.usefixtures("talk")
def test_foreign_bytes_on_any_port_close_that_connection_only(cluster, user):
    job = start_talking(user, "--per-node 1")
    ranks, supervisors = user.leftovers(), [supervisor_on(user, node.name) for node in cluster.nodes]
    listeners = sockets_of([*ranks, *supervisors, *(node.process.pid for node in cluster.nodes)], "listening")
    assert len(listeners) >= 4
    targets = [(socket.AF_INET, ("127.0.0.1", int(local.rpartition(":")[2]))) for local, _ in listeners]
    noise = random.Random(2).randbytes(70000)
    with contextlib.ExitStack() as idle:
        for family, address in [*targets, (socket.AF_UNIX, str(cluster.nodes[0].socket))]:
            for data in b"", b"GET / HTTP/1.0\r\n\r\n", noise, struct.pack("<I", 1000) + noise[:1000], b"\xff" * 8:
                stranger = idle.enter_context(socket.socket(family))
                stranger.settimeout(PATIENCE)
                stranger.connect(address)
                with contextlib.suppress(ConnectionError):
                    stranger.sendall(data)
        assert_all_talk(user, "n1", "n2", "n3")
    go(user)
    output_of(user.finish(job))


def test_one_users_idle_connections_meet_a_limit(make_cluster, user):
    node = make_cluster(1).nodes[0]
    with contextlib.ExitStack() as idle:
        for _ in range(256):
            idle.enter_context(socket.socket(socket.AF_UNIX)).connect(str(node.socket))
        assert_fails(user.run("mpictl nodes"), 125, "256", "limit")
    assert soon(lambda: state_of(user, "n1") == "up")


def test_output_that_nobody_reads_hurts_no_other_job(cluster, user):
    flood = user.start("mpictl submit --per-node 1 yes")
    assert read_line(flood) == "y"
    assert placement(user, "--hosts n1,n2,n3 --per-node 1") == "n1 n2 n3"
    assert flood.poll() is None


def test_news_crosses_a_ring_in_which_most_nodes_are_not_neighbours(make_cluster, user):
    cluster = make_cluster(12)
    far = cluster.nodes[5:9]
    for node in far:
        kill(node)
    assert soon(lambda: [name for name, node in nodes_of(user).items() if node["state"] == "down"] ==
                [node.name for node in far])
    for node in far:
        set_settings(node, slots=5)
        node.start()
    assert soon(cluster.all_up)
    assert [nodes_of(user)[node.name]["slots"] for node in far] == [5] * 4


def test_an_idle_daemon_talks_to_three_others_however_many_it_has_dialled(make_cluster, user):
    cluster = make_cluster(12, node_timeout="3s")
    output_of(user.run("mpictl jobs"))  # dials every node
    own_port = setting_of(cluster.nodes[0], "port")

    def bytes_sent():
        text = user.run(f"ss -HtnpiO state established sport != :{own_port}").stdout
        return dict(re.findall(rf"(\S+) +users:\S+pid={cluster.nodes[0].process.pid},.*bytes_sent:(\d+)", text))

    def links_in_use():
        """Over three heartbeats."""
        first = latest = bytes_sent()
        for _ in range(3):
            assert soon(lambda: bytes_sent() != latest)
            latest = bytes_sent()
        return len(latest.items() - first.items())

    assert len(bytes_sent()) == 11
    assert soon(lambda: links_in_use() <= 3)


def test_a_job_is_not_ended_by_silence_between_daemons(make_cluster, user):
    cluster = make_cluster(2, node_timeout="3s")
    job = user.start(f"mpictl submit --per-node 1 sh -c 'echo ready; {UNTIL_GO}'")
    assert read_line(job) == "ready"
    cluster.nodes[1].process.send_signal(signal.SIGSTOP)
    try:
        assert soon(lambda: state_of(user, "n2") == "down")
        go(user)
        output_of(user.finish(job))
    finally:
        cluster.nodes[1].process.send_signal(signal.SIGCONT)
    assert soon(cluster.all_up)
