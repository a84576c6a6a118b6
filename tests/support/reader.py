"""Follows a page of the manual from top to bottom, as its reader would.

A block's language says what is done with it:

- any with `title=FILE` is saved, and in a guide `toml` is added to arena.toml
- `sh` and `python` are run, as are the `arena` steps of a `yaml` workflow
- `output` must be what the last `sh` block printed, but for ids, versions and what is left out at each `…`
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from arena_ui.cli.main import build
from tests.support.needs import need

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r'(?:"[^"]*"|\'[^\']*\'|#.*|\\\n|[^\n])+')  # to the first line end outside quotes
# CI installs Arena and starts the tests with just these.
BEFORE_THE_TESTS = ("make setup", "make test", ". .venv/bin/activate")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def save_titled(page):
    for _, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")


def gist(text):
    """Without what depends on the terminal's width or on chance."""
    return " ".join(re.sub(r"\b[0-9a-f]{12}\b|@[0-9a-f]{4}\b", "ID", text).replace("─", "").split())


class Reader:
    """`arena` runs in this process, which saves seconds on each command. Servers get their own."""

    def __init__(self, fake, start_site, spawn):
        self.fake, self.start_site, self.spawn = fake, start_site, spawn
        self.site = None
        self.printed = self.transcript = ""  # by the last block, and by every `arena` so far
        self.once_serving = lambda: None  # what other people do meanwhile

    def follow(self, page):
        for kind, title, text in blocks(page):
            if title:
                Path(title).write_text(text, encoding="utf-8")
            elif kind == "toml" and page.parent.name == "guides":
                self.add_settings(text)
            elif kind == "sh":
                self.run(COMMAND.findall(text))
            elif kind == "yaml":
                self.run(re.findall(r"run: (arena .*)", text))
            elif kind == "python":
                exec(text, {})
            elif kind == "output":
                shown = ".*".join(re.escape(gist(part)) for part in text.split("…"))
                assert re.search(shown, gist(self.printed)), f"{text}\nis not in\n{self.printed}"

    def add_settings(self, text):
        with open("arena.toml", "a", encoding="utf-8") as file:
            print(re.sub(r"http://gpu\d:8000/v1", self.fake.url, text), file=file)

    def run(self, commands):
        self.printed, script = "", []
        for command in commands:
            if command.startswith(("arena ", "make ", ". ")):
                self.shell(script)
                script = []
                self.command(shlex.split(os.path.expandvars(command.replace("\\\n", "")), comments=True))
            else:
                script.append(command)
        self.shell(script)

    def command(self, words):
        if " ".join(words) in BEFORE_THE_TESTS:
            return
        if words == ["make", "run"] or words[:2] == ["arena", "serve"]:
            self.site = self.start_site(
                *(word.replace("0.0.0.0", "127.0.0.1") for word in words[2:]), key=None
            )
            self.site.key = re.search(r"admin key.*: (\S+)", self.site.log.read_text())[1]
            self.once_serving()
        elif words[:2] == ["arena", "vllm"]:
            assert any("is ready" in line for line in self.spawn(*words[1:]).stderr)
        else:
            assert words[0] == "arena", words
            if "RUN" in words:  # the first in the last table of runs
                words[words.index("RUN")] = re.findall(r"Run +Model.*\n.*\n (\w+)", self.transcript)[-1]
            self.printed += self.arena(*words[1:])

    def arena(self, *arguments):
        result = CliRunner().invoke(build(), arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"{arguments}\n{result.output}"
        self.transcript += result.output
        print("$ arena", *arguments, "\n" + result.output)
        return result.output

    def shell(self, lines):
        if not lines:
            return
        code, env = "\n".join(lines), dict(os.environ)
        if "curl" in code:
            need(shutil.which("curl") and shutil.which("jq"), "curl and jq")
            code = code.replace("http://127.0.0.1:7860", self.site.url)
            env |= {"KEY": self.site.key, "no_proxy": "*"}
        done = subprocess.run(["bash", "-ceo", "pipefail", code], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        print("$", code, "\n" + done.stdout)
        self.printed += done.stdout
