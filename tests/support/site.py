"""Fixtures for a running site and a browser."""

import shutil
import signal
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.support import forking
from tests.support.databases import free_port
from tests.support.needs import need

ADMIN_KEY = "test-admin-key-0123456789"


@pytest.fixture
def open_api(home, monkeypatch):
    """Call it once the settings are written, for an in-process client with an admin key and no worker."""
    from fastapi.testclient import TestClient

    from arena.service import Service
    from arena_ui.server import create_app

    monkeypatch.setenv("ARENA_API_KEY", ADMIN_KEY)
    with ExitStack() as opened:

        def open_client(*, pages=False, battle=True, peer="127.0.0.1"):
            service = opened.enter_context(Service())
            headers = {"Authorization": f"Bearer {ADMIN_KEY}"}
            app = create_app(service, pages=pages, battle=battle)
            client = opened.enter_context(
                TestClient(app, "http://localhost", headers=headers, client=(peer, 1))
            )
            client.service = service
            return client

        yield open_client


@pytest.fixture
def api(open_api):
    """List it after any fixture that writes settings or chooses the database."""
    return open_api()


@pytest.fixture
def pages(open_api):
    """As `api`, with every page but Battle."""
    return open_api(pages=True, battle=False)


class Site:
    """A real `arena serve`."""

    def __init__(self, folder, arguments=(), env=None, key=ADMIN_KEY):
        self.port, self.key = free_port(), key
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"serve-{self.port}.log"
        self.log.touch()
        env = {"ARENA_API_KEY": key or ""} | (env or {})
        self.process = forking.start(["serve", "--port", self.port, *arguments], env=env, log=self.log)

    def wait(self, seconds=180):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(f"{self.url}/healthz", timeout=10).is_success:
                    return self
            time.sleep(0.2)
        pytest.fail(f"arena serve did not start:\n{self.log.read_text()}")

    def client(self):
        return httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {self.key}"}, timeout=60)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


@pytest.fixture
def start_site(home, tmp_path):
    with ExitStack() as running:

        def start(*arguments, wait=True, **options):
            site = Site(tmp_path, arguments, **options)
            running.callback(site.stop)
            return site.wait() if wait else site

        yield start


@pytest.fixture
def browser():
    """Closed after each test: while Playwright is open, `asyncio.run` fails in this thread."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    need(program, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    opened = browser.new_page(viewport={"width": 1280, "height": 900})
    opened.set_default_timeout(60_000)
    return opened


def sign_in(page, site, key=None):
    """Gives the browser a session, without loading a page."""
    form = {"key": key or site.key}
    assert page.request.post(f"{site.url}/sign-in", form=form, max_redirects=0).status == 303


@pytest.fixture(name="sign_in")
def sign_in_fixture():
    return sign_in
