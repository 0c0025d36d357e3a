"""Each page's commands run, in order and in one folder, and print what the page shows."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]

# The first words of the blocks that are not run.
SKIPPED = {
    "cargo ": "a build",
    "pip ": "an install",
    "sudo ": "an install",
    "benches/": "a benchmark",
    "hadoop ": "a cluster",
    "export HADOOP_CONF_DIR=": "a cluster",
}
COMMANDS = {"sh", "console"}
OTHER_LANGUAGES = {"crontab", "json", "pycon", "python", "rust", "text", "toml"}


def blocks(page):
    """For each fenced block: the line of prose above it, its language and its text."""
    text = (ROOT / page).read_text().replace("cargo run --release --", "itemcf")
    fences = list(re.finditer(r"^```(\w+)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
    assert 2 * len(fences) == text.count("```"), f"{page}: a fence is indented or has no language"
    for fence in fences:
        language, body = fence.groups()
        assert language in COMMANDS | OTHER_LANGUAGES, f"{page}: is {language} to be run?"
        yield text[: fence.start()].rstrip().rpartition("\n")[2], language, body


def need(body):
    """What keeps a block from being run here, if anything."""
    return next((why for start, why in SKIPPED.items() if body.startswith(start)), None)


def commands(page):
    return [body for _, language, body in blocks(page) if language in COMMANDS]


class Terminal(ExitStack):
    """A folder that has data/, with itemcf on PATH. Leaving it stops the server that it started."""

    def __init__(self, folder, binary):
        super().__init__()
        shutil.copytree(ROOT / "data", folder / "data")
        (folder / "bin").mkdir()
        (folder / "bin/itemcf").symlink_to(binary)
        environment = {"PATH": f"{folder}/bin:{os.environ['PATH']}", "HOME": str(folder)}
        self.options = {"cwd": folder, "env": environment, "text": True}
        self.address = None
        self.commands = 0

    def run(self, script, status=0):
        if "curl " in script:
            assert self.address, "curl comes before itemcf serve"
            script = script.replace("localhost:8080", self.address)
        done = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=120,
            **self.options,
        )
        assert done.returncode == status, f"{script}\n{done.stdout}"
        self.commands += 1
        return done.stdout

    def serve(self, command):
        """Starts a server on a free port, which then stands for 8080."""
        script = f"exec {command} --listen 127.0.0.1:0"
        server = subprocess.Popen(["bash", "-c", script], stderr=subprocess.PIPE, **self.options)
        self.enter_context(server)
        self.callback(server.terminate)
        for line in server.stderr:
            if address := re.search(r"127\.0\.0\.1:\d+", line):
                self.address = address[0]
                return
        pytest.fail(f"{command} did not listen")

    def sh(self, body):
        for number, piece in enumerate(re.split(r"(?m)^(itemcf serve .*) &$", body)):
            if number % 2:
                self.serve(piece)
            elif piece.strip():
                self.run(piece)

    def console(self, body):
        """Each `$ command` prints the lines under it. An error message means status 1."""
        before, *pieces = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", body)
        assert not before, f"a console block starts with a command: {body}"
        for command, shown in zip(pieces[::2], pieces[1::2], strict=True):
            printed = self.run(command, status=1 if shown.startswith("itemcf: ") else 0)
            assert printed.rstrip("\n") == shown.rstrip("\n"), command


@pytest.mark.parametrize("page", [page for page in PAGES if not all(map(need, commands(page)))])
def test_the_commands_of(page, tmp_path, binary):
    files_compared = 0
    with Terminal(tmp_path, binary) as terminal:
        for prose, language, body in blocks(page):
            if language == "sh" and not need(body):
                terminal.sh(body)
            elif language == "console" and not need(body):
                terminal.console(body)
            elif language == "toml" and (name := re.match(r"# (\S+\.toml)\n", body)):
                (tmp_path / name[1]).write_text(body)
            elif language == "text" and (name := re.match(r"`(\S+)` then holds", prose)):
                assert (tmp_path / name[1]).read_text().startswith(body)
                files_compared += 1
    assert terminal.commands > 0
    assert files_compared > 0 or page != "README.md"


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(need, commands(page)))])
def test_the_other_blocks_of(page):
    """Names what was left out, for `pytest -rs`."""
    left = [f"{body.splitlines()[0]} ({need(body)})" for body in commands(page) if need(body)]
    pytest.skip(f"{page}: " + "; ".join(left))


def test_the_readme_is_run():
    assert not all(map(need, commands("README.md")))
