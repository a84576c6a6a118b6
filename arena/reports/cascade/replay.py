"""What each cascade would have answered and cost, replayed from stored runs. No step sees the key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from arena.runs import cascades, queries
from arena.service import Service
from arena.store.encoding import digest
from arena.store.runs import Run
from arena_benchmarks.records import Outcome
from arena_judges.rules import same_answer

Values = NDArray[np.float64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Replies:
    """One sample of one model, by question."""

    answers: list[str | None]  # None where none can be read
    scores: Values
    usd: Values  # NaN is unknown


@dataclass(frozen=True)
class Policy:
    """A way to answer, by question. A single model has no `first`."""

    first: list[str]
    then: str
    scores: Values
    usd: Values
    escalated: Flags


@dataclass(frozen=True)
class Stored:
    single: dict[str, Replies]
    sampled: dict[str, list[Replies]]  # of the models that were asked several times
    rule: str
    choosing: Flags  # the half to choose on

    def alone(self, model: str) -> Policy:
        own = self.single[model]
        return Policy([], model, own.scores, own.usd, np.zeros(len(own.scores), bool))

    def cascades(self, cheap: Sequence[str], then: str) -> Iterator[Policy]:
        members = [([model], [self.single[model]]) for model in cheap]
        members += [([a, b], [self.single[a], self.single[b]]) for a, b in combinations(cheap, 2)]
        for model in cheap:
            samples = self.sampled.get(model, [])
            members += [([model] * k, samples[:k]) for k in range(2, len(samples) + 1)]
        strong, same = self.single[then], cache(same_answer)
        for names, replies in members:
            escalated = np.array(
                [
                    one is None
                    or not all(other is not None and same(self.rule, one, other) for other in others)
                    for one, *others in zip(*(each.answers for each in replies), strict=True)
                ]
            )
            usd = np.sum([each.usd for each in replies], axis=0) + np.where(escalated, strong.usd, 0)
            yield Policy(names, then, np.where(escalated, strong.scores, replies[0].scores), usd, escalated)


def load(service: Service, runs: Sequence[Run]) -> Stored:
    """On the questions that every sample of every run has a score for. A model's first run is its own."""
    samples: dict[str, dict[int, dict[str, tuple[str | None, float, float | None]]]] = {}
    for run in runs:
        own = samples[run.id] = defaultdict(dict)
        blind = cascades.read_again(service, run)
        for row in queries.result_rows(service, run, "model_usd"):
            if row.score is not None:
                answer = row.extracted if blind is None else blind.get((row.item_id, row.sample))
                is_read = row.outcome == Outcome.SCORED or (blind and row.outcome == Outcome.UNPARSED)
                own[row.sample][row.item_id] = (
                    answer or None if is_read else None,
                    row.score,
                    row.model_usd,
                )
    shared = set.intersection(*(set(one) for own in samples.values() for one in own.values()))
    questions = sorted(shared, key=digest)  # shuffled, and the same way every time

    def replies(run: Run, sample: int) -> Replies:
        rows = [samples[run.id][sample][question] for question in questions]
        return Replies(
            [row[0] for row in rows], *(np.array([row[at] for row in rows], float) for at in (1, 2))
        )

    single: dict[str, Replies] = {}
    sampled = {}
    for run in runs:
        own_samples = [replies(run, sample) for sample in sorted(samples[run.id])]
        single.setdefault(run.model, own_samples[0])
        if len(own_samples) > 1:
            sampled[run.model] = own_samples
    return Stored(single, sampled, queries.benchmark_of(runs[0]).rule, np.arange(len(questions)) % 2 == 0)
