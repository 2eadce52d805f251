"""Jobs run as their users, are theirs alone, and run only where the admin allows."""

import os

import pytest
from harness import assert_fails, output_of, soon
from people import GROUP, PASSWD, Person, make_shared_hosts
from steps import ask, assert_clean, detach, reload


@pytest.fixture
def hosts(make_hosts, public_tree):
    return make_shared_hosts(make_hosts, public_tree)


@pytest.fixture
def alice(hosts):
    return Person(hosts, 61001, "61001,61100")


@pytest.fixture
def bob(hosts):
    return Person(hosts, 61002, "61002")


def test_ranks_get_the_submitters_ids_and_no_power_of_root(hosts, alice):
    report = "grep -E '^([UG]id|Groups|CapPrm):' /proc/self/status"
    assert output_of(alice.run(f"mpictl submit --hosts n2 -n 1 {report}")) == output_of(alice.run(report))
    session = output_of(alice.run("mpictl submit --hosts n2 -n 1 sh -c 'stat -c \"%U %a\" $MPID_SESSION_DIR'"))
    assert session == "alice 700\n"
    assert_clean(alice, hosts)


def test_remote_ranks_get_the_submitters_context(cluster, user):
    report = "bash -c 'printf %q \"$X\"; umask; ulimit -Ss; pwd'"
    setup = "mkdir -p 'a b'; cd 'a b'; export X=$'a b\\nc\\xff'; umask 027; ulimit -Ss 4321"
    expected = output_of(user.run(f"{setup}; {report}"))
    assert output_of(user.run(f"{setup}; mpictl submit --hosts n3 -n 1 {report}")) == expected


@pytest.mark.parametrize("number", [1, 2], ids=["on its node", "on another"])
def test_only_the_owner_or_root_acts_on_a_job(hosts, alice, bob, user, number):
    job = detach(alice, "--per-node 1 sleep 600")
    for person in bob, user:
        hosts.serve(person, number)
    for command in f"cancel {job}", f"attach {job}", f"wait {job}", f"signal {job} KILL":
        assert_fails(bob.run(f"mpictl {command}"), 125, "belongs to alice")
    assert_fails(bob.run("mpictl drain n1"), 125, "only root")
    assert [(job["user"], job["state"]) for job in ask(bob, "jobs")] == [("alice", "running")]
    output_of(user.run(f"mpictl cancel {job}"))
    assert_fails(alice.run(f"mpictl wait {job}"), 143, "by root")
    assert_fails(bob.run(f"mpictl wait {job}"), 125, "belongs to alice")


def test_roots_jobs_stay_on_their_node_unless_allowed(hosts, user):
    output_of(user.run("mpictl submit --hosts n1 true"))
    assert_fails(user.run("mpictl submit --hosts n1,n2 touch ran"), 125, "n2", "allow_root")
    assert not (user.folder / "ran").exists()
    reload(hosts.nodes[1], allow_root=True)
    output_of(user.run("mpictl submit --hosts n1,n2 true"))


@pytest.mark.parametrize("number", [1, 2], ids=["where it is submitted", "where it runs"])
def test_allow_groups_keeps_others_out(hosts, alice, bob, number):
    reload(hosts.nodes[number - 1], allow_groups=["physics"])
    output_of(alice.run("mpictl submit --hosts n2 true"))
    assert_fails(bob.run("mpictl submit --hosts n2 true"), 125, f"n{number}", "bob", "allow_groups")


def test_an_empty_allow_groups_admits_nobody_and_a_star_everyone(hosts, alice):
    reload(hosts.nodes[1], allow_groups=[])
    assert_fails(alice.run("mpictl submit --hosts n2 true"), 125, "n2", "allow_groups is empty")
    reload(hosts.nodes[1], allow_groups=["*"])
    output_of(alice.run("mpictl submit --hosts n2 true"))


def test_a_uid_with_another_name_on_a_node_is_refused_there(hosts, alice):
    hosts.nodes[1].replace_file("/etc/passwd", PASSWD.replace("alice", "carol"))
    assert_fails(alice.run("mpictl submit --hosts n1,n2 touch ran"), 125, "n2", "61001", "alice", "carol")
    assert not (alice.folder / "ran").exists()
    assert_clean(alice, hosts)


@pytest.mark.parametrize("entry", ["payroll:x:61100:\n", "physics:x:61100:bob\n", ""],
                         ids=["another group", "other members", "no group"])
def test_a_group_that_the_user_lacks_on_a_node_gives_no_rights_there(hosts, alice, entry):
    hosts.nodes[1].replace_file("/etc/group", GROUP.replace("physics:x:61100:alice\n", entry))
    assert output_of(alice.run("mpictl submit --hosts n1 -n 1 id -G")) == "61001 61100\n"
    assert output_of(alice.run("mpictl submit --hosts n2 -n 1 id -G")) == "61001\n"
    reload(hosts.nodes[1], allow_groups=["payroll", "physics"])
    assert_fails(alice.run("mpictl submit --hosts n2 true"), 125, "n2", "allow_groups")
    alice.become = "setpriv --reuid 61001 --regid 61100 --clear-groups"
    assert_fails(alice.run("mpictl submit --hosts n2 true"), 125, "n2", "61100", "primary group")


def test_a_user_without_a_name_keeps_only_the_gids_that_are_no_groups(hosts):
    stranger = Person(hosts, 61009, "61100,61200")
    assert output_of(stranger.run("mpictl submit --hosts n2 -n 1 id -G")) == "61009 61200\n"


def test_unprivileged_daemons_serve_their_own_user_and_no_other(make_hosts, public_tree, user):
    hosts = make_hosts("n1", "n2", bin=public_tree / "bin")
    alice, bob = Person(hosts, 61001, "61001"), Person(hosts, 61002, "61002")
    hosts.configure()
    os.chown(hosts.admin.folder / "cluster.key", 61001, 61001)
    for node in hosts.nodes:
        os.chown(node.folder, 61001, 61001)
        node.program[:0] = alice.become.split()
        node.start()
    assert soon(lambda: alice.run("mpictl submit --hosts n1,n2 --per-node 1 id -u").stdout == "61001\n" * 2)
    for other in bob, user:
        assert_fails(other.run("mpictl submit true"), 125, "no other user")
    assert_clean(alice, hosts)
