"""Runs the `arena` command as a user would, in a process of its own."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

ARENA = [sys.executable, "-m", "arena_ui.cli.main"]


def arena(*arguments, status=0, timeout=240):
    done = subprocess.run([*ARENA, *map(str, arguments)], capture_output=True, text=True, timeout=timeout)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def arena_json(*arguments, status=0):
    return json.loads(arena(*arguments, "--json", status=status).stdout)


@pytest.fixture
def spawn(home):
    with ExitStack() as running:

        def start(*arguments, setup=None):
            code = f"{setup}\nfrom arena_ui.cli.main import main; main()"
            command = [sys.executable, "-c", code] if setup else ARENA
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = running.enter_context(subprocess.Popen([*command, *arguments], **pipes))
            running.callback(process.kill)
            return process

        yield start
