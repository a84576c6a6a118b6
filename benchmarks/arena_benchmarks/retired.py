"""When providers shut their models down. It holds on their own hosts only: others may go on serving them."""

from datetime import date

# From OpenAI's and Anthropic's pages of deprecations.
_SHUTDOWNS = {
    "2026-03-26": "gpt-4-0125-preview",
    "2026-10-23": "gpt-4 gpt-4-0613 gpt-4-1106-preview gpt-4-turbo gpt-4-turbo-2024-04-09 gpt-4o-2024-05-13 "
    "gpt-3.5-turbo o1 o3-mini o4-mini",
    "2026-11-30": "claude-sonnet-4-5",
    "2026-12-11": "gpt-5 gpt-5-mini gpt-5-nano o3",
    "2027-01-14": "gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini",
    "2027-01-22": "claude-opus-4-5",
    "2027-04-01": "gpt-5.1 gpt-5.4-nano",
}
SHUTDOWNS = {model: date.fromisoformat(day) for day, models in _SHUTDOWNS.items() for model in models.split()}


def retired_on(model: str, today: date | None = None) -> date | None:
    """The day that the provider shut it down, once that has come. `model` is the provider's own name."""
    day = SHUTDOWNS.get(model)
    return day if day and day <= (today or date.today()) else None


def with_status(model: str) -> str:
    """The name, for a message that might otherwise read as advice to use it."""
    day = retired_on(model)
    return f"{model}, which was retired on {day}" if day else model
