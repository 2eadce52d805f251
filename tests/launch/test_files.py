"""MPI-IO on files that are not what they seem: copies on each node, under a lease, or on a plain file system."""

import fcntl
import signal
from pathlib import Path

import pytest
from harness import SANITIZED, assert_fails, output_of

PROGRAMS = Path(__file__).parent / "programs"
MPI_ERR_NOT_SAME = 40
EXT4, NFS, LUSTRE = "0xef53", "0x6969", "0x0bd00bd0"


@pytest.fixture(autouse=True)
def use_file(user, build):
    (user.folder / "use_file").symlink_to(build(PROGRAMS / "use_file.c"))


@pytest.fixture
def on_two_nodes(user, cluster):
    """on_two_nodes(ACTION, PATH, VARIABLES) runs one rank on each. `own$MPID_RANK/data` is a copy on each."""
    if SANITIZED:
        pytest.skip("a sanitizer's library must come first")
    output_of(user.run(f"cc -shared -fPIC {PROGRAMS}/other_disks.c -o disks.so; mkdir own0 own1; "
                       "printf .. > shared; printf abcdefgh > own0/data; printf ABCDEFGH > own1/data"))
    return lambda action, path, variables=f"DISK_TYPE={EXT4}": user.run(
        "mpictl submit --hosts n1,n2 --per-node 1 "
        f"sh -c 'LD_PRELOAD=./disks.so {variables} exec ./use_file {action} {path}'")


@pytest.mark.parametrize("variables", [f"DISK_TYPE={EXT4}", f"DISK_TYPE={EXT4} SAME_NUMBERS=1", f"DISK_TYPE={NFS}"])
def test_copies_on_each_nodes_disk_cannot_be_opened_for_writing(user, on_two_nodes, variables):
    assert_fails(on_two_nodes("write", "own$MPID_RANK/data", variables), MPI_ERR_NOT_SAME, "another for rank 1")
    assert output_of(user.run("cat own?/data")) == "abcdefghABCDEFGH"


def test_a_stale_copy_is_not_taken_for_the_file_that_rank_0_creates(user, on_two_nodes):
    (user.folder / "own0/data").unlink()
    assert_fails(on_two_nodes("write", "own$MPID_RANK/data"), MPI_ERR_NOT_SAME, "another for rank 1")


def test_each_rank_reads_the_copy_on_its_own_node(on_two_nodes):
    assert sorted(output_of(on_two_nodes("read", "own$MPID_RANK/data")).splitlines()) == ["0 aceg", "1 BDFH"]


@pytest.mark.parametrize("variables", [f"DISK_TYPE={EXT4}", f"DISK_TYPE={LUSTRE} OWN_DEVICE=$MPID_RANK"])
def test_a_shared_file_is_written(user, on_two_nodes, variables):
    output_of(on_two_nodes("write", "shared", variables))
    assert (user.folder / "shared").read_text() == "AB"


def test_a_file_on_the_disk_of_the_nfs_server_is_the_one_that_its_client_sees(on_two_nodes):
    """Reading, because a local disk cannot play NFS with O_DIRECT. Only for one file do ranks read for each other."""
    variables = f"OWN_DEVICE=$MPID_RANK SAME_NUMBERS=1 DISK_TYPE=$((MPID_RANK ? {NFS} : {EXT4}))"
    assert sorted(output_of(on_two_nodes("read", "own$MPID_RANK/data", variables)).splitlines()) == ["0 aceg", "1 bdfh"]


def test_a_shared_file_that_somebody_has_locked_is_written(user, on_two_nodes):
    with (user.folder / "shared").open("r+") as holder:
        fcntl.lockf(holder, fcntl.LOCK_EX)
        output_of(on_two_nodes("write", "shared"))
    assert (user.folder / "shared").read_text() == "AB"


def test_each_node_may_have_its_own_device_of_that_name(on_two_nodes):
    output_of(on_two_nodes("write", "/dev/null", f"DISK_TYPE={EXT4} OWN_DEVICE=$MPID_RANK"))


def test_a_program_that_ignores_a_refused_open_is_told_of(on_two_nodes):
    assert_fails(on_two_nodes("careless", "own$MPID_RANK/data"), 0, "MPI_File_write_all", "MPI_File_open has failed")


def test_a_program_that_ignores_a_refused_view_damages_nothing_and_is_told_of(user):
    data = user.write("data", "header")
    assert_fails(user.run("mpictl submit -n 3 ./use_file bad_view data"), 0, "MPI_File_set_view has failed", "naive")
    assert data.read_text() == "header"


@pytest.mark.parametrize("action, lease", [("write", fcntl.F_RDLCK), ("read", fcntl.F_WRLCK)])
def test_an_open_waits_for_the_holder_of_a_lease(user, action, lease):
    with user.write("data", "abcdefgh").open() as holder:
        before = signal.signal(signal.SIGIO, lambda *_: fcntl.fcntl(holder, fcntl.F_SETLEASE, fcntl.F_UNLCK))
        try:
            fcntl.fcntl(holder, fcntl.F_SETLEASE, lease)
            printed = output_of(user.run(f"mpictl submit -n 2 ./use_file {action} data"))
        finally:
            signal.signal(signal.SIGIO, before)
        assert "1 bdfh" in printed if action == "read" else holder.read() == "ABcdefgh"


def test_a_named_pipe_does_not_hold_the_open(user):
    result = user.run("mkfifo pipe; mpictl submit -n 1 ./use_file read pipe")
    assert result.returncode != 0 and "cannot open pipe" in result.stderr


def test_a_write_only_file_is_preallocated_where_the_file_system_cannot_reserve_space(user):
    inside = "mkdir -p disk; unshare -rm sh -ec 'mount -t ramfs none disk; {}'"
    if user.run(inside.format("true")).returncode != 0:
        pytest.skip("needs the right to make namespaces")
    script = "mpictl submit -n 2 ./use_file preallocate disk/data; head -c 2 disk/data; stat -c %s disk/data"
    assert output_of(user.run(inside.format(script))) == "AB1048576\n"
