"""A cascade in a run: the benchmark reads its members' answers, and the run shows the share escalated."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from string import ascii_uppercase

from arena.calls.ledger import LedgerModel
from arena.models.cascade import Reader
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import ACCEPTED, Attempt, Grade, Item, Outcome, Result
from arena_judges.chat import Reply

ESCALATED = "cascade:escalated"  # among a grade's metrics
NO_KEY = "90817263"  # a short answer that no reply gives


class BenchmarkReader(Reader):
    """What a rule extracts can depend on the key, so the benchmark grades against one that is made up."""

    def __init__(self, benchmark: Benchmark, item: Item) -> None:
        self._benchmark, self._item = benchmark, item
        self.rule = Reader.rule if benchmark.needs_judge else benchmark.rule

    async def read(self, reply: Reply) -> str | None:
        if self._benchmark.needs_judge:
            return await super().read(reply)
        letters = ascii_uppercase[: len(self._item.choices)]
        if self.rule in ("tolerant", "strict"):  # these know an option's text only as the key's
            for letter in letters:
                if (await self._grade(reply, letter)).correct:
                    return letter
        grade = await self._grade(reply, "A" if letters or self.rule == "choice" else NO_KEY)
        if grade.outcome == Outcome.UNPARSED:
            return None
        return await super().read(reply) if grade.extracted is None else grade.extracted

    async def _grade(self, reply: Reply, key: str) -> Grade:
        data = {name: value for name, value in self._item.data.items() if name != ACCEPTED}
        blind = replace(self._item, answer=key, data=data)
        return await self._benchmark.grade(Attempt(blind, [reply] * self._benchmark.parts))


def noted(grade: Grade, asked: Sequence[LedgerModel], part: int, parts: int) -> Grade:
    """With whether this part's answer was escalated. Any requests before the last `parts` were no answers."""
    escalated = asked[0].escalated[-parts:] if asked and asked[0].purpose == "answer" else []
    if len(escalated) < parts:
        return grade
    return replace(grade, metrics={**grade.metrics, ESCALATED: float(escalated[part])})


def tally(results: Sequence[Result]) -> dict[str, float]:
    shares = [result.grade.metrics[ESCALATED] for result in results if ESCALATED in result.grade.metrics]
    return {"escalated": fmean(shares)} if shares else {}
