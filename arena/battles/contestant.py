"""One model's answer to one turn: streamed, then stored whether it ended, failed or was stopped."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress

from arena.battles.pacing import Arrival
from arena.battles.turns import Answer, Turn, conversation
from arena.service import Service
from arena_judges.chat import Message, ModelError, Reply, Request, Sampling, Usage

log = logging.getLogger("arena.voting")


class NoText(ModelError):
    """The provider blocked the prompt, or the model spent its tokens on thinking."""


class Contestant:
    def __init__(self, service: Service, name: str, turns: Sequence[Turn], side: str) -> None:
        settings = service.settings.voting
        self._service = service
        self.client = service.models.get(name)
        messages = [Message(**message) for message in conversation(turns, side)[:-1]]
        self.request = Request(
            messages, Sampling(temperature=settings.temperature, max_tokens=settings.max_tokens)
        )
        self.most_usd = self.client.most_cost(self.request) or 0.0
        self.arrival = Arrival()
        self.reply: Reply | None = None
        self.error: ModelError | None = None
        self._asked_at: float | None = None
        self._heard_at = time.monotonic()
        self._patience: asyncio.Timeout | None = None
        self._hung = False

    async def write(self, voter: str) -> None:
        self._asked_at = time.monotonic()
        try:
            async with (
                asyncio.timeout(None) as self._patience,
                aclosing(self.client.stream(self.request, user=voter)) as stream,
            ):
                async for piece in stream:
                    if isinstance(piece, Reply):
                        self.reply = piece
                    elif piece:
                        self._heard_at = time.monotonic()
                        self.arrival.add(piece, self._heard_at)
            if self.reply and not self.reply.text.strip():
                kind = ModelError if self.reply.finish == "stop" else NoText
                raise kind(f"Its reply holds no text, and ended with {self.reply.finish!r}.")
        except TimeoutError:
            log.warning("%s failed in a battle: it was silent for silence_seconds", self.client.name)
            self.error, self._hung = ModelError(), True
        except ModelError as error:
            log.warning("%s failed in a battle: %s", self.client.name, error)
            self.error = error
        except Exception:  # its text could name the model, so it must not reach the voter
            log.exception("%s failed in a battle", self.client.name)
            self.error = ModelError()
        if self.reply:
            self.arrival.text, self.arrival.ended = self.reply.text, time.monotonic()

    def silent_seconds(self) -> float:
        return 0.0 if self.reply or self.error else time.monotonic() - self._heard_at

    def check_silence(self) -> None:
        """Give up on a model that hangs. One that is being downloaded or started does not."""
        if self.client.status():
            self._heard_at = time.monotonic()
        elif self._patience and self.silent_seconds() > self._service.settings.voting.silence_seconds:
            with suppress(RuntimeError):  # the writing has just ended
                self._patience.reschedule(0)

    def so_far(self, length: int) -> Answer:
        return Answer(self.arrival.text[:length])

    def whole(self) -> Answer:
        assert self.reply is not None
        return Answer(self.reply.text, self.reply.finish == "length", self.reply.cost_usd)

    async def record(self) -> tuple[str | None, float]:
        """Store the call. Gives its key and what it counts for in the daily limit."""
        # A cascade that fails has paid for its first answers all the same.
        reply = self.reply or (self.error.paid if self.error and not self.arrival.text else None)
        usd = reply.cost_usd if reply else None
        if reply is None:
            if self._asked_at is None or (self.error and not self.arrival.text and not self._hung):
                return None, 0.0  # refused calls are not billed
            # A broken stream reports no tokens, so the limit counts the most that it can have cost.
            latency = time.monotonic() - self._asked_at
            reply = Reply(self.arrival.text, "length", latency=latency, cost_usd=self.client.cost(Usage()))
        key = await self._service.ledger.record(self.client.name, "battle", self.request, reply)
        return key, self.most_usd if usd is None else usd
