"""The tutorial and the recipes, typed into a terminal as their pages show them. A fenced block is, by its language:

c, python   a file, named by the comment in its first line
bash        a script, named by the comment in its second line
diff        a change to the latest file
sh          commands that print nothing
console     commands after "$ " or "(gdb) ", each with its output. It must succeed unless "echo $?" follows.

In output, "..." stands for any text, or by itself for any lines, and "laptop" for the name of this machine.
"""

import re
from pathlib import Path

import pytest
from harness import LoopbackCluster, Terminal, soon
from harness.daemons import reserve_port

DOCS = Path(__file__).resolve().parents[2] / "docs"
RECIPES = {section.partition("\n")[0]: section for section in (DOCS / "recipes.md").read_text().split("\n## ")[1:]}
AWAITED = ["mpictl nodes"]  # repeated until its output is right, since the daemons have only just been started


def looks_like(shown, output):
    lines = ["(.*\n)*" if line == "..." else re.escape(line).replace(r"\.\.\.", ".*").replace("laptop", r"\S+") + "\n"
             for line in shown.splitlines()]
    return re.fullmatch("".join(lines), output) is not None


class Reader:
    def __init__(self, user, terminal):
        self.user, self.terminal = user, terminal
        self.file = None
        self.enter("set +o monitor -o pipefail; export NO_COLOR=1 TERM=dumb; unset DEBUGINFOD_URLS")

    def enter(self, command):
        """Returns the output, and whether the prompt after it is the shell's."""
        self.terminal.type(command + "\n")
        output, prompt = self.terminal.expect(r"(.*?)(prompt\$ |\(gdb\) )").groups()
        return output.replace("\r", ""), prompt == "prompt$ "

    def save(self, block):
        self.file = self.user.write(block.split()[1], block)

    def save_script(self, block):
        self.user.write(block.split()[2], block, executable=True)

    def change(self, block):
        old, new = ("".join(line[1:] for line in block.splitlines(keepends=True) if line[0] == sign) for sign in "-+")
        assert old in self.file.read_text()
        self.file.write_text(self.file.read_text().replace(old, new))

    def paste(self, block):
        self.user.write("pasted", block)
        assert (self.enter("source pasted"), self.terminal.status()) == (("", True), 0)

    def converse(self, block):
        steps = [step.split("\n", 1) for step in re.split(r"^(?:\$|\(gdb\)) ", block, flags=re.M)[1:]]
        for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", "")]):
            if command in AWAITED:
                soon(lambda: looks_like(shown, self.enter(command)[0]))
            output, has_ended = self.enter(command)
            assert looks_like(shown, output), f"{command}\nprinted\n{output}\nbut the page shows\n{shown}"
            if has_ended and following != "echo $?":
                assert self.terminal.status() == 0, command


def follow(user, page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page, re.M | re.S)
    assert "console" in dict(blocks)
    with Terminal(user) as terminal:
        reader = Reader(user, terminal)
        actions = dict(c=reader.save, python=reader.save, bash=reader.save_script, diff=reader.change, sh=reader.paste,
                       console=reader.converse)
        for language, block in blocks:
            actions[language](block)
        assert soon(lambda: user.leftovers() == [terminal.shell.pid])


def test_the_tutorial_goes_as_its_page_says(user):
    page = (DOCS / "tutorial.md").read_text()
    with reserve_port() as first, reserve_port() as second:  # the page's ports may be in use on this machine
        one, two = first.getsockname()[1], second.getsockname()[1]
        for shown, free in (":7201", f":{one}"), (":7202", f":{two}"), ("720$i", f"$((i == 1 ? {one} : {two}))"):
            assert shown in page
            page = page.replace(shown, free)
        follow(user, page)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_goes_as_its_page_says(user, recipe):
    if "needs a daemon" not in RECIPES[recipe]:
        return follow(user, RECIPES[recipe])
    with LoopbackCluster(1) as cluster:
        cluster.serve(user)
        follow(user, RECIPES[recipe])
