"""The arguments that several functions take. Each name is that of the command's flag."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from typing_extensions import TypedDict

from arena.runs.views import RunView

File = str | PathLike[str]
RunName = RunView | str


class ScoringOptions(TypedDict, total=False):
    judge: str | Sequence[str] | None
    baseline: str | Sequence[str] | None
    rule: str | None
    limit: int | None
    settings: Mapping[str, str]
    extractor: str | None
    budget: float | None


class AskingOptions(ScoringOptions, total=False):
    suite: str | None
    margin: float
    template: str | Sequence[str] | None
    system: str | None
    reasoning: str | None
    temperature: float | None
    max_tokens: int | None
    samples: int
    seed: int
    fresh: bool
    revision: str | None
    tags: str | Sequence[str] | None
    note: str | None


class RunOptions(AskingOptions, total=False):
    until_decided: bool
    batch: bool


class StudyOptions(TypedDict, total=False):
    runs: Sequence[str]
    answers: Mapping[str, Mapping[str, str]]
    raters: int
    question: str | None
    scale: str
    limit: int | None
    max_tokens: int | None
    invited_only: bool
    hold_minutes: float
    budget: float | None
    batch: bool


def path_of(file: File) -> Path:
    return Path(file).expanduser()


def id_of(run: RunName) -> str:
    return run if isinstance(run, str) else run["id"]
