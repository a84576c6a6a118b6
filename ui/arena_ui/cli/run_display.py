"""Shows runs, estimates and comparisons in the terminal."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rich.progress import BarColumn, Progress, TaskID, TextColumn

from arena.wording import count, dollars, number
from arena_ui import run_words
from arena_ui.cli.output import LOG_SECONDS, err, note, plain, print_table, say, warn
from arena_ui.run_words import shorten

if TYPE_CHECKING:
    from arena.decisions.compare import Comparison
    from arena.runs.follow import Progress as Report
    from arena.runs.items import ItemView
    from arena.runs.planning.estimate import Estimates
    from arena.runs.views import RunView

MAX_GROUPS = 16
MAX_DIFFERENCES = 10


@contextmanager
def live_progress() -> Iterator["Report"]:
    """Bars on a terminal; elsewhere a line now and then. Each warning is shown as soon as it is known."""
    bars: dict[str, TaskID] = {}
    warned: set[str] = set()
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
                title, state = plain(f"{run['benchmark']} · {run['model']}"), run_words.progress(run)
                if run["id"] not in bars:
                    bars[run["id"]] = display.add_task(title, total=run["counts"]["total"], state=state)
                display.update(bars[run["id"]], completed=run_words.finished(run), state=state)
                if is_due and run["finished_at"] is None:
                    note(f"{title}: {state}")
                if run["finished_at"] is None:
                    warn(warning for warning in run["warnings"] if warning not in warned)
                    warned.update(run["warnings"])

        yield report


def print_run_table(runs: Sequence["RunView"]) -> None:
    """One table for each benchmark, so that it fits 80 columns."""
    for benchmark in dict.fromkeys(run["benchmark"] for run in runs):
        own = [run for run in runs if run["benchmark"] == benchmark]
        metrics = " or ".join(dict.fromkeys(run["metric"] for run in own if run["metric"]))
        rows = (
            [run["id"], run["model"], _result(run), f"{run['n']:,}", dollars(run_words.total_usd(run))]
            for run in own
        )
        title = f"{benchmark}: {metrics}" if metrics else benchmark
        print_table(["Run", "Model", "Score (95% interval)", "n", "Cost"], rows, title)


def _result(run: "RunView") -> str:
    if run["score"] is None:
        return run["status"]
    return run_words.score(run) + ("" if run["status"] == "done" else f"\n{run['status']}")


def print_runs(runs: Sequence["RunView"], every_group: bool = False) -> None:
    print_run_table(runs)
    for run in runs:
        say(f"{run['benchmark']} · {run['model']} · {run['id']} · {run['status']}", "bold")
        if run["finished_at"] is None:
            say(f"  Progress: {run_words.progress(run)}")
        for label, text in run_words.facts(run):
            say(f"  {label}: {text}")
        if run["metrics"].get("format_penalty"):
            say(f"  Right but badly formatted: arena show {run['id']} --only badly-formatted")
        for tag, groups in run["breakdowns"].items() if len(runs) == 1 else ():
            if len(groups) > MAX_GROUPS and not every_group:
                say(f"  By {tag}: arena show {run['id']}")
            elif len(groups) > 1:
                print_table([tag.capitalize(), "Score", "95% interval", "n"], run_words.group_rows(groups))
        if run["error"]:
            note(f"{run['status'].capitalize()}: {run['error']}", "red")
    warn(dict.fromkeys(warning for run in runs for warning in run["warnings"]))


def print_sensitivity(runs: Sequence["RunView"]) -> None:
    templates = list(dict.fromkeys(run["template"] for run in runs))
    rows = []
    for benchmark, model in dict.fromkeys((run["benchmark"], run["model"]) for run in runs):
        own = [run for run in runs if (run["benchmark"], run["model"]) == (benchmark, model)]
        scores = [run["score"] for run in own if run["score"] is not None]
        spread = number(max(scores) - min(scores) if scores else None)
        cells = {run["template"]: run_words.score(run) for run in own}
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
            run_words.item_label(item) + f", sample {item['sample']}" * has_samples,
            run_words.verdict(item) + f", {item['outcome']}" * (item["outcome"] != "scored"),
            shorten(item["extracted"], 24),
            shorten(item["answer"], 24),
            shorten(item["response"]),
        ]
        for item in items
    )
    print_table(["Id", "Verdict", "Extracted", "Expected", "Response"], rows)


def print_item(parts: Sequence["ItemView"]) -> None:
    for item in parts:
        say(
            f"{run_words.item_label(item)}, sample {item['sample']}: {run_words.verdict(item)} "
            f"({item['outcome']})",
            "bold",
        )
        texts = {
            "question": item["question"],
            "expected": item["answer"],
            "response": item["response"],
            "extracted": item["extracted"],
        }
        for label, value in (texts | item["detail"]).items():
            if rows := run_words.as_table(value):
                print_table(*rows, title=label.capitalize())
            elif value is not None:
                say(f"{label.capitalize()}: {value}")
        for call in item.get("calls", ()):
            say(run_words.call_summary(call), "dim")
        warn(item["warnings"])


def print_estimates(found: "Estimates") -> None:
    print_table(run_words.ESTIMATE_COLUMNS, run_words.estimate_rows(found), "Dry run: nothing was spent")
    say(found["method"])
    warn(dict.fromkeys(warning for estimate in found["estimates"] for warning in estimate["warnings"]))


def print_comparison(found: "Comparison") -> None:
    """The verdict comes last, where it stays on the screen."""
    is_ruled = bool(found["rule"]) and "McNemar" in found["test"]
    if shown := found["items"][:MAX_DIFFERENCES]:
        rows = (
            [item["id"], shorten(item["question"], 44), shorten(item["answer"], 20)]
            + [_given(item, side, is_ruled) for side in "ab"]
            for item in shown
        )
        title = f"Where they differ ({len(shown)} of {found['only_a'] + found['only_b']:,})"
        print_table(["Id", "Question", "Expected", "A", "B"], rows, title)
    print_table(run_words.SIDE_COLUMNS, run_words.side_rows(found))
    rules = run_words.rule_rows(found)
    print_table(run_words.RULE_COLUMNS[:-1], (row[:-1] for row in rules))
    gaps = ", ".join(f"{row[-1]} ({row[0]})" for row in rules)
    say(f"Smallest gap that {count(found['n'], 'question')} can detect: {gaps}")
    warn(found["warnings"])
    say(found["verdict"], "bold")


def _given(item: Mapping[str, Any], side: str, is_ruled: bool) -> str:
    """One run's answer to a question, with how it was marked."""
    score, response = item[f"score_{side}"], item[f"response_{side}"]
    if is_ruled:
        return f"{'right' if score else 'wrong'}: {shorten(item[f'extracted_{side}'] or response, 40)}"
    return f"{number(score)}: {shorten(response, 40)}"
