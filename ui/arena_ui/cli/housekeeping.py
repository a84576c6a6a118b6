"""Commands that manage what is stored: tag, delete, and a run's export and import."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from arena_ui.cli import run_display
from arena_ui.cli.output import AsJson, note, print_json, say, warn
from arena_ui.cli.run_options import InputFile, RunId

Yes = Annotated[bool, typer.Option("--yes", help="Delete without asking.")]


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(tag)
    app.command()(delete)
    exports.command("run")(export_run)
    imports.command("run")(import_run)


def tag(
    run_id: RunId,
    tags: Annotated[list[str] | None, typer.Argument(metavar="TAG...", help="Tags to add.")] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="TAG", help="A tag to take off.")] = None,
    remark: Annotated[str | None, typer.Option("--note", help="Its note. An empty one removes it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give a run tags to find it by, or a note."""
    import arena

    run = arena.tag(run_id, *tags or (), remove=remove or (), note=remark)
    print_json({"runs": [run]}) if as_json else run_display.print_run_list([run])


def delete(
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN...", help="Runs' ids.")] = None,
    questions: Annotated[str | None, typer.Option(metavar="SET", help="An uploaded question set.")] = None,
    pool: Annotated[str | None, typer.Option(help="A pool of votes.")] = None,
    judge: Annotated[str | None, typer.Option(help="Only this judge's verdicts in the pool.")] = None,
    import_id: Annotated[
        str | None, typer.Option("--import", metavar="ID", help="Only this import into the pool.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Delete runs, a question set or votes. It first says what depends on them. Money spent stays counted.

    Calls are never deleted, and their replies are still reused. Jobs go with their runs or votes, and the
    runs of one decision or check go together. A question set's runs stay whole. With an import go the
    verdicts of `arena judge` on the battles that only it brought.
    """
    import arena

    what = partial(
        arena.delete, *runs or (), questions=questions, pool=pool, judge=judge, import_id=import_id
    )
    confirm_deletion(what, yes, as_json)


def confirm_deletion(delete: Callable[..., Mapping[str, Any]], yes: bool, as_json: bool) -> None:
    found = delete(preview=True)
    if not as_json:
        say(found["conclusion"])
        warn(found["warnings"])
    if yes or (not as_json and sys.stdin.isatty() and typer.confirm("Delete?", err=True)):
        found = delete(preview=False)
    if as_json:
        print_json(found)
    if not found["deleted"]:
        note("Nothing was deleted. Add --yes to delete it.")
        raise typer.Exit(2)
    if not as_json:
        say(found["conclusion"])


def export_run(
    run_id: RunId,
    file: Annotated[Path, typer.Argument(help="JSON, gzipped if its name ends in .gz.")],
    as_json: AsJson = False,
) -> None:
    """Write a whole run to one file, for `arena import run`. It holds no key.

    The file is JSON: the questions and their hash, the protocol, the seed, the endpoint's host, Arena's
    version, and the replies and verdicts, without thinking text. A run that stopped early at a decision
    cannot be exported.
    """
    import arena

    found = arena.export_run(run_id, file)
    print_json(found) if as_json else say(f"Wrote run {found['runs'][0]['id']} to {file}.")


def import_run(file: InputFile, as_json: AsJson = False) -> None:
    """Load a file of `arena export run`, and show the command that repeats it. No model is called.

    The run keeps its id and date. It counts as no money spent, and its replies are not reused. A file whose
    questions or verdicts do not give its hash and score is refused.
    """
    import arena

    found = arena.import_run(file)
    if as_json:
        return print_json(found)
    run_display.print_runs(found["runs"], is_lookup=True)
    made = [("by Arena", found["arena_version"]), ("with the model at", found["host"])]
    if known := [f"{how} {value}" for how, value in made if value]:
        say(f"Made {', '.join(known)}.")
    if found["command"]:
        return say(f"To repeat it: {found['command']}")
    return say("Its replies were recorded outside Arena, so no command repeats it.")
