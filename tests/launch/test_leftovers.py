"""Without a daemon: where the session directory goes, and what the next launch sweeps."""

import contextlib
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import output_of, process_state, read_line, soon

LITTER = "sh -c 'setsid -f sleep 600 > /dev/null 2>&1; echo $PPID; exec sleep 600'"


@pytest.fixture(autouse=True)
def temporary(user):
    folder = user.folder / "tmp"
    folder.mkdir()
    user.env["TMPDIR"] = str(folder)
    return folder


@pytest.fixture
def mounts():
    """mounts(SCRIPT) is the start of a command that runs after the script, with mounts of its own."""
    if subprocess.run(["unshare", "--mount", "true"], stderr=subprocess.DEVNULL).returncode != 0:
        pytest.skip("needs the right to make namespaces")
    return lambda script: "unshare --mount sh -ec " + shlex.quote(script + '; exec "$@"') + " -"


@pytest.fixture
def cgroup(user):
    """A cgroup that no other test's launches look into."""
    points = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines() if " cgroup2 " in line]
    try:
        folder = Path(points[0], Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip(), user.mark)
        folder.mkdir()
    except (OSError, IndexError):
        pytest.skip("cgroups cannot be made here")
    if Path("/run/systemd/system").exists():
        os.setxattr(folder, "user.delegate", b"1")
    user.write("enter", f'#!/bin/sh\necho $$ > {folder}/cgroup.procs; exec "$@"', executable=True)
    yield folder
    (folder / "cgroup.kill").write_text("1")
    assert soon(lambda: "populated 0" in (folder / "cgroup.events").read_text())
    for path, _, _ in os.walk(folder, topdown=False):
        os.rmdir(path)


def name_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


def kill_with_its_supervisor(job):
    supervisor = int(read_line(job))
    job.send_signal(signal.SIGSTOP)
    assert soon(lambda: process_state(job.pid) == "T")
    os.kill(supervisor, signal.SIGKILL)
    job.kill()
    job.wait()
    assert soon(lambda: process_state(supervisor) in ("", "Z") and not Path(f"/proc/{supervisor}/fd/0").exists())


@pytest.mark.parametrize("containment", ["cgroup", "subreaper"])
def test_the_next_launch_sweeps_up_after_a_dead_job_and_spares_the_living(request, user, temporary, containment):
    is_cgroup = containment == "cgroup"
    cgroup = request.getfixturevalue("cgroup") if is_cgroup else None
    submit = ("./enter" if is_cgroup else request.getfixturevalue("mounts")("umount -l /sys")) + " mpictl submit"
    living = user.start(f"{submit} {LITTER}")
    orphaned = user.start(f"""{submit} --set grace=1h sh -c 'trap "" TERM; echo; exec sleep 600'""")
    read_line(living), read_line(orphaned)
    orphaned.kill()
    orphaned.wait()
    # A process cannot be seen while it executes a program.
    assert soon(lambda: sum(name_of(pid) == "sleep" for pid in user.leftovers()) == 3)

    def traces():
        return set(user.leftovers()), set(temporary.rglob("*")), set(cgroup.glob("mpid-*") if is_cgroup else [])
    before = traces()
    kill_with_its_supervisor(user.start(f"{submit} {'env -u MPID_SESSION_DIR' * is_cgroup} {LITTER}"))
    assert traces()[0] > before[0] and traces()[1] > before[1]
    output_of(user.run(f"{submit} true"))
    assert soon(lambda: traces() == before)


def test_what_only_looks_like_a_dead_job_stays(user, temporary, cgroup):
    (temporary / "mpid-abcdefg-123456789").mkdir()
    (cgroup / "mpid-job-mine").mkdir()
    output_of(user.run("./enter mpictl submit true"))
    assert [path.name for path in temporary.iterdir()] == ["mpid-abcdefg-123456789"]
    assert [path.name for path in cgroup.glob("mpid-*")] == ["mpid-job-mine"]


def test_a_launch_that_is_killed_at_any_moment_leaves_nothing_past_the_next(user, temporary, cgroup):
    user.run("for us in $(seq 100 100 9900); do timeout --foreground -s KILL ${us}e-6 ./enter mpictl submit true; done")
    assert soon(lambda: not user.leftovers())
    output_of(user.run("./enter mpictl submit true"))
    assert list(temporary.iterdir()) == list(cgroup.glob("mpid-*")) == []


def test_launches_at_one_time_do_not_sweep_each_other(user, temporary, cgroup):
    check = 'grep -q "^0::.*/ranks$" /proc/self/cgroup && touch $MPID_SESSION_DIR/file && echo $MPID_SESSION_DIR'
    sessions = output_of(user.run(f"seq 200 | ./enter xargs -P8 -n1 mpictl submit sh -c '{check}'")).split()
    assert len(sessions) == 200 and all(temporary in Path(session).parents for session in sessions)
    assert list(temporary.iterdir()) == list(cgroup.glob("mpid-*")) == []


def test_a_link_in_the_place_of_the_users_folder_is_not_followed(user):
    folder = Path(output_of(user.run("mpictl submit printenv MPID_SESSION_DIR")).strip()).parent
    (user.folder / "elsewhere/lab-databases").mkdir(parents=True)
    folder.symlink_to(user.folder / "elsewhere")
    assert not output_of(user.run("mpictl submit printenv MPID_SESSION_DIR")).startswith(str(folder))
    assert (user.folder / "elsewhere/lab-databases").exists()


@pytest.mark.parametrize("places, has_session", [("/tmp", True), ("/tmp /var/tmp", True),
                                                 ("/tmp /var/tmp /dev/shm", False)])
def test_a_job_runs_where_temporary_folders_are_read_only(user, act, mounts, places, has_session):
    confine = mounts(f"unset TMPDIR XDG_RUNTIME_DIR; for each in {places}; do mount -o bind,ro $each $each; done")
    assert output_of(user.run(f"{confine} mpirun -n 2 ./act hello")).count("of 2") == 2
    assert (user.run(f"{confine} mpirun sh -c 'touch $MPID_SESSION_DIR/file'").returncode == 0) == has_session
