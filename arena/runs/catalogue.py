"""The catalogue as users see it."""

from inspect import cleandoc

from typing_extensions import TypedDict

from arena_benchmarks import catalogue


class BenchmarkView(TypedDict):
    name: str
    track: str
    area: str
    licence: str
    description: str
    citation: str
    rules: list[str]
    templates: list[str]
    settings: dict[str, str]
    suites: list[str]
    notes: str  # how it is asked and scored, and where that differs from its authors' code


def list_benchmarks() -> list[BenchmarkView]:
    """The catalogue, with each benchmark's rules, templates and settings."""
    return [describe(name) for name in catalogue.names()]


def describe(name: str) -> BenchmarkView:
    benchmark = catalogue.find(name)
    return BenchmarkView(
        name=name,
        track=benchmark.track,
        area=benchmark.area,
        licence=benchmark.licence,
        description=benchmark.description,
        citation=benchmark.citation,
        rules=list(benchmark.rules),
        templates=list(benchmark.templates),
        settings={
            key: setting.help
            + (f" ({', '.join(setting.choices)})" if setting.choices else "")
            + (f". Default: {setting.default}" if setting.default else "")
            for key, setting in benchmark.settings.items()
        },
        suites=[suite for suite, members in catalogue.SUITES.items() if name in members],
        notes=cleandoc(benchmark.__doc__ or ""),
    )
