"""Which leaderboard is wanted. The command's flags and the route's parameters are these fields."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Literal, get_args

from arena_benchmarks.errors import InputError, unknown
from arena_benchmarks.stats.style import FEATURES

Method = Literal["bt", "elo"]
Cluster = Literal["auto", "none", "voter", "prompt"]
Intervals = Literal["sandwich", "bootstrap"]
Assist = Literal["corrected", "prior"]


@dataclass(frozen=True)
class BoardQuery:
    pool: str = "live"
    judge: str | None = None  # rate this judge's verdicts in place of people's votes, or assist with them
    method: Method = "bt"
    style_control: bool = False
    style_features: tuple[str, ...] = ()  # which FEATURES to control for; all where none is named
    cluster: Cluster = "auto"
    intervals: Intervals = "sandwich"
    assist: Assist | None = None
    category: str | None = None
    language: str | None = None
    since: str | None = None  # an ISO date or time, UTC unless it says otherwise
    until: str | None = None  # a date includes that whole day
    without_voters: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        choices = [
            ("method", self.method, get_args(Method)),
            ("cluster", self.cluster, get_args(Cluster)),
            ("kind of intervals", self.intervals, get_args(Intervals)),
            ("kind of assistance", self.assist or "prior", get_args(Assist)),
            *(("style feature", name, FEATURES) for name in self.style_features),
        ]
        for kind, value, known in choices:
            if value not in known:
                raise InputError(unknown(kind, value, known))
        if self.style_features:
            object.__setattr__(self, "style_control", True)
        if self.style_control and self.method == "elo":
            raise InputError("Style control is part of the Bradley-Terry fit. Use it with the method bt.")
        if self.assist and not self.judge:
            raise InputError("A judge-assisted board needs a judge. Name one that has verdicts in the pool.")
        if self.assist and (self.style_control or self.method == "elo" or self.intervals == "bootstrap"):
            raise InputError(
                "A judge-assisted board cannot be combined with style control, Elo or the bootstrap."
            )
        start, end = self.period
        if start >= end:
            raise InputError(f"The period from {self.since} to {self.until} is empty. Swap the two dates.")

    @property
    def period(self) -> tuple[float, float]:
        """In Unix seconds, the end not included."""
        start = _moment(self.since, timedelta(0)) if self.since else float("-inf")
        return start, _moment(self.until, timedelta(days=1)) if self.until else float("inf")

    @property
    def is_plain(self) -> bool:
        """Whether the ratings follow from the counts per pair alone."""
        filters = self.category or self.language or self.since or self.until or self.without_voters
        return not (filters or self.style_control or self.assist or self.method == "elo")


def _moment(text: str, past_midnight: timedelta) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"Cannot read the date {text!r}. Write it like 2024-08-14.") from None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    try:
        date.fromisoformat(text.strip())
    except ValueError:
        return seconds
    return seconds + past_midnight.total_seconds()
