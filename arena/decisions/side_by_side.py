"""Two runs' answers to the same questions, a few at a time, so that memory does not grow with the runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from sqlalchemy import select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.decisions.pairing import Lineup, Scored, line_up
from arena.findings.document import covering
from arena.runs import item_sets
from arena.runs.queries import IN_ORDER, REPLIES_AT_ONCE
from arena.service import Service
from arena.store.runs import Run, RunResult
from arena.wording import clipped

MAX_ITEMS = 200
MAX_REPLY = 10_000  # characters. The item's own page has all of a longer one.
BETWEEN_REPLIES = "\n\n⁂\n\n"
Ahead = Literal["a", "b"]  # the side that did better on a question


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


def differences(
    service: Service, lineup: Lineup, only: Ahead | None = None, offset: int = 0, limit: int = MAX_ITEMS
) -> list[Difference]:
    """The questions where the two differ, the widest gaps first."""
    gaps = _gaps(lineup, only)
    widest = sorted(filter(gaps.get, gaps), key=lambda item_id: -abs(gaps[item_id]))
    return list(_answers(service, lineup, widest[offset:][:limit], MAX_REPLY))


def compared_rows(
    service: Service, first: Run, second: Run, rule: str | None, only: Ahead | None
) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """What a file of the comparison covers, and a row for each shared question, with the whole replies."""
    lineup = line_up(service, [first, second], rule)
    rule, gaps = next(iter(lineup.by_rule)) or None, _gaps(lineup, only)
    which = f"only where {only.upper()} did better" if only else "all shared questions"
    covers: dict[str, Any] = {"benchmark": first.benchmark, "rule": rule, "covers": which}
    named = {run["id"]: run for run in covering(runs=[first, second])["runs"]}
    for side, run in (("a", named[first.id]), ("b", named[second.id])):
        covers |= {f"run_{side}": run["id"], f"model_{side}": run["model"], f"version_{side}": run["version"]}
    scope = [f"comparison-{first.id}-{second.id}", *([f"rule {rule}"] if rule else []), *[which] * bool(only)]
    rows = ({**row, "gap": gaps[row["id"]], **covers} for row in _answers(service, lineup, list(gaps)))
    return [*scope, second.model, "against", first.model, "on", first.benchmark], rows


def _gaps(lineup: Lineup, only: Ahead | None) -> dict[str, float]:
    a, b = lineup.chosen
    gaps = {item_id: b.scores[item_id] - score for item_id, score in a.scores.items()}
    return {key: gap for key, gap in gaps.items() if not only or (gap > 0 if only == "b" else gap < 0)}


def _answers(
    service: Service, lineup: Lineup, item_ids: Sequence[str], longest: int | None = None
) -> Iterator[Difference]:
    (a, b), keyed = lineup.chosen, lineup.edits.keyed
    places = {side.run.id: _positions(service, side) for side in (a, b)}
    for start in range(0, len(item_ids), REPLIES_AT_ONCE):
        some = item_ids[start : start + REPLIES_AT_ONCE]
        at = {run_id: [found[item_id] for item_id in some] for run_id, found in places.items()}
        items = item_sets.load(service, keyed.set_id, at[keyed.id])
        texts_a, texts_b = (_responses(service, side.run, at[side.run.id], longest) for side in (a, b))
        for item_id, position, text_a, text_b in zip(some, at[keyed.id], texts_a, texts_b, strict=True):
            yield Difference(
                id=item_id,
                question=items[position].question,
                answer=items[position].answer,
                score_a=a.scores[item_id],
                score_b=b.scores[item_id],
                extracted_a=a.answers[item_id],
                extracted_b=b.answers[item_id],
                response_a=text_a,
                response_b=text_b,
            )


def _positions(service: Service, side: Scored) -> dict[str | None, int]:
    query = select(col(RunResult.item_id), col(RunResult.position)).filter_by(run_id=side.run.id)
    with service.store.read() as session:
        return {side.id_of(item_id): position for item_id, position in session.execute(query)}


def _responses(service: Service, run: Run, positions: Sequence[int], longest: int | None) -> list[str]:
    query = select(col(RunResult.position), col(RunResult.response)).filter_by(run_id=run.id)
    query = query.where(col(RunResult.position).in_(positions), col(RunResult.response).is_not(None))
    texts: dict[int, list[str]] = defaultdict(list)
    with service.store.read() as session:
        for position, response in session.execute(query.order_by(*IN_ORDER)):
            texts[position].append(clipped(response, longest) if longest else response)
    return [BETWEEN_REPLIES.join(texts[position]) for position in positions]
