"""Compose's topology as local processes: nginx, two web replicas, two workers and PostgreSQL."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.databases import free_port
from tests.support.needs import need

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")


@pytest.fixture
def launch(tmp_path):
    def stop(process):
        process.terminate()
        process.wait(60)

    with ExitStack() as running:

        def start(name, *command):
            with (tmp_path / f"{name}.log").open("a") as log:
                process = subprocess.Popen(command, stdout=log, stderr=log)
            running.callback(stop, process)
            return process

        yield start


def start_nginx(launch, folder, replicas):
    """deploy/nginx.conf, with only its addresses and its folder changed."""
    address = f"127.0.0.1:{free_port()}"
    settings = (Path(__file__).parents[2] / "deploy" / "nginx.conf").read_text()
    settings = settings.replace("/tmp/", f"{folder}/").replace("listen 8080", f"listen {address}")
    for number, replica in enumerate(replicas):
        settings = settings.replace(f"web-{number}:7860", f"127.0.0.1:{replica.port}")
    (folder / "nginx.conf").write_text(settings)
    launch("nginx", NGINX, "-e", "stderr", "-c", folder / "nginx.conf", "-g", "daemon off;")
    until(lambda: httpx.get(f"http://{address}/healthz").is_success)
    return f"http://{address}"


def until(is_ready):
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if is_ready():
                return
        time.sleep(0.3)
    pytest.fail("timed out")


def logged(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_votes_and_runs_pass_through_the_proxy(
    postgres_url, configure, fake, start_site, launch, spawn, page, tmp_path, monkeypatch
):
    need(NGINX, "nginx")
    configure('[server]\ntrusted_proxies = ["127.0.0.1"]', "alpha", "beta")
    monkeypatch.setenv("ARENA_LOG_JSON", "1")
    replicas = [start_site("--no-worker", wait=False) for _ in range(2)]
    workers = [spawn("worker", log=tmp_path / f"worker-{number}.log") for number in range(2)]
    url = start_nginx(launch, tmp_path, [replica.wait() for replica in replicas])
    until(lambda: "arena_workers 2.0" in httpx.get(f"{replicas[0].url}/metrics").text)
    api = httpx.Client(
        base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {replicas[0].key}"}, timeout=120
    )

    page.goto(url)
    page.get_by_placeholder("Ask anything").fill("Say hello.")
    page.get_by_role("button", name="Send").click()
    page.locator("#vote-a").click()
    expect(page.locator("#last").get_by_text("alpha").first).to_be_visible()
    queued = [entry for entry in logged(tmp_path / "nginx.log") if "/queue/" in entry["path"]]
    assert len({entry["replica"] for entry in queued}) == 1
    assert all("arena_live_votes 1.0" in httpx.get(f"{replica.url}/metrics").text for replica in replicas)

    for _ in range(20):
        httpx.get(f"{url}/healthz", headers={"Cookie": f"arena_voter={os.urandom(8).hex()}"})
    assert len({entry["replica"] for entry in logged(tmp_path / "nginx.log")[-20:]}) == 2
    assert httpx.get(f"{url}/metrics").status_code == 404

    fake.reset()
    (run,) = api.post("/runs", json={"benchmark": "starter", "models": ["alpha"]}).json()["runs"]
    assert "event: end" in api.get(f"/runs/{run['id']}/events").text
    assert replicas[0].stop() == 0
    finished = api.get(f"/runs/{run['id']}").json()
    assert (finished["status"], finished["counts"]["scored"], fake.count) == ("done", 48, 48)

    workers[0].send_signal(signal.SIGTERM)
    assert workers[0].wait(60) == 0
    assert "Stopped" in logged(tmp_path / "worker-0.log")[-1]["message"]
    assert any(entry.get("route") == "/api/v1/runs/{run_id}" for entry in logged(replicas[1].log))
