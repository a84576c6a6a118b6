"""The batch APIs of OpenAI and Anthropic, behind one interface. Whatever goes wrong is raised as a Fault."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar
from urllib.parse import quote

from arena.models.faults import Fault, Kind, http_fault
from arena.models.retry import Retries
from arena.models.transport import Json, SdkTransport, encoded

if TYPE_CHECKING:
    from arena.models.client import Client

T = TypeVar("T")
LOOK_SECONDS, TRANSFER_SECONDS = 60, 1800
PASSING = (Kind.UNREACHABLE, Kind.TIMEOUT, Kind.THROTTLED, Kind.OVERLOADED, Kind.BROKEN)
_LABEL = "arena_batch"
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class Remote(NamedTuple):
    """A batch as its provider describes it."""

    id: str
    size: int
    done: int
    has_ended: bool
    is_cancelled: bool
    result_urls: list[str]
    label: str | None = None  # our id for it, where the provider keeps one
    refusal: Fault | None = None  # why none of it was run. OVER_TIER: a smaller one may be


class BatchApi(ABC):
    path: str
    cursor: str

    def __init__(self, transport: SdkTransport, url: str) -> None:
        self._transport, self._url = transport, url

    @abstractmethod
    async def prepare(self, label: str, bodies: dict[str, Json]) -> Json:
        """What `create` takes for these calls, by their ids. Nothing is billed yet."""

    @abstractmethod
    def _remote(self, data: Json) -> Remote: ...

    @abstractmethod
    def _result(self, line: Json) -> Json | Fault:
        """What a live call would have got."""

    async def create(self, prepared: Json) -> Remote:
        return await self._fetch("", self._remote, prepared, TRANSFER_SECONDS)

    async def look(self, remote_id: str) -> Remote:
        return await self._fetch(f"/{quote(remote_id, safe='')}", self._remote)

    async def cancel(self, remote_id: str) -> None:
        await self._fetch(f"/{quote(remote_id, safe='')}/cancel", dict, {})

    async def newest(self) -> str | None:
        page, _ = await self._fetch("?limit=1", self._page)
        return page[0].id if page else None

    async def since(self, remote_id: str | None) -> list[Remote]:
        """The batches that were made after this one."""
        found: list[Remote] = []
        has_more = True
        while has_more:
            after = f"&{self.cursor}={quote(found[-1].id, safe='')}" if found else ""
            page, has_more = await self._fetch(f"?limit=100{after}", self._page)
            for remote in page:
                if remote.id == remote_id:
                    return found
                found.append(remote)
        return found

    async def results(self, remote: Remote) -> AsyncGenerator[tuple[str, Json | Fault], None]:
        """By the calls' ids, in any order. One line that cannot be read costs only its own call."""
        for url in remote.result_urls:
            async with aclosing(self._transport.lines(url)) as lines:
                async for text in lines:
                    try:
                        line = json.loads(text.decode(errors="replace"))
                        result = str(line["custom_id"]), self._result(line)
                    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                        continue
                    yield result

    def _page(self, data: Json) -> tuple[list[Remote], bool]:
        return list(map(self._remote, data["data"])), bool(data["data"] and data.get("has_more"))

    async def _fetch(
        self, path: str, read: Callable[[Json], T], body: Json | None = None, seconds: float = LOOK_SECONDS
    ) -> T:
        data = await in_time(self._transport.fetch(self._url + self.path + path, body), seconds)
        try:
            return read(data)
        except (LookupError, TypeError, AttributeError):
            raise Fault(Kind.BROKEN, "its reply does not have the shape of a batch API's") from None


class OpenAIBatches(BatchApi):
    path, cursor = "/batches", "after"
    _ENDPOINT = "/v1/chat/completions"

    async def prepare(self, label: str, bodies: dict[str, Json]) -> Json:
        lines = (
            encoded({"custom_id": name, "method": "POST", "url": self._ENDPOINT, "body": body}) + b"\n"
            for name, body in bodies.items()
        )
        upload = partial(self._transport.upload, f"arena-{label}.jsonl", b"".join(lines), "batch")
        return {
            "input_file_id": await patiently(lambda: in_time(upload(), TRANSFER_SECONDS)),
            "endpoint": self._ENDPOINT,
            "completion_window": "24h",
            "metadata": {_LABEL: label},
        }

    def _remote(self, data: Json) -> Remote:
        counts, status = data.get("request_counts") or {}, data["status"]
        files = filter(None, (data.get("output_file_id"), data.get("error_file_id")))
        refusal = None
        if status == "failed":
            error = ((data.get("errors") or {}).get("data") or [{}])[0]
            kind = Kind.OVER_TIER if error.get("code") == "token_limit_exceeded" else Kind.REJECTED
            refusal = Fault(kind, str(error.get("message") or error.get("code") or "it gave no cause"))
        return Remote(
            data["id"],
            counts.get("total") or 0,
            (counts.get("completed") or 0) + (counts.get("failed") or 0),
            status in ("completed", "expired", "cancelled", "failed"),
            status in ("cancelling", "cancelled"),
            [f"{self._url}/files/{quote(file, safe='')}/content" for file in files],
            (data.get("metadata") or {}).get(_LABEL),
            refusal,
        )

    def _result(self, line: Json) -> Json | Fault:
        if response := line.get("response"):
            status = response["status_code"]
            return response["body"] if status == 200 else _fault(status, response.get("body"))
        fault = _fault(400, {"error": line["error"]})  # it has no status: it expired, or met trouble
        return Fault(Kind.BROKEN, line["error"]["message"]) if fault.kind is Kind.REJECTED else fault


class AnthropicBatches(BatchApi):
    path, cursor = "/messages/batches", "after_id"

    async def prepare(self, label: str, bodies: dict[str, Json]) -> Json:
        return {"requests": [{"custom_id": name, "params": body} for name, body in bodies.items()]}

    def _remote(self, data: Json) -> Remote:
        counts, url = data["request_counts"], data.get("results_url") or ""
        size = sum(counts.values())
        if not url.startswith(self._url.removesuffix("v1")):  # the key goes to no other server
            url = f"{self._url}{self.path}/{quote(data['id'], safe='')}/results"
        has_ended = data["processing_status"] == "ended"
        is_cancelled = bool(data.get("cancel_initiated_at"))
        return Remote(data["id"], size, size - counts["processing"], has_ended, is_cancelled, [url])

    def _result(self, line: Json) -> Json | Fault:
        result = line["result"]
        if result["type"] == "succeeded":
            return result["message"]
        if result["type"] != "errored":
            return Fault(Kind.BROKEN, f"the batch ended before its turn ({result['type']})")
        error = result["error"].get("error") or result["error"]
        return _fault(_STATUS_OF_TYPE.get(error.get("type"), 500), {"error": error})


async def batch_api(client: "Client") -> BatchApi:
    replica = (await client.connection.open()).all[0]
    assert replica.sdk
    kind = AnthropicBatches if client.settings.provider == "anthropic" else OpenAIBatches
    return kind(replica.sdk, replica.url)


def _fault(status: int, body: object) -> Fault:
    return http_fault(status, {}, json.dumps(body).encode())


async def in_time(work: Awaitable[T], seconds: float) -> T:
    try:
        return await asyncio.wait_for(work, seconds)
    except TimeoutError:
        raise Fault(Kind.TIMEOUT, f"no reply within {seconds:g} s") from None


async def patiently(work: Callable[[], Awaitable[T]], kinds: tuple[Kind, ...] = PASSING) -> T:
    """Tries again after these kinds of fault, as a live call would."""
    retries = Retries(live=False)
    while True:
        try:
            return await work()
        except Fault as fault:
            if fault.kind not in kinds or (delay := retries.delay(fault, hopeless=False)) is None:
                raise
        await asyncio.sleep(delay)
