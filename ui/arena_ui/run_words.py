"""Runs and estimates as the rows of tables, the same for the terminal and the pages."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from arena.runs.words import title, total_usd
from arena.wording import dollars, interval, number

if TYPE_CHECKING:
    from arena.runs.placing import Placing
    from arena.runs.planning.estimate import Estimates
    from arena.runs.views import Group, RunView

COLUMNS = ("Run", "Benchmark", "Model", "Status", "Metric", "Score", "95% interval", "n", "Cost")
ESTIMATE_COLUMNS = ("For", "Calls", "Stored", "Tokens in", "Tokens out", "Cost", "At most")


def row(run: "RunView") -> list[object]:
    figures = [
        number(run["score"], 2),
        interval(run["interval"], 2),
        f"{run['n']:,}",
        dollars(total_usd(run)),
    ]
    return [run["id"], run["benchmark"], run["model"], run["status"], run["metric"] or "–", *figures]


def group_rows(groups: Mapping[str, "Group"]) -> list[list[object]]:
    return [
        [name, number(group["score"], 2), interval(group["interval"], 2), group["n"]]
        for name, group in groups.items()
    ]


def placing_table(placing: "Placing") -> tuple[list[str], list[list[object]]]:
    rows: list[list[object]] = [
        [
            one["model"] + " (this run)" * (one["published"] is None),
            f"{number(one['score'], 2)} ({interval(one['interval'], 2)})",
            one["n"],
            number(one["published"], 2),
        ]
        for one in placing["models"]
    ]
    return ["Model", "By the stand-in", "n", "Published"], rows


def as_table(value: object) -> tuple[list[str], list[list[object]]] | None:
    """The columns and rows of a grade's detail, if it is a list of records."""
    if not isinstance(value, list) or not value or not all(isinstance(entry, dict) for entry in value):
        return None
    columns = list(dict.fromkeys(name for entry in value for name in entry))
    return list(map(title, columns)), [[_cell(entry.get(name)) for name in columns] for entry in value]


def _cell(value: object) -> object:
    return "" if value is None else ("no", "yes")[value] if isinstance(value, bool) else value


def estimate_rows(found: "Estimates") -> list[list[object]]:
    rows: list[list[object]] = []
    for run in found["estimates"]:
        for role, part in (("", run["answering"]), ("judging ", run["judging"])):
            if not role or part["calls"] or part["stored"]:
                counts = (part["calls"], part["stored"], part["input_tokens"], part["output_tokens"])
                costs = (dollars(part["usd"]), dollars(part["most_usd"]))
                rows.append(
                    [f"{role}{run['model']} on {run['benchmark']}", *(f"{n:,}" for n in counts), *costs]
                )
    total: list[object] = ["Total", "", "", "", "", dollars(found["usd"]), dollars(found["most_usd"])]
    if len(rows) > 1:
        rows.append(total)
    if found["batch_usd"] != found["usd"]:
        rows.append(["In batches", *[""] * 4, dollars(found["batch_usd"]), dollars(found["most_batch_usd"])])
    return rows
