"""Votes as arrays: what every rating method takes."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.ratings.winner import SCORES, SIDE_SCORES
from arena_benchmarks.errors import TooLarge
from arena_benchmarks.stats.style import FEATURES

Floats = NDArray[np.float64]
Indexes = NDArray[np.integer]

LABELS = ("voter", "prompt", "category", "language", "excluded", "judge")
MAX_MODELS = 2000


@dataclass(frozen=True)
class Labels:
    """A column of texts, as positions in `names`. -1 stands for none."""

    codes: Indexes
    names: Sequence[str]

    def among(self, wanted: Iterable[str]) -> NDArray[np.bool_]:
        chosen = set(wanted)
        return np.isin(self.codes, [code for code, name in enumerate(self.names) if name in chosen])


@dataclass(frozen=True)
class Votes:
    models: list[str]
    a: Indexes  # the model shown first, as a position in `models`
    b: Indexes
    score: Floats  # 1 where a won, 0 where b won, 0.5 for a tie
    count: Floats  # how many like votes the row stands for
    labels: dict[str, Labels] = field(default_factory=dict)  # those of LABELS that are known
    style: dict[str, Floats] = field(default_factory=dict)  # a's lead in each feature; NaN where unknown
    time: Floats | None = None  # Unix seconds; NaN where unknown
    ids: NDArray[np.int64] | None = None  # of stored votes

    def __post_init__(self) -> None:
        if len(self.models) > MAX_MODELS:
            raise TooLarge(
                f"These votes name {len(self.models):,} models, and at most {MAX_MODELS:,} can be rated. "
                "Check that the model columns hold names, not answers."
            )

    @classmethod
    def from_counts(cls, columns: Sequence[Sequence[Any]]) -> "Votes":
        """From columns of model a, model b, a's wins, b's wins and ties. The pairs may come in any order."""
        models = sorted({*columns[0], *columns[1]})
        position = {model: index for index, model in enumerate(models)}
        a, b = (np.fromiter(map(position.__getitem__, names), np.intp) for names in columns[:2])
        order = np.argsort(a * len(models) + b, kind="stable")
        return cls._from_tallies(models, a[order], b[order], np.array(columns[2:], float)[:, order])

    @classmethod
    def _from_tallies(cls, models: list[str], a: Indexes, b: Indexes, tallies: Floats) -> "Votes":
        outcome, pair = np.nonzero(tallies)
        return cls(models, a[pair], b[pair], np.array(SIDE_SCORES)[outcome], tallies[outcome, pair])

    @property
    def total(self) -> int:
        return round(self.count.sum())

    def per_model(self, values: Floats) -> Floats:
        """For each model, the sum of `values` over the votes that it took part in."""
        size = len(self.models)
        return np.bincount(self.a, values, size) + np.bincount(self.b, values, size).astype(float)

    def tallies(self) -> Floats:
        """[outcome, a, b]: the number of votes that a won, that b won and that were tied."""
        size = len(self.models)
        totals = np.zeros(3 * size * size)
        for rows in self.slices():
            outcome = np.add(self.score[rows] <= 0.5, self.score[rows] == 0.5, dtype=np.int32)
            cell = (outcome * size + self.a[rows]) * size + self.b[rows]
            totals += np.bincount(cell, self.count[rows], len(totals))
        return totals.reshape(3, size, size)

    def slices(self) -> Iterator[slice]:
        """With millions of votes, fresh memory for whole columns costs more than the arithmetic."""
        step = max(2**16, 3 * len(self.models) ** 2)
        return (slice(start, start + step) for start in range(0, len(self.a), step))

    def collapsed(self) -> "Votes":
        """One row per pair and outcome, which is all that a plain fit needs."""
        tallies = self.tallies()
        a, b = np.nonzero(tallies.any(axis=0))
        return self._from_tallies(self.models, a, b, tallies[:, a, b])

    def where(self, kept: NDArray[np.bool_]) -> "Votes":
        """The rows that are kept, with the same list of models."""
        if kept.all():
            return self
        return Votes(
            self.models,
            self.a[kept],
            self.b[kept],
            self.score[kept],
            self.count[kept],
            {name: Labels(labels.codes[kept], labels.names) for name, labels in self.labels.items()},
            {name: lead[kept] for name, lead in self.style.items()},
            None if self.time is None else self.time[kept],
            None if self.ids is None else self.ids[kept],
        )

    def trimmed(self) -> "Votes":
        """Without the models that have no vote, and with the others in order of name."""
        seen = np.zeros(len(self.models), bool)
        for rows in self.slices():
            if not seen.all():
                seen[self.a[rows]] = seen[self.b[rows]] = True
        kept = sorted(np.flatnonzero(seen).tolist(), key=self.models.__getitem__)
        if kept == list(range(len(self.models))):
            return self
        position = np.zeros(len(self.models), np.int32)
        position[kept] = np.arange(len(kept))
        return replace(self, models=[self.models[i] for i in kept], a=position[self.a], b=position[self.b])


def style_lead(a: NDArray[Any], b: NDArray[Any]) -> Floats:
    """How far the first answer leads in a style count, from -1 to 1."""
    lead, total = np.subtract(a, b, dtype=float), np.add(a, b, dtype=float)
    total += 1
    return np.divide(lead, total, out=lead)


def collect(batches: Iterable[Mapping[str, Sequence[Any]]]) -> Votes:
    """Build a table from batches of columns, so that millions of rows are never Python objects at once.

    A batch has model_a, model_b, winner and count, and any of LABELS, time, style_a, style_b and ids.
    """
    names = {name: defaultdict(itertools.count().__next__, {None: -1}) for name in ("model", *LABELS)}
    parts: list[dict[str, NDArray[Any]]] = []

    def coded(kind: str, texts: Sequence[Any]) -> Indexes:
        if kind == "prompt":  # there may be millions, and it matters only which are the same
            return np.fromiter(map(hash, texts), np.int64, len(texts))
        return np.fromiter(map(names[kind].__getitem__, texts), np.int32, len(texts))

    for batch in batches:
        arrays: dict[str, NDArray[Any]] = {name: coded(name, batch[name]) for name in LABELS if name in batch}
        arrays["a"], arrays["b"] = coded("model", batch["model_a"]), coded("model", batch["model_b"])
        arrays["score"] = np.fromiter(map(SCORES.__getitem__, batch["winner"]), float)
        for name, kind in (("count", float), ("time", float), ("ids", np.int64)):
            if name in batch:
                arrays[name] = np.array(batch[name], kind)
        if "style_a" in batch and "style_b" in batch:
            leads = style_lead(_style_counts(batch["style_a"]), _style_counts(batch["style_b"]))
            arrays.update(zip(FEATURES, leads.T, strict=True))
        parts.append(arrays)
    if not parts:
        return Votes.from_counts([()] * 5)
    sizes, whole = [len(part["a"]) for part in parts], {}
    for name in {name for part in parts for name in part}:
        unknown = coded(name, [None]) if name in LABELS else np.nan
        pieces = zip(parts, sizes, strict=True)
        whole[name] = np.concatenate([part.pop(name, np.full(size, unknown)) for part, size in pieces])
    texts: dict[str, Any] = {kind: list(known)[1:] for kind, known in names.items()}
    if "prompt" in whole:
        whole["prompt"] = _numbered(whole["prompt"])
        texts["prompt"] = [""] * (1 + whole["prompt"].max())
    figures = {
        name: whole[name] for name in (*FEATURES, "time") if not np.isnan(whole.get(name, np.nan)).all()
    }
    return Votes(
        texts["model"],
        whole["a"],
        whole["b"],
        whole["score"],
        whole["count"],
        {name: Labels(whole[name], texts[name]) for name in LABELS if texts[name]},
        {name: figures[name] for name in FEATURES if name in figures},
        figures.get("time"),
        whole.get("ids"),
    )


def _numbered(hashes: NDArray[np.int64]) -> Indexes:
    """In order of first appearance, since hashes differ from one process to the next. None's gives -1."""
    _, first, places = np.unique(np.append(hash(None), hashes), return_index=True, return_inverse=True)
    is_first = np.zeros(len(places), np.int32)
    is_first[first] = 1
    return (np.cumsum(is_first, dtype=np.int32) - 2)[first[places[1:]]]


def _style_counts(sides: Sequence[Sequence[float] | None]) -> Floats:
    counts = np.full((len(sides), len(FEATURES)), np.nan)
    known = [row for row, side in enumerate(sides) if side]
    if known:
        counts[known] = [sides[row] for row in known]
    return counts
