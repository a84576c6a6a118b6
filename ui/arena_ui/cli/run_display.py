"""Shows runs, estimates and comparisons in the terminal."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.progress import BarColumn, Progress, TaskID, TextColumn

from arena.runs import words
from arena.wording import dollars, number, shorten
from arena_ui import run_words
from arena_ui.cli.output import LOG_SECONDS, err, note, plain, print_table, say, warn
from arena_ui.report.terminal import print_report

if TYPE_CHECKING:
    from arena.decisions.compare import Comparison
    from arena.findings.document import Finding
    from arena.runs.items import ItemView
    from arena.runs.planning.estimate import Estimates
    from arena.runs.start import Progress as Report
    from arena.runs.views import RunView

MAX_GROUPS = 16
BEGAN = time.time()  # a run that ended before this command began has cost it nothing


@contextmanager
def live_progress() -> Iterator["Report"]:
    """Bars on a terminal; elsewhere a line now and then. Each warning is shown as soon as it is known."""
    bars: dict[str, TaskID] = {}
    next_line = time.monotonic() + LOG_SECONDS
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TextColumn("{task.fields[state]}", markup=False),
    )
    with Progress(
        *columns, console=err, transient=True, disable=not err.is_terminal, refresh_per_second=2
    ) as display:

        def report(runs: list["RunView"]) -> None:
            nonlocal next_line
            is_due = not err.is_terminal and time.monotonic() >= next_line
            next_line += LOG_SECONDS * is_due
            for run in runs:
                title, state = plain(f"{run['benchmark']} · {run['model']}"), words.progress(run)
                if run["id"] not in bars:
                    bars[run["id"]] = display.add_task(title, total=run["counts"]["total"], state=state)
                display.update(bars[run["id"]], completed=words.finished(run), state=state)
                if is_due and run["finished_at"] is None:
                    note(f"{title}: {state}")
                if run["finished_at"] is None:
                    warn(run["warnings"])

        yield report


def print_run_table(runs: Sequence["RunView"]) -> None:
    """One table for each benchmark, so that it fits 80 columns."""
    for benchmark in dict.fromkeys(run["benchmark"] for run in runs):
        own = [run for run in runs if run["benchmark"] == benchmark]
        metrics = " or ".join(dict.fromkeys(run["metric"] for run in own if run["metric"]))
        rows = (
            [run["id"], run["label"], _result(run), f"{run['n']:,}", dollars(words.total_usd(run))]
            for run in own
        )
        title = f"{benchmark}: {metrics}" if metrics else benchmark
        print_table(["Run", "Model", "Score (95% interval)", "n", "Cost"], rows, title)


def print_run_list(runs: Sequence["RunView"]) -> None:
    """In their order. Two lines for each, so that it fits 80 columns."""
    rows = (
        [
            f"{run['id']}\n{words.moment(run['created_at'])}",
            f"{run['label']}\n{run['benchmark_label']}",
            f"{_result(run)}\nn = {run['n']:,}",
            dollars(words.total_usd(run)),
            shorten(", ".join(filter(None, [run["revision"], *run["tags"], run["note"]]))),
        ]
        for run in runs
    )
    print_table(["Run, date", "Model, benchmark", "Score (95% interval)", "Cost", "Revision, tags"], rows)


def _result(run: "RunView") -> str:
    if run["score"] is None:
        return run["status"]
    return words.score(run) + ("" if run["status"] == "done" else f"\n{run['status']}")


def print_runs(
    runs: Sequence["RunView"], is_lookup: bool = False, decided: "Finding[Any] | None" = None
) -> None:
    """What the runs have `decided` comes first, unless a run's score is not to be taken as it stands."""
    for line in filter(None, map(words.first_line, runs)):
        say(line, "bold yellow")
    if decided:
        print_report(decided)
    elif len(runs) == 1:
        say(words.answer(runs[0]), "bold")
    if not is_lookup and len({run["template"] for run in runs}) > 1:
        _print_sensitivity(runs)
    print_run_table(runs)
    for run in runs:
        say(f"{run['benchmark_label']} · {run['label']} · {run['id']} · {run['status']}", "bold")
        if run["finished_at"] is None:
            say(f"  Progress: {words.progress(run)}")
        for label, text in words.facts(run, not is_lookup and (run["finished_at"] or BEGAN) < BEGAN):
            say(f"  {label}: {text}")
        if run["among_published"]:
            print_table(*run_words.placing_table(run["among_published"]), title="Among published models")
        if run["metrics"].get("format_penalty"):
            say(f"  Right but badly formatted: arena show {run['id']} --only badly-formatted")
        for tag, groups in run["breakdowns"].items() if len(runs) == 1 else ():
            if len(groups) > MAX_GROUPS and not is_lookup:
                say(f"  By {tag}: arena show {run['id']}")
            elif len(groups) > 1:
                print_table([tag.capitalize(), "Score", "95% interval", "n"], run_words.group_rows(groups))
        if run["error"]:
            note(f"{run['status'].capitalize()}: {run['error']}", "red")
    warn(warning for run in runs for warning in words.other_warnings(run))


def _print_sensitivity(runs: Sequence["RunView"]) -> None:
    templates = list(dict.fromkeys(run["template"] for run in runs))
    rows = []
    for benchmark, model in dict.fromkeys((run["benchmark"], run["model"]) for run in runs):
        own = [run for run in runs if (run["benchmark"], run["model"]) == (benchmark, model)]
        scores = [run["score"] for run in own if run["score"] is not None]
        spread = number(max(scores) - min(scores) if scores else None)
        cells = {run["template"]: words.score(run) for run in own}
        rows.append([benchmark, model, *(cells.get(template, "–") for template in templates), spread])
    print_table(
        ["Benchmark", "Model", *(shorten(name, 30) for name in templates), "Spread"],
        rows,
        "Sensitivity to the template",
    )


def print_items(items: Sequence["ItemView"]) -> None:
    has_samples = any(item["sample"] for item in items)
    rows = (
        [
            words.item_label(item) + f", sample {item['sample']}" * has_samples,
            words.verdict(item) + f", {item['outcome']}" * (item["outcome"] != "scored"),
            shorten(item["extracted"], 24),
            shorten(words.expected(item), 24),
            shorten(item["response"]),
        ]
        for item in items
    )
    print_table(["Id", "Verdict", "Extracted", "Expected", "Response"], rows)


def print_item(parts: Sequence["ItemView"]) -> None:
    for item in parts:
        say(
            f"{words.item_label(item)}, sample {item['sample']}: {words.verdict(item)} ({item['outcome']})",
            "bold",
        )
        texts = {
            "question": item["question"],
            "expected": words.expected(item),
            "response": item["response"],
            "extracted": item["extracted"],
        }
        for label, value in (texts | item["detail"]).items():
            if rows := run_words.as_table(value):
                print_table(*rows, title=label.capitalize())
            elif value is not None:
                say(f"{label.capitalize()}: {value}")
        for call in item.get("calls", ()):
            say(words.call_summary(call), "dim")
        warn(item["warnings"])


def print_estimates(found: "Estimates") -> None:
    say(found["conclusion"], "bold")
    warn(warning for estimate in found["estimates"] for warning in estimate["warnings"])
    print_table(run_words.ESTIMATE_COLUMNS, run_words.estimate_rows(found), "Dry run: nothing was spent")
    say(found["method"], "dim")


def print_comparison(found: "Comparison") -> None:
    from arena.decisions.layout import comparison_finding

    print_report(comparison_finding(found))
