"""Each folder here holds what one release wrote or built. Every later version must accept it, so it never changes.

Its key is public, and of use to nobody.
"""

import json
import os
import platform
import shutil
import socket
import struct
from pathlib import Path

import pytest
from harness import BIN, PREFIX, SANITIZED, LoopbackCluster, assert_fails, output_of, read_line, soon

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@each_release
def test_its_settings_and_key_are_accepted(user, release):
    key = user.write("cluster.key", (release / "cluster.key").read_text())
    key.chmod(0o600)
    user.write("mpid.toml", (release / "mpid.toml").read_text().replace("/etc/mpid/cluster.key", str(key)))
    output_of(user.run("mpid --check-config --config mpid.toml"))


@each_release
def test_its_records_give_the_same_history_and_an_open_one_is_closed(user, release):
    with LoopbackCluster(1, history="3650d") as cluster:
        node, = cluster.nodes
        node.stop()
        shutil.copytree(release / "state", node.folder / "state", dirs_exist_ok=True)
        node.start()
        cluster.serve(user)
        assert soon(lambda: "new disks" in user.run("mpictl nodes").stdout)
        *ended, left_open = json.loads(output_of(user.run("mpictl jobs --all --json")))
        then = json.loads((release / "jobs.json").read_text())
        assert [{key: job[key] for key in then[0]} for job in ended] == then
        assert left_open["name"] == "open" and "damaged" not in node.log.read_text()
        assert soon(lambda: json.loads(user.run(f"mpictl show --json {left_open['id']}").stdout)["exit_status"] == 125)


@each_release
@pytest.mark.skipif(SANITIZED, reason="the program cannot load a sanitized library")
def test_a_program_that_was_built_with_it_runs(user, release):
    program = release / f"talk.{platform.machine()}"
    if not program.exists():
        pytest.skip("it was not built for this architecture")
    library = min(PREFIX.glob("lib*/**/libmpi_abi.so.1"), key=lambda path: len(path.parts))
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        result = user.run(f"LD_LIBRARY_PATH={library.parent} mpictl submit --hosts n1,n2 --per-node 2 {program} pairs")
        assert sorted(output_of(result).splitlines()) == ["0 4 n1", "1 4 n1", "2 4 n2", "3 4 n2"]


def test_a_request_of_a_later_mpictl_is_answered():
    version, list_nodes, unknown_field = b"\x08\x01", b"\x40\x01", b"\xc2\x3e\x03new"  # of daemon.proto
    with LoopbackCluster(1) as cluster:
        for request, words in (version + unknown_field + list_nodes, b"n1"), (version + unknown_field, b"cannot do"):
            with socket.socket(socket.AF_UNIX) as caller:
                caller.connect(str(cluster.nodes[0].socket))
                caller.sendall(struct.pack("<I", len(request)) + request)
                assert words in caller.makefile("rb").read()


@pytest.mark.skipif("MPID_EARLIER_PREFIX" not in os.environ, reason="MPID_EARLIER_PREFIX names no earlier version")
def test_a_job_spans_versions_and_outlives_an_upgrade(user):
    earlier = Path(os.environ["MPID_EARLIER_PREFIX"]) / "bin"

    def restart(node, programs):
        node.stop()
        node.bin = programs
        node.start()
        assert soon(cluster.all_up)

    with LoopbackCluster(2) as cluster:
        restart(cluster.nodes[0], earlier)
        for number, programs in (1, earlier), (1, BIN), (2, earlier), (2, BIN):
            cluster.serve(user, number)
            for options in "", "--dedicated":
                result = user.run(f"{programs}/mpictl submit --per-node 1 {options} printenv MPID_NODE")
                assert (result.returncode, sorted(result.stdout.split())) == (0, ["n1", "n2"]), result.stderr
        cluster.serve(user, 1)
        job = user.start("mpictl submit --per-node 1 sh -c 'echo $MPID_JOB; exec sleep 600'")
        name = read_line(job)
        restart(cluster.nodes[0], BIN)
        output_of(user.run(f"mpictl cancel {name}"))
        assert_fails(user.finish(job), 143, "cancelled")
