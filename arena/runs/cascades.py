"""A cascade in a run: the benchmark reads its members' answers, and the run shows the share escalated."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import fmean
from string import ascii_uppercase

from arena.calls.ledger import LedgerModel
from arena.models.cascade import Reader
from arena.runs import item_sets, queries
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import ACCEPTED, Attempt, Grade, Item, Outcome, Result
from arena_judges.chat import Reply

ESCALATED = "cascade:escalated"  # among a grade's metrics
SEE_THE_KEY = ("tolerant", "strict")  # the rules that read a reply in the light of the key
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
        if self.rule in SEE_THE_KEY:  # these know an option's text only as the key's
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


def read_again(service: Service, run: Run) -> dict[tuple[str, int], str | None] | None:
    """By item and sample, what a cascade would read in a run's replies. None where that is what is stored."""
    benchmark = queries.benchmark_of(run)
    if benchmark.rule not in SEE_THE_KEY and not run.options.get("extractor"):
        return None
    items = {item.id: item for item in item_sets.load(service, run.set_id, range(run.questions)).values()}
    replies = [
        (row.item_id, row.sample, Reply(row.response))
        for row in queries.result_rows(service, run, "response")
        if row.response is not None
    ]

    async def read() -> dict[tuple[str, int], str | None]:
        return {
            (item_id, sample): await BenchmarkReader(benchmark, items[item_id]).read(reply)
            for item_id, sample, reply in replies
        }

    with ThreadPoolExecutor(1) as thread:  # off the models' loop, and off a notebook's
        return thread.submit(asyncio.run, read()).result()


def noted(grade: Grade, asked: Sequence[LedgerModel], part: int, parts: int) -> Grade:
    """With whether this part's answer was escalated. Any requests before the last `parts` were no answers."""
    escalated = asked[0].escalated[-parts:] if asked and asked[0].purpose == "answer" else []
    if len(escalated) < parts:
        return grade
    return replace(grade, metrics={**grade.metrics, ESCALATED: float(escalated[part])})


def tally(results: Sequence[Result]) -> dict[str, float]:
    shares = [result.grade.metrics[ESCALATED] for result in results if ESCALATED in result.grade.metrics]
    return {"escalated": fmean(shares)} if shares else {}
