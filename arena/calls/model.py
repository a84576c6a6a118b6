"""A model as a job sees it: what it is asked goes through the ledger."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from arena import background
from arena.calls import cascade
from arena.calls.rows import total_cost
from arena.models.cascade import Reader
from arena.store.encoding import digest, request_json
from arena_judges.chat import Reply, Request

if TYPE_CHECKING:
    from arena.calls.ledger import Ledger
    from arena.models.client import Client


@dataclass(slots=True)
class LedgerModel:
    """A model whose replies are stored and reused. It remembers what it was asked, reused or not."""

    ledger: "Ledger"
    client: "Client"
    purpose: str
    sample: int = 0
    seed: int | None = None
    salt: str = ""  # another salt asks everything again
    run_id: str | None = None
    budget_id: str | None = None
    revision: str | None = None  # in place of the one in its settings
    reader: Reader = field(default_factory=Reader)  # how a cascade compares its members' answers
    escalated: list[bool] = field(default_factory=list)  # of each request to a cascade
    keys: list[str] = field(default_factory=list)
    replies: list[Reply] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.client.name

    @property
    def is_chat(self) -> bool:
        """A batch can take only such calls."""
        return type(self).send is LedgerModel.send

    @property
    def cost_usd(self) -> float | None:
        return total_cost(reply.cost_usd for reply in self.replies)

    def describe(self, request: Request) -> tuple[str, Request, dict[str, Any]]:
        """The call's key, the request as it is sent, and the request as it is stored."""
        request = self.client.prompted(request)
        if self.seed is not None and request.sampling.seed is None:
            request = replace(request, sampling=replace(request.sampling, seed=self.seed))
        stored = request_json(request, self.sample)
        return self._key(stored, self.salt), request, stored

    def _key(self, stored: dict[str, Any], salt: str) -> str:
        return digest([self.name, self.client.identity_at(self.revision), stored, salt])

    def replaced_key(self, stored: dict[str, Any]) -> str | None:
        """A fresh run is salted with its own id, and its replies stand in for the earlier ones afterwards."""
        return self._key(stored, "") if self.salt and self.salt == self.run_id else None

    async def ask(self, request: Request) -> Reply:
        if self.client.members:
            return await cascade.ask(self, request)
        key, request, stored = self.describe(request)
        key, reply = await background.on_loop(self.ledger.answer(self, key, request, stored))
        self.keys.append(key)
        self.replies.append(reply)
        return reply

    async def send(self, request: Request) -> Reply:
        """The paid call itself, which the ledger makes when nothing is stored."""
        return await self.client.ask(request)

    async def probe(self) -> None:
        """`Client.probe`, with its cost in the books and in the budget."""
        await background.on_loop(self.ledger.probe(self))

    async def count_tokens(self, text: str) -> int | None:
        return await self.client.count_tokens(text)

    async def context_limit(self) -> int | None:
        return await self.client.context_limit()
