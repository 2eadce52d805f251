"""Times mpid and the other MPIs in turns, all on libfabric's provider tcp over loopback. `./dev ofi bench` runs it.

Each MPI has the libfabric that it comes with. So mpid runs on each of those, and is compared with the MPI on the same
one, and then with the best. $OPENMPI5, $MPICH5 and $IMPI name further MPIs, as for tests/bench.
"""

import os
import statistics
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "bench"))

from contenders import OURS, ours, peers  # noqa: E402
from libraries import link_libfabric  # noqa: E402
from operations import Server  # noqa: E402
from rows import Row  # noqa: E402

PREFIX = Path(os.environ.get("MPID_PREFIX", TESTS.parent / "build/stage"))
TURNS = 25
ROWS = [Row("8 B latency", 2, "tcp", "pingpong 8", 1.0),
        Row("1 MiB bandwidth", 2, "tcp", "bandwidth 1048576", 1.0, "GB/s")]
ON_LOOPBACK = "env FI_PROVIDER=tcp FI_TCP_IFACE=lo"
# Open MPI 5 does not start on libfabric 2.6's tcp without ofi_rxm.
OPEN_MPI_FLAGS = "--mca pml cm --mca mtl ofi --mca btl self --mca mtl_ofi_provider_include 'tcp;ofi_rxm'"
# The variable of the prefix that has each one's libfabric. Debian's MPICH is built without.
LIBRARY_OF = {"Open MPI 4": "", "Open MPI 5": "OPENMPI5", "MPICH 5": "MPICH5", "Intel MPI": "IMPI"}


def on_libfabric(peer):
    launcher = peer.launchers["tcp"]
    if peer.name.startswith("Open MPI"):
        launcher = launcher.partition("--mca")[0] + OPEN_MPI_FLAGS
    return replace(peer, launchers={"tcp": f"{ON_LOOPBACK} {launcher}"})


def beside(peer, scratch):
    """mpid, with that one's libfabric."""
    mpid = replace(ours(PREFIX), name=f"{OURS} beside {peer.name}")
    launcher = f"{mpid.launchers['shm']} --bind core --set transports=ofi --set ofi_provider=tcp"
    if prefix := os.environ.get(LIBRARY_OF[peer.name]):
        link_libfabric(prefix, mpid.folder(scratch))
        launcher += f" --env LD_LIBRARY_PATH={mpid.folder(scratch)}"
    if peer.name == "Intel MPI":
        launcher += f" --env FI_PROVIDER_PATH={prefix}/lib"
    return replace(mpid, launchers={"tcp": launcher})


def measure(row, mpid, beside_it, others):
    """Prints the figures, and returns whether ours is as good as the best of the others."""
    figures = {server: [] for server in (mpid, *others)}
    for turn in range(TURNS):
        for server in list(figures)[::1 if turn % 2 else -1]:
            answer = server.ask(f"{row.command} 0.01")
            assert answer, f"{server.name} has failed"
            figures[server].append(answer[0])
    median = {server: statistics.median(each) for server, each in figures.items()}
    ratio = {server: statistics.median(mine / theirs for mine, theirs in zip(figures[mpid], figures[server]))
             for server in others}
    better = min if row.unit == "µs" else max
    best = better(others, key=median.get)
    is_met = better(ratio[best], row.target) == ratio[best]
    compared = "; ".join(f"{each.name} {median[each]:.2f}, ratio {ratio[each]:.2f}" for each in (beside_it, best))
    print(f"{row.name}: {mpid.name} {median[mpid]:.2f} {row.unit}; {compared}{'' if is_met else ', MISSED'}",
          flush=True)
    return is_met


def main():
    """Our jobs run one after the other. A second would find the cores taken, and not spin."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        def start(contender):
            return closing(Server(contender, "messages", ROWS[0], Path(folder)))
        others = {peer.name: (peer, stack.enter_context(start(on_libfabric(peer))))
                  for peer in peers() if peer.name in LIBRARY_OF}
        servers, results = [server for _, server in others.values()], []
        for peer, server in others.values():
            with start(beside(peer, Path(folder))) as mpid:
                results += [measure(row, mpid, server, servers) for row in ROWS]
        return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
