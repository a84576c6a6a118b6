"""The models by name. Getting one starts nothing."""

import atexit
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from arena import background
from arena.errors import InputError
from arena.models.address import server_urls
from arena.models.prices import Prices
from arena.settings.models import BUILT_IN, BUILT_IN_JUDGE, ModelSettings, model_named
from arena_benchmarks.errors import first_few, unknown
from arena_judges.chat import Request, chat

if TYPE_CHECKING:
    from arena.models.client import Client
    from arena.settings import Settings
    from arena.store.database import Store


class Models:
    def __init__(self, settings: "Settings", store: "Store") -> None:
        self._settings, self._store = settings, store
        self._configured: dict[str, ModelSettings] = settings.models or BUILT_IN
        self._clients: dict[str, Client] = {}
        self._making = threading.Lock()

    def names(self) -> list[str]:
        return list(self._configured)

    def default_judge(self) -> str | None:
        return self._settings.judge or (None if self._settings.models else BUILT_IN_JUDGE)

    def get(self, name: str) -> "Client":
        from arena.models.client import Client

        with self._making:
            if name not in self._clients:
                settings = model_named(name, self._configured)
                if settings is None:
                    hint = "Add it to arena.toml, or write openai/NAME or anthropic/NAME."
                    raise InputError(f"{unknown('model', name, self._configured)} {hint}")
                if not self._clients:
                    atexit.register(self.close)
                self._clients[name] = Client(name, settings, self._store)
            return self._clients[name]

    def unpriced(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if self.get(name).most_cost(Request(chat("?"))) is None]

    def daily_limit_warning(self) -> str | None:
        """For the models that voters can call and `voting.daily_usd` cannot count."""
        voting = self._settings.voting
        called = [*(voting.models or self.names()), voting.moderation_model]
        if not (names := self.unpriced(dict.fromkeys(filter(None, called)))):
            return None
        return (
            f"voting.daily_usd cannot count {first_few(names)}, for want of a price, so voters can spend "
            "without limit there. Set price in arena.toml, such as price = { input = 0.15, output = 0.60 }."
        )

    def describe(self, name: str) -> dict[str, Any]:
        """For the operator's eyes: it holds addresses and paths."""
        settings = self.get(name).settings
        price = Prices(settings).effective()
        return settings.model_dump(include={"provider", "model", "concurrency"}) | {
            "name": name,
            "server": ", ".join(server_urls(settings)) or "started when needed",
            "price": price and price.model_dump(exclude_none=True),
        }

    def close(self) -> None:
        """Close the connections, and stop the servers that this process started."""
        with self._making:
            clients, self._clients = self._clients, {}
            atexit.unregister(self.close)
        for client in clients.values():
            background.wait(client.connection.close())
