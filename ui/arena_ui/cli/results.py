"""Commands that read what is stored: benchmarks, runs, show, compare and the exports of a run."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import arena
from arena.wording import count
from arena_ui.cli import run_display
from arena_ui.cli.output import AsJson, note, print_json, print_table, say, warn
from arena_ui.cli.reports import SITE, Html, Site, write_html
from arena_ui.cli.run_options import Rule, RunId

if TYPE_CHECKING:
    from arena.runs.items import Export

USUAL_RUNS, MAX_WARNINGS = 30, 5
EXPORTS: dict["Export", str] = {
    "answers": "Write a run's answers, in the official tool's format where there is one.",
    "judgments": "Write a judged run's verdicts in the official tool's format.",
    "items": "Write a run's items with their verdicts and costs.",
}


def register(app: typer.Typer, exports: typer.Typer) -> None:
    for command in (benchmarks, runs, show, compare):
        app.command()(command)
    for what, purpose in EXPORTS.items():
        exports.command(what, help=purpose)(_exporter(what))


def benchmarks(
    name: Annotated[str | None, typer.Argument(help="Show this one's protocol, files and settings.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the benchmarks, or describe one."""
    from arena.runs.catalogue import describe, list_benchmarks

    found = [describe(name)] if name else list_benchmarks()
    if as_json:
        print_json({"benchmarks": found})
    elif name:
        details: dict[str, Any] = dict(found[0])
        say(f"{details.pop('name')}: {details.pop('description')}", "bold")
        notes = details.pop("notes")
        details |= {f"--set {setting}": purpose for setting, purpose in details.pop("settings").items()}
        for label, value in details.items():
            if value:
                say(f"{label}: {', '.join(value) if isinstance(value, list) else value}")
        if notes:
            say("\n" + re.sub(r"(?<=\S)\n(?!\n|- ) *", " ", notes))  # the terminal has its own width
    else:
        rows = ([each["name"], each["track"], each["licence"], each["description"]] for each in found)
        print_table(["Name", "Scored by", "Licence", "What it is"], rows)
        say("`arena benchmarks NAME` says how one is asked and scored.", "dim")


def runs(
    model: Annotated[str | None, typer.Option(help="Only this model's: a name, or name@3f2a.")] = None,
    benchmark: Annotated[str | None, typer.Option(help="Only on this benchmark or question file.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only those with this tag.")] = None,
    status: Annotated[str | None, typer.Option(help="Only those that are done, stopped, and so on.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2026-08-14.")] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, max=10_000, help="How many to list.", show_default="30; in a file, all"),
    ] = None,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write them to .csv or .xlsx.")] = None,
    as_json: AsJson = False,
) -> None:
    """List runs, newest first."""
    from arena.runs.listing import RunFilter, as_rows, list_runs
    from arena.service import Service
    from arena_benchmarks.files.write import write_rows

    only = RunFilter(model, benchmark, tag, status, since)
    with Service() as service:
        found = list_runs(service, only, limit=limit or (None if csv else USUAL_RUNS))
    if csv:
        note(f"Wrote {count(write_rows(csv, as_rows(found['runs'])), 'run')} to {csv}.")
    if as_json:
        print_json(found)
    elif not found["runs"]:
        first = "No runs yet. Try: arena run starter --model NAME. `arena models` lists the names."
        say("No run passes these filters." if only.chosen() else first)
    elif not csv:
        run_display.print_run_list(found["runs"])
        if found["total"] > len(found["runs"]):
            say(f"The newest {len(found['runs']):,} of {found['total']:,}. --limit lists more.")
        warn(found["warnings"][:MAX_WARNINGS])
        if more := found["warnings"][MAX_WARNINGS:]:
            note(f"--json has {count(len(more), 'more warning')}.")


def show(
    run_id: RunId,
    items: Annotated[bool, typer.Option("--items", help="List its items too.")] = False,
    only: Annotated[
        str | None, typer.Option(help="List these items: right, wrong, badly-formatted, or an outcome.")
    ] = None,
    item: Annotated[str | None, typer.Option(help="Open the item with this id, with its calls.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's score, counts and cost."""
    shown: dict[str, Any] = {"runs": [arena.get_run(run_id)]}
    if items or only or item is not None:
        shown["items"] = arena.items(run_id, only=only, item=item)
    if as_json:
        print_json(shown)
    elif item is not None:
        run_display.print_item(shown["items"])
    else:
        run_display.print_runs(shown["runs"], is_lookup=True)
        if "items" in shown:
            run_display.print_items(shown["items"])


def compare(
    run_a: Annotated[str, typer.Argument(metavar="RUN_A")],
    run_b: Annotated[str, typer.Argument(metavar="RUN_B")],
    rule: Rule = None,
    margin: Annotated[float, typer.Option(metavar="POINTS", help="The loss that does not matter.")] = 0.0,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Is B better than A on the same questions, or good enough, and at what cost? No model is called.

    Each is a run's id, a tag or a model. Where it is undecided, `more_questions` and `more_usd` would settle
    it four times in five, if the gap seen is the true one. `detectable_difference` is the smallest true gap
    that this many questions would find 80% of the time. Costs are over the shared questions.

    Replies that are no ordinary answer are tried as right, one side at a time. If that changes the decision
    or the gap's sign, `reversible` is true. Where a key was corrected between the runs, both are scored with
    the one run last. Where the rubric, reference, judge or baseline differs, no model is ranked
    (`grading_differs`).

    It lists 10 items on which they differ. `--json` has up to 200, with 10,000 characters of each reply.
    """
    from arena.decisions.layout import comparison_finding

    found = arena.compare(run_a, run_b, rule=rule, margin=margin)
    write_html(comparison_finding(found), html, site)
    (print_json if as_json else run_display.print_comparison)(found)


def _exporter(what: "Export") -> Callable[..., None]:
    def export(
        run_id: RunId,
        file: Annotated[
            Path, typer.Argument(help="Its ending picks the format: .jsonl, .json or .csv, and .gz.")
        ],
        as_json: AsJson = False,
    ) -> None:
        rows = arena.export_results(run_id, file, what)
        if as_json:
            print_json({"file": str(file), "rows": rows})
        else:
            say(f"Wrote {rows:,} rows to {file}.")

    return export
