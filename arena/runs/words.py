"""Runs and items in words, the same for the terminal, the pages and Python."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from arena.versions import Version, labels
from arena.wording import count, dollars, duration, interval, number, shorten
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import UNPUBLISHED

if TYPE_CHECKING:
    from arena.runs.items import CallView, ItemView
    from arena.runs.views import RunView
    from arena.store.runs import Run

NO_ORDINARY_ANSWER = "are no ordinary answer"


def first_line(run: "RunView") -> str | None:
    """The warning that goes before the score: see `unanswered.first_line`."""
    return next((warning for warning in run["warnings"][:1] if NO_ORDINARY_ANSWER in warning), None)


def other_warnings(run: "RunView") -> list[str]:
    return run["warnings"][bool(first_line(run)) :]


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))


def finished(run: "RunView") -> int:
    return run["counts"]["total"] - run["counts"]["pending"]


def total_usd(run: "RunView") -> float | None:
    """What its replies cost. One that stopped short has also paid for replies that are in no result yet."""
    if run["finished_at"] and run["status"] not in ("done", "partial"):
        return run["cost"]["spent_usd"]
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


def answer(run: "RunView") -> str:
    """The run in one sentence."""
    model, benchmark = run["label"], run["benchmark_label"]
    if run["score"] is None:
        return f"{model} has no score on {benchmark}: the run is {run['status']}."
    usd = total_usd(run)
    return (
        f"{model} scores {number(run['score'], 2)} on {benchmark} "
        f"(95% interval {interval(run['interval'])}, {count(run['n'], 'question')})"
        + (f", for {dollars(usd)}" if usd else "")
        + ("." if run["status"] == "done" else f", but the run is {run['status']}.")
    )


def grading(run: "RunView") -> str:
    """What tells it from the model's other runs of this benchmark."""
    protocol = run["protocol"]
    said = [f"judge {', '.join(run['judges'])}" if run["judges"] else ""]
    said += [f"rule {protocol['rule']}" if protocol.get("rule") and not run["judges"] else ""]
    said += [f"against {first_few(run['baselines'])}" if run["baselines"] else ""]
    said += [f"template {shorten(run['template'], 20)}" if run["template"] else ""]
    said += [f"extractor {protocol['extractor']}" if protocol.get("extractor") else ""]
    return ", ".join(filter(None, said))


def choices(runs: Sequence["Run"]) -> dict[str, dict[str, str]]:
    """By benchmark and id, enough words to tell each run from the others."""
    names = labels(Version(run.model, run.version) for run in runs)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for run in runs:
        score = f"{number(run.score)}, n = {run.questions:,}" if run.status == "done" else run.status
        grader = ", ".join(run.options.get("judges", ())) or run.protocol.get("rule")
        said = [
            names[Version(run.model, run.version)],
            score,
            grader,
            *run.tags[:2],
            moment(run.created_at),
            run.id,
        ]
        found[run.benchmark][run.id] = " · ".join(filter(None, said))
    return dict(found)


def facts(run: "RunView", is_repeat: bool = False) -> list[tuple[str, str]]:
    counts: Mapping[str, Any] = run["counts"]
    cost, tokens = run["cost"], run["tokens"]
    others = [f"{n:,} {name}" for name, n in counts.items() if n and name not in ("total", "scored")]
    metrics = [f"{name} {number(value, 2).removesuffix('.00')}" for name, value in run["metrics"].items()]
    money = [f"model {dollars(cost['model_usd'])}"]
    money += [f"judge {dollars(cost['judge_usd'])}"] if run["judges"] else []
    money += ["nothing spent now" if is_repeat else f"spent by this run {dollars(cost['spent_usd'])}"]
    money += [f"budget {dollars(cost['budget_usd'])}"] if cost["budget_usd"] is not None else []
    version = [run["version"], run["revision"] and f"revision {run['revision']}"]
    version += [f"served as {first_few(run['served'])}"] if run["served"] not in ([], [run["model"]]) else []
    found = {
        "Date": moment(run["created_at"]),
        "Version": ", ".join(filter(None, version)),
        "Tags": ", ".join(run["tags"]),
        "Note": run["note"] or "",
        "Counts": ", ".join([f"{counts['scored']:,} of {counts['total']:,} scored", *others]),
        "Reused": _reused(run),
        "Metrics": ", ".join(metrics),
        "Escalated": "" if run["escalated"] is None else f"{run['escalated']:.1%} of the answers",
        "Judge": ", ".join(run["judges"]),
        "By people": run["corrected"]["conclusion"] if run["corrected"] else "",
        "Stand-in": run["among_published"]["conclusion"] if run["among_published"] else "",
        "Baseline": ", ".join(run["baselines"]),
        "Extractor": _extractor(run),
        "Tokens": f"{tokens['input']:,} in, {number(tokens['output'], 0)} out" if tokens["input"] else "",
        "Cost": ", ".join(money),
        "Protocol": _protocol(run),
    }
    return [(label, text) for label, text in found.items() if text]


def _protocol(run: "RunView") -> str:
    is_log = "tool" in run["protocol"].get("settings", {})
    if (
        run["set_version"] or is_log or run["benchmark"] == "faithfulness"
    ):  # a user's own file has no official way
        return "; ".join(why for why in run["departures"] if why != UNPUBLISHED)
    why = "; ".join(run["departures"]) or f"the run is {run['status']}"
    return "official" if run["official"] else f"not official: {why}"


def _reused(run: "RunView") -> str:
    dates = " to ".join(dict.fromkeys(map(moment, run["reused_from"] or ())))
    return dates and f"{run['reused']:,} stored {'reply' if run['reused'] == 1 else 'replies'}, from {dates}"


def _extractor(run: "RunView") -> str:
    if not (used := run["extractor"]):
        return ""
    return f"{used['model']} read {used['read']:,} of {used['asked']:,} unparsed, cost {dollars(used['usd'])}"


def expected(item: "ItemView") -> str | None:
    return " or ".join(item["accepted"]) or item["answer"]


def ending(text: str, most: int = 90) -> str:
    """Replies begin alike. The answer is at the end."""
    return shorten(text[-4 * most :][::-1], most)[::-1]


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


def call_summary(call: "CallView") -> str:
    tokens = f"{number(call['input_tokens'], 0)} tokens in, {number(call['output_tokens'], 0)} out"
    return (
        f"{call['purpose'].capitalize()} by {call['model']}: {tokens}, {call['latency']:.1f} s, cost "
        f"{dollars(call['cost_usd'])}"
    ) + (f". The server said: {call['note']}" if call["note"] else "")
