"""The public comparison object: the same in --json, REST and Python."""

from collections.abc import Sequence

from typing_extensions import TypedDict

from arena.decisions import conclusion
from arena.decisions.pairing import Scored, line_up, require_margin
from arena.decisions.side_by_side import MAX_ITEMS, Ahead, Difference, differences
from arena.findings.document import Finding, Heading, covering
from arena.runs import queries
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.stats.paired import Decision, Paired, decide
from arena_judges.chat import known_sum


class Side(TypedDict):
    """One run over the shared questions. Tokens and costs are of the tested model, with all its samples."""

    id: str
    model: str
    score: float
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cost_per_correct_usd: float | None
    judge_usd: float | None


class UnderRule(TypedDict):
    rule: str | None
    decision: Decision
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


class Comparison(Heading, UnderRule):
    """B against A under one rule. `rules` holds the test under each."""

    benchmark: str
    n: int
    margin: float
    a: Side
    b: Side
    cost_ratio: float | None
    more_questions: int | None  # that would settle an undecided one, if the gap seen is the true one
    more_usd: float | None
    reversible: bool  # by the replies that are no ordinary answer
    grading_differs: list[str]  # such as "rubric". The gap is then no measure of the models
    rules: list[UnderRule]
    items: list[Difference]


def compare(
    service: Service,
    first: Run,
    second: Run,
    rule: str | None = None,
    margin: float = 0.0,
    *,
    only: Ahead | None = None,
    offset: int = 0,
    limit: int = MAX_ITEMS,
) -> Comparison:
    """`margin` is the loss, in points of the score, that does not matter. The rest choose the `items`."""
    require_margin(margin)
    lineup = line_up(service, [first, second], rule, every_rule=True)
    names = conclusion.names([first, second])
    grading = conclusion.grading_differences(first, second, lineup.edits)

    def said(found: Paired) -> str:
        if grading:
            return conclusion.other_grading(grading, found, first, second)
        return conclusion.answer(found, names[0], names[1], margin)

    tested = {each: lineup.test(a.scores, b.scores) for each, (a, b) in lineup.by_rule.items()}
    rules = [
        _under(each, lineup.by_rule[each], found, margin, f"{said(found)}.") for each, found in tested.items()
    ]
    found, chosen = next(iter(tested.values())), rules[0]
    a, b = (side_of(service, side, lineup.scale[1]) for side in lineup.chosen)
    is_open = chosen["decision"] == "undecided" and not grading
    more = rounded_up(found.more_needed(margin)) if is_open else None
    paid = known_sum([a["cost_usd"], a["judge_usd"], b["cost_usd"], b["judge_usd"]])
    more_usd = paid / found.n * more if more and paid is not None else None
    reversals = conclusion.reversals(lineup, found, margin)

    clauses = [said(found) + ("" if grading else conclusion.price(a["cost_usd"], b["cost_usd"]))]
    clauses += [conclusion.REVERSIBLE] * bool(reversals)
    clauses += [conclusion.to_settle(more, more_usd, margin)] * (is_open and not reversals)
    sentence = "; ".join(clauses) + "."
    dissent = [
        f"The rule changes the conclusion. Under {other['rule']}: {other['verdict']}"
        for other in rules
        if other["decision"] != chosen["decision"]
    ]
    heading = Finding(
        "comparison",
        subject(first.benchmark, first.model, second.model),
        sentence,
        {},
        warnings=[*reversals, *dissent, *conclusion.cautions(service, lineup)],
        covers=covering(runs=[first, second], rule=chosen["rule"], margin=f"{margin:g}" if margin else None),
    ).heading()
    return Comparison(
        **heading,
        **(chosen | {"verdict": sentence}),
        benchmark=first.benchmark,
        n=found.n,
        margin=margin,
        a=a,
        b=b,
        cost_ratio=b["cost_usd"] / a["cost_usd"] if a["cost_usd"] and b["cost_usd"] is not None else None,
        more_questions=more,
        more_usd=more_usd,
        reversible=bool(reversals),
        grading_differs=grading,
        rules=rules,
        items=differences(service, lineup, only, offset, limit),
    )


def subject(benchmark: str, a: str, b: str) -> str:
    return f"{b} against {a} on {benchmark}"


def rounded_up(questions: int | None) -> int | None:
    """To two digits, since it is a rough figure."""
    step = 10 ** max(0, len(str(questions)) - 2)
    return questions and -(-questions // step) * step


def _under(rule: str, sides: Sequence[Scored], found: Paired, margin: float, verdict: str) -> UnderRule:
    return UnderRule(
        rule=rule or None,
        decision=decide(found.interval, margin),
        score_a=sides[0].mean,
        score_b=sides[1].mean,
        difference=found.difference,
        interval=list(found.interval),
        p_value=found.p_value,
        test=found.test,
        detectable_difference=found.detectable,
        only_a=found.only_a,
        only_b=found.only_b,
        verdict=verdict,
    )


def side_of(service: Service, side: Scored, full_marks: float) -> Side:
    columns = ("input_tokens", "output_tokens", "model_usd", "judge_usd")
    stored = queries.result_rows(service, side.run, *columns)
    rows = [row for row in stored if side.id_of(row.item_id) in side.scores]
    input_tokens, output_tokens, usd, judge_usd = (
        known_sum([getattr(row, name) for row in rows]) for name in columns
    )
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
        judge_usd=judge_usd,
    )
