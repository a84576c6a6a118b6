"""Reads the running counts of votes, which cost the same however many votes there are."""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Text, cast, func, select, type_coerce
from sqlmodel import col

from arena.errors import NotFound
from arena.service import Service
from arena.store.columns import AnyText
from arena.store.votes import HUMAN, ImportedFile, PairCount
from arena.versions import Version, label, labels, pick
from arena_benchmarks.errors import unknown

PEOPLE = Version(HUMAN)

_VOTES = col(PairCount.wins_a) + col(PairCount.wins_b) + col(PairCount.ties)
_BETWEEN = "\uffff|"  # AnyText stores no such text


class PairTally(NamedTuple):
    model_a: str  # the earlier name, whichever was shown first
    model_b: str
    wins_a: int
    wins_b: int
    ties: int


@dataclass(frozen=True)
class Pool:
    name: str
    votes: int  # by people, excluded ones too
    judges: dict[str, int]  # each judge's number of verdicts; as name@3f2a where it has several versions


class ModelVersions(dict[str, list[str]]):
    """The versions on record for each model in a pool, oldest first."""

    def label(self, model: str, version: str | None) -> str:
        """A battle that records no version is adopted by the model's first."""
        known = self.get(model)
        return label(model, version or known[0], known) if known else model


def pools(service: Service) -> list[Pool]:
    """Every pool that holds a vote, by name."""
    found = []
    for name, raters in sorted(_raters(service).items()):
        people, shown = raters.pop(PEOPLE, 0), labels(raters)
        judges = sorted(raters, key=lambda judge: judge.name)
        found.append(Pool(name, people, {shown[judge]: raters[judge] for judge in judges}))
    return found


def require_pool(service: Service, name: str) -> Pool:
    known = {pool.name: pool for pool in pools(service)}
    if name not in known:
        raise NotFound(unknown("pool with votes", name, known))
    return known[name]


def imports_of(service: Service, pool: str) -> frozenset[str]:
    with service.store.read() as session:
        return frozenset(session.scalars(select(col(ImportedFile.id)).filter_by(pool=pool)))


def raters_of(service: Service, pool: str) -> dict[Version, int]:
    """How many votes people and each version of each judge have in the pool, oldest first."""
    return _raters(service, col(PairCount.pool) == pool)[pool]


def judges_of(service: Service, pool: str) -> dict[Version, str]:
    """Each version of each judge that has verdicts in the pool, oldest first, with its label."""
    return labels(judge for judge in raters_of(service, pool) if judge != PEOPLE)


def find_judge(service: Service, pool: str, text: str | None) -> tuple[Version, str]:
    """The version that a name or `name@3f2a` means, and its label. With no name, people."""
    if not text:
        return PEOPLE, HUMAN
    known = judges_of(service, pool)
    if judge := pick(text, list(known)):
        return judge, known[judge]
    hint = "`arena judge` has a judge decide a pool's battles."
    raise NotFound(f"{unknown('judge', text, known.values())} {hint}")


def models_of(service: Service, pool: str) -> set[str]:
    in_pool = col(PairCount.pool) == pool
    sides = (PairCount.model_a, PairCount.model_b)
    return {model for side in sides for model, _ in _totals(service, [side], in_pool)}


def model_versions(service: Service, pool: str) -> ModelVersions:
    by: list[Any] = [PairCount.model_a, PairCount.version_a, PairCount.model_b, PairCount.version_b]
    recorded = (col(PairCount.version_a) > "") | (col(PairCount.version_b) > "")
    found = ModelVersions()
    for a, version_a, b, version_b, _ in _totals(service, by, col(PairCount.pool) == pool, recorded):
        for model, version in ((a, version_a), (b, version_b)):
            if version and version not in found.get(model, ()):
                found.setdefault(model, []).append(version)
    return found


def pair_counts(service: Service, pool: str, judge: Version = PEOPLE) -> list[PairTally]:
    """The votes that cleaning has not excluded, per unordered pair of models and of their versions."""
    return list(map(PairTally._make, zip(*pair_columns(service, pool, judge)[:5], strict=True)))


def pair_columns(service: Service, pool: str, judge: Version) -> list[list[Any]]:
    """The same, as one list for each field of PairTally, and two more for the models' versions."""
    # Every board reads these, so they come as one text. Thousands of rows take far longer, the more so while
    # a background refit competes for the interpreter between each two of them.
    names = (*PairTally._fields, "version_a", "version_b")
    cells: list[ColumnElement[str]] = [cast(getattr(PairCount, name), Text) for name in names]
    row = reduce(lambda left, right: left + _BETWEEN + right, cells)
    query = select(type_coerce(func.aggregate_strings(row, _BETWEEN), AnyText)).select_from(PairCount)
    with service.store.read() as session:
        text = session.scalar(query.where(_by(pool, judge), col(PairCount.excluded) == "", _VOTES > 0))
    found = text.split(_BETWEEN) if text else []
    columns = [found[place :: len(names)] for place in range(len(names))]
    return [*columns[:2], *(list(map(int, column)) for column in columns[2:5]), *columns[5:]]


def excluded_counts(service: Service, pool: str, judge: Version = PEOPLE) -> dict[str, int]:
    """How many votes are left out, by reason."""
    marked = _totals(service, [PairCount.excluded], _by(pool, judge), col(PairCount.excluded) > "")
    return {reason: int(votes) for reason, votes in sorted(marked)}


def _by(pool: str, judge: Version) -> ColumnElement[bool]:
    is_judge = (col(PairCount.judge) == judge.name) & (col(PairCount.judge_version) == judge.hash)
    return (col(PairCount.pool) == pool) & is_judge


def _raters(service: Service, *conditions: ColumnElement[bool]) -> dict[str, dict[Version, int]]:
    found: dict[str, dict[Version, int]] = defaultdict(dict)
    by = [PairCount.pool, PairCount.judge, PairCount.judge_version]
    for pool, judge, version, votes in _totals(service, by, *conditions):
        found[pool][Version(judge, version)] = int(votes)
    return found


def _totals(service: Service, by: list[Any], *conditions: ColumnElement[bool]) -> list[Any]:
    """In the order in which the groups began."""
    total = func.sum(_VOTES)
    query = select(*by, total).where(*conditions).group_by(*by).having(total > 0)
    with service.store.read() as session:
        return list(session.connection().execute(query.order_by(func.min(PairCount.since), *by)))
