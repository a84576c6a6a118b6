"""Turns a file, or a table in memory, into votes as arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from arena.ratings.table import Votes, collect
from arena.votes.ballot import Ballot
from arena.votes.files.formats import VoteFile
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.json_rows import object_rows
from arena_benchmarks.files.row import Source

_ROWS_AT_ONCE = 2000
_FIELDS = ("model_a", "model_b", "winner", "count", "time", "style_a", "style_b")
_LABELS = ("voter", "judge", "category", "language", "excluded")


class DataFrame(Protocol):
    """As of pandas, polars or pyarrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


VoteTable = str | os.PathLike[str] | DataFrame | Mapping[str, Any] | Iterable[Mapping[str, Any]]


def read_table(table: Any, is_judged: bool) -> tuple[Votes, list[str]]:
    """The votes, and warnings about their source."""
    if isinstance(table, str | os.PathLike):
        file = VoteFile.at(Path(table))
    else:
        if (columns := _columns(table)) is not None:
            from arena.votes.files.columns import read_columns

            if votes := read_columns(columns):
                return votes, []
            table = _rows(columns)
        if not isinstance(table, Iterable):
            raise InputError(
                "Give the votes as a path, a DataFrame, a mapping of columns or a list of dicts."
            )
        objects = enumerate(map(_plain, table), 1)
        file = VoteFile(object_rows(objects, Source("The table")), "The table")
    votes = collect(_batches(iter(file)))
    suspect = [f"These look like a judge's verdicts, not people's votes: {file.judge_sign}."]
    return votes, file.warnings + (suspect if file.judge_sign and not is_judged else [])


def _columns(table: Any) -> dict[str, Any] | None:
    if hasattr(table, "columns"):
        columns = {str(name): table[name] for name in getattr(table, "column_names", table.columns)}
    elif isinstance(table, Mapping):
        columns = {str(name): column for name, column in table.items()}
    else:
        return None
    is_listed = all(hasattr(cells, "__len__") and not isinstance(cells, str) for cells in columns.values())
    if not is_listed or len({len(cells) for cells in columns.values()}) > 1:
        raise InputError("Each column of the table must be a list, and all of them as long as each other.")
    return columns


def _rows(columns: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    lists = [cells.to_pylist() if hasattr(cells, "to_pylist") else cells for cells in columns.values()]
    return (dict(zip(columns, cells, strict=True)) for cells in zip(*lists, strict=True))


def _plain(value: Any) -> Any:
    """As a JSON file would hold it, with None for NumPy's and pandas's blanks."""
    if type(value) is str:
        return value
    if isinstance(value, Mapping):
        return {str(name): _plain(cell) for name, cell in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(cell) for cell in value]
    if type(value).__name__ == "NAType" or value != value:
        return None
    return value.item() if isinstance(value, np.generic) else value


def _batches(ballots: Iterator[Ballot]) -> Iterator[dict[str, Sequence[Any]]]:
    while batch := list(islice(ballots, _ROWS_AT_ONCE)):
        columns: dict[str, Sequence[Any]] = {"prompt": [ballot.question for ballot in batch]}
        yield columns | {name: [getattr(ballot, name) for ballot in batch] for name in _FIELDS + _LABELS}
