"""Starts `arena` processes from one that has imported everything, which saves seconds on each."""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

ARENA = [sys.executable, "-m", "arena_ui.cli.main"]
SLOW = "arena_ui.cli.main arena_ui.server arena_ui.web.site arena.jobs.worker arena.models.client scipy.stats"
_CONTEXT = multiprocessing.get_context("forkserver")
LIBRARIES = "alembic.command psycopg uvicorn openai anthropic"
_CONTEXT.set_forkserver_preload([*SLOW.split(), *LIBRARIES.split(), __name__])


def _read_at_start(env):
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LANG", "LC_", "HF_", "GRADIO_A"))}


_USUAL = _read_at_start(os.environ)


def start(arguments, *, setup="", env=None, log=None):
    """As `Popen`, with text pipes or else a `log`. `setup` is code to run first."""
    arguments, env = list(map(str, arguments)), dict(os.environ) | (env or {})
    if _read_at_start(env) == _USUAL:
        return _Forked(arguments, setup, env, log)
    with open(log or os.devnull, "a") as file:
        output = file if log else subprocess.PIPE
        command = [sys.executable, "-c", f"{setup}\nfrom arena_ui.cli.main import main; main()"]
        return subprocess.Popen(command + arguments, env=env, stdout=output, stderr=output, text=True)


def _main(arguments, setup, env, log, pipes):
    os.environ.clear()
    os.environ.update(env)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, pipe in enumerate(pipes, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT) if log else pipe.fileno(), number)
        pipe.close()
    sys.stdout, sys.stderr = (os.fdopen(number, "w", buffering=1, closefd=False) for number in (1, 2))
    sys.argv = ["arena", *arguments]
    exec(setup, {})
    try:
        sys.modules["arena_ui.cli.main"].main()
    finally:
        atexit._run_exitfuncs()


class _Forked:
    def __init__(self, arguments, setup, env, log):
        readers, writers = zip(*(_CONTEXT.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = _CONTEXT.Process(target=_main, args=(arguments, setup, env, log, writers))
        self._process.start()
        self.pid = self._process.pid
        self.stdout, self.stderr = (os.fdopen(os.dup(reader.fileno())) for reader in readers)
        for end in (*readers, *writers):
            end.close()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self._process.kill()

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            self.kill()
            raise subprocess.TimeoutExpired("arena", timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor(2) as threads:
            texts = [threads.submit(pipe.read) for pipe in (self.stdout, self.stderr)]
            self.wait(timeout)
        return tuple(text.result() for text in texts)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()
        self.stdout.close()
        self.stderr.close()
