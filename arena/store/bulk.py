"""Reads and writes millions of rows as columns, so that no row becomes an object."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Dialect,
    Select,
    String,
    Table,
    Text,
    TypeDecorator,
    cast,
    func,
    type_coerce,
)

from arena.store.columns import AnyText
from arena.store.database import Store

IDS_AT_ONCE = 50_000
_BETWEEN, _NULL = "\uffff,", "\uffff?"  # which AnyText never stores
_MAX_CELLS = 32_766  # that SQLite binds to one statement
_CACHE_KB = 200_000  # a join on hashes reads their index in random order


def read_columns(
    store: Store, rows: Select[Any], columns: Mapping[str, Any]
) -> Iterator[dict[str, list[Any]]]:
    """Batches, in order of the whole number that `rows` selects, which they hold as `ids`.

    A column holds texts, whole numbers or JSON, which the database joins into one text. One that is null
    throughout a batch is left out of it.
    `rows` may use the parameter `first`, which is set to each batch's first id.
    """
    ids = rows.selected_columns[0]
    columns = {"ids": ids, **columns}
    with_gaps: set[str] = set()  # joining skips nulls, so these need a mark for them

    def read(connection: Connection, first: int) -> dict[str, list[Any]]:
        joined = (_joined(column, name in with_gaps) for name, column in columns.items())
        query = rows.with_only_columns(*joined).where(ids.between(first, first + IDS_AT_ONCE - 1))
        found = zip(columns, connection.execute(query, {"first": first}).one(), strict=True)
        batch = {name: _parted(text, columns[name], store) for name, text in found if text is not None}
        if short := {name for name in batch if len(batch[name]) != len(batch["ids"])}:
            assert with_gaps.isdisjoint(short)
            with_gaps.update(short)
            return read(connection, first)
        return batch

    with _one_view(store) as connection:
        last = -1
        while (first := connection.scalar(rows.where(ids > last).order_by(ids).limit(1))) is not None:
            batch, last = read(connection, first), first + IDS_AT_ONCE - 1
            if batch["ids"] != sorted(batch["ids"]):
                order = sorted(range(len(batch["ids"])), key=batch["ids"].__getitem__)
                batch = {name: [cells[at] for at in order] for name, cells in batch.items()}
            yield batch


def raw_inserts(
    table: Table, columns: Mapping[str, tuple[Any, ...]], dialect: Dialect
) -> list[tuple[str, Any]]:
    """Statements with their values, for the driver itself: binding row by row takes far longer."""
    used = {
        name: _bound(table.c[name], cells, dialect)
        for name, cells in columns.items()
        if cells.count(None) < len(cells)
    }
    into = f"INSERT INTO {table.name} ({', '.join(used)}) VALUES "
    rows = list(zip(*used.values(), strict=True))
    if dialect.name != "sqlite":
        return [(f"{into}({', '.join(['%s'] * len(used))})", rows)]
    # Few statements, since after each a thread must wait for the interpreter.
    slots, most = f"({', '.join('?' * len(used))})", _MAX_CELLS // len(used)
    parts = (rows[start : start + most] for start in range(0, len(rows), most))
    return [(into + ", ".join([slots] * len(some)), tuple(chain(*some))) for some in parts]


def _bound(column: Column[Any], cells: tuple[Any, ...], dialect: Dialect) -> Iterable[Any]:
    is_plain = isinstance(column.type, AnyText) and "".join(filter(None, cells)).isprintable()
    bind = column.type.dialect_impl(dialect).bind_processor(dialect)
    return cells if bind is None or is_plain else map(bind, cells)


def _is_text(column: Any) -> bool:
    return isinstance(column.type.impl if isinstance(column.type, TypeDecorator) else column.type, String)


def _joined(column: Any, has_gaps: bool) -> Any:
    between, null = (_BETWEEN, _NULL) if _is_text(column) else (",", "null")
    text = type_coerce(column, Text) if _is_text(column) else cast(column, Text)
    return func.aggregate_strings(func.coalesce(text, null) if has_gaps else text, between)


def _parted(text: str, column: Any, store: Store) -> list[Any]:
    if not _is_text(column):
        return json.loads(f"[{text}]")
    cells = text.split(_BETWEEN)
    if text.count(_BETWEEN[0]) < len(cells):  # nothing is escaped or null
        return cells
    plain = AnyText().process_result_value
    return [None if cell == _NULL else plain(cell, store.engine.dialect) for cell in cells]


@contextmanager
def _one_view(store: Store) -> Iterator[Connection]:
    with store.plain_errors(), store.engine.connect() as connection:
        if not store.is_sqlite:
            yield connection.execution_options(isolation_level="REPEATABLE READ")
            return
        connection.detach()  # so that its cache goes with it
        connection.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KB}")
        yield connection
