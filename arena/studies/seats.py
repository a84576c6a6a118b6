"""Who has which task. Each has one seat for each of its raters, so it can never get a vote too many."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, select
from sqlmodel import Session, col

from arena.errors import NotFound
from arena.store.studies import Assignment, Study


def get_study(session: Session, name: str, *, lock: bool = False) -> Study:
    """Every change to its seats is made under this lock, so it holds across replicas."""
    study = session.get(Study, name, with_for_update={"key_share": True} if lock else None)
    if study is None:
        raise NotFound(f"There is no study {name[:60]!r}. `arena study list` lists them.")
    return study


class Seats:
    """A study's seats at one moment."""

    def __init__(self, session: Session, study: Study) -> None:
        names = ("id", "task", "seat", "voter", "held_until", "skipped", "vote_id")
        query = select(*(getattr(Assignment, name) for name in names))
        self.rows = session.execute(query.where(col(Assignment.study) == study.name)).all()
        self.study, self.now = study, time.time()
        self.votes = sum(row.vote_id is not None for row in self.rows)
        self._seated: dict[int, dict[int, Row[Any]]] = defaultdict(dict)
        for row in self.rows:
            if row.seat is not None:
                self._seated[row.task][row.seat] = row

    def is_held(self, row: Row[Any]) -> bool:
        return row.seat is not None and row.vote_id is None and row.held_until > self.now

    def of(self, voter: str) -> list[Row[Any]]:
        return [row for row in self.rows if row.voter == voter]

    def in_hand(self, voter: str) -> str | None:
        """What they were last shown and have not dealt with, unless its seat has passed to someone else."""
        theirs = [row for row in self.of(voter) if row.seat is not None and row.vote_id is None]
        return max(theirs, key=lambda row: row.held_until).id if theirs else None

    def lacking_votes(self) -> set[int]:
        return {
            task
            for task in range(len(self.study.tasks or ()))
            if sum(row.vote_id is not None for row in self._seated[task].values()) < self.study.raters
        }

    def best_free(self, voter: str, *, skipped: bool) -> tuple[int, int, str | None] | None:
        """A task, its seat, and the assignment that has let that seat lapse, if any."""
        skips = {row.task: row.held_until for row in self.of(voter) if row.skipped}
        barred = {row.task for row in self.of(voter) if row.vote_id} | set(() if skipped else skips)
        best = min(self._free(barred), key=lambda free: (skips.get(free[2], 0), free), default=None)
        if best is None:
            return None
        *_, task, seat = best
        return task, seat, self._seated[task][seat].id if seat in self._seated[task] else None

    def _free(self, barred: set[int]) -> Iterator[tuple[int, bool, int, int]]:
        """The least rated go first. Of those, lapsed seats go last, as their raters may only be slow."""
        for task in set(range(len(self.study.tasks or ()))) - barred:
            seated = self._seated[task]
            taken = {seat for seat, row in seated.items() if row.vote_id or self.is_held(row)}
            if len(taken) < self.study.raters:
                seat = next(seat for seat in range(self.study.raters) if seat not in taken)
                yield len(taken), seat in seated, task, seat
