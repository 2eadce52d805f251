"""What comes with the programs: man pages, bash completion, the pkg-config file and `mpictl config`."""

import json
import re
import shlex
from pathlib import Path

import pytest
from harness import BIN, PREFIX, LoopbackCluster, assert_fails, output_of

ROOT = Path(__file__).resolve().parents[2]
MAN = PREFIX / "share/man"


def settings(user, command="mpictl config --json"):
    return {row["key"]: (row["value"], row["origin"]) for row in json.loads(output_of(user.run(command)))}


def rendered(user, page):
    return output_of(user.run(f"groff -man -ww -Tascii -P-cbou {shlex.quote(str(page))}"))


def completions(user, line):
    words = line.split(" ")
    return output_of(user.run(f"""source {shlex.quote(str(PREFIX))}/share/bash-completion/completions/mpictl
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _mpictl mpictl {shlex.quote(words[-1])}; printf '%s\\n' "${{COMPREPLY[@]}}" """)).split()


def test_every_program_has_a_page_that_renders_without_a_warning(user):
    for program in BIN.iterdir():
        page, = MAN.glob(f"man[18]/{program.name}.?")
        assert "SYNOPSIS" in rendered(user, page)


def test_the_page_of_each_command_has_all_its_options(user):
    commands = completions(user, "mpictl ")
    assert "submit" in commands
    for command in commands:
        page = rendered(user, MAN / f"man1/mpictl-{command}.1")
        assert [option for option in completions(user, f"mpictl {command} -") if option not in page] == []


def test_every_setting_is_in_the_man_page_and_the_docs(user):
    page = rendered(user, MAN / "man5/mpid.toml.5")
    keys = list(settings(user))
    assert [key for key in keys if f"{key} = " not in page] == []
    documented = re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/settings.md").read_text().split("## One file")[0], re.M)
    assert documented == keys


@pytest.mark.parametrize("line, offered", [
    ("mpictl su", ["submit"]),
    ("mpictl submit -n 4 --hostf", ["--hostfile"]),
    ("mpictl submit --label --bind n", ["numa", "none"]),
    ("mpictl submit --set eag", ["eager_limit="]),
    ("mpictl submit -n 4 mpict", ["mpictl"]),
    ("mpictl submit ./app --l", []),
    ("mpictl signal job SIGUSR", ["SIGUSR1", "SIGUSR2"])])
def test_completion_follows_the_command_line(user, line, offered):
    assert sorted(set(completions(user, line))) == sorted(offered)


def test_completion_knows_the_nodes_and_jobs(user):
    with LoopbackCluster(2) as cluster:
        cluster.serve(user)
        assert completions(user, "mpictl submit --hosts n1,n2") == ["n1,n2"]
        job = output_of(user.run("mpictl submit --detach sleep 300")).strip()
        assert completions(user, "mpictl cancel ") == [job]
        user.run(f"mpictl cancel {job}; mpictl wait {job}")


def test_config_shows_where_each_value_came_from(user):
    (user.folder / "mpid").mkdir()
    file = user.write("mpid/config.toml", "\ngrace = '1s'")
    with LoopbackCluster(1, slots=3) as cluster:
        cluster.serve(user)
        shown = settings(user, "XDG_CONFIG_HOME=$PWD MPID_SET_EAGER_LIMIT=0 mpictl config --json --set transports=tcp")
    assert shown["slots"][0] == "3" and "mpid.toml:" in shown["slots"][1]
    assert shown["grace"] == ("1s", f"{file}:2")
    assert shown["eager_limit"] == ("0", "MPID_SET_EAGER_LIMIT")
    assert shown["transports"] == ("tcp", "--set")
    assert shown["port_range"] == ("20000-29999", "default")
    assert_fails(user.run("MPID_SET_GRAEC=1 mpictl config"), 125, "MPID_SET_GRAEC", "did you mean 'grace'")


def test_pkg_config_builds_the_example(user):
    pc_file, = PREFIX.glob("**/pkgconfig/mpid.pc")
    output = output_of(user.run(f"""eval "flags=($(pkg-config --cflags --libs {shlex.quote(str(pc_file))}))"
        cc {shlex.quote(str(ROOT))}/docs/example/word_count.c "${{flags[@]}}" -o word_count
        printf 'one two\\n three' | mpictl submit -n 5 ./word_count"""))
    assert output == "5 ranks counted 1 lines, 3 words and 14 bytes\n"


def test_the_demo_agrees_with_wc(user):
    output = output_of(user.run(f"{shlex.quote(str(ROOT))}/docs/example/run {shlex.quote(str(PREFIX))} 2>&1"))
    counted = re.search(r"64 ranks counted (\d+) lines, (\d+) words and (\d+) bytes", output).groups()
    assert [*counted, "input.txt"] in [line.split() for line in output.splitlines()]
