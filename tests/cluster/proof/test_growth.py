"""At ten times the size, CPU time and memory grow no faster than the input; past a limit, input is refused at once."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import SANITIZED, output_of, soon
from site_under_test import Site, status_of
from steps import forge_history

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers have their own use of memory")


def cost_of(user, words, **variables):
    """Seconds of CPU and peak KiB, with all that the command starts."""
    report = user.folder / "cost"
    process = subprocess.Popen(["time", "-o", report, "-f", "%M", *words], env=user.env | variables, cwd=user.folder,
                               stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, int(report.read_text())


@pytest.fixture
def assert_linear(pytestconfig):
    """Only the full form judges the time, which takes an idle machine."""
    def check(what, count, measure):
        (time, memory), (large_time, large_memory) = measure(count), measure(10 * count)
        print(f"\n{what}: {count} take {time * 1000:.0f} ms and {memory} KiB, "
              f"{10 * count} take {large_time * 1000:.0f} ms and {large_memory} KiB")
        assert large_memory < 10 * memory
        assert not pytestconfig.option.full or large_time < 20 * time  # a square would take 100 times as long
    return check


def test_the_environment(user, assert_linear):
    assert_linear("variables", 4000, lambda count: cost_of(
        user, ["mpictl", "submit", "-n", "2", "true"], **{f"VARIABLE_{number}": "x" * 10 for number in range(count)}))


def test_arguments(user, assert_linear):
    assert_linear("arguments", 10_000, lambda count: cost_of(
        user, ["mpictl", "submit", "-n", "2", "true", *map(str, range(count))]))


def test_a_hostfile(user, assert_linear):
    def measure(count):
        user.write("hosts", "localhost\n" * count)
        return cost_of(user, ["mpictl", "submit", "-n", "2", "--hostfile", "hosts", "true"])
    assert_linear("lines of a hostfile", 6000, measure)


def cost_of_daemon(node):
    pid = node.process.pid
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9, int(status_of(pid)["VmHWM"].split()[0])


def test_the_nodes_of_a_cluster(tree, assert_linear):
    def measure(count):
        with Site(1, tree) as site:
            node, = site.nodes
            site.configure(nodes=["n1=10.77.0.1", *(f"n{number}=10.78.{number // 250}.{number % 250 + 1}"
                                                    for number in range(2, count + 1))])  # no route leads there
            node.start()
            assert soon(lambda: len(site.ask(node, "nodes")) == count, pause=0.1)
            output_of(site.mpictl(0, node, ["submit", "true"]))
            assert site.mpictl(0, node, ["submit", "--hosts", f"n[1-{count}]", "true"]).returncode == 125
            return cost_of_daemon(node)
    assert_linear("nodes", 1000, measure)


def test_history_up_to_its_limit(tree, assert_linear):
    def measure(count):
        with Site(1, tree) as site:
            node, = site.start().nodes
            job = output_of(site.mpictl(0, node, ["submit", "printenv", "MPID_JOB"])).strip()
            records = node.inside.path(node.folder / "state/jobs")
            assert soon(lambda: not os.listdir(records.with_name("live")))  # the record is closed
            node.stop()
            forge_history(records / job, count)
            node.start()
            assert soon(lambda: site.ask(node, "nodes"), pause=0.1)
            kept = min(count + 1, 10_000)
            assert len(site.ask(node, "jobs", "--all")) == kept
            cost = cost_of_daemon(node)
            latest = output_of(site.mpictl(0, node, ["submit", "printenv", "MPID_JOB"])).strip()
            assert soon(lambda: len(os.listdir(records)) == min(kept + 1, 10_000) and (records / latest).exists())
            return cost
    assert_linear("records", 1000, measure)


@pytest.mark.parametrize("command", [
    "mpictl submit --hosts 'n[1-999999999]' true",
    "mpictl submit --hosts 'a[1-9999]b[1-9999]c[1-9999]' true",
    "mpictl submit --hostfile /dev/zero true",
    "mpictl submit --hostfile <(yes 'n[1-60000]') true",
    "mpictl submit --hostfile <(yes 'n[1-60000]' | head -n 100000) true",
    "mpictl submit -n 4000000000 true",
    "mpictl submit -n 1000000 true",
    "mpictl submit --memory 99999999999999999999G true",
    "mpid --check-config --config /dev/zero",
    "mpid --check-config --config <(printf 'nodes = %100000s' | tr ' ' '[' | sed 's/\\[=\\[/=/')",
    "mpid --check-config --config <(printf 'a%.0s.' {1..200000}; echo 'a = 1')",
    "mpid --check-config --config <(echo [groups]; printf 'g%s = \"n[1-60000]\"\\n' {1..5000})",
    "mpid --check-config --config <(printf '[node.\"n[1-60000]x%s\"]\\nslots = 1\\n' {1..5000}; echo oops = 1)",
    "mpid --check-config --config <(printf '[%0500000d]\\n' 0; printf 'k%s = 1\\n' {1..5000})",
])
def test_input_past_a_limit_is_refused_with_little_time_and_memory(user, command):
    result = user.run(f"ulimit -d 200000 -t 5; {command}")
    assert result.returncode == 125 and "bad_alloc" not in result.stderr and len(result.stderr) < 1000, result.stderr
