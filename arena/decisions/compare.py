"""The public comparison object: the same in --json, REST and Python."""

from collections import defaultdict

from typing_extensions import TypedDict

from arena.decisions import conclusion
from arena.decisions.pairing import BothScored, Scored, pair_up
from arena.runs import item_sets, queries
from arena.runs.rows import known_sum
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.stats.paired import Paired, compare_scores

MAX_ITEMS = 200
BETWEEN_REPLIES = "\n\n⁂\n\n"


class Side(TypedDict):
    """One run over the shared questions. Tokens and costs are of the tested model, with all its samples."""

    id: str
    model: str
    score: float
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cost_per_correct_usd: float | None


class Finding(TypedDict):
    rule: str | None
    score_a: float
    score_b: float
    difference: float
    interval: list[float]
    p_value: float
    test: str
    detectable_difference: float | None
    only_a: int
    only_b: int
    verdict: str


class Difference(TypedDict):
    id: str
    question: str
    answer: str | None
    score_a: float
    score_b: float
    extracted_a: str | None
    extracted_b: str | None
    response_a: str
    response_b: str


class Comparison(Finding):
    """B against A under one rule. `rules` holds the finding under each."""

    benchmark: str
    n: int
    a: Side
    b: Side
    cost_ratio: float | None
    rules: list[Finding]
    items: list[Difference]
    warnings: list[str]


def compare(service: Service, first: Run, second: Run, rule: str | None = None) -> Comparison:
    pairs = pair_up(service, first, second, rule)
    chosen = next(iter(pairs.values()))
    scale = queries.benchmark_of(first).scale
    names = conclusion.names(first, second)
    tested = {each: compare_scores(a.scores, b.scores, scale) for each, (a, b) in pairs.items()}
    findings = [_finding(each, pairs[each], tested[each], names) for each in pairs]
    a, b = (_side(service, side, scale[1]) for side in chosen)
    costs = a["cost_usd"], b["cost_usd"]
    return Comparison(
        **(findings[0] | {"verdict": conclusion.overall(tested, names, *costs)}),
        benchmark=first.benchmark,
        n=len(chosen[0].scores),
        a=a,
        b=b,
        cost_ratio=costs[1] / costs[0] if costs[0] and costs[1] is not None else None,
        rules=findings,
        items=_differences(service, *chosen),
        warnings=conclusion.cautions(service, first, second, len(chosen[0].scores)),
    )


def _finding(rule: str, pair: BothScored, found: Paired, names: conclusion.Names) -> Finding:
    return Finding(
        rule=rule or None,
        score_a=pair[0].mean,
        score_b=pair[1].mean,
        difference=found.difference,
        interval=list(found.interval),
        p_value=found.p_value,
        test=found.test,
        detectable_difference=found.detectable,
        only_a=found.only_a,
        only_b=found.only_b,
        verdict=conclusion.under_rule(rule, found, names),
    )


def _side(service: Service, side: Scored, full_marks: float) -> Side:
    columns = ("input_tokens", "output_tokens", "model_usd")
    rows = [row for row in queries.result_rows(service, side.run, *columns) if row.item_id in side.scores]
    input_tokens, output_tokens, usd = (known_sum([getattr(row, name) for row in rows]) for name in columns)
    is_right_or_wrong = any(row.correct is not None for row in rows)
    right = sum(side.scores.values()) / full_marks if is_right_or_wrong else 0
    return Side(
        id=side.run.id,
        model=side.run.model,
        score=side.mean,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost_usd=usd,
        cost_per_correct_usd=usd / right if usd is not None and right else None,
    )


def _differences(service: Service, a: Scored, b: Scored) -> list[Difference]:
    """The questions where the two differ, the widest gaps first."""
    gaps = {item_id: abs(b.scores[item_id] - score) for item_id, score in a.scores.items()}
    widest = sorted(filter(gaps.get, gaps), key=lambda item_id: -gaps[item_id])[:MAX_ITEMS]
    responses_a, responses_b = (_responses(service, side.run, set(widest)) for side in (a, b))
    positions = {
        row.position for row in queries.result_rows(service, a.run, "position") if row.item_id in responses_a
    }
    items = {item.id: item for item in item_sets.load(service, a.run.set_id, positions).values()}
    return [
        Difference(
            id=item_id,
            question=items[item_id].question,
            answer=items[item_id].answer,
            score_a=a.scores[item_id],
            score_b=b.scores[item_id],
            extracted_a=a.answers[item_id],
            extracted_b=b.answers[item_id],
            response_a=responses_a[item_id],
            response_b=responses_b[item_id],
        )
        for item_id in widest
    ]


def _responses(service: Service, run: Run, item_ids: set[str]) -> dict[str, str]:
    texts: dict[str, list[str]] = defaultdict(list)
    for row in queries.result_rows(service, run, "response"):
        if row.item_id in item_ids and row.response is not None:
            texts[row.item_id].append(row.response)
    return {item_id: BETWEEN_REPLIES.join(texts[item_id]) for item_id in item_ids}
