"""Runs, items and comparisons as rows of text, the same for the terminal and the pages."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from arena.wording import dollars, duration, interval, number

if TYPE_CHECKING:
    from arena.decisions.compare import Comparison
    from arena.runs.items import CallView, ItemView
    from arena.runs.planning.estimate import Estimates
    from arena.runs.views import Group, RunView

COLUMNS = ("Run", "Benchmark", "Model", "Status", "Metric", "Score", "95% interval", "n", "Cost")
ESTIMATE_COLUMNS = ("For", "Calls", "Stored", "Tokens in", "Tokens out", "Cost", "At most")
RULE_COLUMNS = ("Rule", "A", "B", "B − A", "95% interval", "p", "Only A", "Only B", "Detectable")
SIDE_COLUMNS = ("Side", "Tokens in", "Tokens out", "Cost", "Per correct")


def shorten(text: str | None, most: int = 60) -> str:
    text = " ".join((text or "").split())
    return text if len(text) <= most else text[: most - 1] + "…"


def finished(run: "RunView") -> int:
    return run["counts"]["total"] - run["counts"]["pending"]


def total_usd(run: "RunView") -> float | None:
    model, judge = run["cost"]["model_usd"], run["cost"]["judge_usd"]
    return None if model is None or judge is None else model + judge


def progress(run: "RunView") -> str:
    parts = [f"{finished(run):,} of {run['counts']['total']:,}", f"cost {dollars(total_usd(run))}"]
    if run["counts"]["failed"]:
        parts.append(f"{run['counts']['failed']:,} failed")
    if run["seconds_left"]:
        parts.append(f"about {duration(run['seconds_left'])} left")
    return ", ".join(parts) + (f". {run['waiting_for']}" if run["waiting_for"] else "")


def score(run: "RunView") -> str:
    return "–" if run["score"] is None else f"{number(run['score'], 2)} ({interval(run['interval'])})"


def row(run: "RunView") -> list[object]:
    figures = [
        number(run["score"], 2),
        interval(run["interval"], 2),
        f"{run['n']:,}",
        dollars(total_usd(run)),
    ]
    return [run["id"], run["benchmark"], run["model"], run["status"], run["metric"] or "–", *figures]


def facts(run: "RunView") -> list[tuple[str, str]]:
    counts: Mapping[str, Any] = run["counts"]
    cost, tokens = run["cost"], run["tokens"]
    others = [f"{n:,} {name}" for name, n in counts.items() if n and name not in ("total", "scored")]
    metrics = [f"{name} {number(value, 2).removesuffix('.00')}" for name, value in run["metrics"].items()]
    money = [f"model {dollars(cost['model_usd'])}"]
    money += [f"judge {dollars(cost['judge_usd'])}"] if run["judges"] else []
    money += [f"spent by this run {dollars(cost['spent_usd'])}"]
    money += [f"budget {dollars(cost['budget_usd'])}"] if cost["budget_usd"] is not None else []
    unofficial = "; ".join(run["departures"]) or f"the run is {run['status']}"
    found = {
        "Counts": ", ".join([f"{counts['scored']:,} of {counts['total']:,} scored", *others]),
        "Metrics": ", ".join(metrics),
        "Judge": ", ".join(run["judges"]),
        "Baseline": ", ".join(run["baselines"]),
        "Tokens": f"{tokens['input']:,} in, {number(tokens['output'], 0)} out" if tokens["input"] else "",
        "Cost": ", ".join(money),
        "Protocol": "official" if run["official"] else f"not official: {unofficial}",
    }
    return [(label, text) for label, text in found.items() if text]


def group_rows(groups: Mapping[str, "Group"]) -> list[list[object]]:
    return [
        [name, number(group["score"], 2), interval(group["interval"], 2), group["n"]]
        for name, group in groups.items()
    ]


def item_label(item: "ItemView") -> str:
    return f"{item['id']} (part {item['part'] + 1})" if item["part"] else item["id"]


def verdict(item: "ItemView") -> str:
    if item["correct"] is None:
        return number(item["score"], 2)
    return "right" if item["correct"] else "wrong"


def filters(run: "RunView") -> list[str | None]:
    """Those that can match any of this run's items. None is all of them."""
    counts: Mapping[str, Any] = run["counts"]
    outcomes = [name for name, n in counts.items() if n and name not in ("total", "scored", "pending")]
    formats = ["badly-formatted"] if "format_penalty" in run["metrics"] else []
    return [None, *([] if run["judges"] else ["right", "wrong"]), *formats, *outcomes]


def part_title(item: "ItemView", parts: Sequence["ItemView"]) -> str:
    sample = [f"sample {item['sample']}"] if any(part["sample"] for part in parts) else []
    turn = [f"part {item['part'] + 1}"] if any(part["part"] for part in parts) else []
    return ", ".join(sample + turn).capitalize() or "Verdict"


def item_facts(item: "ItemView") -> list[tuple[str, str]]:
    judge = f", judge {dollars(item['judge_usd'])}" if item["judge_usd"] != 0 else ""
    return [
        *([("Extracted", item["extracted"])] if item["extracted"] is not None else []),
        *((f"{title(rule)} rule", "right" if right else "wrong") for rule, right in item["by_rule"].items()),
        ("Cost", f"model {dollars(item['model_usd'])}{judge}"),
    ]


def title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def as_table(value: object) -> tuple[list[str], list[list[object]]] | None:
    """The columns and rows of a grade's detail, if it is a list of records."""
    if not isinstance(value, list) or not value or not all(isinstance(entry, dict) for entry in value):
        return None
    columns = list(dict.fromkeys(name for entry in value for name in entry))
    return list(map(title, columns)), [[_cell(entry.get(name)) for name in columns] for entry in value]


def _cell(value: object) -> object:
    return "" if value is None else ("no", "yes")[value] if isinstance(value, bool) else value


def call_summary(call: "CallView") -> str:
    tokens = f"{number(call['input_tokens'], 0)} tokens in, {number(call['output_tokens'], 0)} out"
    return (
        f"{call['purpose'].capitalize()} by {call['model']}: {tokens}, {call['latency']:.1f} s, cost "
        f"{dollars(call['cost_usd'])}"
    )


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
    return [*rows, total] if len(rows) > 1 else rows


def rule_rows(found: "Comparison") -> list[list[object]]:
    return [
        [
            rule["rule"] or "grades",
            number(rule["score_a"]),
            number(rule["score_b"]),
            f"{rule['difference']:+.1f}",
            interval(rule["interval"]),
            "< 0.001" if rule["p_value"] < 0.001 else f"{rule['p_value']:.2g}",
            rule["only_a"],
            rule["only_b"],
            number(rule["detectable_difference"]),
        ]
        for rule in found["rules"]
    ]


def side_rows(found: "Comparison") -> list[list[object]]:
    return [
        [
            f"{label}: {side['model']}",
            number(side["input_tokens"], 0),
            number(side["output_tokens"], 0),
            dollars(side["cost_usd"]),
            "–" if side["cost_per_correct_usd"] is None else dollars(side["cost_per_correct_usd"]),
        ]
        for label, side in (("A", found["a"]), ("B", found["b"]))
    ]
