"""What every job needs: settings, the database and the models."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from arena.settings import Settings, load_settings
from arena.store.batching import retry_outages
from arena.store.database import Store

if TYPE_CHECKING:
    from arena.calls.ledger import Ledger
    from arena.models.registry import Models

T = TypeVar("T")


class Service:
    def __init__(self, settings: Settings | None = None, database_url: str | None = None) -> None:
        self.settings = settings or load_settings()
        self._database_url = database_url

    @cached_property
    def store(self) -> Store:
        return Store(self._database_url)

    @cached_property
    def models(self) -> "Models":
        from arena.models.registry import Models

        return Models(self.settings, self.store)

    @cached_property
    def ledger(self) -> "Ledger":
        from arena.calls.ledger import Ledger

        return Ledger(self.store, self.models, self.settings.runs.database_patience)

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        """For a job's work on the database, which waits out an outage."""
        return await retry_outages(partial(work, *arguments), self.settings.runs.database_patience)

    def close(self) -> None:
        """Stop the model servers that this process started, and let go of the database."""
        for part in ("models", "store"):
            if part in self.__dict__:
                getattr(self, part).close()

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
