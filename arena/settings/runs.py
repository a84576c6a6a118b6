"""The [runs] table of arena.toml."""

from pydantic import Field

from arena.settings.section import Section


class RunSettings(Section):
    worker_timeout: float = Field(default=30, ge=2)  # seconds of silence before others take a worker's shards
    database_patience: float = Field(default=120, ge=0)  # seconds that paid replies wait out an outage
