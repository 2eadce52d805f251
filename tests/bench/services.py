"""The rows that need daemons. Other nodes are network namespaces on this machine, which takes root."""

import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable

from contenders import FLOOR, OURS, Contender
from jobs import job_line, run, time_forks
from results import Result, judge
from rows import MIB, Row

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in (".", "cluster")]

from harness import LoopbackCluster, output_of  # noqa: E402
from hosts import HostCluster, can_make_hosts  # noqa: E402

SLURM_BED = Path(__file__).resolve().parents[1] / "slurm/bed"
STREAM_BYTES = 128 * MIB
JOB_COUNT = 48
SWEEP_NODES = 4
IDLE_SECONDS = 5

# It stands in for ssh, at no cost: the peers' streams are not encrypted, while ours are.
AGENT = """#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
shift
exec {enter} sh -c "$*"
"""


def launch_across_nodes(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    nodes, mpid = int(row.command), contenders[0]
    if not can_make_hosts():
        return judge(row, [])
    with HostCluster([f"n{number}" for number in range(1, nodes + 1)], mpid.bin) as cluster:
        cluster.start()
        line = (f"env MPID_SOCKET={cluster.nodes[0].socket} {mpid.launchers['crowded']} "
                f"--per-node {row.ranks // nodes} {mpid.program('hello', scratch)}")
        rounds = []
        for _ in range(row.rounds):
            time.sleep(0.15)  # lets the daemons finish with the last job
            elapsed_ms = run(mpid, row, line, scratch, 60)
            time.sleep(0.15)
            rounds.append({FLOOR: time_forks(row.ranks, scratch)} | ({OURS: elapsed_ms} if elapsed_ms else {}))
    return judge(row, rounds, against=FLOOR)


def launch_under_slurm(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    """Each job is timed inside one allocation of a private Slurm."""
    if not can_make_hosts():
        return judge(row, [])
    players = [each for each in contenders if each.name == OURS or each.name.startswith(row.peers)]
    lines = {player.name: f"{player.launchers['slurm']} -n {row.ranks} {player.program('hello', scratch)}"
             for player in players}
    timings = "".join(f"start=$(date +%s%N); timeout 40 {line} > /dev/null && echo $(($(date +%s%N) - start)) {name}\n"
                      for name, line in lines.items())
    script = f"for _ in $(seq {row.rounds}); do {timings} echo; done"
    allocation = [str(SLURM_BED), row.command, "salloc", "--quiet", f"-N{row.command}"]
    output = subprocess.check_output([*allocation, "bash", "-c", script],
                                     stdin=subprocess.DEVNULL, text=True)
    return judge(row, [{line.partition(" ")[2]: int(line.split()[0]) / 1e6 for line in block.splitlines() if line}
                       for block in output.strip().split("\n\n")])


def count_launch(mpid: Contender, scratch: Path) -> list[list[str]]:
    """What hello on eight nodes costs the busiest rank, and the wire of the node that leads the job."""
    if not can_make_hosts():
        return []
    lines = []
    with HostCluster([f"n{number}" for number in range(1, 9)], mpid.bin) as cluster:
        cluster.start().serve(cluster.admin)

        def wire_counts() -> list[int]:
            counts = [int(word) for word in cluster.nodes[0].sh("grep eth0 /proc/net/dev").split()[1:]]
            return [counts[1] + counts[9], counts[0] + counts[8]]

        for ranks in 8, 8, 64, 512:  # the first job makes the daemons connect to each other
            before = wire_counts()
            output = output_of(cluster.admin.run(f"mpictl submit --per-node {ranks // 8} "
                                                 f"{mpid.program('launch_traffic', scratch)}"))
            packets, wire_bytes = (now - then for now, then in zip(wire_counts(), before))
            calls, rank_bytes = (max(map(int, output.split()[column::2])) for column in (0, 1))
            lines.append([str(count) for count in (ranks, calls, rank_bytes, packets, wire_bytes)])
    return lines[1:]


def stream_across_nodes(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    """Lines of text pass between this node and a rank on another, and are counted at the end."""
    if not can_make_hosts():
        return judge(row, [])
    text, agent = scratch / "text", scratch / "rsh"
    text.write_bytes((b"x" * 63 + b"\n") * (STREAM_BYTES // 64))
    with HostCluster(["n1", "n2"], contenders[0].bin) as cluster:
        here, there = cluster.nodes
        for node in cluster.nodes:
            node.replace_file("/etc/hosts", "127.0.0.1 localhost\n10.77.0.1 n1\n10.77.0.2 n2\n")
            node.sh("ip link delete docker0")
        cluster.start()
        agent.write_text(AGENT.format(enter=shlex.join(there.inside.enter)))
        agent.chmod(0o755)

        def time_stream(contender: Contender) -> dict[str, float]:
            launch = contender.launchers["remote"].format(agent=agent, host="n2")
            script = row.command.format(launch=f"{launch} -n 1", text=text)
            line = shlex.join([*here.inside.enter, "env", f"MPID_SOCKET={here.socket}", "sh", "-c", script])
            elapsed_ms = run(contender, row, line, scratch, 10)
            return {contender.name: STREAM_BYTES / elapsed_ms / 1e6} if elapsed_ms else {}

        able = [contender for contender in contenders if time_stream(contender)]
        return judge(row, [{name: figure for contender in able for name, figure in time_stream(contender).items()}
                           for _ in range(row.rounds)])


def submit_many(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    with LoopbackCluster(1, contenders[0].bin) as cluster:
        def time_jobs(contender: Contender) -> dict[str, float]:
            script = f"seq {JOB_COUNT} | xargs -P 8 -I @ {job_line(contender, row, scratch)}"
            line = shlex.join(["env", f"MPID_SOCKET={cluster.nodes[0].socket}", "sh", "-c", script])
            elapsed_ms = run(contender, row, line, scratch, 20)
            return {contender.name: JOB_COUNT / elapsed_ms * 1e3} if elapsed_ms else {}

        return judge(row, [{name: figure for contender in contenders for name, figure in time_jobs(contender).items()}
                           for _ in range(row.rounds)])


def sweep(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    """The share of the slots' time that the tasks' own seconds make up, from the submission until `wait` returns."""
    if not can_make_hosts():
        return judge(row, [])
    with HostCluster([f"n{number}" for number in range(1, SWEEP_NODES + 1)], contenders[0].bin) as cluster:
        cluster.start(slots=2).serve(cluster.admin)
        start = time.perf_counter()
        output_of(cluster.admin.run(f"mpictl wait $(mpictl submit --array 1-{row.ranks} sleep 1)", row.ranks))
        figure = row.ranks / (2 * SWEEP_NODES) / (time.perf_counter() - start)
    return Result(row, {OURS: figure}, figure)


def watch_idle_daemon(row: Row, contenders: list[Contender], scratch: Path) -> Result:
    """One of a mesh of four, after a job. The target is for the figure itself."""
    with LoopbackCluster(4, contenders[0].bin) as cluster:
        daemon = cluster.nodes[0]
        cluster.serve(cluster.admin)
        output_of(cluster.admin.run(job_line(contenders[0], row, scratch)))
        if row.unit == "%":
            cpu_clock = ~daemon.process.pid << 3 | 2  # as clock_getcpuclockid(3) makes it
            time.sleep(0.5)
            before = time.clock_gettime(cpu_clock)
            time.sleep(IDLE_SECONDS)
            figure = (time.clock_gettime(cpu_clock) - before) / IDLE_SECONDS * 100
        else:
            status = Path(f"/proc/{daemon.process.pid}/status").read_text()
            figure = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    return Result(row, {OURS: figure}, figure)


Measure = Callable[[Row, list[Contender], Path], Result]

SERVICES: list[tuple[Row, Measure]] = [
    (Row("cluster hello 4 nodes of 80, against forks", 320, "remote", "4", 5.0, "ms", rounds=5), launch_across_nodes),
    (Row("cluster hello 16 nodes of 4, against forks", 64, "remote", "16", 8.0, "ms", rounds=7), launch_across_nodes),
    (Row("Slurm hello 4 nodes of 16", 64, "slurm", "4", 0.2, "ms", peers=("Open MPI 4",), rounds=3),
     launch_under_slurm),
    (Row("cluster stdin", 1, "remote", "cat {text} | {launch} wc -c", 1.0, "GB/s", rounds=3, proof=str(STREAM_BYTES)),
     stream_across_nodes),
    (Row("cluster stdout", 1, "remote", "{launch} cat {text} | wc -c", 1.0, "GB/s", rounds=3, proof=str(STREAM_BYTES)),
     stream_across_nodes),
    (Row("daemon hello 2, 8 at a time", 2, "crowded", "hello", 4.0, "jobs/s", rounds=1), submit_many),
    (Row("array of 1,000 seconds on 8 slots, busy", 1000, "remote", "sleep 1", 0.95, "s/s"), sweep),
    (Row("daemon idle, of a core", 2, "crowded", "hello", 0.1, "%"), watch_idle_daemon),
    (Row("daemon idle, resident", 2, "crowded", "hello", 15, "MiB"), watch_idle_daemon),
]
