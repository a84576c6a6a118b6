"""What tokens cost: the configured price, else the list price in genai-prices, else unknown."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from arena.models.address import HOSTED, server_urls
from arena.settings.models import ModelSettings, Price
from arena_judges.chat import Request, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

# Room for what a chat template adds, such as its own system prompt.
TEMPLATE_TOKENS, TOKENS_PER_MESSAGE = 256, 16
# Against a configured price, which is the standard tier's. List prices have each model's own.
CACHE_WRITE_FACTOR = 1.25
TIER_FACTORS = {"flex": 0.5, "batch": 0.5, "priority": 2.0, "fast": 2.0, "us": 1.1}


def most_usage(request: Request) -> Usage:
    """No tokenizer makes more than one token of a byte."""
    sampling = request.sampling
    texts = [message.content for message in request.messages]
    if sampling.json_schema or sampling.choices:
        texts.append(json.dumps([sampling.json_schema, sampling.choices], default=dict))
    size = sum(len(text.encode(errors="replace")) + TOKENS_PER_MESSAGE for text in texts)
    return Usage(size + TEMPLATE_TOKENS, request.limit or sampling.max_tokens)


def tier_word(value: object) -> str:
    """Empty for the standard price."""
    return value if isinstance(value, str) and value in (*TIER_FACTORS, "ultrafast") else ""


class Prices:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        asked = (settings.extra_body.get(name) for name in ("service_tier", "speed", "inference_geo"))
        self.tiers = {"", " ".join(filter(None, map(tier_word, asked)))}  # that a call may be billed at
        price = settings.price
        gpus = (price and price.gpus) or settings.tensor_parallel_size * settings.data_parallel_size
        # What one server costs, for a model that is paid by time.
        self.per_second = price.gpu_hour * gpus / 3600 if price and price.gpu_hour is not None else None

    def cost(self, usage: Usage) -> float | None:
        price = self._settings.price
        if price and price.input == price.output == 0:
            return 0.0
        if usage.input_tokens is None or usage.output_tokens is None:
            return None
        if price is None:
            return self._list_cost(usage)
        if price.input is None or price.output is None:
            return None
        cached_price = price.input if price.cached_input is None else price.cached_input
        write_price = price.input * CACHE_WRITE_FACTOR if price.cache_write is None else price.cache_write
        sent = (
            (usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens) * price.input
            + usage.cached_tokens * cached_price
            + usage.cache_write_tokens * write_price
        )
        factor = math.prod(TIER_FACTORS.get(word, 1) for word in usage.tier.split())
        return factor * (sent + usage.output_tokens * price.output) / 1e6

    def most_cost(self, most: Usage) -> float | None:
        if self.per_second is not None:
            return self.per_second * self._settings.timeout
        costs = [self.cost(replace(most, tier=tier)) for tier in tuple(self.tiers)]
        return max((cost for cost in costs if cost is not None), default=None)

    def effective(self) -> Price | None:
        """The configured price, or the list price for a prompt of ordinary length."""
        sent, written = self._list_cost(Usage(1000, 0)), self._list_cost(Usage(0, 1000))
        if sent is None or written is None:
            return self._settings.price
        return Price(input=round(sent * 1000, 6), output=round(written * 1000, 6))

    @cached_property
    def _listed(self) -> "tuple[Provider, ModelInfo] | None":
        """The entry in genai-prices, which is slow to import. An unknown server is taken for a proxy."""
        if self._settings.price or self._settings.provider not in HOSTED:
            return None
        from genai_prices.data_snapshot import get_snapshot

        snapshot = get_snapshot()
        try:
            provider = snapshot.find_provider(None, None, server_urls(self._settings)[0])
        except LookupError:
            provider = snapshot.find_provider(None, self._settings.provider, None)
        with suppress(LookupError):
            return snapshot.find_provider_model(self._settings.model, provider, None, None)
        return None

    def _list_cost(self, usage: Usage) -> float | None:
        if self._listed is None:
            return None
        from genai_prices import Usage as Tokens

        provider, model = self._listed
        tokens = Tokens(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cached_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        words = usage.tier.split()
        tier = next((word for word in words if word != "us"), None)
        context = dict.fromkeys(("service_tier", "speed", "processing"), tier) if tier else None
        usd = float(model.calc_price(tokens, provider, price_context=context).total_price)
        is_theirs = tier == "batch" and provider.id in HOSTED  # who halve it, even where the list is silent
        if is_theirs and usd == float(model.calc_price(tokens, provider).total_price):
            usd *= TIER_FACTORS["batch"]
        return usd * (TIER_FACTORS["us"] if "us" in words else 1)
