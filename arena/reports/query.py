"""What the reader asks of a report. Each report reads the fields that concern it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from arena_benchmarks.errors import InputError, unknown

# Of the items behind the agreement report.
KINDS = {
    "opposed": "The judge chose the other answer",
    "tied": "The judge called a tie where a person chose",
    "lenient": "The judge marked it higher than a person",
    "strict": "The judge marked it lower than a person",
    "mended": "The newest version mended it",
    "broke": "The newest version broke it",
}
USUAL_ITEMS, MOST_ITEMS = 20, 10_000


@dataclass(frozen=True, slots=True)
class ReportQuery:
    pool: str | None = None  # None is the site's own
    judge: str | None = None
    voters: str | None = None  # a pattern such as expert_*
    turn: int | None = None
    category: str | None = None
    benchmark: str | None = None
    reference: str | None = None
    top: int | None = None
    complete_rows: bool = False
    aliases: Mapping[str, str] = field(default_factory=dict)  # beside those of the settings
    margin: float | None = None  # the loss that does not matter, in points of 100
    runs: Sequence[str] = ()  # ids of runs that count in place of the usual choice
    then: str | None = None  # a cascade's strong model
    holdout: float | None = None  # the share of votes that is reported on, and never shown
    target: float | None = None  # the agreement that a cascade of judges is to keep
    private: bool = False  # the reader has a key, so may see items and what was spent
    model: str | None = None  # whose history it is
    kind: str | None = None  # list only the items of this one of KINDS
    offset: int = 0  # of the first item listed
    limit: int = USUAL_ITEMS
    against: str | None = None  # "official": a judge as a stand-in for a benchmark's own
    only_runs: Sequence[str] = ()  # ids of runs, where no other is to count
    table: str | None = None  # the id of a kept table of scores, to correlate in place of the runs

    def __post_init__(self) -> None:
        if self.kind is not None and self.kind not in KINDS:
            raise InputError(unknown("kind of item", self.kind, KINDS))
        if self.offset < 0 or not 0 <= self.limit <= MOST_ITEMS:
            raise InputError(f"The offset is 0 or more, and the limit 0 to {MOST_ITEMS:,} items.")
        if self.against not in (None, "official"):
            raise InputError(f"A judge can be set against `official`, not against {self.against!r}.")
        for name, share in (("holdout", self.holdout), ("target", self.target)):
            if share is not None and not 0 < share < 1:
                raise InputError(f"The {name} is a share between 0 and 1, such as 0.5, not {share:g}.")
        if self.margin is not None and not 0 <= self.margin <= 100:
            raise InputError(
                f"The margin is the loss that you can accept: 0 to 100 points, not {self.margin:g}."
            )


def read_aliases(pairs: Sequence[str]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for pair in pairs:
        other, _, name = (part.strip() for part in pair.partition("="))
        if not other or not name:
            raise InputError(f"Write an alias as OTHER_NAME=NAME, not {pair!r}.")
        if aliases.setdefault(other, name) != name:
            raise InputError(f"{other!r} is given two aliases, {aliases[other]!r} and {name!r}. Keep one.")
    return aliases
