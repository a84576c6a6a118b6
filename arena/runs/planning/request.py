"""What a user asks for when starting runs: the fields of `arena run`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from arena.errors import InputError
from arena.jobs.work import JobRequest
from arena.settings import Settings, settings_path
from arena_benchmarks import catalogue
from arena_benchmarks.errors import unknown
from arena_benchmarks.records import Options

Names = Annotated[
    list[str],
    BeforeValidator(
        lambda value: [] if value is None else [value] if isinstance(value, str) else value,
        json_schema_input_type=list[str] | str | None,
    ),
    Field(max_length=100),
]


class RunRequest(JobRequest):
    """One run is made for each benchmark, model and template, all under one budget."""

    kind: Literal["run"] = "run"
    benchmark: str | None = Field(None, description="A catalogue name, or an uploaded question set's id.")
    suite: str | None = Field(None, description="In place of a benchmark: quick, core, full or your own.")
    models: Names = Field(min_length=1, description="Configured models.")
    judge: Names = Field([], description="One judge, or several for a panel.")
    baseline: Names = Field([], description="A model or a run to judge the answers against.")
    rule: str | None = Field(None, description="How answers are checked.")
    template: Names = Field([], description="Names, or texts that hold {question}.")
    system: str | None = Field(None, description="The system prompt.")
    reasoning: str | None = Field(None, pattern="^(none|minimal|low|medium|high|xhigh|max)$")
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)
    samples: int = Field(1, ge=1, le=1000, description="Answers per question.")
    limit: int | None = Field(None, ge=1, description="Use a seeded sample of this many questions.")
    seed: int = Field(0, ge=0, le=2**30)
    settings: dict[str, str] = Field({}, description="The benchmark's own settings.")
    fresh: bool = Field(False, description="Ask again instead of reusing stored replies.")
    extractor: str | None = Field(
        None, description="A model that states the answers which the rule cannot find."
    )
    revision: str | None = Field(
        None, max_length=200, description="What the models are now, such as a checkpoint."
    )
    tags: Names = Field([], description="Labels to find these runs by.")
    note: str | None = Field(None, max_length=2000)
    until_decided: bool = Field(False, description="Ask in a random order, and stop once the best is known.")
    margin: float = Field(0.0, ge=0, description="The loss, in points, that does not matter.")

    def identity(self) -> object:
        """Stored Idempotency-Keys hash this, so a field that came later counts only where it is used."""
        later = {"extractor", "revision", "tags", "note", "batch", "until_decided", "margin"}
        return self.model_dump(exclude={"kind", *(name for name in later if not getattr(self, name))})

    def benchmarks(self, settings: Settings, local: bool) -> list[tuple[str, bool]]:
        """Each name, and whether it may be a file's. The settings may name one for any caller."""
        if (self.benchmark is None) == (self.suite is None):
            raise InputError(
                "Name one benchmark or question file, or else a suite. `arena benchmarks` lists them."
            )
        if self.suite is None:
            return [(self.benchmark or "", local)]
        suites = {**catalogue.SUITES, **{name: suite.benchmarks for name, suite in settings.suites.items()}}
        if self.suite not in suites:
            raise InputError(unknown("suite", self.suite, suites))
        return [
            (name, local) if name in catalogue.names() else (_beside_settings(name), True)
            for name in dict.fromkeys(suites[self.suite])
        ]

    def options(self, template: str | None = None) -> Options:
        return Options(
            rule=self.rule,
            template=template,
            system=self.system,
            reasoning=self.reasoning,
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            samples=self.samples,
            limit=self.limit,
            seed=self.seed,
            judges=list(dict.fromkeys(self.judge)),
            baselines=list(dict.fromkeys(self.baseline)),
            settings=self.settings,
            extractor=self.extractor,
        )


def _beside_settings(name: str) -> str:
    path = settings_path()
    return str(path.parent / name) if path and (path.parent / name).is_file() else name


def settings_of(pairs: list[str] | None) -> dict[str, str]:
    if broken := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"A setting is written NAME=VALUE, not {broken[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs or ())
