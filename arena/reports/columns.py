"""One measure of several models: a benchmark's scores, the arena's ratings or a column of a user's table."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from typing_extensions import TypedDict

from arena.errors import InputError
from arena.findings.document import Cell, run_link
from arena.findings.phrases import figure
from arena.store.runs import Run
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.intervals import Z


class RunCost(TypedDict):
    id: str
    model_usd: float | None
    judge_usd: float | None


class ScoreJson(TypedDict):
    score: float
    interval: Interval | None
    n: int | None
    run: RunCost | None
    off_protocol: bool


@dataclass(frozen=True, slots=True)
class Score:
    value: float
    interval: Interval | None = None
    n: int | None = None  # questions or votes
    run: Run | None = None
    model_usd: float | None = None  # of the run
    judge_usd: float | None = None
    off_protocol: bool = False  # its run differs from the protocol that most of the column shares

    @property
    def error(self) -> float:
        """The standard error, or 0 where it is unknown."""
        return (self.interval[1] - self.interval[0]) / (2 * Z) if self.interval else 0.0

    def as_json(self) -> ScoreJson:
        run = (
            RunCost(id=self.run.id, model_usd=self.model_usd, judge_usd=self.judge_usd) if self.run else None
        )
        return ScoreJson(
            score=self.value, interval=self.interval, n=self.n, run=run, off_protocol=self.off_protocol
        )


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    scores: dict[str, Score]  # a model without a score is absent
    warnings: list[str] = field(default_factory=list)

    @property
    def has_intervals(self) -> bool:
        return all(score.interval for score in self.scores.values())

    @property
    def runs(self) -> list[Run]:
        return [score.run for score in self.scores.values() if score.run]

    def alike(self) -> "Column":
        """Without the runs under another protocol, which are shown but never ranked."""
        return self.only([model for model, score in self.scores.items() if not score.off_protocol])

    def ranked(self) -> list[str]:
        return sorted(self.scores, key=lambda model: (-self.scores[model].value, model))

    def only(self, models: list[str]) -> "Column":
        return replace(self, scores={model: self.scores[model] for model in models if model in self.scores})

    def cell(self, model: str, shade: float | None = None) -> Cell:
        score = self.scores[model]
        largest = max(abs(other.value) for other in self.scores.values()) or 100
        digits = sum(largest <= size for size in (1, 10, 200))  # shares, grades, percentages
        text = figure(score.value, score.interval, digits)
        return Cell(text + " †" * score.off_protocol, run_link(score.run.id) if score.run else None, shade)

    def aliased(self, aliases: Mapping[str, str]) -> "Column":
        """Under the names to join on. Two rows for one model are refused, since either choice is a guess."""
        written: dict[str, str] = {}
        for model in self.scores:
            name = aliases.get(model, model)
            if written.setdefault(name, model) != model:
                raise InputError(
                    f"{self.name} scores both {written[name]!r} and {model!r}, and an alias makes them one "
                    "model. Remove the alias, or one of the two."
                )
        return replace(self, scores={name: self.scores[model] for name, model in written.items()})

    def recased(self, reference: "Column") -> "Column":
        """With names spelt as in the reference, where only the case differs and nothing else fits."""
        own, theirs = (Counter(map(str.casefold, side.scores)) for side in (self, reference))
        spelling = {name.casefold(): name for name in reference.scores}
        return self.aliased(
            {
                name: spelling[name.casefold()]
                for name in self.scores
                if own[name.casefold()] == theirs[name.casefold()] == 1
            }
        )


def runs_of(columns: Iterable[Column]) -> list[Run]:
    return [run for column in columns for run in column.runs]
