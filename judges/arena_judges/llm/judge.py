"""A judge: a model with our prompts, a model or a panel with a user's own, or a cascade of judges."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any, TypeVar

from arena_judges.chat import Model
from arena_judges.llm.asking import together
from arena_judges.llm.pairwise import OrderVerdict, PairVerdict, in_both_orders, judge_order
from arena_judges.llm.rubric import PAIRWISE, PASS_FAIL, Guide, Marks, Rubric, bounds_of, majority
from arena_judges.llm.single import grade_single
from arena_judges.llm.verdicts import GRADES, Pick

T = TypeVar("T")
UNDECIDED = "No judge of the cascade was sure enough."
SHARES: dict[Pick, float] = {"a": 1.0, "tie": 0.5, "b": 0.0}
PICKS: dict[float | None, Pick] = {share: pick for pick, share in SHARES.items()}
Models = Mapping[str, Model]  # by name


@dataclass(frozen=True, slots=True)
class Verdict:
    """`value` is as in Marks. Of a pair it is the share of `a`, whichever slot that stood in."""

    value: float | None  # None when unreadable or undecided
    members: Mapping[str, Marks]  # each model's own
    criteria: Mapping[str, float] = field(default_factory=dict)
    confidence: float | None = None
    orders: Mapping[str, PairVerdict] = field(default_factory=dict)  # of each model that saw both answers
    undecided: bool = False  # by every judge of a cascade

    @property
    def winner(self) -> Pick | None:
        return PICKS.get(self.value)

    @property
    def consistent(self) -> bool:
        return all(pair.consistent is not False for pair in self.orders.values())

    @property
    def reason(self) -> str:
        said = {name: marks.reason for name, marks in self.members.items() if marks.reason}
        return "\n".join(text if len(self.members) == 1 else f"{name}: {text}" for name, text in said.items())


@dataclass(frozen=True, slots=True)
class Judge:
    """All that a verdict depends on. A job stores it, so that an edit changes no job under way."""

    name: str
    version: str
    models: Sequence[str]  # all that it may call
    rubric: Rubric | None = None  # None is our own prompts
    terse: Sequence[str] = ()  # the models that are too small to give a reason
    steps: Sequence["Judge"] = ()  # of a cascade, each with the confidence at which it decides
    thresholds: Sequence[float] = ()

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Judge":
        rubric = stored["rubric"] and Rubric(**stored["rubric"])
        return cls(**{**stored, "rubric": rubric, "steps": list(map(cls.from_json, stored["steps"]))})

    @property
    def is_own(self) -> bool:
        return bool(self.rubric or self.steps)

    @property
    def scale(self) -> str | None:
        """None where it can both grade from 1 to 10 and compare."""
        return next((one.rubric.scale for one in (self, *self.steps) if one.rubric), None)

    @property
    def bounds(self) -> tuple[float, float]:
        return bounds_of(self.scale) if self.scale else GRADES

    @property
    def needs_reference(self) -> bool:
        return any(one.rubric and one.rubric.needs_reference for one in (self, *self.steps))

    async def grade(self, models: Models, question: str, answer: str, guide: Guide) -> Verdict:
        """A panel passes an answer when most of it does, and gives the mean of its grades."""
        if self.steps:
            return await self._escalate(lambda step: step.grade(models, question, answer, guide), None)
        marks = await self._each(models, lambda model: self._mark(model, question, answer, guide))
        if self.scale == PASS_FAIL:
            return _joined(marks, lambda values: float(majority(values) == 1))
        return _joined(marks, fmean)

    async def compare(
        self, models: Models, question: str, a: str, b: str, guide: Guide, both_orders: bool = True
    ) -> Verdict:
        """A judge of single answers grades each, and the higher grade wins."""
        if self.steps:
            return await self._escalate(
                lambda step: step.compare(models, question, a, b, guide, both_orders), SHARES["tie"]
            )
        if self.scale not in (None, PAIRWISE):
            first, second = await together(self.grade(models, question, one, guide) for one in (a, b))
            return _higher(first, second)
        found = await self._each(models, lambda model: self._pick(model, question, a, b, guide, both_orders))
        verdict = _joined({name: marks for name, (marks, _) in found.items()}, majority)
        return replace(verdict, orders={name: pair for name, (_, pair) in found.items() if pair})

    async def _each(self, models: Models, ask: Callable[[Model], Awaitable[T]]) -> dict[str, T]:
        if len(self.models) == 1:  # with no task between, a fault ends the job before more is sent
            return {self.models[0]: await ask(models[self.models[0]])}
        return dict(zip(self.models, await together(ask(models[name]) for name in self.models), strict=True))

    async def _mark(self, model: Model, question: str, answer: str, guide: Guide) -> Marks:
        if self.rubric:
            return await self.rubric.ask(model, question, [answer], guide, model.name not in self.terse)
        verdict = await grade_single(
            model, question, answer, **asdict(guide), explain=model.name not in self.terse
        )
        return Marks(verdict.score, verdict.reason)

    async def _pick(
        self, model: Model, question: str, a: str, b: str, guide: Guide, both_orders: bool
    ) -> tuple[Marks, PairVerdict | None]:
        seen: dict[tuple[str, str], Marks] = {}

        async def ask(first: str, second: str) -> OrderVerdict:
            if self.rubric:
                marks = await self.rubric.ask(
                    model, question, [first, second], guide, model.name not in self.terse
                )
            else:
                order = await judge_order(
                    model, question, first, second, **asdict(guide), explain=model.name not in self.terse
                )
                marks = Marks(SHARES[order.pick] if order.pick else None, order.reason)
            seen[first, second] = marks
            return OrderVerdict(PICKS.get(marks.value), marks.reason)

        if not both_orders:
            await ask(a, b)
            return seen[a, b], None
        pair = await in_both_orders(ask, a, b)
        first, swapped = seen[a, b], seen[b, a]
        if pair.winner is None:
            return Marks(None, first.reason), pair
        criteria = {
            name: mark if mark == 1 - swapped.criteria[name] else 0.5 for name, mark in first.criteria.items()
        }
        sure = [marks.confidence for marks in (first, swapped) if marks.confidence is not None]
        confidence = None if len(sure) < 2 else fmean(sure) if pair.consistent else 0.0
        return Marks(SHARES[pair.winner], first.reason, criteria, confidence), pair

    async def _escalate(self, ask: Callable[["Judge"], Awaitable[Verdict]], tie: float | None) -> Verdict:
        """A tie decides nothing, and an unknown confidence is none."""
        passed: dict[str, Marks] = {}
        for step, threshold in zip(self.steps, self.thresholds, strict=True):
            verdict = await ask(step)
            if verdict.value not in (None, tie) and (verdict.confidence or 0) >= threshold:
                return verdict
            passed |= verdict.members
        return Verdict(None, passed, undecided=True)


def _joined(members: Mapping[str, Marks], overall: Callable[[Sequence[float]], float]) -> Verdict:
    """Of the members whose verdict could be read."""
    read = [marks for marks in members.values() if marks.value is not None]
    if not read:
        return Verdict(None, members)
    criteria = {name: overall([marks.criteria[name] for marks in read]) for name in read[0].criteria}
    value = overall([marks.value or 0.0 for marks in read])
    return Verdict(value, members, criteria, read[0].confidence if len(members) == 1 else None)


def _higher(a: Verdict, b: Verdict) -> Verdict:
    def share(of_a: float | None, of_b: float | None) -> float | None:
        return None if of_a is None or of_b is None else 0.5 if of_a == of_b else float(of_a > of_b)

    members = {
        name: Marks(
            share(marks.value, b.members[name].value), f"A: {marks.reason}\nB: {b.members[name].reason}"
        )
        for name, marks in a.members.items()
    }
    criteria = {name: share(a.criteria[name], b.criteria[name]) or 0.0 for name in a.criteria if b.criteria}
    confidence = None if a.confidence is None or b.confidence is None else a.confidence * b.confidence
    return Verdict(share(a.value, b.value), members, criteria, confidence)
