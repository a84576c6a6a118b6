"""The [voting] table of arena.toml."""

from pydantic import Field

from arena.settings.section import Section


class VotingSettings(Section):
    models: list[str] | None = Field(default=None, min_length=2)  # those that battle; None is all of them
    max_tokens: int = Field(default=1024, ge=1)
    temperature: float = Field(default=0.7, ge=0, le=2)
    stream: bool = True  # False shows both answers only when both are done
    silence_seconds: float = Field(default=300, gt=0)  # a model that sends no text for this long has failed
    named_mode: bool = True
    examples: list[str] | None = None  # replaces the page's example prompts
    public_question_sets: list[str] = Field(default_factory=list)  # own files that visitors may vote on
    moderation_model: str | None = None

    max_prompt_chars: int = Field(default=12_000, ge=1)
    max_turns: int = Field(default=10, ge=1)
    turns_per_hour: int = Field(default=120, ge=1)
    address_turns_per_hour: int = Field(default=1200, ge=1)  # an office shares one address
    key_turns_per_hour: int = Field(default=10_000, ge=1)  # a script relays many people's battles
    daily_usd: float = Field(default=50.0, ge=0)

    cleaning: bool = True
    votes_per_day: int = Field(default=200, ge=1)
    votes_per_prompt: int = Field(default=100, ge=1)
