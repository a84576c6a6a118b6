"""A second look, by a model, at the replies in which the rule found no answer."""

from collections.abc import Sequence
from dataclasses import replace

from typing_extensions import TypedDict

from arena.calls.ledger import LedgerModel, total_cost
from arena.errors import InputError
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Attempt, Grade, Outcome, Result
from arena_judges.chat import ContextOverflow
from arena_judges.llm.extractor import as_reply, extract

READ, USD = "extractor:read", "extractor:usd"  # among a grade's metrics


class Extraction(TypedDict):
    """Of the `asked` unparsed replies, it `read` this many. `usd` is in no other cost; null is unknown."""

    model: str
    asked: int
    read: int
    usd: float | None


def require_rule(benchmark: Benchmark) -> None:
    if benchmark.needs_judge or benchmark.rule in ("strict", "official") or benchmark.name == "ifeval":
        scorer = (
            "a judge" if benchmark.needs_judge else f"the rule {benchmark.rule}, which reads a fixed format"
        )
        raise InputError(
            f"An extractor cannot help where answers are scored by {scorer}. Choose another --rule."
        )


async def regrade(benchmark: Benchmark, attempt: Attempt, unparsed: Grade, extractor: LedgerModel) -> Grade:
    """The rule checks what the extractor states. The other rules' marks stay those of the reply itself."""
    grade = unparsed
    try:
        stated = await extract(extractor, attempt.item.question, attempt.text, attempt.item.choices)
    except ContextOverflow:
        stated = None
    if stated:
        replies = list(attempt.replies)
        replies[attempt.part] = replace(attempt.reply, text=as_reply(stated))
        again = await benchmark.grade(replace(attempt, replies=replies))
        if again.outcome == Outcome.SCORED:
            own = {rule: verdict for rule, verdict in again.by_rule.items() if rule == benchmark.rule}
            detail = {**again.detail, "stated_by_extractor": stated}
            grade = replace(again, by_rule={**unparsed.by_rule, **own}, detail=detail)
    usd = total_cost(extractor.client.priced(reply).cost_usd for reply in extractor.replies)
    metrics = {READ: float(grade is not unparsed)} | ({} if usd is None else {USD: usd})
    return replace(grade, metrics={**grade.metrics, **metrics})


def tally(model: str, results: Sequence[Result]) -> Extraction:
    asked = [result.grade.metrics for result in results if READ in result.grade.metrics]
    read = round(sum(metrics[READ] for metrics in asked))
    return Extraction(model=model, asked=len(asked), read=read, usd=total_cost(one.get(USD) for one in asked))
