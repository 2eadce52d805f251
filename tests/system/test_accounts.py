"""Jobs pass through PAM, and outlive logins."""

from pathlib import Path

import pytest
from machines import soon

SERVICE = (Path(__file__).resolve().parents[2] / "packaging/deb/mpid.pam").read_text()


@pytest.fixture
def nodes(pair):
    """An installation from source has no file for the service."""
    for host in pair:
        host.output(f"test -e /etc/pam.d/mpid || cat >/etc/pam.d/mpid <<'END'\n{SERVICE}END")
    return pair


def test_a_node_that_refuses_logins_refuses_jobs(nodes):
    nodes[1].output("usermod --expiredate 2000-01-01 alice")
    for options in "", "--detach":
        result = nodes[0].run(f"mpictl submit {options} --hosts n2 -n 1 touch ran", "alice")
        assert result.returncode == 125 and all(word in result.stderr for word in ("n2", "alice", "expired"))
    assert not nodes[1].succeeds("test -e ran")
    assert nodes[0].succeeds("mpictl submit --per-node 1 true", "bob")
    assert nodes[1].is_clean()


def test_a_job_has_the_limits_and_the_session_of_a_login(nodes):
    nodes[1].output(r"""echo 'alice hard nproc 300' >>/etc/security/limits.conf
        echo 'session required pam_exec.so log=/tmp/sessions /usr/bin/printenv PAM_TYPE' >>/etc/pam.d/mpid""")
    report = "bash -c 'ulimit -Hu; grep -c mpid-job /proc/self/cgroup'"
    limit, in_scope = nodes[0].output(f"mpictl submit --hosts n2 -n 1 {report}", "alice").split()
    assert limit == "300" and int(in_scope) > 0
    assert soon(lambda: nodes[1].output("grep _session sessions || true").split() == ["open_session", "close_session"])


@pytest.mark.parametrize("event", ["systemctl restart mpid", "systemctl kill -s KILL mpid"])
def test_a_job_in_a_session_outlives_the_daemon(nodes, event):
    job = nodes[0].detach("sh -c 'echo started; exec sleep 300'")
    nodes[0].output(event)
    assert soon(lambda: nodes[0].succeeds(f"mpictl cancel {job}", "alice"))
    assert nodes[0].run(f"mpictl wait {job}", "alice").returncode == 143
    assert nodes[0].is_clean()


def test_logind_is_told_to_leave_shared_memory_alone(host):
    assert host.output("busctl get-property org.freedesktop.login1 /org/freedesktop/login1 "
                       "org.freedesktop.login1.Manager RemoveIPC") == "b false\n"


def test_an_outage_of_the_name_service_is_named(nodes):
    nodes[1].output("echo 'passwd: files' >/etc/nsswitch.conf; mv /etc/passwd /etc/passwd.gone; mkdir /etc/passwd")
    result = nodes[0].run("mpictl submit --hosts n2 -n 1 true", "alice")
    assert result.returncode == 125 and "name service" in result.stderr
