"""Which models may be asked in batches, and what that costs."""

from dataclasses import replace
from typing import TYPE_CHECKING

from arena.models.address import HOSTED
from arena.models.prices import tier_word
from arena.settings.models import ModelSettings
from arena_judges.chat import Usage

if TYPE_CHECKING:
    from arena.models.client import Client


def may_batch(settings: ModelSettings) -> bool:
    """As far as its settings tell. A compatible server may yet turn out to have no batch API."""
    return settings.provider in HOSTED and not (settings.price and settings.price.gpu_hour is not None)


def in_batch(settings: ModelSettings, usage: Usage) -> Usage:
    """OpenAI's results do not name their tier. Of the others, only a region's surcharge applies."""
    is_regional = "us" in (*usage.tier.split(), tier_word(settings.extra_body.get("inference_geo")))
    return replace(usage, tier="batch us" if is_regional else "batch")


def batch_cost(client: "Client", usage: Usage) -> float | None:
    """What a job in batches pays for these tokens."""
    return client.cost(in_batch(client.settings, usage) if may_batch(client.settings) else usage)
