"""Gets a call through to a model's server: starts the server, keeps to the limits, and tries again."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TypeVar

from arena.models.address import HOSTED, configured_address, key_variable
from arena.models.faults import Fault, Kind, scrubbed
from arena.models.gate import Gate
from arena.models.hosting.host import Host, host_for
from arena.models.rates import RateLimit
from arena.models.replicas import Replica, Replicas
from arena.models.retry import HOPELESS_TRIES, LONGEST_WAIT, Retries
from arena.settings.models import ModelSettings
from arena.store.database import Store
from arena.wording import duration
from arena_judges.chat import CallFailed, ContextOverflow, ModelError, ModelUnusable

T = TypeVar("T")
RESTART_SECONDS = 10  # calls within this time of a failed start share its error
LIVE_PLACES, LOCAL_LIVE_PLACES = 256, 4
SILENT_ROUNDS = 5  # time-outs one after another, with no word between. One slow item alone makes 3
_OVERLOAD = (Kind.THROTTLED, Kind.OVERLOADED, Kind.TIMEOUT)


@dataclass(slots=True)
class Try:
    replica: Replica
    started: float
    meter_reading: float
    booking: str | None
    tokens_used: int | None = None  # set by the caller, for the rate limit
    is_final: bool = False  # set by the caller once a visitor has seen part of the reply

    def gpu_seconds(self) -> float:
        return self.replica.meter.read() - self.meter_reading if self.replica.meter else 0.0


class Connection:
    """Lives on the background loop."""

    def __init__(self, name: str, settings: ModelSettings, store: Store) -> None:
        self._name, self._settings, self._store = name, settings, store
        self.host: Host | None = host_for(name, settings)
        self._replicas: Replicas | None = None
        self._opening: asyncio.Task[Replicas] | None = None
        self._failed_at = 0.0
        self._ever_reached = self._ever_answered = self._gave_up = False
        self._silent_rounds, self._round_ended, self._found_hanging = 0, 0.0, 0.0
        # Live calls have places of their own, so they never queue behind a run.
        live_places = LOCAL_LIVE_PLACES if settings.provider == "local" else LIVE_PLACES
        self.gates = {False: Gate(settings.concurrency), True: Gate(max(live_places, settings.concurrency))}
        is_limited = settings.requests_per_minute or settings.tokens_per_minute
        self._rate = RateLimit(name, settings, store) if is_limited else None

    def status(self) -> str | None:
        if self._rate and self._rate.is_waiting:
            return f"Waiting for the per-minute limit of {self._name}"
        return self.host.status if self.host else None

    @property
    def is_busy(self) -> bool:
        return any(replica.running for replica in self._replicas.all) if self._replicas else False

    def scrubbed(self, text: str) -> str:
        return scrubbed(text, self._replicas.key if self._replicas else None)

    async def open(self) -> Replicas:
        if self._replicas and (self.host is None or self.host.is_running()):
            return self._replicas
        if not self._opening or (
            self._opening.done() and time.monotonic() > self._failed_at + RESTART_SECONDS
        ):
            self._opening = asyncio.create_task(self._open())
            self._opening.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._opening)  # a download outlives the visitor who set it off

    async def _open(self) -> Replicas:
        await self._disconnect()
        try:
            address = await self.host.start() if self.host else configured_address(self._name, self._settings)
        except ModelUnusable:
            self._failed_at = time.monotonic()
            raise
        if self._settings.provider in HOSTED:  # a slow import would freeze every other model's streams
            await asyncio.to_thread(import_module, self._settings.provider)
        self._replicas = Replicas(address, self._settings, self._store)
        return self._replicas

    async def call(
        self, send: Callable[[Try], Awaitable[T]], *, live: bool, most_tokens: int, prefix: str = ""
    ) -> T:
        """Run `send` until it raises no Fault, or the retry policy gives up."""
        retries, tried, gate = Retries(live), set[Replica](), self.gates[live]
        began = time.monotonic()
        while True:
            async with gate:
                self._stop_if_hanging(began, live)
                booking = await self._rate.take(most_tokens, live) if self._rate else None
                replicas = await self.open()
                replica = replicas.choose(prefix, tried)
                this_try = Try(replica, time.monotonic(), replica.enter(), booking)
                try:
                    result = await self._try(send, this_try)
                except Fault as fault:
                    if fault.kind is Kind.TIMEOUT and not live:
                        self._count_silence(this_try.started)
                        self._stop_if_hanging(began, live)
                    tried.add(replica)
                    if fault.kind is Kind.UNREACHABLE and len(tried) < len(replicas.all):
                        continue
                    if fault.kind in _OVERLOAD:
                        gate.shrink(this_try.started)
                    delay = None if this_try.is_final else self._delay(fault, retries)
                    if delay is None:
                        raise self._error(fault, replicas, max(1, retries.faults.total())) from None
                    if fault.kind is Kind.THROTTLED:  # keep the place, or a new call would be sent instead
                        await asyncio.sleep(delay)
                        continue
                else:
                    gate.grow()
                    return result
            await asyncio.sleep(delay)

    async def _try(self, send: Callable[[Try], Awaitable[T]], this_try: Try) -> T:
        try:
            async with asyncio.timeout(self._settings.timeout):
                result = await send(this_try)
        except TimeoutError:
            late = Fault(Kind.TIMEOUT, f"no reply within its timeout of {self._settings.timeout:g} s")
            this_try.replica.failed(late)
            raise late from None
        except Fault as fault:
            this_try.replica.failed(fault)
            this_try.tokens_used = 0
            self._ever_reached |= fault.kind is not Kind.UNREACHABLE
            raise
        finally:
            this_try.replica.leave()
            if self._rate and this_try.booking and this_try.tokens_used is not None:
                self._rate.settle(this_try.booking, this_try.tokens_used)
        this_try.replica.answered()
        self._ever_reached = self._ever_answered = True
        self._silent_rounds = 0
        return result

    def _count_silence(self, sent_at: float) -> None:
        """Tries that were in flight together count once."""
        if sent_at >= self._round_ended:
            self._silent_rounds, self._round_ended = self._silent_rounds + 1, time.monotonic()
        if self._silent_rounds >= SILENT_ROUNDS:
            self._silent_rounds, self._found_hanging = 0, time.monotonic()

    def _stop_if_hanging(self, began: float, live: bool) -> None:
        """Only the calls of that time give up, so later work finds the server if it is back."""
        if began < self._found_hanging and not live:
            raise ModelUnusable(
                f"{self._name} gave no reply within its timeout of {self._settings.timeout:g} s, "
                f"{SILENT_ROUNDS} times in a row. Check its server, or raise timeout in arena.toml."
            ) from None

    def _delay(self, fault: Fault, retries: Retries) -> float | None:
        """A server that has never answered gets one call's full patience, and none if it is not there."""
        is_absent = fault.kind is Kind.UNREACHABLE and not self._ever_reached
        delay = retries.delay(fault, hopeless=is_absent or (self._gave_up and not self._ever_answered))
        self._gave_up |= delay is None and not retries.live and retries.faults.total() > HOPELESS_TRIES
        return delay

    def _error(self, fault: Fault, replicas: Replicas, tries: int) -> ModelError:
        name, said = self._name, scrubbed(str(fault), replicas.key)
        where = ", ".join(replica.url for replica in replicas.all)
        variable = key_variable(self._settings)
        match fault.kind:
            case Kind.TOO_LONG:
                return ContextOverflow(f"The prompt is too long for {name} ({said}).")
            case Kind.OVER_TIER:
                return CallFailed(
                    f"One request is more than the account's tier lets {name} take in a minute ({said}). "
                    "Raise the tier with the provider, or lower --max-tokens."
                )
            case Kind.BAD_KEY | Kind.FORBIDDEN:
                fix = f"Check the key in {variable}" if variable else "Name the key's variable in api_key_env"
                return ModelUnusable(f"The server of {name} refused the key ({said}). {fix}.")
            case Kind.NO_QUOTA:
                return ModelUnusable(
                    f"The account for {name} has no quota left ({said}). Add credit or raise its spend limit."
                )
            case Kind.NOT_FOUND if self._settings.provider == "http":
                return ModelUnusable(f"Nothing takes a POST at {where} ({said}). Check base_url for {name}.")
            case Kind.NOT_FOUND:
                problem = f"The model {self._settings.model!r} was not found at {where} ({said})"
                return ModelUnusable(f"{problem}. It may be retired. Check model and base_url for {name}.")
            case Kind.UNREACHABLE:
                return ModelUnusable(
                    f"Cannot reach {name} at {where} ({said}). Start its server, or check base_url."
                )
            case Kind.THROTTLED if fault.wait and fault.wait > LONGEST_WAIT:
                return ModelUnusable(
                    f"{name} is over its rate limit ({said}). Try again in {duration(fault.wait)}."
                )
        return CallFailed(f"{name} failed after {tries} {'try' if tries == 1 else 'tries'}: {said}.")

    async def _disconnect(self) -> None:
        replicas, self._replicas = self._replicas, None
        if replicas:
            await replicas.close()
        if self.host:
            await self.host.stop()

    async def close(self) -> None:
        opening, self._opening = self._opening, None
        if opening and opening.cancel():
            await asyncio.wait([opening])
        await self._disconnect()
