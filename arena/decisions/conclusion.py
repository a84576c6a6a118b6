"""Puts a comparison into plain words, and claims no more than it shows."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from arena import wording
from arena.runs import protocol, queries
from arena.runs.views import run_view
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.stats.paired import ALPHA, Paired

Names = tuple[str, str]


def names(first: Run, second: Run) -> Names:
    if first.model != second.model:
        return first.model, second.model
    return f"{first.model} (run {first.id})", f"{second.model} (run {second.id})"


def _leader(found: Paired) -> int | None:
    """0 for A, 1 for B, None where the test cannot tell."""
    return int(found.difference > 0) if found.p_value < ALPHA else None


def under_rule(rule: str, found: Paired, names: Names) -> str:
    opening = f"Under the {rule} rule, " if rule else "By their grades, "
    p_value = "p < 0.001" if found.p_value < 0.001 else f"p = {found.p_value:.2g}"
    low, high = found.interval
    leader = _leader(found)
    if leader is not None:
        bounds = (low, high) if leader else (-high, -low)
        doubt = " The interval still includes 0, so more questions are needed to be sure." * (bounds[0] <= 0)
        return (
            f"{opening}{names[leader]} scored higher than {names[1 - leader]}, by "
            f"{abs(found.difference):.1f} points (95% interval {wording.interval(bounds)}; {p_value}).{doubt}"
        )
    power = (
        f"This many questions can reliably detect only a gap of {found.detectable:.1f} points or more."
        if found.detectable
        else "These are too few questions to detect any gap."
    )
    return (
        f"{opening}no difference was detected ({p_value}), which leaves room for one: {names[1]} may be "
        f"anywhere from {_gap(low)} to {_gap(high)} {names[0]}. {power}"
    )


def _gap(points: float) -> str:
    return f"{abs(points):.1f} points {'behind' if points < 0 else 'ahead of'}"


def overall(by_rule: Mapping[str, Paired], names: Names, usd_a: float | None, usd_b: float | None) -> str:
    """The first rule is the chosen one. Another is named only where it leads to another conclusion."""
    (rule, chosen), *others = by_rule.items()
    sentences = [under_rule(rule, chosen, names)]
    if dissent := [
        under_rule(other, found, names) for other, found in others if _leader(found) != _leader(chosen)
    ]:
        sentences += ["The rule changes the conclusion.", *dissent]
    if usd_a and usd_b is not None:
        ratio = f"{usd_b / usd_a:.2f}" if usd_b >= usd_a / 10 else f"{usd_b / usd_a:.2g}"
        change = f"{wording.dollars(abs(usd_b - usd_a))} {'more' if usd_b > usd_a else 'less'}"
        sentences.append(f"{names[1]} cost {ratio} times as much as {names[0]} ({change}).")
    sentences.append(f"This holds for these {wording.count(chosen.n, 'question')} and settings only.")
    return " ".join(sentences)


def cautions(service: Service, first: Run, second: Run, n: int) -> list[str]:
    """What may make the comparison of their `n` shared questions unfair, or other than it seems."""
    found = []
    # Both runs are compared under the same rule, whichever they began with.
    if differences := protocol.differences(first, second, but_for="rule"):
        found.append(f"The runs differ in more than the model: {'; '.join(differences)}.")
    is_default = any(run.protocol.get("reasoning", "") is None for run in (first, second))
    if is_default and first.model != second.model:
        found.append(
            "Reasoning was left to each provider's default, so one model may have thought far more than the "
            "other. Set --reasoning to compare like with like."
        )
    return list(dict.fromkeys([*found, *_cautions_of(service, first, n), *_cautions_of(service, second, n)]))


def _cautions_of(service: Service, run: Run, n: int) -> Iterator[str]:
    view, benchmark = run_view(service, run), queries.benchmark_of(run)
    counts = view["counts"]
    if n < run.questions:
        yield f"Only {n:,} of the {run.questions:,} questions of run {run.id} ({run.status}) are compared."
    elif counts["scored"] < counts["total"]:
        yield f"Run {run.id} has a score for only {counts['scored']:,} of its {counts['total']:,} replies."
    if counts["truncated"]:
        yield f"{run.model} reached the token limit in {counts['truncated']:,} replies of run {run.id}."
    if view["cost"]["model_usd"] is None and view["tokens"]["input"]:
        yield f"The price of {run.model} is unknown. Set it in arena.toml and repeat the run, which is free."
    plain = fmean(queries.question_scores(service, run).values())
    if run.score is not None and abs(plain - run.score) > (benchmark.scale[1] - benchmark.scale[0]) / 1000:
        yield f"This compares plain per-question means, which differ from the headline {view['metric']}."
