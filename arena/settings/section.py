"""The base of every table in arena.toml."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A misspelt key is an error, since ignoring it could silently change a price or a limit."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
