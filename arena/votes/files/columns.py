"""The quick way to read a table in memory: whole columns at a time, for flat and regular tables.

Anything else, a mistake included, is left to the row reader, which knows every layout and names the row.
"""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arena.ratings.table import Floats, Indexes, Labels, Votes, style_lead
from arena.ratings.winner import SCORES
from arena.votes.files.formats import layout
from arena.votes.files.labels import LONGEST_NAME, is_model_name, side_named
from arena_benchmarks.files.row import normalise
from arena_benchmarks.stats.style import FEATURES

_NAMES = ("model_a", "model_b", "winner")
_LABELS = {"voter": "voter", "question": "prompt", "category": "category", "language": "language"}
_STYLE = {f"{name}_{side}" for name in FEATURES for side in "ab"}


class _Irregular(Exception):
    pass


def read_columns(table: Mapping[str, Any]) -> Votes | None:
    columns = {normalise(name): cells for name, cells in table.items()}
    fields = layout(columns)
    known = {fields.get(field) for field in (*_NAMES, *_LABELS, "id", "turn", "time")} | _STYLE
    is_flat = known >= columns.keys() and fields.keys() >= set(_NAMES)
    try:
        return _read(columns, fields) if is_flat and len(columns) == len(table) else None
    except (_Irregular, pa.ArrowException, UnicodeError, OverflowError, TypeError, ValueError):
        return None


def _read(columns: Mapping[str, Any], fields: Mapping[str, str]) -> Votes:
    first, second, winners = (_labels(columns[fields[field]]) for field in _NAMES)
    models = sorted({*first.names, *second.names})
    sides = [side_named(label) for label in winners.names]
    if (
        not models
        or any(labels.codes.min() < 0 for labels in (first, second, winners))
        or max(map(len, models)) > LONGEST_NAME
        or None in sides
        or not set(models).isdisjoint(winners.names)
        or any("inconsistent" in label.casefold() for label in winners.names)
    ):
        raise _Irregular
    score = _spread(winners, pa.array([SCORES[side] for side in sides if side]))
    labels = {name: _labels(columns[fields[field]]) for field, name in _LABELS.items() if field in fields}
    if "judge" in fields and (
        fields["judge"] != fields.get("voter") or any(map(is_model_name, labels["voter"].names))
    ):
        raise _Irregular
    style = {name: _lead(columns, name) for name in FEATURES if {f"{name}_a", f"{name}_b"} <= columns.keys()}
    return Votes(
        models,
        _positions(first, models),
        _positions(second, models),
        score,
        np.broadcast_to(1.0, len(score)),
        {name: found for name, found in labels.items() if found.names},
        style,
        _seconds(columns[fields["time"]]) if "time" in fields else None,
    )


def _labels(cells: Any) -> Labels:
    array = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else pa.array(cells, from_pandas=True)
    coded = pc.dictionary_encode(array)
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    names = coded.dictionary.cast(pa.string()).to_pylist()
    if not all(map(_is_tidy, names)):
        raise _Irregular
    codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return Labels(codes.to_numpy(), names)


def _is_tidy(name: str) -> bool:
    """Whether the row reader would leave it as it is."""
    is_spaced_well = name.isprintable() and name.split(" ") == name.split()
    return is_spaced_well and unicodedata.is_normalized("NFC", name) and not re.fullmatch(r"\d+\.0", name)


def _positions(labels: Labels, models: list[str]) -> Indexes:
    position = {model: index for index, model in enumerate(models)}
    return _spread(labels, pa.array([position[name] for name in labels.names], pa.int32()))


def _spread(labels: Labels, per_name: pa.Array) -> Any:
    return per_name.take(labels.codes).to_numpy()  # NumPy would first copy the codes to 64 bits


def _seconds(cells: Any) -> Floats:
    seconds = np.asarray(cells)
    if seconds.dtype.kind not in "if" or not 1e8 < seconds.min() <= seconds.max() < 1e11:
        raise _Irregular
    return seconds.astype(float)


def _lead(columns: Mapping[str, Any], name: str) -> Floats:
    a, b = (np.asarray(columns[f"{name}_{side}"]) for side in "ab")
    if not all(side.dtype.kind in "iuf" and 0 <= side.min() <= side.max() < 2**31 for side in (a, b)):
        raise _Irregular
    return style_lead(a, b)
