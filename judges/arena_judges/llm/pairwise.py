"""Decides which of two answers is better, with our own prompt and in both orders."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from arena_judges.chat import Model
from arena_judges.llm.asking import ask_readable, together
from arena_judges.llm.prompts import guidance, section, verdict_request
from arena_judges.llm.verdicts import Pick, read_pick, read_reason

T = TypeVar("T")

SYSTEM = (
    "You decide which of two answers to a prompt is better, or that they are equally good. "
    "The order in which they are shown means nothing."
)
FIELD = {"winner": {"type": "string", "enum": ["A", "B", "tie"]}}
MEANING = '"winner", which is "A", "B" or "tie"'
OTHER_SLOT: dict[Pick | None, Pick | None] = {"a": "b", "b": "a", "tie": "tie", None: None}


@dataclass(frozen=True, slots=True)
class OrderVerdict:
    pick: Pick | None  # the slot, as the judge saw it; None when unreadable twice
    reason: str


@dataclass(frozen=True, slots=True)
class PairVerdict:
    first: OrderVerdict  # with a in slot A
    swapped: OrderVerdict  # with b in slot A

    @property
    def orders(self) -> list[Pick | None]:
        """The slot picked in each order: ["a", "b"] is a win for a, and ["a", "a"] favours a position."""
        return [self.first.pick, self.swapped.pick]

    @property
    def consistent(self) -> bool | None:
        return None if None in self.orders else self.first.pick == OTHER_SLOT[self.swapped.pick]

    @property
    def winner(self) -> Pick | None:
        """A win needs both orders. Orders that disagree make a tie, and an unreadable one no verdict."""
        if self.consistent is None:
            return None
        return self.first.pick if self.consistent else "tie"


async def judge_order(
    judge: Model,
    prompt: str,
    a: str,
    b: str,
    *,
    rubric: str | None = None,
    reference: str | None = None,
    checklist: Sequence[str] = (),
    explain: bool = True,
) -> OrderVerdict:
    """One order only. Without `explain` the judge gives only its pick, as it does on the second try."""
    sections = [section("prompt", prompt), *guidance(rubric, reference, checklist)]
    sections += [section("answer_A", a), section("answer_B", b)]
    first, second = (verdict_request(SYSTEM, sections, FIELD, MEANING, why) for why in (explain, False))
    reading = await ask_readable(judge, first, read_pick, second)
    return OrderVerdict(reading.value, read_reason(reading.reply.text))


async def judge_pair(judge: Model, prompt: str, a: str, b: str, **guide: Any) -> PairVerdict:
    """Both orders. `guide` holds the keyword arguments of `judge_order`."""
    return await in_both_orders(partial(judge_order, judge, prompt, **guide), a, b)


async def in_both_orders(ask: Callable[[T, T], Awaitable[OrderVerdict]], a: T, b: T) -> PairVerdict:
    """The one way to judge a pair, whatever the prompt: `ask` shows two answers in the order given."""
    if a == b:  # both orders are the same request
        verdict = await ask(a, b)
        return PairVerdict(verdict, verdict)
    return PairVerdict(*await together([ask(a, b), ask(b, a)]))
