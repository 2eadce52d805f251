"""MPI-IO on NFS; `./dev nfs` runs it. One VM holds the server and two clients: mounts with a cache each."""

import shutil
import subprocess

import pytest
from machines import VirtualMachine, base_root

PROGRAMS = ["interleaved_records", "files", "file_access", "file_representations", "random_views"]
SERVE = """
mount -t proc none /proc; mount -t sysfs none /sys; ip link set lo up
mkdir -p /run/rpcbind /export/large /export/small /client0 /client1 /nfs
mount -t tmpfs -o size=3M none /export/small
mount -t nfsd none /proc/fs/nfsd
# Both mounts have one identity, so the server would not recall one's delegation when the other writes.
echo 0 >/proc/sys/fs/leases-enable
exportfs -o rw,no_root_squash,no_subtree_check,crossmnt,fsid=0 127.0.0.1:/export
exportfs -o rw,no_root_squash,no_subtree_check,fsid=1 127.0.0.1:/export/small
rpcbind; rpc.mountd; rpc.nfsd --grace-time 10 --lease-time 10 4
"""
AS_CLIENT = """unshare -m sh -c 'mount --bind /client$((MPID_RANK % 2))/{folder} /nfs; exec "$@"' -"""


@pytest.fixture(scope="module")
def server(request, tmp_path_factory):
    build = request.config.getoption("--build")
    root = tmp_path_factory.mktemp("nfs") / "root"
    subprocess.run(["cp", "-a", base_root("nfs-kernel-server"), root], check=True)
    shutil.copytree(build / "stage", root / "opt/mpid", symlinks=True)
    for program in PROGRAMS:
        shutil.copy(build / "tests/mpi" / program, root / "opt/mpid/bin")
    machine = VirtualMachine(root, tmp_path_factory.mktemp("vm"), modules=["nfsd", "nfsv3", "nfsv4"], systemd=False)
    try:
        assert machine.read_line() == "ready"
        machine.output(SERVE)
        yield machine
    finally:
        machine.power_off()
        shutil.rmtree(root)


@pytest.fixture(scope="module", params=["vers=4.2 127.0.0.1:/", "vers=3,nolock 127.0.0.1:/export"], ids=["v4", "v3"])
def vm(server, request):
    server.output(f"for n in 0 1; do mount -t nfs -o nosharecache,{request.param} /client$n; done")
    server.output("touch /client0/large/first")  # it returns when the server's grace period is over
    server.has_locks = "nolock" not in request.param
    yield server
    server.output("umount -R /client0 /client1; rm -f /export/large/* /export/small/*")


def run_on_clients(vm, command, folder="large"):
    return vm.run(f"""export PATH=/opt/mpid/bin:$PATH LD_LIBRARY_PATH=/opt/mpid/lib TEST_FILES_DIR=/nfs
                      mpictl submit --timeout 300s -n 2 {AS_CLIENT.format(folder=folder)} {command}""")


def test_without_care_these_clients_do_damage_each_others_bytes(vm):
    vm.output("""printf ab >/client0/large/page; exec 3<>/client0/large/page 4<>/client1/large/page
                 read -rn1 -u3; read -rn1 -u4; exec 5<>/client0/large/page
                 printf Y >&4; printf X >&5; exec 4>&- 5>&- 3>&-""")
    assert vm.output("cat /export/large/page") in ("Xb", "aY")


def test_interleaved_records_are_right(vm):
    result = run_on_clients(vm, "interleaved_records")
    assert result.returncode == 0, result
    copy = vm.output("dd if=/dev/zero of=/client0/large/copy bs=4000000 count=1 conv=fsync 2>&1")
    print("collective write:", result.stdout, "plain copy:", copy.splitlines()[-1])


@pytest.mark.parametrize("command", ["files 2", "file_access", "file_representations", "random_views 5"])
def test_the_tests_of_files_pass(vm, command):
    if command.startswith("files ") and not vm.has_locks:
        pytest.skip("atomic mode needs locks, and the VM runs no lock manager for NFS 3")
    result = run_on_clients(vm, command)
    assert result.returncode == 0, result


def test_a_full_export_fails_the_write_on_both_clients(vm):
    result = run_on_clients(vm, "interleaved_records --expect-full-disk", folder="small")
    assert result.returncode == 0, result
