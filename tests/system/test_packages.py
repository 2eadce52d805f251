"""The .deb and .rpm packages."""

import base64
import re
import subprocess
from pathlib import Path

import pytest
from machines import base_root, Host, soon

EXAMPLE = base64.b64encode((Path(__file__).resolve().parents[2] / "docs/example/word_count.c").read_bytes()).decode()
COUNT_WORDS = "echo one two three | mpictl submit -n 64 ./word_count"
COUNTED = "64 ranks counted 1 lines, 3 words and 14 bytes\n"

pytestmark = pytest.mark.usefixtures("packages")


def test_the_installed_packages_build_and_run_the_main_job(host):
    assert host.output(f"base64 -d <<<{EXAMPLE} >word_count.c; mpicc word_count.c -o word_count; {COUNT_WORDS}",
                       "alice") == COUNTED


def test_a_deadlock_is_reported_with_its_line(host):
    source = "#include <mpi.h>\nint main() { MPI_Init(0, 0);\nMPI_Recv(0, 0, MPI_INT, 0, 7, MPI_COMM_WORLD, 0); }"
    result = host.run(f"echo '{source}' >stuck.c; mpicc -g stuck.c -o stuck; mpictl submit -n 2 ./stuck", "alice")
    assert result.returncode == 125 and "main (stuck.c:3)" in result.stderr


def test_stacks_are_for_the_owner_and_root(host):
    job = host.detach("sh -c 'echo started; exec sleep 300'")
    assert soon(lambda: "nanosleep" in host.output(f"mpictl inspect {job} --stacks", "alice"))
    assert "nanosleep" in host.output(f"mpictl inspect {job} --stacks")
    assert host.run(f"mpictl inspect {job} --stacks", "bob").returncode == 125


def test_the_client_works_without_the_daemon(host):
    for step in """echo 'nodes = ["n[1-2]"]' >>/etc/mpid/mpid.toml; dpkg --remove mpid""", "dpkg --purge mpid":
        host.output(step)
        assert host.output("mpictl submit -n 2 echo alone", "alice") == "alone\nalone\n"


def test_our_alternative_serves_the_names_that_builds_use(host):
    host.output(f"base64 -d <<<{EXAMPLE} >count.c; gcc -I/usr/include/$(gcc -print-multiarch)/mpi count.c -lmpi")
    assert host.output("echo a | ./a.out", "alice") == "1 ranks counted 1 lines, 1 words and 2 bytes\n"
    assert "-lmpid_fortran" in host.output("cat /usr/lib/*/pkgconfig/mpi-fort.pc")
    assert host.output("dpkg-query --control-show libmpid shlibs").startswith("libmpi_abi 1 libmpid")


def test_an_upgrade_keeps_jobs_settings_and_key(host):
    host.output("echo 'slots = 3' >>/etc/mpid/mpid.toml; mpictl keygen /etc/mpid/cluster.key")
    files = host.output("cat /etc/mpid/*")
    daemon = host.output("systemctl show mpid -p MainPID")
    job = host.detach("sh -c 'echo started; until [ -e go ]; do sleep 0.1; done'")
    result = host.run("dpkg -i /root/*.deb")
    assert result.returncode == 0 and "Could not" not in result.stdout + result.stderr
    assert host.output("systemctl show mpid -p MainPID") != daemon
    assert host.succeeds(f"touch go; mpictl wait {job}", "alice")
    assert host.output("cat /etc/mpid/*") == files


def test_removal_ends_jobs_and_purge_leaves_nothing(host):
    host.output("mpictl keygen /etc/mpid/cluster.key")
    host.detach("sh -c 'setsid -f sleep 300; echo started; exec sleep 300'")
    host.output("dpkg --remove mpid")
    assert host.run("pgrep -u alice || pgrep -x mpid").stdout == ""
    host.output("dpkg --purge mpid mpid-client libmpid libmpid-dev")
    assert host.output("find /etc /run /usr /var -xdev '(' -name '*mpid*' -o -lname '*mpid*' ')' -print") == ""


def test_a_new_installation_starts_the_service(host):
    host.output("dpkg --purge mpid; dpkg -i /root/mpid_*.deb; systemctl is-active mpid mpid.socket")
    assert "/mpid.slice/" in host.output("mpictl submit cat /proc/self/cgroup", "alice")


def test_other_mpis_keep_their_names_and_come_first(host):
    for group in "mpi", "mpirun", "mpi-$(gcc -print-multiarch)":
        assert "Priority: 30\n" in host.output(f"update-alternatives --query {group}")
    assert set(re.findall(r"^\s(libmpi\S*)", host.output("ldconfig; ldconfig -p"), re.MULTILINE)) <= {
        "libmpi_abi.so.1", "libmpi.so", "libmpi++.so"}
    files = host.output("dpkg -L mpid mpid-client libmpid libmpid-dev | while read -r file; do "
                        "test -d \"$file\" || echo $file; done").split()
    assert [file for file in files if "mpid" not in file and "mpictl" not in file] == []


def test_lintian_finds_no_error(packages):
    result = subprocess.run(["lintian", "--allow-root", "--fail-on", "error", *packages.glob("*.deb")],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_rpmlint_finds_no_error(packages):
    settings = Path(__file__).resolve().parents[2] / "packaging/rpm/rpmlint.toml"
    result = subprocess.run(["rpmlint", "--config", settings, *packages.glob("*.rpm")], capture_output=True, text=True)
    assert re.search(r"4 packages and 0 specfiles checked; 0 errors", result.stdout), result.stdout + result.stderr


def test_the_files_of_the_rpms_run_the_main_job(packages, tmp_path):
    root = tmp_path / "root"
    subprocess.run(["cp", "-a", base_root(), root], check=True)
    for rpm in packages.glob("*.rpm"):
        archive = subprocess.check_output(["rpm2cpio", rpm])
        subprocess.run(["cpio", "--quiet", "-idu"], input=archive, cwd=root, check=True)
    (root / "etc/pam.d/password-auth").write_text("account required pam_unix.so\n")  # which Debian lacks
    wrapper, = root.glob("usr/lib*/mpid/bin/mpicc")
    home = Path("/", wrapper.parents[1].relative_to(root))
    subprocess.run([wrapper, "-xc", "-", "-o", root / "home/alice/word_count", f"-Wl,-rpath,{home}/lib"],
                   input=base64.b64decode(EXAMPLE), check=True)
    try:
        host = Host(1, root)
        host.output("systemctl start mpid")
        assert host.output(f"cd /home/alice; {COUNT_WORDS}", "alice") == COUNTED
        assert "succeeded" in host.output("mpictl jobs --all")
    finally:
        Host.remove_all()
        subprocess.run(["rm", "-rf", root], check=True)
