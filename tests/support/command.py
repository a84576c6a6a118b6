"""Runs the `arena` command as a user would, in a process of its own."""

import json
import subprocess
from contextlib import ExitStack

import pytest

from tests.support import forking
from tests.support.forking import ARENA as ARENA


def arena(*arguments, status=0, timeout=240):
    with forking.start(arguments) as process:
        printed = process.communicate(timeout=timeout)
    done = subprocess.CompletedProcess(arguments, process.returncode, *printed)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def arena_json(*arguments, status=0):
    return json.loads(arena(*arguments, "--json", status=status).stdout)


@pytest.fixture
def spawn(home):
    with ExitStack() as running:

        def start(*arguments, **options):
            process = running.enter_context(forking.start(arguments, **options))
            running.callback(process.kill)
            return process

        yield start
