"""Which cheap-first cascade gives the strong model's quality for less? The answer may be none."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence

from typing_extensions import TypedDict

from arena.errors import NotFound
from arena.findings.document import Finding, Listing, Part, Point, Table, covering
from arena.findings.phrases import figure
from arena.reports.cascade.replay import Flags, Policy, Stored, load
from arena.reports.frontier import frontier_chart
from arena.reports.query import ReportQuery
from arena.reports.sources import runs_in_scope
from arena.runs import protocol, provenance, queries
from arena.service import Service
from arena.store.runs import Run
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.records import Interval
from arena_benchmarks.scoring import PERCENT
from arena_benchmarks.stats.intervals import mean_interval
from arena_benchmarks.stats.paired import Decision, compare_aligned, decide

USUAL_MARGIN = 2.0
MAX_CHEAP, MAX_ROWS = 16, 8
WHAT_TO_RUN = (
    "Run a cheap and a strong model on two or more of the same rule-scored questions with short answers."
)


class Totals(TypedDict):
    n: int
    right: int
    escalated: int


class Cascade(TypedDict):
    """On the half of the questions that took no part in the choice. A single model has no `first`."""

    first: list[str]
    then: str
    score: float
    interval: Interval
    escalated: float
    usd: float | None
    difference: float  # from the strong model
    difference_interval: Interval
    decision: Decision
    all_questions: Totals  # which flatter a cascade that was chosen on half of them


class Cascades(TypedDict):
    benchmark: str | None
    margin: float
    n: int  # questions reported on
    chosen: Cascade | None  # null unless it held, and cost less, on the other half
    settings: str | None  # the table of arena.toml that runs it
    cascades: list[Cascade]  # in the order of choice
    models: list[Cascade]


def cascade_report(service: Service, query: ReportQuery) -> Finding[Cascades]:
    """Which cheap-first cascade gives the strong model's quality for less? From stored runs alone."""
    margin = USUAL_MARGIN if query.margin is None else query.margin
    runs, outdated = _runs(service, query)
    name = runs[0].benchmark if runs else query.benchmark
    figures = Cascades(benchmark=name, margin=margin, n=0, chosen=None, settings=None, cascades=[], models=[])
    covers = covering(runs=runs, benchmark=name, then=query.then, margin=f"{margin:g}")
    report = Finding(
        "cascade", "Cascades", f"No cascade can be replayed yet. {WHAT_TO_RUN}", figures, covers=covers
    )
    if outdated:
        report.warnings.append(
            f"{name} has changed since the runs of {first_few(outdated)}, so they are left out. Repeat them: "
            "stored replies are not paid for again."
        )
    stored = load(service, runs) if len({run.model for run in runs}) > 1 else None
    if (
        stored is None
        or len(stored.choosing) < 2
        or not any(any(one.answers) for one in stored.single.values())
    ):
        return report
    if query.then and query.then not in stored.single:
        raise NotFound(unknown(f"model with a run on {name}", query.then, stored.single))

    half, held_out = stored.choosing, ~stored.choosing
    singles = sorted(map(stored.alone, stored.single), key=lambda one: -one.scores[half].mean())
    strong = stored.alone(query.then) if query.then else singles[0]
    cheap = [one for one in singles if one.then != strong.then and not one.usd.sum() >= strong.usd.sum()]
    order = _in_order_of_choice(stored, cheap[:MAX_CHEAP], strong, margin)
    figures["n"] = int(held_out.sum())
    figures["models"] = [_measure(one, strong, held_out, margin) for one in singles]
    figures["cascades"] = [_measure(one, strong, held_out, margin) for one in order if one.first]
    first = _measure(order[0], strong, held_out, margin) if order else None
    alone = _measure(strong, strong, held_out, margin)
    if first and first["first"] and _holds(first) and _saves(first, alone):
        figures["chosen"], figures["settings"] = first, _settings(first)
    report.conclusion = _conclusion(first, alone, figures)
    report.parts = _parts(figures)
    report.warnings += protocol.mismatch_warnings(runs) + provenance.price_warnings(runs)
    if unpriced := [one["then"] for one in figures["models"] if one["usd"] is None]:
        report.warnings.append(
            f"No cost is on record for {first_few(unpriced)}, so no saving can be shown with them."
        )
    if len(cheap) > MAX_CHEAP:
        report.notes.append(f"Only the best {MAX_CHEAP} of the {len(cheap)} cheaper models are tried.")
    return report


def _runs(service: Service, query: ReportQuery) -> tuple[list[Run], list[str]]:
    """Each model's newest single and newest sampled run, on the largest question set that two have run.

    Only a file's latest form counts. With the runs come the models that this leaves out.
    """
    done = [run for run in runs_in_scope(service, query) if run.status == "done" and run.score is not None]
    if query.benchmark and query.benchmark not in (names := {run.benchmark for run in done}):
        raise NotFound(unknown("benchmark with a complete run", query.benchmark, names))
    alike: dict[tuple[str, str | None], dict[tuple[str, bool], Run]] = defaultdict(dict)
    latest = {run.benchmark: run.set_version for run in reversed(done) if run.source != "rescored"}
    stale = {run.id for run in done if run.set_version != latest.get(run.benchmark, run.set_version)}
    for run in done:
        is_ruled = not run.protocol.get("judges") and run.total == run.questions * run.options["samples"]
        if is_ruled and run.id not in stale and query.benchmark in (None, run.benchmark):
            alike[run.set_id, run.protocol.get("rule")].setdefault(
                (run.model, run.options["samples"] > 1), run
            )
    groups = [_one_version_each(service, list(group.values())) for group in alike.values()]
    runs = max(groups, key=lambda runs: (len({run.model for run in runs}) > 1, runs[0].questions), default=[])
    outdated = {run.model for run in done if run.id in stale and runs and run.benchmark == runs[0].benchmark}
    return runs, sorted(outdated - {run.model for run in runs})


def _one_version_each(service: Service, runs: Sequence[Run]) -> list[Run]:
    models = dict.fromkeys(run.model for run in runs)
    newest = (run for model in models for run in queries.of_version(service, runs, model))
    return sorted(newest, key=lambda run: run.options["samples"])


def _in_order_of_choice(
    stored: Stored, cheap: Sequence[Policy], strong: Policy, margin: float
) -> list[Policy]:
    """By the first half alone: the cheapest that is surely good enough, or failing that the highest score."""

    def merit(policy: Policy) -> tuple[bool, bool, float, float]:
        half = stored.choosing
        usd, score = float(policy.usd[half].sum()), float(policy.scores[half].mean())
        saves = usd < strong.usd[half].sum()
        is_good = (
            saves and compare_aligned(strong.scores[half], policy.scores[half], PERCENT).interval[0] > -margin
        )
        return not is_good, not saves, usd if is_good else -score, usd if saves else 0

    return sorted([*cheap, *stored.cascades([one.then for one in cheap], strong.then)], key=merit)


def _measure(policy: Policy, strong: Policy, on: Flags, margin: float) -> Cascade:
    scores, usd = policy.scores[on], float(policy.usd[on].sum())
    gap = compare_aligned(strong.scores[on], scores, PERCENT)
    return Cascade(
        first=policy.first,
        then=policy.then,
        score=float(scores.mean()),
        interval=mean_interval(scores[:, None].tolist(), PERCENT),
        escalated=float(policy.escalated[on].mean()),
        usd=None if math.isnan(usd) else usd,
        difference=gap.difference,
        difference_interval=gap.interval,
        decision=decide(gap.interval, margin),
        all_questions=Totals(
            n=len(on), right=int((policy.scores == PERCENT[1]).sum()), escalated=int(policy.escalated.sum())
        ),
    )


def _holds(one: Cascade) -> bool:
    return one["decision"] in ("better", "not_worse")


def _saves(one: Cascade, strong: Cascade) -> bool:
    return one["usd"] is not None and strong["usd"] is not None and one["usd"] < strong["usd"]


def _name(one: Cascade) -> str:
    return f"{' + '.join(one['first'])}, then {one['then']}" if one["first"] else one["then"]


def _conclusion(first: Cascade | None, strong: Cascade, figures: Cascades) -> str:
    best, margin = strong["then"], f"{figures['margin']:g} points"
    if first is None:
        return f"None: no model with a run costs less than {best}."
    low, high = first["difference_interval"]
    facts = (
        f"{first['difference']:+.1f} points (95% interval {low:+.1f} to {high:+.1f}) on "
        f"{count(figures['n'], 'held-out question')}, for {dollars(first['usd'])} "
        f"against {dollars(strong['usd'])}"
    )
    if first["usd"] is None or strong["usd"] is None:
        return (
            f"Not known without prices: against {best}, the highest scoring ({_name(first)}) gives {facts}."
        )
    if not _saves(first, strong) or first["decision"] == "worse":
        return f"None stays within {margin} of {best} for less: the likeliest ({_name(first)}) gives {facts}."
    if not _holds(first):
        return f"Not known yet: {_name(first)} gives {facts}, so more questions must show it within {margin}."
    if not first["first"]:
        return f"None is needed: {_name(first)} alone is within {margin} of {best}, with {facts}."
    doubtful = f"the {first['escalated']:.0%} that are in doubt"
    return f"Ask {_name(first)} on {doubtful}: against {best} alone, that gives {facts}."


def _settings(one: Cascade) -> str:
    first, then = (json.dumps(value, ensure_ascii=False) for value in (one["first"], one["then"]))
    return f'[models.thrifty]\nprovider = "cascade"\nfirst = {first}\nthen = {then}'


def _parts(figures: Cascades) -> list[Part]:
    shown = [*figures["cascades"][:MAX_ROWS], *figures["models"]]
    rows = [
        [
            _name(one),
            figure(one["score"], one["interval"]),
            figure(one["difference"], one["difference_interval"])
            if one["difference"] or one["first"]
            else "0.0",
            f"{one['escalated']:.0%}" if one["first"] else "–",
            dollars(one["usd"]),
        ]
        for one in shown
    ]
    note = (
        "A question is escalated when the first answers differ or cannot be read. The cascades "
        f"were ordered on one half of the questions, and these figures are of the other {figures['n']:,}."
    )
    points = [
        Point(_name(one), 1000 * one["usd"] / figures["n"], one["score"], y_interval=one["interval"])
        for one in [*figures["cascades"][:1], *figures["models"]]
        if one["usd"] is not None
    ]
    return [
        frontier_chart("Quality against cost", points, "Dollars per 1,000 questions", "Score"),
        Table(
            "Cascades and single models",
            ["Asked", "Score", "Against the strong", "Escalated", "Cost"],
            rows,
            note,
        ),
        *([Listing("To run it, add to arena.toml:", figures["settings"])] if figures["settings"] else []),
    ]
