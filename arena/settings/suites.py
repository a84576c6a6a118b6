"""The [suites.NAME] tables of arena.toml."""

from pydantic import Field

from arena.settings.section import Section


class SuiteSettings(Section):
    # Catalogue names and question files. A file is looked for beside arena.toml, then where the command runs.
    benchmarks: list[str] = Field(min_length=1, max_length=100)
