"""A run's items as people inspect or export them: prompt, answer, verdict, calls and cost."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NotRequired

from sqlalchemy import Row, func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.errors import InputError, NotFound
from arena.runs import item_sets
from arena.runs.queries import IN_ORDER, benchmark_of, in_pieces, recording_of
from arena.service import Service
from arena.store.calls import Call
from arena.store.runs import Run, RunResult
from arena_benchmarks.errors import unknown
from arena_benchmarks.records import Item, Outcome

Export = Literal["answers", "judgments", "items"]
BADLY_FORMATTED = "badly-formatted"
FILTERS = ("right", "wrong", BADLY_FORMATTED, *(outcome.value for outcome in Outcome))


class CallView(TypedDict):
    purpose: str
    model: str
    request: dict[str, Any]
    text: str
    reasoning: str
    finish: str
    note: str  # the server's words for a block
    served: str
    input_tokens: int | None
    output_tokens: int | None
    latency: float
    cost_usd: float | None


class ItemView(TypedDict):
    id: str
    sample: int
    part: int  # from 0: the turn, where a benchmark has several
    question: str
    choices: list[str]
    answer: str | None
    accepted: list[str]  # every right answer, where the key has several
    tags: dict[str, Any]
    response: str | None
    extracted: str | None
    correct: bool | None
    score: float | None
    outcome: str
    by_rule: dict[str, bool]
    metrics: dict[str, float]
    detail: dict[str, Any]
    warnings: list[str]
    model_usd: float | None
    judge_usd: float | None
    calls: NotRequired[list[CallView]]


def list_items(
    service: Service, run: Run, only: str | None = None, offset: int = 0, limit: int | None = None
) -> tuple[list[ItemView], int]:
    """A page of the run's results, and how many pass the filter."""
    chosen = [col(RunResult.run_id) == run.id, *_filter(only)]
    query = select(RunResult).where(*chosen).order_by(*IN_ORDER)
    with service.store.read() as session:
        if only == BADLY_FORMATTED:  # not in SQL: PostgreSQL cannot look into JSON that holds a NUL
            marks = query.with_only_columns(*IN_ORDER, col(RunResult.facts))
            rows = session.execute(marks, execution_options={"yield_per": 1000})
            found = [(run.id, *row[:3]) for row in rows if is_badly_formatted(_by_rule(row))]
            results, total = [session.get_one(RunResult, key) for key in found[offset:][:limit]], len(found)
        else:
            results = list(session.scalars(query.offset(offset).limit(limit)))
            total = session.scalar(select(func.count()).where(*chosen)) or 0
    positions = None if limit is None else {result.position for result in results}
    items = item_sets.load(service, run.set_id, positions)
    return [_view(result, items[result.position]) for result in results], total


def _filter(only: str | None) -> list[Any]:
    if only is None or only == BADLY_FORMATTED:
        return []
    if only not in FILTERS:
        raise InputError(unknown("filter", only, FILTERS))
    if only in ("right", "wrong"):
        return [col(RunResult.correct).is_(only == "right")]
    return [col(RunResult.outcome) == only]


def passes(only: str | None) -> Callable[[Mapping[str, Any]], bool]:
    """The filter of `list_items`, for items that are streamed."""
    _filter(only)
    if only == BADLY_FORMATTED:
        return lambda item: is_badly_formatted(item["by_rule"])
    return lambda item: only in (None, item["outcome"], {True: "right", False: "wrong"}.get(item["correct"]))


def is_badly_formatted(by_rule: Mapping[str, bool]) -> bool:
    return by_rule.get("tolerant", False) and not by_rule.get("strict", True)


def _by_rule(result: RunResult | Row[Any]) -> dict[str, bool]:
    return {rule: correct for rule, (correct, _) in result.facts.get("by_rule", {}).items()}


def open_item(service: Service, run: Run, item_id: str) -> list[ItemView]:
    """Every sample and part of one question, each with the calls behind it."""
    query = select(RunResult).where(col(RunResult.run_id) == run.id, col(RunResult.item_id) == item_id)
    with service.store.read() as session:
        results = list(session.scalars(query.order_by(*IN_ORDER)))
        keys = [key for result in results for used in result.calls.values() for key in used]
        calls = {call.key: call for call in session.scalars(select(Call).where(col(Call.key).in_(keys)))}
    if not results:
        raise NotFound(f"Run {run.id} has no result for the item {item_id!r}.")
    item = item_sets.load(service, run.set_id, [results[0].position])[results[0].position]
    views = [_view(result, item) for result in results]
    for view, result in zip(views, results, strict=True):
        view["calls"] = [
            _call_view(purpose, calls[key])
            for purpose, used in result.calls.items()
            for key in used
            if key in calls
        ]
    return views


def export_rows(service: Service, run: Run, what: Export) -> Iterator[dict[str, Any]]:
    """Streamed: memory does not grow with the run."""
    if what == "items":
        for items, stored in in_pieces(service, run, "model_usd", "judge_usd"):
            yield from (dict(_view(row, items[row.position])) for row in stored)
        return
    benchmark = benchmark_of(run)
    export = benchmark.export_answers if what == "answers" else benchmark.export_judgments
    export(recording_of(run, [], []))  # refuses a format that the benchmark lacks, even for an empty run
    for items, stored in in_pieces(service, run, "reply"):
        yield from export(recording_of(run, list(items.values()), stored))


def _view(result: RunResult | Row[Any], item: Item) -> ItemView:
    turns = item.data.get("turns", ())
    return ItemView(
        id=result.item_id,
        sample=result.sample,
        part=result.part,
        question=turns[result.part] if 0 < result.part < len(turns) else item.question,
        choices=list(item.choices),
        answer=item.answer,
        accepted=list(item.accepted),
        tags=dict(item.tags),
        response=result.response,
        extracted=result.extracted,
        correct=result.correct,
        score=result.score,
        outcome=result.outcome,
        by_rule=_by_rule(result),
        metrics=result.facts.get("metrics", {}),
        detail=result.detail,
        warnings=result.facts.get("warnings", []),
        model_usd=result.model_usd,
        judge_usd=result.judge_usd,
    )


def _call_view(purpose: str, call: Call) -> CallView:
    return CallView(
        purpose=purpose,
        model=call.model,
        request=call.request,
        text=call.text,
        reasoning=call.reasoning,
        finish=call.finish,
        note=call.note,
        served=call.served,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        latency=call.latency,
        cost_usd=call.cost_usd,
    )
