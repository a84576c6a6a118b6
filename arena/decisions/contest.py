"""Where a decision stands on one benchmark. Its steps, taken in the drawn order, are all the state there is.

A job may hold several contests, which take turns: step p is the contest p % k's question number p // k.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from sqlalchemy import select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.service import Service
from arena.store.jobs import Job, Step
from arena_benchmarks.stats.paired import ALPHA
from arena_benchmarks.stats.sequential import Race, SequentialTest

# A step's outcome, besides `failed`. The last is for a question that counts for no model.
TAKEN, LEFT_OUT = "taken", "left_out"


class Entry(TypedDict):
    """One contest, in its job's settings."""

    benchmark: str
    runs: dict[str, str]  # ids by name. Of two, A is first
    stored: str | None  # the name of one that is not asked: its scores come with the steps
    questions: int
    scale: list[float]
    warnings: list[str]


class Contest:
    def __init__(self, entry: Entry, margin: float, alpha: float) -> None:
        self.entry, self.margin, self.alpha = entry, margin, alpha
        self.names, self.scale = list(entry["runs"]), (entry["scale"][0], entry["scale"][1])
        span = self.scale[1] - self.scale[0]
        self.pair = SequentialTest(span, margin, alpha)
        self.race = Race(self.names, span, margin, alpha) if len(self.names) > 2 else None
        self.scores: dict[str, list[float]] = {name: [] for name in self.names}
        self.asked: Counter[str] = Counter()
        self.model_usd: dict[str, float | None] = dict.fromkeys(self.names, 0.0)  # of the questions taken
        self.usd: dict[str, float | None] = dict.fromkeys(self.names, 0.0)  # of all, and with the judges
        self.seen = self.left_out = 0
        self.steps_left: Sequence[Step] = ()

    def take(self, results: Sequence[Mapping[str, Any]]) -> None:
        """The next questions. Each has its `usd` by name, and its `scores` unless it is left out."""
        new: dict[str, list[float]] = {name: [] for name in self.names}
        for result in results:
            self.asked.update(result["usd"].keys())
            for name, (model, judges) in result["usd"].items():
                self.usd[name] = total_cost([self.usd[name], model, judges])
                if "scores" in result:
                    self.model_usd[name] = total_cost([self.model_usd[name], model])
            for name, score in result.get("scores", {}).items():
                new[name].append(score)
            self.left_out += "scores" not in result
        self.seen += len(results)
        for name, scores in new.items():
            self.scores[name] += scores
        if self.race:  # a dropped model's scores end where it was dropped
            longest = max(map(len, new.values()))
            self.race.feed(
                {name: [*own, *[self.scale[0]] * (longest - len(own))] for name, own in new.items()}
            )
        else:
            self.pair.feed(b - a for a, b in zip(*new.values(), strict=True))

    @property
    def cheapest_good_enough(self) -> str | None:
        return self._cheapest(self.race.good_enough if self.race else [])

    def _cheapest(self, names: Sequence[str]) -> str | None:
        priced = {name: usd for name in names if (usd := self.model_usd[name]) is not None}
        return min(priced, key=priced.__getitem__, default=None)

    @property
    def is_over(self) -> bool:
        """With a margin, a race need not go on once the cheapest that is still in is good enough."""
        if self.race is None:
            return self.pair.decision != "undecided"
        left = self.race.contenders
        is_priced = all(self.model_usd[name] is not None for name in left)
        return self.race.is_over or (is_priced and self._cheapest(left) in self.race.good_enough)

    @property
    def to_ask(self) -> list[str]:
        left = [] if self.is_over else self.race.contenders if self.race else self.names
        return [name for name in left if name != self.entry["stored"]]

    @property
    def soonest(self) -> int:
        """No model will be spared before this many more questions."""
        if self.race is None:
            return self.pair.soonest
        return 1 if self.race.good_enough else self.race.soonest  # which is the cheapest may change at once

    def spared(self, name: str) -> int:
        is_spared = name != self.entry["stored"] and name not in self.to_ask
        return (self.entry["questions"] - self.asked[name]) * is_spared


def contests_of(service: Service, job: Job) -> list[Contest]:
    """The chance of any wrong decision is shared among them."""
    entries = job.settings["contests"]
    with service.store.read() as session:
        steps = session.scalars(select(Step).filter_by(job_id=job.id).order_by(col(Step.position))).all()
    contests = [Contest(entry, job.settings["margin"], ALPHA / len(entries)) for entry in entries]
    for index, contest in enumerate(contests):
        own = [step for step in steps if step.position % len(entries) == index]
        contest.take([step.result for step in takewhile(lambda step: step.outcome, own)])
        contest.steps_left = () if contest.is_over else own[contest.seen :]
    return contests
