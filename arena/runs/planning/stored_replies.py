"""An ended run's replies, to be graded anew. They may be long, so they stay in the database until needed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import select
from sqlmodel import col

from arena.errors import Conflict
from arena.runs import queries, rows
from arena.service import Service
from arena.store.runs import Run, RunResult
from arena_benchmarks.records import Outcome
from arena_judges.chat import Reply

Key = tuple[str, int]  # an item's id, and the sample


class StoredReplies(Mapping[Key, Sequence[Reply]]):
    def __init__(self, service: Service, run: Run, expected: Iterable[Key]) -> None:
        """An `expected` one that the run never got an answer to has no parts, which keeps it open."""
        self._service, self._run = service, run
        self.answered: dict[Key, int] = {}  # each with its position
        ended = set()
        columns = (RunResult.item_id, RunResult.sample, RunResult.part, RunResult.position, RunResult.outcome)
        query = select(*map(col, columns), col(RunResult.response).is_not(None).label("has_reply"))
        with service.store.read() as session:
            for row in session.execute(query.filter_by(run_id=run.id).order_by(*queries.IN_ORDER)):
                if row.has_reply and not row.part:
                    self.answered[row.item_id, row.sample] = row.position
                if row.outcome != Outcome.FAILED.value:
                    ended.add((row.item_id, row.sample))
        self._open = dict.fromkeys(key for key in expected if key not in ended and key not in self.answered)

    def __len__(self) -> int:
        return len(self._open) + len(self.answered)

    def __iter__(self) -> Iterator[Key]:
        yield from self._open
        yield from self.answered

    def __getitem__(self, key: Key) -> Sequence[Reply]:
        if key in self._open:
            return []
        query = select(RunResult).filter_by(run_id=self._run.id, position=self.answered[key], sample=key[1])
        with self._service.store.read() as session:
            return _parts(session.scalars(query.order_by(col(RunResult.part))))

    def items(self) -> Iterator[tuple[Key, Sequence[Reply]]]:  # type: ignore[override]
        """In one pass."""
        yield from ((key, []) for key in self._open)
        stored, left = queries.result_rows(self._service, self._run, "response", "reply"), len(self.answered)
        for key, parts in groupby(stored, attrgetter("item_id", "sample")):
            if key in self.answered and (replies := _parts(parts)):
                left -= 1
                yield key, replies
        if left:
            raise Conflict(f"Run {self._run.id} was resumed or deleted meanwhile. Try again.")


def _parts(stored: Iterable[Any]) -> list[Reply]:
    """Up to the first that has no reply."""
    replies: list[Reply] = []
    for row in stored:
        if row.part == len(replies) and (reply := rows.reply_of(row)) is not None:
            replies.append(reply)
    return replies
