"""JSON and server-sent events over HTTP, through bare aiohttp or a provider's SDK."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from importlib import import_module
from ssl import SSLContext
from typing import Any
from urllib.request import getproxies

import aiohttp

from arena.models.address import is_loopback
from arena.models.faults import Fault, Kind, http_fault, raise_if_error

Json = dict[str, Any]
CONNECT_SECONDS = 20  # the SDKs' own 5 seconds run out on a busy machine
_NOT_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)
_PLAIN_HEADERS = {"accept", "content-type", "user-agent", "anthropic-version"}


class Transport(ABC):
    """The connections to one server. Whatever goes wrong is raised as a Fault."""

    @abstractmethod
    def _open(self, url: str, body: bytes | None) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """POST the body, or GET without one."""

    @abstractmethod
    async def close(self) -> None: ...

    async def fetch(self, url: str, body: Json | None = None) -> Json:
        async with self._open(url, None if body is None else encoded(body)) as chunks:
            return _decoded(b"".join([chunk async for chunk in chunks]))

    async def fetch_any(self, url: str, body: Json) -> Any:
        """Any JSON value, from a server whose replies have no known shape."""
        async with self._open(url, encoded(body)) as chunks:
            text = b"".join([chunk async for chunk in chunks])
        try:
            return json.loads(text.decode("utf-8-sig", errors="replace"))
        except (ValueError, RecursionError):
            raise Fault(Kind.BROKEN, "its reply is not JSON") from None

    async def events(self, url: str, body: Json) -> AsyncGenerator[Json, None]:
        async with self._open(url, encoded(body)) as chunks:
            unfinished = b""
            async for chunk in chunks:
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    if line.startswith(b"data:") and line[5:].strip() not in (b"", b"[DONE]"):
                        yield _decoded(line[5:])

    async def lines(self, url: str) -> AsyncGenerator[bytes, None]:
        async with self._open(url, None) as chunks:
            unfinished = b""
            async for chunk in chunks:
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                for line in lines:
                    yield line
            yield unfinished


def encoded(body: Json) -> bytes:
    # Servers refuse a lone surrogate, so it becomes a question mark.
    return json.dumps(body, ensure_ascii=False, default=dict).encode(errors="replace")


def _decoded(text: bytes) -> Json:
    try:
        data = json.loads(text.decode(errors="replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Fault(Kind.BROKEN, "its reply is not a JSON object")
    raise_if_error(data)
    return data


def _connection_fault(error: BaseException) -> Fault:
    # The SDKs call every lost connection a time-out. The aiohttp error underneath tells them apart.
    while not isinstance(error, aiohttp.ClientError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, _NOT_CONNECTED):
        return Fault(Kind.UNREACHABLE, str(error).replace(" ssl:default", "").partition(" ssl:<")[0])
    return Fault(Kind.BROKEN, f"the connection was cut ({type(error).__name__})")


class LeanTransport(Transport):
    """A third of an SDK call's CPU, which is what it takes to saturate a GPU server with short calls."""

    def __init__(
        self, url: str, key: str | None, headers: Json | None = None, ssl: SSLContext | bool = True
    ) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, ssl=ssl),  # uvicorn hangs up after 5
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key}"} if key else {})
            | (headers or {}),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            trust_env=bool(getproxies()) and not is_loopback(url),
        )

    @asynccontextmanager
    async def _open(self, url: str, body: bytes | None) -> AsyncIterator[AsyncIterator[bytes]]:
        method = "GET" if body is None else "POST"
        try:
            async with self._session.request(method, url, data=body, allow_redirects=False) as response:
                if not 200 <= response.status < 300:
                    raise http_fault(response.status, response.headers, await response.read())
                yield response.content.iter_any()
        except aiohttp.ClientError as error:
            raise _connection_fault(error) from None

    async def close(self) -> None:
        await self._session.close()


class SdkTransport(Transport):
    """The provider's own client, through its raw `post`: its typed methods cost half as much CPU again."""

    def __init__(self, provider: str, url: str, key: str | None, *, is_providers_own: bool) -> None:
        self._sdk, self._httpx = import_module(provider), import_module("httpx2")
        is_direct = is_loopback(url)
        http = self._sdk.DefaultAioHttpClient(
            limits=self._httpx.Limits(max_connections=0, keepalive_expiry=4),
            follow_redirects=False,  # a redirect would carry the key to another host
            trust_env=not is_direct,
            verify=url.startswith("https:"),  # loading the certificates is slow
        )
        self._client = (self._sdk.AsyncOpenAI if provider == "openai" else self._sdk.AsyncAnthropic)(
            api_key=key or "none",  # given nothing, an SDK sends the key in the environment
            base_url=url,
            max_retries=0,
            timeout=self._httpx.Timeout(None, connect=CONNECT_SECONDS),
            http_client=http,
        )
        # The SDKs also take headers from the environment, which are for the provider's eyes only.
        private = [name for name in self._client.default_headers if name.lower() not in _PLAIN_HEADERS]
        self._headers: dict[str, Any] = {} if is_providers_own else dict.fromkeys(private, self._sdk.omit)
        self._headers |= self._client.auth_headers

    def lean(self, url: str) -> LeanTransport:
        """The same headers and certificates, without the SDK's work on each call."""
        headers = {name.title(): value for name, value in self._client.default_headers.items()}
        headers |= {name.title(): value for name, value in self._headers.items()}
        sent = {name: value for name, value in headers.items() if isinstance(value, str)}
        ssl = self._httpx.create_ssl_context() if url.startswith("https:") else True
        return LeanTransport(url, None, sent, ssl)

    @asynccontextmanager
    async def _open(self, url: str, body: bytes | None) -> AsyncIterator[AsyncIterator[bytes]]:
        options = {"cast_to": self._httpx.Response, "options": {"headers": self._headers}, "stream": True}
        with self._as_faults():
            sending = (
                self._client.get(url, **options)
                if body is None
                else self._client.post(url, content=body, **options)
            )
            response = await sending
            try:
                yield response.aiter_bytes()
            finally:
                await response.aclose()

    async def upload(self, name: str, content: bytes, purpose: str) -> str:
        """The id of a new file at OpenAI."""
        with self._as_faults():
            file = await self._client.files.create(
                file=(name, content), purpose=purpose, extra_headers=self._headers
            )
        if not (file_id := getattr(file, "id", None)):
            raise Fault(Kind.BROKEN, "its reply to an upload names no file")
        return str(file_id)

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            raise http_fault(error.status_code, error.response.headers, error.response.content) from None
        except (self._sdk.APIConnectionError, self._httpx.HTTPError, aiohttp.ClientError) as error:
            raise _connection_fault(error) from None

    async def close(self) -> None:
        await self._client.close()
