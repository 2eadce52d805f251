"""What many of these tests do."""

import json
import signal
from pathlib import Path

from harness import PATIENCE, output_of, read_line, soon

WHERE = "sh -c 'echo $MPID_RANK $MPID_NODE'"
UNTIL_GO = "until [ -e go ]; do sleep 0.05; done"


def ask(user, command):
    return json.loads(output_of(user.run(f"mpictl {command} --json")))


def nodes_of(user):
    """By name; empty while the daemon is away."""
    result = user.run("mpictl nodes --json")
    return {node["name"]: node for node in json.loads(result.stdout or "[]")}


def state_of(user, node):
    return nodes_of(user).get(node, {}).get("state")


def placement(user, options=""):
    """The node of each rank, as in "n1 n1 n2"."""
    lines = output_of(user.run(f"mpictl submit {options} {WHERE}")).splitlines()
    return " ".join(line.split()[1] for line in sorted(lines, key=lambda line: int(line.split()[0])))


def detach(user, arguments):
    result = user.run(f"mpictl submit --detach {arguments}")
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def start_talking(user, options):
    """A job whose ranks all talk, until the file `go` exists."""
    job = user.start(f"mpictl submit {options} ./talk until go")
    assert read_line(job) == "ready"
    return job


def go(user):
    (user.folder / "go").touch()


def assert_all_talk(user, *names):
    lines = output_of(user.run(f"mpictl submit --hosts {','.join(names)} --per-node 2 ./talk pairs")).splitlines()
    assert sorted(lines) == sorted(f"{rank} {2 * len(names)} {names[rank // 2]}" for rank in range(2 * len(names)))


def assert_clean(user, cluster):
    assert soon(lambda: not user.leftovers()), "processes were left behind"
    assert soon(cluster.is_clean), "session directories were left behind"
    assert soon(lambda: not any(list(node.folder.glob("state/live/*")) for node in cluster.nodes))


def set_settings(node, **settings):
    kept = [line for line in node.config.read_text().splitlines() if line.split(" =")[0] not in settings]
    node.config.write_text("\n".join([f"{key} = {json.dumps(value)}" for key, value in settings.items()] + kept) + "\n")


def reload(node, **settings):
    """Returns what the daemon logged of it."""
    set_settings(node, **settings)
    before = len(node.log.read_text())
    node.process.send_signal(signal.SIGHUP)
    assert soon(lambda: "settings" in node.log.read_text()[before:])
    return node.log.read_text()[before:]


def kill(node, number=signal.SIGKILL):
    node.process.send_signal(number)
    node.process.wait(PATIENCE)


def restart(cluster, *nodes, number=signal.SIGKILL):
    for node in nodes:
        kill(node, number)
    for node in nodes:
        node.start()
    assert soon(cluster.all_up)


def ranks_on(user, node):
    def is_rank(pid):
        try:
            return f"MPID_NODE={node}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0")
        except OSError:
            return False
    return list(filter(is_rank, user.leftovers()))


def supervisor_on(user, node):
    """Of the user's only job, whose ranks start no processes."""
    return int(Path(f"/proc/{ranks_on(user, node)[0]}/stat").read_text().rpartition(")")[2].split()[1])


def forge_history(record, count):
    """Copies the record of an ended job, under other ids."""
    job, body = record.name.encode(), record.read_bytes().partition(b"\n")[2]
    for number in range(count):
        name = job[:-9] + b"%09d" % number
        copy, checksum = body.replace(job, name), 0xcbf29ce484222325
        for byte in copy:
            checksum = (checksum ^ byte) * 0x100000001b3 % 2 ** 64
        record.with_name(name.decode()).write_bytes(b"mpid record 1 %016x\n" % checksum + copy)
