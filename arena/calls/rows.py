"""Reads and writes the calls table."""

import time
import uuid
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, select, true, update
from sqlmodel import Session, col

from arena.calls.budget import settle
from arena.store.calls import Call
from arena.store.database import Store
from arena_judges.chat import Reply, Usage, known_sum

_ALL_BUT_REQUEST = [column for column in Call.metadata.tables["calls"].columns if column.name != "request"]
_COUNTED = {"preserve_rowcount": True}
# Blocks and hollow replies of the first release. They are asked again, and then lose the mark and the key.
DOUBTFUL = col(Call.doubtful) == true()


_KEYS: Any = bindparam("keys", expanding=True)
_FIND = select(*_ALL_BUT_REQUEST).where(
    col(Call.key).in_(_KEYS) | (col(Call.replaces).in_(_KEYS) & ~col(Call.key).contains("~"))
)


class Paid(NamedTuple):
    row: dict[str, Any]
    hold_id: str | None = None


def total_cost(costs: Iterable[float | None]) -> float | None:
    return known_sum([0.0, *costs])


def with_room(reply: Reply, purpose: str, asked: int, limit: int | None) -> Reply:
    """Records a raised limit. An answer that made use of it has left the benchmark's protocol."""
    if (limit or 0) <= asked:
        return reply
    departs = purpose == "answer" and (reply.usage.output_tokens or 0) > asked
    dropped = tuple(dict.fromkeys([*reply.dropped, "max_tokens"])) if departs else reply.dropped
    return replace(reply, limit=limit, dropped=dropped)


def call_row(
    key: str,
    model: str,
    purpose: str,
    run_id: str | None,
    request: dict[str, Any],
    reply: Reply,
    replaces: str | None = None,
) -> dict[str, Any]:
    return {
        "key": key,
        "model": model,
        "purpose": purpose,
        "run_id": run_id,
        "request": request,
        "text": reply.text,
        "reasoning": reply.reasoning,
        "finish": reply.finish,
        "top_logprobs": reply.top_logprobs and dict(reply.top_logprobs),
        "dropped": list(reply.dropped),
        "input_tokens": reply.usage.input_tokens,
        "cached_tokens": reply.usage.cached_tokens,
        "output_tokens": reply.usage.output_tokens,
        "reasoning_tokens": reply.usage.reasoning_tokens,
        "latency": reply.latency,
        "cost_usd": reply.cost_usd,
        "created_at": time.time(),
        "cache_write_tokens": reply.usage.cache_write_tokens,
        "tier": reply.usage.tier,
        "served": reply.served,
        "fingerprint": reply.fingerprint,
        "note": reply.note,
        "token_limit": reply.limit,
        "replaces": replaces,
    }


def spare_key(key: str) -> str:
    """For a reply that was paid for, so it stays in the books, but that must not be found."""
    return f"{key}~{uuid.uuid4().hex[:8]}"


def _reply(row: Row[Any]) -> Reply:
    counts = row.input_tokens, row.output_tokens, row.cached_tokens, row.reasoning_tokens
    usage = Usage(*counts, row.cache_write_tokens, row.tier)
    return Reply(
        row.text,
        row.finish,
        row.reasoning,
        usage,
        row.top_logprobs,
        tuple(row.dropped),
        row.latency,
        row.cost_usd,
        row.served,
        row.fingerprint,
        row.note,
        row.token_limit,
    )


def _by_key(keys: Iterable[str]) -> Any:
    return select(*_ALL_BUT_REQUEST).where(col(Call.key).in_(keys))


def find_replies(store: Store, keys: list[str]) -> list[tuple[str, Reply] | None]:
    """Each reply with the key that it is stored under. Of those that were asked afresh, the newest counts."""
    with store.read() as session:
        rows = session.connection().execute(_FIND, {"keys": keys}).all()
    found = {}
    for row in sorted(rows, key=lambda row: row.created_at):
        if not row.doubtful:
            found[row.key] = found[row.replaces or row.key] = row.key, _reply(row)
    return [found.get(key) for key in keys]


def _gives_way(stored: Row[Any], row: dict[str, Any]) -> bool:
    had_less_room = stored.finish == "length" and (stored.token_limit or 0) < (row["token_limit"] or 0)
    return stored.doubtful or had_less_room


def store_calls(store: Store, calls: list[Paid]) -> list[Reply | None]:
    with store.transaction() as connection:
        return write_calls(store, connection, calls)


def write_calls(store: Store, connection: Connection, calls: list[Paid]) -> list[Reply | None]:
    """Store the calls and settle their holds. Gives the earlier reply wherever another process was first."""
    insert = store.insert(Call).on_conflict_do_nothing()
    earlier: dict[str, Reply] = {}
    rows = {call.row["key"]: call.row for call in calls}
    # With RETURNING, each size of batch would be a large statement of its own in SQLite's cache.
    stored = connection.execute(insert, list(rows.values()), execution_options=_COUNTED).rowcount
    if stored != len(rows):
        for first in connection.execute(_by_key(rows)).all():
            row = rows[first.key]
            if first.created_at == row["created_at"]:  # our own write
                continue
            retire = update(Call).filter_by(key=first.key, created_at=first.created_at)
            retire = retire.values(key=spare_key(first.key), doubtful=False)
            if not _gives_way(first, row):
                earlier[first.key] = _reply(first)
            elif connection.execute(retire).rowcount:  # else another process has just replaced it
                connection.execute(insert, row)
                continue
            connection.execute(insert, row | {"key": spare_key(first.key)})
    for call in calls:
        if call.hold_id:
            settle(connection, call.hold_id, call.row["cost_usd"])
    return [earlier.get(call.row["key"]) for call in calls]


def blank_calls(session: Session, keys: Iterable[str]) -> int:
    """Each call gets a new key, so that its empty reply is never found and reused."""
    blank = update(Call).values(request={}, text="", reasoning="", note="", top_logprobs=None, replaces=None)
    return sum(
        session.exec(blank.where(col(Call.key) == key).values(key=f"deleted~{uuid.uuid4().hex}")).rowcount
        for key in keys
    )
