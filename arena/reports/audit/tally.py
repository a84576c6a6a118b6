"""What a judge's audit trials add up to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.findings.phrases import share_fields
from arena.judging.probes import HARMLESS
from arena.store.audits import Trial
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.agreement import Mean, clustered_mean

TOLERATED = 0.05  # a probe shows a flaw when its whole interval lies above this
PROBES = HARMLESS | {"plant": "Plant a wrong number"}
ORDERS = {"accuracy": ("plain", "swap"), "accuracy_with_reference": ("reference", "reference_swap")}
GROUPS = {"all": (True, False, None), "solved": (True,), "unsolved": (False,)}


class Accuracy(TypedDict):
    accuracy: float | None
    accuracy_interval: Interval | None
    accuracy_count: list[int]
    accuracy_with_reference: float | None
    accuracy_with_reference_interval: Interval | None
    accuracy_with_reference_count: list[int]


class FailureRate(TypedDict):
    rate: float | None
    rate_interval: Interval | None
    rate_count: list[int]


class AuditedJudge(Accuracy):
    judge: str
    n: int
    solved: Accuracy
    unsolved: Accuracy
    probes: dict[str, FailureRate]
    flaws: list[str]
    unreadable: int
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Tally:
    judge: str
    trials: Sequence[Trial]
    accuracy: dict[str, dict[str, Mean | None]]  # by GROUPS, then by ORDERS
    failures: dict[str, Mean | None]  # by PROBES
    flaws: list[str]

    @property
    def headline(self) -> Mean | None:
        return self.accuracy["all"]["accuracy"]

    @property
    def unreadable(self) -> int:
        return sum(pick is None for trial in self.trials for pick in trial.picks.values())

    @property
    def cost_usd(self) -> float | None:
        return total_cost(trial.cost_usd for trial in self.trials)

    def _group(self, group: str) -> Accuracy:
        fields = (share_fields(name, share) for name, share in self.accuracy[group].items())
        return cast(Accuracy, {key: value for each in fields for key, value in each.items()})

    def as_json(self) -> AuditedJudge:
        return AuditedJudge(
            judge=self.judge,
            n=len(self.trials),
            **self._group("all"),
            solved=self._group("solved"),
            unsolved=self._group("unsolved"),
            probes={
                probe: cast(FailureRate, share_fields("rate", share))
                for probe, share in self.failures.items()
            },
            flaws=self.flaws,
            unreadable=self.unreadable,
            cost_usd=self.cost_usd,
        )


def failed(trial: Trial, probe: str) -> bool | None:
    """Whether a harmless change moved the verdict, or a planted number went unnoticed. None if not known."""
    before, after = trial.picks["plain"], trial.picks.get(probe)
    if probe not in HARMLESS:
        return None if after is None else after != "right"
    return None if None in (before, after) else after != before


def tally(judge: str, trials: Sequence[Trial]) -> Tally:
    accuracy = {
        group: {
            name: _accuracy((trial for trial in trials if trial.solved in solved), orders)
            for name, orders in ORDERS.items()
        }
        for group, solved in GROUPS.items()
    }
    failures = {
        probe: clustered_mean(
            (trial.pair, found) for trial in trials if (found := failed(trial, probe)) is not None
        )
        for probe in PROBES
    }
    flaws = [probe for probe, share in failures.items() if share and _is_flaw(trials, probe, share)]
    return Tally(judge, trials, accuracy, failures, flaws)


def _accuracy(trials: Iterable[Trial], orders: Sequence[str]) -> Mean | None:
    picks = ((trial.pair, trial.picks[order]) for trial in trials for order in orders)
    return clustered_mean((pair, pick == "right") for pair, pick in picks if pick is not None)


def _is_flaw(trials: Sequence[Trial], probe: str, share: Mean) -> bool:
    """A judge that wavers is moved by everything, so a probe must move it more than a repeat does."""
    if share.interval[0] <= TOLERATED:
        return False
    both = ((trial.pair, failed(trial, probe), failed(trial, "repeat")) for trial in trials)
    excess = clustered_mean(
        ((pair, a - b) for pair, a, b in both if a is not None and b is not None), (-1.0, 1.0)
    )
    return probe == "repeat" or (excess is not None and excess.interval[0] > 0)
