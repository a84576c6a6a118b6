"""Puts a comparison into plain words, and claims no more than it shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from sqlalchemy import select
from sqlmodel import col

from arena import wording
from arena.decisions.pairing import Edits, Lineup, Scored
from arena.runs import protocol, provenance, queries, unanswered
from arena.runs.views import run_view
from arena.service import Service
from arena.store.calls import Call
from arena.store.runs import Run, RunResult
from arena.versions import labels
from arena_benchmarks.stats.paired import Paired, decide

REVERSIBLE = "replies that are no ordinary answer could reverse this"
GRADING = ("judges", "judge_settings", "judge_versions", "baselines", "baseline_versions")
FIRST_ANSWERS = 200


def names(runs: Sequence[Run]) -> list[str]:
    """With the version where that tells two of one model apart, and else with the run."""
    shown = labels(map(queries.version_of, runs))
    models = [shown[queries.version_of(run)] for run in runs]
    both = zip(models, runs, strict=True)
    return [name if models.count(name) == 1 else f"{name} (run {run.id})" for name, run in both]


def gap(found: Paired) -> str:
    """B's lead or loss, such as: 12.0 points behind (95% interval: 25.4 behind to 0.9 ahead)."""
    low, high = found.interval
    digits = 1 if found.span > 10 else 2
    if 0 < min(abs(low), abs(high)) < 0.5 / 10**digits:  # or an end that decides would read as 0
        digits += 1

    def sided(points: float, unit: str = "") -> str:
        return f"{abs(points):.{digits}f}{unit} {'behind' if points < 0 else 'ahead'}"

    if low > 0 or high < 0:
        bounds = wording.interval(sorted([abs(low), abs(high)]), digits)
    else:
        bounds = f"{sided(low)} to {sided(high)}"
    return f"{sided(found.difference, ' points') if found.difference else 'level'} (95% interval {bounds})"


def answer(found: Paired, a: str, b: str, margin: float) -> str:
    """The decision and the gap, with no full stop."""
    allowed = f"{margin:g} point{'s' * (margin != 1)}"
    within = f"within {allowed} of" if margin else "better or worse than"
    opening = {
        "better": f"{b} is better than {a}",
        "not_worse": f"{b} is not worse than {a} by more than {allowed}",
        "worse": f"{b} is worse than {a}" + f" by more than {allowed}" * bool(margin),
        "undecided": f"Not known yet whether {b} is {within} {a}",
    }[decide(found.interval, margin)]
    return f"{opening}: it is {gap(found)}"


def other_grading(differing: Sequence[str], found: Paired, first: Run, second: Run) -> str:
    """In place of an answer, where the two were not measured alike."""
    return (
        f"The {' and the '.join(differing)} differ{'s' * (len(differing) == 1)}, so this does not rank the "
        f"models: run {second.id} is {gap(found)} against run {first.id}"
    )


def grading_differences(first: Run, second: Run, edits: Edits) -> list[str]:
    differing = protocol.differing(first, second)
    differing = [name for name in differing if name != "judge_settings" or "judges" not in differing]
    return [*edits.guides, *(protocol.LABELS[name] for name in GRADING if name in differing)]


def price(usd_a: float | None, usd_b: float | None) -> str:
    if not usd_a or usd_b is None:
        return ""
    if wording.dollars(usd_a) == wording.dollars(usd_b):
        return ", at the same cost"
    ratio = f"{usd_b / usd_a:.2f}" if usd_b >= usd_a / 10 else f"{usd_b / usd_a:.2g}"
    change = f"{wording.dollars(abs(usd_b - usd_a))} {'more' if usd_b > usd_a else 'less'}"
    return f", at {ratio} times the cost ({change})"


def to_settle(questions: int | None, usd: float | None, margin: float) -> str:
    if questions is None:
        return "try another margin" if margin else "set a margin to learn whether it is good enough"
    cost = "" if usd is None else f" ({wording.dollars(usd)})"
    return f"about {wording.count(questions, 'more question')}{cost} would settle it"


def reversals(lineup: Lineup, found: Paired, margin: float) -> list[str]:
    """Of two runs: where a side's replies that are no ordinary answer, if right, would change the outcome."""
    (a, b), warnings = lineup.chosen, []
    for side, mended, could, remedy in _doubts(lineup):
        then = lineup.test(mended if side is a else a.scores, mended if side is b else b.scores)
        is_changed = decide(then.interval, margin) != decide(found.interval, margin)
        if is_changed or then.difference * found.difference < 0:
            warnings.append(f"{could}, {names([a.run, b.run])[1]} would be {gap(then)}. {remedy}")
    return warnings


def overtaking(lineup: Lineup) -> list[str]:
    """Of several runs: where such replies would take a run to the top."""
    top = max(side.mean for side in lineup.chosen)
    return [
        f"{could}, it would score {fmean(mended.values()):.1f}, against the top score of {top:.1f}. {remedy}"
        for side, mended, could, remedy in _doubts(lineup)
        if side.mean < top <= fmean(mended.values())
    ]


def _doubts(lineup: Lineup) -> Iterator[tuple[Scored, dict[str, float], str, str]]:
    """Each side that has such replies, its scores if they were right, and a warning's opening and close."""
    for name, side in zip(names([side.run for side in lineup.chosen]), lineup.chosen, strict=True):
        benchmark = queries.benchmark_of(side.run)
        kinds = unanswered.doubtful_outcomes(benchmark)
        results = [result for result in side.results if result.item_id in side.scores]
        if odd := Counter(one.grade.outcome for one in results if one.grade.outcome in kinds).most_common():
            listed = ", ".join(f"{n:,} {kind}" for kind, n in odd)
            yield (
                side,
                queries.scores_by_question(benchmark, unanswered.as_if_right(benchmark, results)),
                f"Replies of {name} that are no ordinary answer ({listed}) could reverse this: "
                "if they were right",
                unanswered.remedy(side.run, odd[0][0]),
            )


def cautions(service: Service, lineup: Lineup) -> list[str]:
    """What may make the comparison unfair, or other than it seems."""
    runs, edits = [side.run for side in lineup.chosen], lineup.edits
    found = []
    for run in runs[1:]:
        # All are compared under one rule and key, whichever they began with.
        differences = protocol.differences(runs[0], run, "rule", *["questions"] * (not edits.others))
        if differences := [*edits.guides, *differences]:
            which = "The runs" if len(runs) == 2 else f"Runs {runs[0].id} and {run.id}"
            found.append(f"{which} differ in more than the model: {'; '.join(differences)}.")
    by_default = [run for run in runs if run.protocol.get("reasoning", "") is None]
    if len({run.model for run in runs}) > 1 and any(_has_thought(service, run) for run in by_default):
        found.append(
            "Reasoning was left to each provider's default, so one model may have thought far more than "
            "another. Set --reasoning to compare like with like."
        )
    own = (text for run in runs for text in _cautions_of(service, run, lineup))
    return list(dict.fromkeys([*edits.notes, *found, *provenance.price_warnings(runs), *own]))


def _has_thought(service: Service, run: Run) -> bool:
    """By its first answers' calls: some servers count the thinking, and others only send its text."""
    first = select(col(RunResult.calls)).where(col(RunResult.run_id) == run.id).limit(FIRST_ANSWERS)
    with service.store.read() as session:
        keys = [key for calls in session.scalars(first) for key in calls.get("answer", ())]
        thinking = select(col(Call.reasoning), col(Call.reasoning_tokens)).where(col(Call.key).in_(keys))
        return any(map(any, session.execute(thinking)))


def _cautions_of(service: Service, run: Run, lineup: Lineup) -> Iterator[str]:
    view, benchmark = run_view(service, run), queries.benchmark_of(run)
    counts, n = view["counts"], len(lineup.chosen[0].scores)
    if lineup.is_sequential:
        pass  # few questions are its purpose
    elif n < run.questions:
        yield f"Only {n:,} of the {run.questions:,} questions of run {run.id} ({run.status}) are compared."
    elif counts["scored"] < counts["total"]:
        yield f"Run {run.id} has a score for only {counts['scored']:,} of its {counts['total']:,} replies."
    if counts["truncated"]:
        yield f"{run.model} reached the token limit in {counts['truncated']:,} replies of run {run.id}."
    if view["cost"]["model_usd"] is None and view["tokens"]["input"]:
        yield f"The price of {run.model} is unknown. Set it in arena.toml and repeat the run, which is free."
    plain = fmean(queries.question_scores(service, run).values())
    headline = (run.summary or {}).get("in_place_of")
    if not run.stopped_early and run.score is not None and differs(plain, run.score, benchmark.scale):
        headline = view["metric"]
    if headline:
        yield f"This compares plain per-question means, which differ from the headline {headline}."


def differs(plain: float, headline: float, scale: tuple[float, float]) -> bool:
    return abs(plain - headline) > (scale[1] - scale[0]) / 1000
