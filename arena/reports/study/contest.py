"""Which contestant of a study is best. The unit is the prompt, however many votes it has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

from typing_extensions import TypedDict

from arena.studies.results import Rated
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import clustered_mean
from arena_benchmarks.stats.paired import Paired, compare_scores


class Contestant(TypedDict):
    model: str
    score: float | None  # its share of wins, with a tie as a half; or of passes; or its mean grade
    interval: Interval | None
    prompts: int
    votes: int


class Duel(TypedDict):
    """`difference` is a's score less b's, on the prompts that both were rated on. Of pairs, head to head."""

    a: str
    b: str
    difference: float
    interval: Interval
    p_value: float
    prompts: int


@dataclass
class Contest:
    models: list[Contestant]  # best first
    tests: dict[tuple[str, str], Paired]  # of the first less the second, both ways round
    by_prompt: dict[str, dict[int, float]]

    @property
    def names(self) -> list[str]:
        return [row["model"] for row in self.models]

    def beats(self, a: str, b: str) -> bool:
        return (a, b) in self.tests and self.tests[a, b].interval[0] > 0

    def rivals(self, model: str) -> list[str]:
        return [other for other in self.names if other != model and not self.beats(model, other)]

    @property
    def winner(self) -> str | None:
        """It must beat each of the others, so more contestants do not make a false winner likelier."""
        return next((one for one in self.names if len(self.names) > 1 and not self.rivals(one)), None)

    @property
    def leader(self) -> str:
        """The nearest to winning: its worst gap to another is the best."""

        def worst(one: str) -> float:
            return min((test.difference for (a, _), test in self.tests.items() if a == one), default=-1e9)

        return self.winner or max(self.names, key=worst)

    def more_prompts(self) -> int | None:
        """That would settle it, if the gaps seen are the true ones. None where the leader has no lead."""
        tests = [self.tests.get((self.leader, rival)) for rival in self.rivals(self.leader)]
        needed = [test.more_needed() if test and test.difference > 0 else None for test in tests]
        return None if None in needed else max(filter(None, needed), default=0)

    def duels(self) -> list[Duel]:
        return [
            Duel(a=a, b=b, difference=t.difference, interval=t.interval, p_value=t.p_value, prompts=t.n)
            for a, b in combinations(self.names, 2)
            if (t := self.tests.get((a, b)))
        ]


def contest_of(votes: Sequence[Rated], models: Sequence[str], scale: Interval) -> Contest:
    given: dict[tuple[str, str | None], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for vote in votes:
        assert vote.value is not None
        a, b = (*vote.models, None)[:2]
        assert a is not None
        given[a, b][vote.prompt.position].append(vote.value)
        if b is not None:
            given[b, a][vote.prompt.position].append(1 - vote.value)
    means = {key: {str(at): fmean(values) for at, values in found.items()} for key, found in given.items()}

    tests = {}
    for a, b in combinations(models, 2):
        of_a, of_b = (
            means.get((one, other)) or means.get((one, None), {}) for one, other in ((a, b), (b, a))
        )
        if of_a.keys() & of_b.keys():
            tests[a, b], tests[b, a] = compare_scores(of_b, of_a, scale), compare_scores(of_a, of_b, scale)

    rows, by_prompt = [], {}
    for model in models:
        own: dict[int, list[float]] = defaultdict(list)
        for at, score in (pair for key, found in means.items() if key[0] == model for pair in found.items()):
            own[int(at)].append(score)
        by_prompt[model] = {at: fmean(scores) for at, scores in own.items()}
        mean = clustered_mean(((at, score) for at, scores in own.items() for score in scores), scale)
        rows.append(
            Contestant(
                model=model,
                score=mean.value if mean else None,
                interval=mean.interval if mean else None,
                prompts=len(own),
                votes=sum(model in vote.models for vote in votes),
            )
        )
    return Contest(
        sorted(rows, key=lambda row: (row["score"] is None, -(row["score"] or 0))), tests, by_prompt
    )
