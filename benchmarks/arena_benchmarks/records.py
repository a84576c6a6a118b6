"""The records that pass between a benchmark and the service that runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from arena_judges.chat import Model, Reply
from arena_judges.rules.verdict import Verdict

Interval = tuple[float, float]
OVER_LIMIT = "over_limit"
ACCEPTED = "accepted"  # in `Item.data`: the right answers, where `Item.answer` is not the only one
UNPUBLISHED = "there is no published protocol"  # a departure


class Outcome(StrEnum):
    SCORED = "scored"
    # The tested model's doing: these are scored too.
    TRUNCATED = "truncated"
    EMPTY = "empty"
    REFUSED = "refused"
    UNPARSED = "unparsed"
    # Left out of the score. Ungraded is final; failed is tried again by the next attempt.
    UNGRADED = "ungraded"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Item:
    """One question. It is stored with the run, so every value must survive JSON (tuples become lists)."""

    id: str
    question: str
    answer: str | None = None
    choices: Sequence[str] = ()
    # Scores are broken down by each tag, such as {"subject": "Algebra"}. A list counts once in each group.
    tags: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    # Whatever else the prompt or the grade needs. The item view shows "turns" as each part's question.
    data: Mapping[str, Any] = field(default_factory=dict)
    baselines: Mapping[str, Sequence[str]] = field(default_factory=dict)  # name: its answer in each part

    @property
    def accepted(self) -> Sequence[str]:
        """A reply that gives any one of these is right."""
        return self.data.get(ACCEPTED, () if self.answer is None else (self.answer,))


@dataclass(frozen=True, slots=True)
class Options:
    """The user's choices for a run. None leaves a choice to the benchmark's own protocol."""

    rule: str | None = None
    template: str | None = None  # one of the benchmark's names, or a text that holds {question}
    system: str | None = None
    reasoning: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    samples: int = 1
    limit: int | None = None
    seed: int = 0
    judges: Sequence[str] = ()
    baselines: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)  # see Benchmark.settings
    extractor: str | None = None  # a model that states the answers which the rule cannot find
    own_judge: Mapping[str, Any] | None = None  # what `judges` stood for, where it names a [judges.NAME]


@dataclass(frozen=True, slots=True)
class Setting:
    """A choice that only one benchmark has, given as `--set NAME=VALUE`."""

    default: str
    help: str
    choices: tuple[str, ...] = ()  # each of these is a published protocol, so it keeps a run official
    is_path: bool = False  # read in `load` alone, and refused over REST


@dataclass(frozen=True, slots=True)
class Attempt:
    """What is to be graded: one part (such as a turn) of one sample of one item."""

    item: Item
    replies: Sequence[Reply]
    part: int = 0
    judge: Model | None = None  # a panel grades each attempt once per member

    @property
    def reply(self) -> Reply:
        return self.replies[self.part]

    @property
    def text(self) -> str:
        return self.reply.text


@dataclass(frozen=True, slots=True)
class Grade:
    score: float | None  # on the benchmark's scale; None when left out
    outcome: Outcome = Outcome.SCORED
    correct: bool | None = None
    extracted: str | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)  # all that `aggregate` needs besides
    by_rule: Mapping[str, Verdict] = field(default_factory=dict)  # each rule here becomes a run metric
    detail: Mapping[str, Any] = field(default_factory=dict)  # JSON for the item view and exports
    warnings: Sequence[str] = ()  # shown once per run with a count, so they name no item

    @classmethod
    def of(cls, verdict: Verdict, **more: Any) -> "Grade":
        outcome = Outcome.SCORED if verdict.parsed else Outcome.UNPARSED
        return cls(100.0 * verdict.correct, outcome, verdict.correct, verdict.extracted, **more)

    @classmethod
    def ungraded(cls, reason: str, **detail: Any) -> "Grade":
        return cls(None, Outcome.UNGRADED, detail=detail, warnings=(reason,))

    @classmethod
    def over_limit(cls, reason: str, **detail: Any) -> "Grade":
        """Ungraded, since a prompt did not fit a model's context."""
        return cls(None, Outcome.UNGRADED, metrics={OVER_LIMIT: 1.0}, detail=detail, warnings=(reason,))


@dataclass(frozen=True, slots=True)
class Result:
    """A grade and what it belongs to.

    `aggregate` gets these without `Grade.detail`, and with the answers in `by_rule` only where samples vote.
    """

    item_id: str
    grade: Grade
    sample: int = 0
    part: int = 0
    tags: Mapping[str, str | Sequence[str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Estimate:
    score: float | None
    interval: Interval | None
    n: int  # questions


@dataclass(slots=True)
class Summary:
    headline: Estimate
    metric: str | None = None  # the headline's name, where the results make it other than the benchmark's
    metrics: dict[str, float] = field(default_factory=dict)
    metric_intervals: dict[str, Interval] = field(default_factory=dict)
    breakdowns: dict[str, dict[str, Estimate]] = field(default_factory=dict)  # tag: group: estimate
    warnings: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)  # from the published protocol, seen in the results


@dataclass(slots=True)
class Recording:
    """One model's answers, and perhaps their grades, as read from a file or to be written to one."""

    items: Sequence[Item]
    replies: Mapping[tuple[str, int], Sequence[Reply]]  # (item id, sample): one reply per part
    results: Sequence[Result] = ()
    model: str | None = None
    options: Options | None = None  # the judge, mode and baselines, where the file names them
    warnings: list[str] = field(default_factory=list)
