"""The daemon as a service, and jobs as scopes."""

import json

import pytest
from machines import soon

SYSTEM_BUS = "/run/dbus/system_bus_socket"
DIRECT_SOCKET = "/run/systemd/private"
WAITER = "sh -c 'echo started; until [ -e go ]; do sleep 0.1; done; echo done'"
UNRULY = """sh -c 'setsid -f sleep 300; sleep 300 & kill -STOP $!; touch $MPID_SESSION_DIR/file
                   setsid -f sh -c "trap \\"\\" TERM; echo started; sleep 300"; exec sleep 300'"""


def finishes_well(host, job):
    host.output("touch go")
    return host.output(f"mpictl wait {job}; cat mpid-{job}.out", "alice") == "started\ndone\n"


def main_pid(host):
    return int(host.output("systemctl show mpid --value -p MainPID"))


def test_a_job_runs_as_its_user_in_a_scope_with_no_editing_and_no_open_port(host):
    lines = host.output("echo input | mpictl submit sh -c 'id -un; cat; echo $MPID_JOB; grep ^0:: /proc/self/cgroup'",
                        "alice").splitlines()
    assert lines == ["alice", "input", lines[2], f"0::/mpid.slice/mpid-job-{lines[2]}.scope/ranks"]
    assert host.output("ss -Hltn") == ""
    assert host.is_clean()


def test_the_units_are_valid(host):
    result = host.run("systemd-analyze verify --man=no mpid.service mpid.socket mpid.slice")
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_a_job_inherits_nothing_of_the_service(host):
    report = "sh -c 'cat /proc/self/oom_score_adj; grep -E \"^(NoNewPrivs|Seccomp|CapEff|SigBlk)\" /proc/self/status'"
    assert host.output(f"mpictl submit {report}", "alice") == host.output(report, "alice")
    assert host.output("mpictl submit ls /proc/self/fd", "alice").split() == ["0", "1", "2", "3"]


def test_status_and_journal_tell_of_a_job(host):
    other = host.detach("sh -c 'echo started; exec sleep 300'")
    job = host.detach(f"--name '100%n\\ \"x\"' {WAITER}")
    assert soon(lambda: "2 jobs" in host.output("systemctl show mpid --value -p StatusText"))
    assert finishes_well(host, job)
    assert soon(lambda: "succeeded" in host.output(f"journalctl -q MPID_JOB={job}"))
    story = host.output(f"journalctl -q MPID_JOB={job}")
    assert "alice" in story and "scope" in story and other not in story


@pytest.mark.parametrize("blow, reason", [("systemctl stop mpid-job-{}.scope", "systemctl"),
                                          ("systemctl stop mpid.slice", "systemctl"),
                                          ("systemctl kill mpid-job-{}.scope", "systemctl"),
                                          ("systemctl kill -s KILL mpid-job-{}.scope", "SIGKILL"),
                                          ("mpictl cancel {}", "cancel")])
def test_an_admin_ends_a_job_with_all_that_it_started(host, blow, reason):
    job = host.detach(f"--set grace=200ms {UNRULY}")
    host.output(blow.format(job))
    result = host.run(f"mpictl wait {job}", "alice")
    assert result.returncode != 0 and reason in result.stderr
    assert host.is_clean()
    assert host.output("mpictl submit echo next", "alice") == "next\n"


@pytest.mark.parametrize("event", ["systemctl restart mpid", "systemctl reload mpid", "systemctl daemon-reload",
                                   "systemctl daemon-reexec", "systemctl kill -s KILL mpid", "systemctl stop mpid"])
def test_a_job_outlives(host, event):
    job = host.detach(WAITER)
    host.output(event)
    assert soon(lambda: host.succeeds("mpictl nodes"))
    assert host.succeeds(f"systemctl is-active mpid-job-{job}.scope")
    assert finishes_well(host, job)
    assert host.is_clean()


def test_a_reload_of_bad_settings_fails_and_changes_nothing(host):
    before = main_pid(host)
    assert not host.succeeds("echo 'slot = 1' >/etc/mpid/mpid.toml; systemctl reload mpid")
    assert soon(lambda: "did you mean 'slots'" in host.output("journalctl -u mpid"))
    host.output("echo 'slots = 7' >/etc/mpid/mpid.toml; systemctl reload mpid")
    assert soon(lambda: json.loads(host.output("mpictl nodes --json"))[0]["slots"] == 7)
    assert main_pid(host) == before


def test_the_watchdog_spares_a_live_daemon_and_replaces_a_stalled_one(host):
    host.output(r"""mkdir /run/systemd/system/mpid.service.d
                    printf '[Service]\nWatchdogSec=2' >/run/systemd/system/mpid.service.d/quick.conf
                    systemctl daemon-reload; systemctl restart mpid""")
    stalled = main_pid(host)
    assert soon(lambda: host.succeeds(
        "eval $(systemctl show mpid -p WatchdogTimestampMonotonic -p ActiveEnterTimestampMonotonic);"
        "((WatchdogTimestampMonotonic - ActiveEnterTimestampMonotonic > 2500000))"))
    assert main_pid(host) == stalled
    host.output(f"kill -STOP {stalled}")
    assert soon(lambda: main_pid(host) not in (0, stalled))
    assert host.succeeds("mpictl submit true", "alice")


def submit_without(host, sockets, arguments):
    """Submits a job as alice while some of the sockets that lead to systemd are hidden."""
    return host.output(f"""for socket in {sockets}; do mv $socket $socket.hidden; done
        setpriv --reuid alice --regid alice --init-groups mpictl submit {arguments}
        for socket in {sockets}; do mv $socket.hidden $socket; done""")


@pytest.mark.parametrize("socket", [SYSTEM_BUS, DIRECT_SOCKET])
def test_scopes_need_only_one_way_to_systemd(host, socket):
    assert "/mpid.slice/mpid-job-" in submit_without(host, socket, "cat /proc/self/cgroup")


def test_without_any_way_to_systemd_a_job_is_still_contained_and_outlives_a_restart(host):
    job = submit_without(host, f"{SYSTEM_BUS} {DIRECT_SOCKET}", f"--detach --set grace=200ms {UNRULY}").strip()
    assert soon(lambda: host.succeeds(f"test -s mpid-{job}.out"))
    assert soon(lambda: "cgroup" in host.output(f"journalctl -q MPID_JOB={job}"))
    host.output("systemctl restart mpid")
    assert json.loads(host.output("mpictl jobs --json"))[0]["state"] == "running"
    host.output(f"mpictl cancel {job}")
    assert host.is_clean()


def test_a_shutdown_ends_jobs_at_once_and_says_so(pair):
    first, second = pair
    job = first.output("mpictl submit --detach --hosts n2 -n 1 sleep 300", "alice").strip()
    second.run("systemctl poweroff --no-block")
    result = first.run(f"mpictl wait {job}", "alice")
    assert result.returncode != 0 and "shutting down" in result.stderr and "n2" in result.stderr
    assert first.is_clean()


def test_systemd_removes_nothing_from_session_root(host):
    host.output("mkdir /var/spool/mpid/old; touch -d '5 years ago' /var/spool/mpid/old/file /var/spool/mpid/old")
    assert host.succeeds("systemd-tmpfiles --boot --clean --remove --create mpid.conf; ls /var/spool/mpid/old/file")


def test_a_job_that_is_killed_on_one_node_does_not_use_its_grace_on_another(pair):
    job = pair[0].detach("""--per-node 1 --set grace=300d sh -c 'trap "" TERM; echo started; sleep 600 & sleep 600'""")
    assert soon(lambda: pair[1].run("pgrep -cx sleep -u alice").stdout == "2\n")
    pair[0].output(f"systemctl kill -s KILL mpid-job-{job}.scope")
    assert pair[0].is_clean() and pair[1].is_clean()


def test_mpirun_gets_a_scope_unless_its_caller_is_in_a_sandbox(host):
    assert "/mpid.slice/mpid-job-" in host.output("mpirun cat /proc/self/cgroup", "alice")
    sandbox = "touch hidden; systemd-run --quiet --pipe --wait --uid alice -p PrivateTmp=yes -p PrivateNetwork=yes"
    assert "hidden" not in host.output(f"{sandbox} mpirun ls /tmp")
    assert [job["state"] for job in json.loads(host.output("mpictl jobs --all --json"))] == ["succeeded"] * 2
    assert host.is_clean()


def test_a_memory_limit_is_refused_where_it_cannot_be_enforced(host):
    if host.succeeds("grep -w memory /sys/fs/cgroup/cgroup.controllers"):
        pytest.skip("this machine lends its containers the memory controller")
    result = host.run("mpictl submit --memory 100M touch ran", "alice")
    assert result.returncode == 125 and "--memory cannot be enforced" in result.stderr
    assert not host.succeeds("test -e ran") and host.is_clean()


def test_the_admins_properties_of_the_slice_are_kept_and_obeyed(host):
    host.output("""mpictl submit true; systemctl set-property mpid.slice MemoryMax=1G AllowedCPUs=0
                   echo 'reserved_memory = "10%"' >/etc/mpid/mpid.toml; systemctl reload mpid""")
    for event in "true", "systemctl restart mpid":
        host.output(event)
        assert soon(lambda: json.loads(host.output("mpictl nodes --json"))[0]["slots"] == 1)
        assert host.output("systemctl show --value -p MemoryMax mpid.slice") == f"{1 << 30}\n"
    assert host.output("mpictl submit --bind core grep Cpus_allowed_list /proc/self/status", "alice").split()[1] == "0"


def test_a_host_name_that_is_set_late_brings_the_node_up(pair):
    first, second = pair
    assert not second.succeeds("hostname localhost; systemctl restart mpid")
    second.output("hostname n2")
    assert soon(lambda: first.succeeds("mpictl submit --hosts n2 true", "alice"))
