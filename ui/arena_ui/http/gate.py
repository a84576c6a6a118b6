"""The checks that every request passes: its host, its origin, who sent it and what it may reach."""

import ipaddress
import re
import socket
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from arena.access.callers import Callers
from arena.settings.server import ServerSettings
from arena_ui.http.errors import refusal
from arena_ui.http.identity import SIGNED_OUT, VOTER_COOKIE, Visit, identify, visit_of
from arena_ui.http.metrics import API_PREFIX

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
_NAME = re.compile(rb"(?:^|&)[^&=]*")  # of a query parameter
_FORWARDED = (b"x-forwarded-for", b"x-forwarded-proto")
_NEVER_BELIEVED = (b"x-forwarded-host", b"x-gradio-server")  # Gradio would build its links from these
_OPEN_PATHS = ("/healthz", "/sign-in", "/sign-out", "/favicon.ico")
_VOTER_SECONDS = 400 * 24 * 3600


class Gate:
    def __init__(self, app: ASGIApp, settings: ServerSettings, callers: Callers) -> None:
        self.app, self.settings, self.callers = app, settings, callers
        self.hosts = [host.lower() for host in (*settings.hosts, "localhost", socket.gethostname())]
        proxies = [str(network) for network in settings.trusted_proxies]
        self.through_proxy: ASGIApp = ProxyHeadersMiddleware(self.admit, proxies)  # type: ignore[arg-type,assignment]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        is_proxy = self._is_proxy(scope["client"][0] if scope.get("client") else "")
        dropped = {*_NEVER_BELIEVED}
        if not is_proxy:
            dropped |= {*_FORWARDED, (self.settings.voter_header or "").lower().encode()}
        scope["headers"] = [header for header in scope["headers"] if header[0] not in dropped]
        if scope["path"].startswith(API_PREFIX):  # a flag may keep its spelling, as in ?complete-rows=true
            scope["query_string"] = _NAME.sub(lambda name: name[0].replace(b"-", b"_"), scope["query_string"])
        return await (self.through_proxy if is_proxy else self.admit)(scope, receive, send)

    async def admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = HTTPConnection(scope)
        new_cookie = self._note_visit(request)

        async def send_with_cookie(message: Message) -> None:
            if new_cookie and message["type"] == "http.response.start":
                secure = "; Secure" if scope["scheme"] == "https" else ""
                cookie = (
                    f"{VOTER_COOKIE}={new_cookie}; Max-Age={_VOTER_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                )
                MutableHeaders(scope=message).append("set-cookie", cookie + secure)
            await send(message)

        if refused := self._check_request(request) or await self._check_private(request):
            return await refused(scope, receive, send)
        return await self.app(scope, receive, send_with_cookie)

    def _is_proxy(self, peer: str) -> bool:
        with suppress(ValueError):
            return any(ipaddress.ip_address(peer) in network for network in self.settings.trusted_proxies)
        return False

    def _note_visit(self, request: HTTPConnection) -> str | None:
        """Returns the cookie that a new voter is to be given."""
        voter = self.callers.voter_in(request.cookies.get(VOTER_COOKIE, ""))
        cookie = None if voter else self.callers.new_voter_cookie()
        named = request.headers.get(self.settings.voter_header or "", "").strip()[:200]
        request.scope["arena.visit"] = Visit(
            self.callers,
            voter or self.callers.voter_in(cookie or "") or "",
            f"user-{named}" if named else None,
            self.callers.hash_address(request.client.host if request.client else ""),
        )
        return cookie

    def _check_request(self, request: HTTPConnection) -> Response | None:
        scope, headers = request.scope, request.headers
        host = headers.get("host", "").lower()
        if not self._is_own_host(host) and scope["path"] != "/healthz":
            return refusal(
                400, "This site does not go by that name. Add it to hosts under [server] in arena.toml."
            )
        is_foreign = headers.get("origin", f"://{host}").lower().partition("://")[2] != host
        is_foreign_write = scope["method"] not in ("GET", "HEAD") and headers.get("sec-fetch-site") in (
            "cross-site",
            "same-site",
        )
        if is_foreign or is_foreign_write:
            return refusal(403, "Requests made by another site's pages are refused.")
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            return refusal(422, "A URL cannot hold a NUL character.")
        return None

    def _is_own_host(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot serve pages from our address."""
        found = _HOST.fullmatch(host)
        name = (found[1] or found[2]).removesuffix(".") if found else ""
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return bool(name) and any(fnmatchcase(name, pattern) for pattern in self.hosts)

    async def _check_private(self, request: HTTPConnection) -> Response | None:
        path = request.scope["path"]
        if not self.settings.private or path in _OPEN_PATHS or visit_of(request).named_voter:
            return None
        if (await run_in_threadpool(identify, request)).key:
            return None
        if "text/html" in request.headers.get("accept", ""):
            return RedirectResponse(f"/sign-in?next={quote(f'{path}?{request.url.query}'.rstrip('?'))}", 303)
        if path.startswith("/gradio_api"):  # a page that was opened while its member was signed in
            return refusal(401, f"{SIGNED_OUT} Reload the page to sign in again.")
        if request.headers.get("authorization"):
            return refusal(401, "This arena is private, and that key is wrong or has been revoked.")
        return refusal(401, "This arena is private. Sign in, or send Authorization: Bearer KEY.")
