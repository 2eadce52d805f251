"""--profile says where the time has gone and who was waited for, and --trace when."""

import json
import re
import signal
from collections import Counter
from html.parser import HTMLParser

import pytest
from harness import BIN, LoopbackCluster, assert_fails, output_of, read_line, soon
from sources import PROGRAMS, marked_lines


def read(user, name):
    return json.loads((user.folder / name).read_text())


def profile_of(user, job):
    output_of(user.run(f"mpictl submit --profile out.json {job}"))
    return read(user, "out.json")


def site_of(profile, function):
    [site] = [site for site in profile["sites"] if site["function"] == function]
    return site


def most_awaited(site):
    return max(site["waiting_for"], key=lambda each: each["seconds"])["rank"]


@pytest.mark.parametrize("wrapper", [BIN / "mpicc", "mpicc.openmpi", "mpicc.mpich"], ids=["own", "openmpi", "mpich"])
def test_the_first_finding_names_the_rank_that_arrives_last(user, built, wrapper):
    profile = profile_of(user, f"-n 4 {built('uneven.c', wrapper)} late_at_collective")
    [line] = marked_lines("uneven.c", "late_at_collective")
    assert len(profile["findings"]) == 3
    assert re.fullmatch(rf"rank 2 arrives last at MPI_Allreduce, {line}, in \d+% of calls; the others lose \d+% of the "
                        "run there", profile["findings"][0])
    site = site_of(profile, "MPI_Allreduce")
    assert (site["calls"], site["bytes"], most_awaited(site)) == (40, 160, 2)
    assert site["seconds"] / 2 < site["waiting_seconds"] <= site["seconds"] and profile["imbalance"] > 2


def test_a_wait_for_several_requests_is_charged_to_the_late_sender(user, built):
    site = site_of(profile_of(user, f"-n 3 {built('uneven.c')} late_sender"), "MPI_Waitall")
    assert (site["calls"], site["bytes"], most_awaited(site)) == (1, 6000, 2)


def test_sizes_and_pairs_with_their_transports(user, cluster, built):
    profile = profile_of(user, f"--hosts n1,n2 --per-node 2 {built('uneven.c')} ring")
    assert profile["sizes"] == [{"least_bytes": 2048, "calls": 40}]
    assert [rank["node"] for rank in profile["ranks"]] == ["n1", "n1", "n2", "n2"]
    assert profile["traffic"] == [{"from": rank, "to": (rank + 1) % 4, "transport": "tcp" if rank % 2 else "shm",
                                   "messages": 10, "bytes": 30000} for rank in range(4)]


def test_the_table_goes_to_standard_error(user, built):
    result = user.run(f"mpirun --profile - -n 4 {built('uneven.c')} late_at_collective")
    assert (result.returncode, result.stdout) == (0, "")
    assert re.search(r"1\. rank 2 arrives last.* 40 +160 B +rank 2 +MPI_Allreduce, uneven.c:", result.stderr, re.S)


def test_fortran_has_its_own_lines(user, built):
    profile = profile_of(user, f"-n 2 {built('mistakes.f90', BIN / 'mpifort')}")
    lines = [site_of(profile, name)["place"].partition(" ")[2] for name in ("MPI_Send", "MPI_Recv")]
    assert lines == [f"({line})" for line in marked_lines("mistakes.f90", "differ")]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_names_stay_text(user):
    name = "<script>&\"'.c"
    user.write(name, (PROGRAMS / "uneven.c").read_text())
    output_of(user.run("mpicc -g *.c -o '<img>' && mpirun --profile out.html -n 4 './<img>' ring $'\\e\\xff'"))
    page = Page((user.folder / "out.html").read_text())
    assert (page.tags["svg"], page.tags["li"], page.tags["script"], page.tags["img"]) == (3, 3, 0, 0)
    assert name in page.text and r"./<img> ring \x1b\xff" in page.text and not page.attributes & {"src", "href"}


@pytest.mark.parametrize("end, status", [("timeout", 124), ("interrupt", 130), ("kill", 137), ("cancel", 143)])
def test_a_job_that_does_not_finish_has_a_profile_with_the_call_that_it_was_in(user, cluster, built, end, status):
    limit = "--timeout 2s" if end == "timeout" else ""
    job = user.start(f"mpictl submit {limit} --profile out.json --trace t.json --hosts n1,n2 --per-node 1 "
                     f"{built('uneven.c')} stuck")
    assert read_line(job) == "ready"
    if end != "timeout":
        id = json.loads(output_of(user.run("mpictl jobs --json")))[0]["id"]
        assert soon(lambda: "waiting in MPI_Recv" in user.run(f"mpictl inspect {id}").stdout)
        job.send_signal(signal.SIGINT) if end == "interrupt" else output_of(user.run(
            f"mpictl signal {id} KILL" if end == "kill" else f"mpictl cancel {id}"))
    assert user.finish(job).returncode == status
    profile = read(user, "out.json")
    site = site_of(profile, "MPI_Recv")
    assert (site["calls"], most_awaited(site), len(profile["ranks"])) == (1, 1, 2)
    assert "did not succeed" in profile["caveats"][0]
    assert "MPI_Recv" in [event["name"] for event in read(user, "t.json")["traceEvents"]]


def test_each_task_of_an_array_has_its_own(user, cluster, built):
    array = output_of(user.run(f"mpictl submit --array 1-2 --profile %a.json {built('uneven.c')} ring")).strip()
    output_of(user.run(f"mpictl wait {array}"))
    assert [read(user, f"{index}.json")["job"] for index in (1, 2)] == [f"{array}_1", f"{array}_2"]


@pytest.mark.parametrize("flags, words", [
    ("--profile out.txt", "NAME.html, NAME.json or -"), ("--profile missing/out.html", "No such file"),
    ("--trace -", "name of a file"), ("--trace %r.json", "%r"), ("--profile a.json --trace a.json", "same file"),
    ("--array 1-2 --trace t.json", "%a")])
def test_a_bad_name_is_refused_before_anything_runs(user, flags, words):
    assert_fails(user.run(f"mpictl submit {flags} touch ran"), 125, words)
    assert not (user.folder / "ran").exists()


def test_a_profile_that_cannot_be_written_is_printed(user, built):
    result = user.run(f"mkdir gone; mpirun --profile gone/out.html -n 1 sh -c 'rmdir gone; {built('uneven.c')} ring'")
    assert result.returncode == 125 and "cannot write" in result.stderr and "MPI_Sendrecv" in result.stderr


def test_each_arrow_leads_from_its_send_to_its_receive_though_the_clocks_differ(user, built):
    if user.run("unshare --time --fork --monotonic 1000 true").returncode != 0:
        pytest.skip("time namespaces cannot be made here")
    with LoopbackCluster(2, slots=2) as cluster:
        cluster.nodes[1].stop()
        cluster.nodes[1].start(prefix=["unshare", "--time", "--monotonic", "1000"])
        assert soon(cluster.all_up)
        cluster.serve(user)
        output_of(user.run(f"mpictl submit --trace t.json --hosts n1,n2 --per-node 2 {built('uneven.c')} ring"))
    events = read(user, "t.json")["traceEvents"]
    calls = [event for event in events if event["name"] == "MPI_Sendrecv"]
    starts, ends = ({event["id"]: event for event in events if event["ph"] == phase} for phase in "sf")
    assert len(calls) == len(starts) == len(ends) == 40
    for id, start in starts.items():
        assert ends[id]["pid"] == (start["pid"] + 1) % 4 and abs(ends[id]["ts"] - start["ts"]) < 100e6
        for point in start, ends[id]:
            assert any(call["pid"] == point["pid"] and 0 <= point["ts"] - call["ts"] <= call["dur"] for call in calls)


def test_a_trace_stops_at_its_limit_and_says_so(user, built):
    result = user.run(f"mpirun --trace t.json --profile out.json -n 1 {built('uneven.c')} many_calls")
    assert_fails(result, 0, "first 500000 events")
    assert (user.folder / "t.json").read_text().count('"ph":"X"') == 500000
    assert sum(site["calls"] for site in read(user, "out.json")["sites"]) == 600003
