"""A model's servers: which one takes a call, and which are left out for now."""

import time
import zlib
from dataclasses import dataclass
from urllib.parse import urlsplit

from arena.models.address import HOSTED, Address, is_providers_own
from arena.models.faults import Fault, Kind
from arena.models.gpu_time import GpuMeter
from arena.models.transport import LeanTransport, SdkTransport, Transport
from arena.settings.models import SYSTEMS, ModelSettings
from arena.store.database import Store

REST_SECONDS = 5.0  # after this long, one call tries a dead replica again
FAILURES_TO_REST = 3
BUSY = 32  # calls in flight, from where our own time on each call holds a fast server back
AFFINITY_SLACK = 4  # a shared prefix is worth this many more calls in flight


@dataclass(slots=True, eq=False)
class Replica:
    url: str  # of the API, with its version
    transport: Transport
    sdk: SdkTransport | None  # for batches, which upload files
    meter: GpuMeter | None
    running: int = 0
    failures: int = 0
    rests_until: float = 0.0

    def enter(self) -> float:
        """Returns the meter's reading."""
        self.running += 1
        return self.meter.enter() if self.meter else 0.0

    def leave(self) -> None:
        self.running -= 1
        if self.meter:
            self.meter.leave()

    def answered(self) -> None:
        self.failures, self.rests_until = 0, 0.0

    def failed(self, fault: Fault) -> None:
        if fault.kind in (Kind.UNREACHABLE, Kind.BROKEN, Kind.TIMEOUT, Kind.OVERLOADED):
            self.failures += FAILURES_TO_REST if fault.kind is Kind.UNREACHABLE else 1
            if self.failures >= FAILURES_TO_REST:
                self.rests_until = time.monotonic() + REST_SECONDS


class Replicas:
    def __init__(self, address: Address, settings: ModelSettings, store: Store) -> None:
        self.key = address.key
        by_the_hour = settings.price is not None and settings.price.gpu_hour is not None
        self.all = [
            Replica(
                url, *_transports(url, address.key, settings), GpuMeter(url, store) if by_the_hour else None
            )
            for url in (_api_url(url, settings.provider) for url in address.urls)
        ]

    def choose(self, prefix: str, tried: set[Replica]) -> Replica:
        """The replica whose cache holds this prefix, unless it is much busier than another."""
        if len(self.all) == 1:
            return self.all[0]
        now = time.monotonic()
        untried = [replica for replica in self.all if replica not in tried] or self.all
        usable = [replica for replica in untried if replica.rests_until <= now]
        usable = usable or [replica for replica in self.all if replica.rests_until <= now] or untried
        usual = self.all[zlib.crc32(prefix.encode(errors="replace")) % len(self.all)]
        chosen = min(
            usable, key=lambda replica: replica.running - (replica is usual) * (AFFINITY_SLACK + 0.5)
        )
        if chosen.rests_until:
            chosen.rests_until = now + REST_SECONDS
        return chosen

    async def close(self) -> None:
        for replica in self.all:
            if replica.meter:
                replica.meter.close()
            for transport in filter(None, {replica.transport, replica.sdk}):
                await transport.close()


def _api_url(url: str, provider: str) -> str:
    """Users write a server's address with and without /v1."""
    if provider in SYSTEMS:
        return url
    lacks_version = not url.endswith("/v1") and (provider != "openai" or not urlsplit(url).path)
    return f"{url}/v1" if lacks_version else url


def _transports(url: str, key: str | None, settings: ModelSettings) -> tuple[Transport, SdkTransport | None]:
    if settings.provider not in HOSTED:
        return LeanTransport(url, key), None
    sdk = SdkTransport(settings.provider, url, key, is_providers_own=is_providers_own(settings))
    return sdk.lean(url) if settings.concurrency >= BUSY else sdk, sdk
