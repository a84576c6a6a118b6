"""Settings from the environment and arena.toml. A mistake names the key and the fix."""

import os
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from arena.errors import InputError
from arena.settings.judges import JudgeSettings
from arena.settings.lineage import ModelTables
from arena.settings.mistakes import explain_syntax, explain_values, shown
from arena.settings.models import BUILT_IN, model_named
from arena.settings.runs import RunSettings
from arena.settings.section import Section
from arena.settings.server import ServerSettings
from arena.settings.suites import SuiteSettings
from arena.settings.voting import VotingSettings
from arena_benchmarks.data import home
from arena_benchmarks.errors import unknown


class Settings(Section):
    models: ModelTables = Field(default_factory=dict)
    judge: str | None = None  # the judge of runs that name none
    judges: dict[str, JudgeSettings] = Field(default_factory=dict)
    aliases: dict[str, str] = Field(default_factory=dict)  # another name for a model: the name to join on
    suites: dict[str, SuiteSettings] = Field(default_factory=dict)
    runs: RunSettings = Field(default_factory=RunSettings)
    voting: VotingSettings = Field(default_factory=VotingSettings)
    server: ServerSettings = Field(default_factory=ServerSettings)

    @model_validator(mode="after")
    def _names_known_models(self) -> Self:
        if any(not name or name != name.strip() or not name.isprintable() for name in self.models):
            raise ValueError("models: a name is blank, or has spaces around it. Write [models.NAME]")
        named = [("voting.moderation_model", self.voting.moderation_model)]
        named += [("judge", self.judge)] * (self.judge not in self.judges)
        for judge, table in self.judges.items():
            key = f"judges.{shown(judge)}"
            if model_named(judge, self.models) or not (
                judge and judge == judge.strip() and judge.isprintable()
            ):
                raise ValueError(f"{key}: give the judge a name that no model has, with no space around it")
            if any(step in self.judges and self.judges[step].cascade for step in table.cascade):
                raise ValueError(f"{key}: a cascade cannot hold a cascade. List that one's judges instead")
            steps = [step for step in table.cascade if step not in self.judges]
            named += [(key, name) for name in [*table.models, *steps]]
        for key, name in [*named, *(("voting.models", name) for name in self.voting.models or [])]:
            if name is not None and model_named(name, self.models) is None:
                raise ValueError(f"{key}: {unknown('model', shown(name), self.models or BUILT_IN)}")
        return self


def settings_path() -> Path | None:
    if named := os.environ.get("ARENA_CONFIG"):
        return Path(named).expanduser()
    return next((path for path in (Path("arena.toml"), home() / "arena.toml") if path.exists()), None)


def load_settings(path: Path | None = None) -> Settings:
    path = path or settings_path()
    try:
        return Settings.model_validate(_read(path) if path else {}, context=path and path.absolute().parent)
    except ValidationError as error:
        # Not chained: pydantic's own message quotes the values, and one may be a key.
        raise InputError(f"{path}: {explain_values(error, Settings)}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        text = _decoded(path.read_bytes(), path)
    except OSError as error:
        raise InputError(
            f"Cannot read the settings in {path}: {error.strerror}. Check ARENA_CONFIG."
        ) from None
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {explain_syntax(error, text)}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: a value is too long or too deeply nested. Shorten it.") from None


def _decoded(data: bytes, path: Path) -> str:
    """TOML is UTF-8, but Windows editors and PowerShell write other encodings."""
    from arena_benchmarks.files.encoding import detect

    try:
        return data.decode(detect(data, iter([data]), str(path))).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not text. Save the file as UTF-8.") from None
