"""A finding: the one object that the terminal, JSON, the page and the HTML file show. All text is plain.

A report declares its figures as a TypedDict and returns `Finding[ThoseFigures]`. The figures become fields of
its JSON, and REST takes their schema from that annotation.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Generic, Protocol, TypeVar, cast
from urllib.parse import urlencode

from typing_extensions import TypedDict

from arena.versions import short
from arena.wording import count
from arena_benchmarks.records import Interval

Figures = TypeVar("Figures", bound=Mapping[str, object], covariant=True)
MAX_RUNS_IN_TITLE = 2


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
    guides: Sequence[float] = ()  # places on the x axis that get a line, such as 0
    frontier: bool = False  # join the marked points, on a logarithmic x axis where it can be


@dataclass(frozen=True, slots=True)
class Listing:
    """Text to be copied as it is, such as settings."""

    title: str
    text: str


Part = Table | Chart | Listing


@dataclass(frozen=True, slots=True)
class Example:
    """One item behind a number. It may hold a conversation, so only callers with a key get these."""

    title: str
    texts: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)


class CoveredRun(TypedDict):
    id: str
    benchmark: str
    set_version: str | None  # of a question file
    model: str
    version: str | None  # of the model. Null where a file did not say
    revision: str | None


class Covers(TypedDict):
    """What a finding rests on, so that a part is never taken for the whole."""

    pool: str | None
    filters: dict[str, str]
    runs: list[CoveredRun]


class _Run(Protocol):
    id: str
    benchmark: str
    set_version: str
    model: str
    version: str
    revision: str | None


def covering(pool: str | None = None, runs: Iterable[_Run] = (), **filters: object) -> Covers:
    """Filters that are None, False or empty were not set, and are left out."""
    listed = {run.id: run for run in runs}.values()
    hashes: dict[str, set[str]] = defaultdict(set)
    for run in listed:
        hashes[run.model].add(run.version)
        hashes[run.benchmark].add(run.set_version)
    named = [
        CoveredRun(
            id=run.id,
            benchmark=run.benchmark,
            set_version=short(run.set_version, hashes[run.benchmark]) if run.set_version else None,
            model=run.model,
            version=short(run.version, hashes[run.model]) if run.version else None,
            revision=run.revision,
        )
        for run in listed
    ]
    chosen = {
        name: "yes" if value is True else str(value)
        for name, value in filters.items()
        if value is not None and value is not False and value != ""
    }
    return Covers(pool=pool, filters=chosen, runs=named)


class Heading(TypedDict):
    """The JSON fields that every finding has, beside its figures."""

    report: str
    title: str
    covers: Covers
    conclusion: str
    warnings: list[str]
    notes: list[str]


class ExampleJson(TypedDict):
    title: str
    texts: dict[str, str]
    links: dict[str, str]


class FindingJson(Heading):
    examples: list[ExampleJson]


@dataclass(slots=True)
class Finding(Generic[Figures]):
    name: str
    subject: str  # the title, less what it covers
    conclusion: str  # the answer, in one sentence
    figures: Figures  # unrounded
    parts: list[Part] = field(default_factory=list)  # the figures, as people read them
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    covers: Covers = field(default_factory=covering)

    @property
    def scope(self) -> list[str]:
        """What it covers, in words."""
        pool, runs = self.covers["pool"], self.covers["runs"]
        scope = [f"pool {pool}"] if pool else []
        scope += [f"{name.replace('_', ' ')} {value}" for name, value in self.covers["filters"].items()]
        few = len(runs) <= MAX_RUNS_IN_TITLE
        return scope + ([f"run {run['id']}" for run in runs] if few else [count(len(runs), "run")])

    @property
    def title(self) -> str:
        return f"{self.subject}: {', '.join(self.scope)}" if self.scope else self.subject

    def shown_parts(self) -> list[Part]:
        return [
            part
            for part in self.parts
            if isinstance(part, Listing) or (part.rows if isinstance(part, Table) else part.points)
        ]

    def heading(self) -> Heading:
        return Heading(
            report=self.name,
            title=self.title,
            conclusion=self.conclusion,
            covers=self.covers,
            warnings=self.warnings,
            notes=self.notes,
        )

    def as_json(self) -> FindingJson:
        examples = [asdict(example) for example in self.examples]
        return cast(FindingJson, {**self.heading(), **self.figures, "examples": examples})


def run_link(run_id: str, item_id: str | None = None) -> str:
    return "/runs?" + urlencode({"run": run_id} | ({} if item_id is None else {"item": item_id}))
