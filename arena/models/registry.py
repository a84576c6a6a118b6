"""The models by name. Getting one starts nothing."""

import atexit
import threading
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import TYPE_CHECKING, cast

from typing_extensions import TypedDict

from arena import background
from arena.errors import InputError
from arena.models.address import server_urls
from arena.models.functions import Contestants, given, name_of
from arena.models.prices import Prices
from arena.settings.lineage import shares_server
from arena.settings.models import BUILT_IN, BUILT_IN_JUDGE, ModelSettings, model_named
from arena_benchmarks.errors import first_few, unknown
from arena_judges.chat import Request, chat

if TYPE_CHECKING:
    from arena.models.client import Client
    from arena.settings import Settings
    from arena.store.database import Store


class ModelView(TypedDict):
    """It also has the keys that say what a prompt, function or cascade is made of."""

    name: str
    provider: str
    model: str
    server: str | None
    concurrency: int
    price: dict[str, float] | None


class Models:
    def __init__(self, settings: "Settings", store: "Store") -> None:
        self._settings, self._store = settings, store
        self._configured: dict[str, ModelSettings] = settings.models or BUILT_IN
        self._clients: dict[str, Client] = {}
        self._making = threading.RLock()

    def names(self) -> list[str]:
        return list(self._configured)

    def default_judge(self) -> str | None:
        return self._settings.judge or (None if self._settings.models else BUILT_IN_JUDGE)

    def get(self, name: str) -> "Client":
        with self._making:
            if name not in self._clients:
                settings = model_named(name, self._configured)
                if settings is None:
                    hint = "Add it to arena.toml, or write openai/NAME or anthropic/NAME."
                    raise InputError(f"{unknown('model', name, self._configured)} {hint}")
                self._keep(self._make(name, settings))
            return self._clients[name]

    def _make(self, name: str, settings: ModelSettings) -> "Client":
        from arena.models.cascade import CascadeClient
        from arena.models.client import Client
        from arena.models.systems import EndpointClient, FunctionClient

        if settings.members:
            return CascadeClient(name, settings, self._store, list(map(self.get, settings.members)))
        base = self.get(settings.extends) if settings.extends else None
        kind = {"http": EndpointClient, "python": FunctionClient}.get(settings.provider, Client)
        return kind(
            name, settings, self._store, base if base and shares_server(settings, base.settings) else None
        )

    def _keep(self, client: "Client") -> None:
        if not self._clients:
            atexit.register(self.close)
        self._clients[client.name] = client

    def named(self, models: Contestants) -> list[str]:
        """Their names. Each function becomes a model of this process, under a name that no other has."""
        if isinstance(models, Mapping):
            return [self._add(function, name) for name, function in models.items()]
        listed = models if isinstance(models, Iterable) and not isinstance(models, str) else [models]
        return [self._add(one) if callable(one) else one for one in listed]

    def _add(self, function: Callable[..., object], name: str | None = None) -> str:
        from arena.models.systems import FunctionClient

        if not callable(function):
            raise InputError(f"{name!r} must name a function that takes the messages and returns the text.")
        with self._making:
            wanted = name or name_of(function)
            names = (f"{wanted}-{n}" if n > 1 else wanted for n in count(1))
            free = next(
                one for one in names if one not in self._clients and not model_named(one, self._configured)
            )
            if name and free != name:
                raise InputError(f"A model is called {name!r} already. Give the function another name.")
            settings = ModelSettings(provider="python", model=free, function="python:given")
            client = FunctionClient(free, settings, self._store)
            client.function = given(function)
            self._keep(client)
        return free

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

    def describe(self, name: str) -> ModelView:
        """For the operator's eyes: it holds addresses and paths."""
        settings = self.get(name).settings
        is_served = settings.provider not in ("python", "cascade")
        price = Prices(settings).effective()
        own = {"extends", "system", "temperature", "max_tokens", "function", "cost_usd", "first", "then"}
        found = settings.model_dump(
            include={"provider", "model", "concurrency", *own}, exclude_defaults=True
        ) | {
            "name": name,
            "concurrency": settings.concurrency,
            "server": ", ".join(server_urls(settings)) or "started when needed" if is_served else None,
            "price": price and price.model_dump(exclude_none=True),
        }
        return cast(ModelView, found)

    def close(self) -> None:
        """Close the connections, and stop the servers that this process started."""
        with self._making:
            clients, self._clients = self._clients, {}
            atexit.unregister(self.close)
        for client in clients.values():
            background.wait(client.close())
