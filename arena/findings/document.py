"""What a report is, apart from how it is shown. Every string is plain text."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any
from urllib.parse import urlencode

from arena_benchmarks.records import Interval


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    link: str | None = None  # a path on the site
    shade: float | None = None  # 0 to 1; shaded cells make a table a heat map


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Point:
    label: str
    x: float
    y: float = 0.0
    x_interval: Interval | None = None
    y_interval: Interval | None = None
    marked: bool = False


@dataclass(frozen=True, slots=True)
class Chart:
    """Labelled points. With no `y_title`, each point has a row of its own."""

    title: str
    points: Sequence[Point]
    x_title: str
    y_title: str | None = None
    marked: str = ""  # what a marked point is
    frontier: bool = False  # join the marked points, on a logarithmic x axis where it can be


@dataclass(frozen=True, slots=True)
class Example:
    """One item behind a number. It may hold a conversation, so only callers with a key get these."""

    title: str
    texts: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Report:
    name: str
    title: str
    conclusion: str
    facts: dict[str, Any]  # the figures, unrounded: the fields of the JSON object
    parts: list[Table | Chart] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)

    def shown_parts(self) -> list[Table | Chart]:
        return [part for part in self.parts if (part.rows if isinstance(part, Table) else part.points)]

    def as_json(self) -> dict[str, Any]:
        return {
            "report": self.name,
            "conclusion": self.conclusion,
            **self.facts,
            "warnings": self.warnings,
            "notes": self.notes,
            "examples": [asdict(example) for example in self.examples],
        }


def run_link(run_id: str, item_id: str | None = None) -> str:
    return "/runs?" + urlencode({"run": run_id} | ({} if item_id is None else {"item": item_id}))
