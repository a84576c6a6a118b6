"""The `arena` command."""

import atexit
import gc
import io
import logging
import sys

import typer
from typer.core import TyperGroup

from arena_benchmarks.errors import InputError
from arena_ui.cli import (
    battles,
    contamination,
    housekeeping,
    jobs,
    judging,
    leaderboard,
    models,
    operations,
    reports,
    runs,
    studies,
)
from arena_ui.cli.output import note, warn, warned

INTERRUPTED = 130  # Typer's status after Ctrl-C, where ours is that of any job that did not complete
BY_JOB = {
    "Choose a model": "run compare check benchmarks",
    "Collect people's votes": "serve study leaderboard demo clean delete-voter",
    "Check judges and benchmarks": "report judge contamination",
    "Look after runs and jobs": "runs show rescore tag delete jobs resume cancel",
    "Move data in and out": "import export",
    "Set up and operate": "models doctor keys worker vllm backup restore copy-database",
}


class _ByJob(TyperGroup):
    def list_commands(self, ctx: object) -> list[str]:
        listed = [(job, name) for job, names in BY_JOB.items() for name in names.split()]
        for job, name in listed:
            self.commands[name].rich_help_panel = job  # type: ignore[attr-defined]
        return [name for _, name in listed]


def build() -> typer.Typer:
    app = typer.Typer(
        name="arena",
        cls=_ByJob,
        callback=lambda: warned.clear(),
        epilog="To begin: arena run starter --model smollm2-135m --model smollm2-360m",
        help="Which language model is better, how sure can you be, and what does it cost?",
        rich_markup_mode="markdown",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,  # its tracebacks show local variables, which may hold a key
    )
    imports = typer.Typer(help="Load answers, judgments, votes, labels, runs or logs.", no_args_is_help=True)
    exports = typer.Typer(help="Write a run or its results, or a pool's votes.", no_args_is_help=True)
    groups = (
        operations,
        runs,
        housekeeping,
        jobs,
        leaderboard,
        battles,
        studies,
        judging,
        reports,
        contamination,
        models,
    )
    for commands in groups:
        commands.register(app, imports, exports)
    app.add_typer(imports, name="import")
    app.add_typer(exports, name="export")
    return app


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "arena.files":  # said before any call, and again by the run that holds it
            return warn([self.format(record)])
        return note(self.format(record), "yellow" if record.levelno >= logging.WARNING else None)


def main() -> None:
    # Imports and runs make many lasting objects. Python's default scans them again and again, and at exit.
    gc.set_threshold(10_000, 30, 30)
    atexit.register(gc.freeze)
    from arena.errors import EXPECTED

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a pipe may have an encoding that lacks a name's letters
            stream.reconfigure(errors="replace")
    log = logging.getLogger("arena")
    log.handlers, log.propagate = [_Notes()], False
    log.setLevel(logging.INFO)
    try:
        build()()
    except SystemExit as ending:
        sys.exit(1 if ending.code == INTERRUPTED else ending.code)
    except EXPECTED as error:
        note(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
