"""Runs SymPy in a process of its own, which is limited in time and memory and can be killed.

It is a plain subprocess, so the caller needs no `__main__` guard. It ends when its input closes, which
happens however the parent ends.
"""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

# Counted in CPU time, so that a busy machine gives the same verdicts.
CPU_SECONDS = 5.0
WALL_SECONDS = 60.0
MEMORY_BYTES = 1 << 30


class SympyProcess:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        """Start afresh, as a forked child must: the process and the lock belong to its parent."""
        self.lock = threading.Lock()
        self.process: subprocess.Popen[str] | None = None

    def compare(self, given: str, wanted: str) -> bool | None:
        """None when the worker could not settle it."""
        with self.lock:
            try:
                if self.process is None or self.process.poll() is not None:
                    self._start()
                reply = self._exchange(json.dumps([given, wanted]))
            except BaseException:  # after an interrupt, its late reply would answer the next question
                self.stop()
                raise
            if not reply:
                self.stop()
            return json.loads(reply or "null")

    def stop(self) -> None:
        process, self.process = self.process, None
        if process:
            process.kill()
            process.communicate()

    def _start(self) -> None:
        self.stop()
        paths = [*filter(None, sys.path), str(Path(__file__).parents[3])]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "PYTHONHASHSEED": "0"},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        # A broken install must stop the run, and not pass for answers that are too hard.
        if self._exchange(json.dumps([r"\ln 1", "0"])) != "true":
            raise RuntimeError(
                f"The math checker could not start SymPy. Check its install in {sys.executable}."
            )

    def _exchange(self, request: str) -> str:
        process = self.process
        assert process and process.stdin and process.stdout
        timer = threading.Timer(WALL_SECONDS, process.kill)
        timer.daemon = True
        timer.start()
        try:
            print(request, file=process.stdin, flush=True)
            return process.stdout.readline().strip()
        except BrokenPipeError:
            return ""
        finally:
            timer.cancel()


def serve() -> None:
    from arena_judges.rules.math.readings import same_answer
    from arena_judges.rules.math.symbolic import Symbolic

    with contextlib.suppress(ImportError, ValueError, OSError):  # only Linux enforces it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    for line in sys.stdin:
        if hasattr(signal, "setitimer"):  # the signal ends the process, even within one long multiplication
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        given, wanted = json.loads(line)
        try:
            verdict = same_answer(given, wanted, Symbolic())
        except Exception:  # SymPy raises many kinds of error on odd input
            verdict = None
        print(json.dumps(verdict), flush=True)


WORKER = SympyProcess()
atexit.register(WORKER.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=WORKER.forget)
