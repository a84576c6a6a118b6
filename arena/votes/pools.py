"""Lists the pools, and deletes one, an import or a judge's verdicts. Paid calls stay in the books."""

from collections import Counter, defaultdict
from contextlib import nullcontext
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import aliased
from sqlmodel import Session, col
from typing_extensions import TypedDict

from arena.errors import InputError, NotFound
from arena.service import Service
from arena.store.votes import HUMAN, Battle, Fingerprint, ImportedFile, PairCount, Vote
from arena.versions import Version
from arena.votes.counts import PEOPLE, find_judge, judges_of, pools, require_pool
from arena.votes.phrases import votes_and_verdicts
from arena.votes.reading import cast_by
from arena.votes.unfinished import alone
from arena.votes.writing import delete_votes
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few, unknown


class ImportView(TypedDict):
    id: str
    file: str | None  # its name, for callers with a key
    votes: int  # that it added
    created_at: float


class PoolView(TypedDict):
    name: str
    votes: int  # by people, excluded ones too
    judges: dict[str, int]  # verdicts, by judge; as name@3f2a where it has several versions
    imports: list[ImportView]  # oldest first


class PoolList(TypedDict):
    pools: list[PoolView]


class Deletion(TypedDict):
    """What was deleted or, in a preview, would be."""

    deleted: bool
    conclusion: str
    pool: str
    votes: int  # by people
    judges: dict[str, int]  # verdicts, by judge
    battles: int
    imports: list[str]
    spent_usd: float  # on these verdicts, where it is known
    warnings: list[str]  # what depends on it


def list_pools(service: Service, private: bool = True) -> PoolList:
    imports = defaultdict(list)
    with service.store.read() as session:
        for one in session.scalars(select(ImportedFile).order_by(col(ImportedFile.created_at))):
            file = one.file if private else None
            imports[one.pool].append(
                ImportView(id=one.id, file=file, votes=one.votes, created_at=one.created_at)
            )
    return PoolList(
        pools=[
            PoolView(name=pool.name, votes=pool.votes, judges=pool.judges, imports=imports[pool.name])
            for pool in pools(service)
        ]
    )


def delete_from_pool(
    service: Service, pool: str, judge: str | None = None, import_id: str | None = None, *, preview: bool
) -> Deletion:
    """The whole pool, unless a judge (its newest version, or `name@3f2a`) or an import is named."""
    require_pool(service, pool)
    if "" in (judge, import_id):
        raise InputError("The judge or import is blank. Name one, or leave it out to delete the whole pool.")
    judges = judges_of(service, pool)
    chosen = cast_by(pool, find_judge(service, pool, judge)[0]) if judge else col(Vote.pool) == pool
    store = service.store
    with nullcontext() if preview else alone(store), store.read() if preview else store.write() as session:
        files = {one.id: one for one in session.scalars(select(ImportedFile).filter_by(pool=pool))}
        if import_id:
            if import_id not in files:
                raise NotFound(unknown(f"import in the pool {pool}", import_id, files))
            chosen &= col(Vote.import_id) == import_id
            if not judge:
                chosen |= _judged_only_for(pool, import_id)
        kept = (col(Vote.pool) == pool) & ~func.coalesce(chosen, False)
        left = set(session.scalars(select(col(Vote.import_id)).where(kept).distinct()))
        gone = [file for file in files.values() if file.id not in left]
        found = _describe(session, pool, chosen, kept, judges, gone)
        if not preview:
            _delete(session, pool, chosen if left else None, found["imports"])
    what = votes_and_verdicts(found["votes"], found["judges"])
    found["conclusion"] = f"{'This would delete' if preview else 'Deleted'} {what} from the pool {pool}."
    found["deleted"] = not preview
    return found


def _judged_only_for(pool: str, import_id: str) -> ColumnElement[bool]:
    """The verdicts that `arena judge` gave on battles which nothing but this import brought."""
    other = aliased(Vote)
    brought = select(col(other.battle_id)).where(
        col(other.pool) == pool,
        col(other.judge_version).is_(None),
        col(other.import_id).is_distinct_from(import_id),
    )
    is_ours = (col(Vote.pool) == pool) & col(Vote.judge_version).is_not(None)
    return is_ours & ~brought.where(col(other.battle_id) == Vote.battle_id).exists()


def _describe(
    session: Session,
    pool: str,
    chosen: ColumnElement[bool],
    kept: ColumnElement[bool],
    judges: dict[Version, str],
    files: list[ImportedFile],
) -> Deletion:
    by: list[Any] = [Vote.judge, Vote.judge_version]
    sums = select(*by, func.sum(Vote.count), func.sum(Vote.cost_usd)).where(chosen).group_by(*by)
    votes: Counter[str] = Counter()
    usd = 0.0
    for judge, version, number, cost in session.execute(sums):
        votes[judges.get(Version(judge, version or ""), judge)] += int(number)
        usd += cost or 0.0
    staying = {
        Version(judge, version or "")
        for judge, version in session.execute(select(*by).where(kept).distinct())
    }
    battles = session.execute(select(func.count()).where(col(Battle.pool) == pool)).scalar_one()
    battles -= session.execute(select(func.count(col(Vote.battle_id).distinct())).where(kept)).scalar_one()

    fate = "change" if staying else "go with it"
    warnings = [f"The leaderboards and the reports of {pool} {fate}."]
    if votes[HUMAN] and staying and PEOPLE not in staying:
        names = first_few(judges.get(judge, judge.name) for judge in sorted(staying))
        warnings.append(f"No human vote is left to check the verdicts of {names} against.")
    if usd:
        warnings.append(
            f"These verdicts cost {dollars(usd)}, which stays in the money spent. Their calls stay stored, "
            "so the same judge decides the same battles again for nothing."
        )
    if staying and (replaced := sum(file.replaced for file in files)):
        warnings.append(f"The {count(replaced, 'verdict')} that these replaced do not come back.")
    return Deletion(
        deleted=False,
        conclusion="",
        pool=pool,
        votes=votes.pop(HUMAN, 0),
        judges=dict(votes),
        battles=battles,
        imports=[file.id for file in files],
        spent_usd=usd,
        warnings=warnings,
    )


def _delete(session: Session, pool: str, chosen: ColumnElement[bool] | None, imports: list[str]) -> None:
    counts = delete(PairCount).filter_by(pool=pool)
    connection = session.connection()
    if chosen is None:
        connection.execute(delete(Vote).filter_by(pool=pool))
        connection.execute(counts)
    else:
        delete_votes(session, filter(None, connection.scalars(select(col(Vote.id)).where(chosen)).all()))
        connection.execute(counts.filter_by(wins_a=0, wins_b=0, ties=0))
    has_vote = exists().where(col(Vote.battle_id) == Battle.id)
    connection.execute(delete(Battle).where(col(Battle.pool) == pool, ~has_vote))
    connection.execute(delete(Fingerprint).where(col(Fingerprint.import_id).in_(imports)))
    connection.execute(delete(ImportedFile).where(col(ImportedFile.id).in_(imports)))
