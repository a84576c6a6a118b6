"""Free questions to a model's server. They are only a help, so any fault means that there is no answer."""

import asyncio

from arena import background
from arena.models.connection import Connection
from arena.models.dialect import Json, token_count
from arena.models.faults import Fault
from arena.settings.models import ModelSettings


class Lookups:
    def __init__(self, settings: ModelSettings, connection: Connection) -> None:
        self.settings, self.connection = settings, connection
        self._context: asyncio.Task[Json | None] | None = None

    async def count_tokens(self, text: str) -> int | None:
        if self.settings.provider not in ("vllm", "local"):
            return None
        body = (
            {"content": text}
            if self.settings.provider == "local"
            else {"model": self.settings.model, "prompt": text}
        )
        data = await background.on_loop(self._look_up("/tokenize", body))
        return len(data["tokens"]) if data and isinstance(data.get("tokens"), list) else None

    async def context_limit(self) -> int | None:
        if self.settings.max_model_len or self.settings.provider != "vllm":
            return self.settings.max_model_len
        return await background.on_loop(self._served_context())

    async def _served_context(self) -> int | None:
        self._context = self._context or asyncio.create_task(self._look_up("/v1/models", None))
        listing = None
        try:
            listing = await asyncio.shield(self._context)
        finally:
            if listing is None:
                self._context = None
        served = {entry.get("id"): entry.get("max_model_len") for entry in (listing or {}).get("data") or []}
        return token_count(served.get(self.settings.model))

    async def _look_up(self, path: str, body: Json | None) -> Json | None:
        replicas = await self.connection.open()
        for replica in sorted(replicas.all, key=lambda replica: replica.rests_until):
            try:
                async with asyncio.timeout(30):
                    return await replica.transport.fetch(replica.url.removesuffix("/v1") + path, body)
            except (Fault, TimeoutError):
                continue
        return None
