"""Each check of `mpictl doctor` finds the thing that it is there for."""

import glob
import json
import shutil

import pytest
from harness import BIN, PREFIX, output_of, soon
from steps import kill, reload, restart, state_of


def findings(user):
    result = user.run("mpictl doctor --json")
    found = json.loads(result.stdout)
    assert result.returncode == (1 if found else 0) and all(finding["cure"] for finding in found)
    return found


def assert_finds(user, node, check, words):
    found = findings(user)
    assert any((each["node"], each["check"]) == (node, check) and words in each["problem"] for each in found), found


@pytest.fixture
def hosts(make_hosts):
    return make_hosts("n1", "n2").start(node_timeout="3s")


def test_a_healthy_cluster_has_no_finding_and_has_run_an_mpi_job(cluster, user):
    assert output_of(user.run("mpictl doctor")) == "An MPI job exchanged messages on 3 nodes. No finding on 3 nodes.\n"


def test_the_job_leaves_out_nodes_that_refuse_the_caller(hosts, user):
    reload(hosts.nodes[1], allow_root=False)
    report = output_of(user.run("mpictl doctor"))
    assert "leave out node n2" in report and "allow_root" in report and "exchanged messages on 1 node" in report


def test_a_machine_without_a_daemon_is_checked_with_a_job(user):
    assert "exchanged messages on 1 node" in output_of(user.run("mpictl doctor"))


def test_a_caller_that_ignores_sigchld_causes_no_finding(user):
    assert "No finding" in output_of(user.run("env --ignore-signal=CHLD mpictl doctor"))


def test_a_daemon_that_is_gone(cluster, user):
    kill(cluster.nodes[1])
    assert_finds(user, "n2", "reach", "refused")
    cluster.serve(user, 2)
    assert [finding["check"] for finding in findings(user)] == ["daemon"]


def test_a_wrong_key_and_an_unfinished_change_of_keys(cluster, user):
    user.run(f"umask 077; mpictl keygen other; cat other {cluster.admin.folder}/cluster.key > both")
    reload(cluster.nodes[1], key_file=str(user.folder / "both"))
    reload(cluster.nodes[2], key_file=str(user.folder / "other"))
    assert soon(lambda: state_of(user, "n3") == "down")
    assert_finds(user, "n2", "key", "only some")
    assert_finds(user, "n3", "key", "does not accept")


def test_settings_that_differ_and_a_file_that_would_stop_a_restart(cluster, user):
    reload(cluster.nodes[1], node_timeout="33s")
    cluster.nodes[2].config.write_text("nonsense")
    assert_finds(user, "n2", "settings", "node_timeout is '33s'")
    assert_finds(user, "n3", "settings", "could not start again")


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.parametrize("number, ports, node, check, words", [
    (1, "7117", "n2", "reach", "in its own view node n1 is down"),
    (1, "20000-29999", "n1", "ports", "n2 cannot connect"),
    (2, "20000-29999", "n2", "ports", "n1 cannot connect"),
])
def test_a_firewall_in_either_direction(hosts, user, number, ports, node, check, words):
    hosts.nodes[number - 1].sh("nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; }; "
                               f"add rule ip wall in tcp dport {ports} reject with tcp reset'")
    assert_finds(user, node, check, words)


def test_another_version(hosts, user):
    tree, version = user.folder / "tree", output_of(user.run("mpid --version")).split()[1].encode()
    (tree / "bin").mkdir(parents=True)
    (tree / "libexec").symlink_to(PREFIX / "libexec")
    # The compiler may store the version in pieces of four bytes.
    (tree / "bin/mpid").write_bytes((BIN / "mpid").read_bytes().replace(version[:4], b"9" + version[1:4]))
    (tree / "bin/mpid").chmod(0o755)
    hosts.nodes[1].program = [tree / "bin/mpid"]
    restart(hosts, hosts.nodes[1])
    assert_finds(user, "n2", "version", "runs mpid 9")


FAKETIME = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")


@pytest.mark.skipif(not FAKETIME, reason="needs faketime")
def test_a_clock_that_is_off(hosts, user):
    # libfaketime shifts the deadlines of timerfd too, which stalls the daemon if the offset exceeds the uptime.
    hosts.nodes[1].program[:0] = ["env", f"LD_PRELOAD={FAKETIME[0]}", "FAKETIME=-10", "FAKETIME_DONT_FAKE_MONOTONIC=1"]
    restart(hosts, hosts.nodes[1])
    assert_finds(user, "n2", "clock", "behind that of n1")


def test_no_cgroups_few_descriptors_no_space_and_idle_rdma(hosts, user):
    n2 = hosts.nodes[1]
    n2.sh(f"""mount -t tmpfs none /sys; mkdir -p /sys/class/infiniband/mlx5_0/ports/1
        echo '1: DOWN' > /sys/class/infiniband/mlx5_0/ports/1/state
        mount -t tmpfs -o size=1m,mode=755 none {n2.sessions}""")
    n2.program[:0] = ["prlimit", "--nofile=512", "--memlock=65536"]
    restart(hosts, n2)
    assert {(finding["node"], finding["check"], finding["problem"].split()[0]) for finding in findings(user)} >= {
        ("n2", "containment", "jobs"), ("n2", "limits", "mpid"), ("n2", "space", "session_root"), ("n2", "rdma", "no"),
        ("n2", "rdma", "ranks")}


def test_a_node_on_which_mpi_programs_do_not_run(hosts, user):
    hosts.nodes[1].sh(f"mount --bind /dev/null {next(PREFIX.glob('lib*/**/libmpi_abi.so.1')).resolve()}")
    assert_finds(user, "all", "exchange", "n2")
