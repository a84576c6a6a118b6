"""Live voting: a crowd streaming at once, the votes that place a newcomer, and honest voters flagged."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from tests.perf.harness import DATA, ROOT, report, run
from tests.support.site import Site
from tests.support.voting import HABITS, flagged_voters, votes_to_place_newcomer

VOTERS = 100
ANSWER = "Here is **one** more line of an answer with `code`.\n\n" * 20  # 200 words
WORD_SECONDS = 0.05


@contextmanager
def serving(home):
    command = [sys.executable, "-m", "tests.support.fake_server", "--lifetime", "600", "--text", ANSWER]
    with subprocess.Popen(
        [*command, "--piece-delay", str(WORD_SECONDS)], stdout=subprocess.PIPE, cwd=ROOT
    ) as fake:
        url = fake.stdout.readline().decode().strip()
        table = f'provider = "vllm"\nmodel = "fake"\nbase_url = "{url}"\nconcurrency = {VOTERS}\n'
        (home / "arena.toml").write_text(f"[models.x]\n{table}[models.y]\n{table}")
        env = {"ARENA_HOME": str(home), "ARENA_CONFIG": str(home / "arena.toml"), "ARENA_DATABASE_URL": ""}
        site = Site(home, env=env)
        try:
            yield site.wait(), url.removesuffix("/v1")
        finally:
            site.stop()
            fake.terminate()


async def page_event(http, handler, data):
    """What a browser does for one event of the page. Gives each message, with the time that it came."""
    session = http.headers["X-Tab"]
    body = {"fn_index": handler, "data": data, "session_hash": session}
    (await http.post("/gradio_api/queue/join", json=body)).release()
    messages = []
    async with http.get("/gradio_api/queue/data", params={"session_hash": session}) as stream:
        async for line in stream.content:
            if line.startswith(b"data:"):
                messages.append((time.monotonic(), line.decode()))
                if b'"process_completed"' in line:
                    assert json.loads(line[5:])["success"], line
                    return messages
    raise AssertionError("The stream ended early.")


async def page_voter(http, handlers, number):
    """Seconds until the first words show."""
    asked = time.monotonic()
    messages = await page_event(http, handlers["send"], [f"Prompt {number}", "", "blind", None, None])
    battle = re.search(r'data-at=\\"(\w+)', messages[-1][1])[1]
    await page_event(http, handlers["vote"], [None, battle, "blind"])
    return next(at for at, message in messages if "model-text" in message) - asked


async def rest_voter(http, _, number):
    battle = await (await http.post("/api/v1/battles", json={"prompt": f"Prompt {number}"})).json()
    assert battle["a"] == battle["b"] == ANSWER
    (await http.post(f"/api/v1/battles/{battle['id']}/vote", json={"winner": "a"})).release()


async def crowd(site, voter, voters, headers):
    clients = [
        aiohttp.ClientSession(
            site.url,
            headers=headers | {"X-Tab": uuid.uuid4().hex},
            cookie_jar=aiohttp.CookieJar(unsafe=True),
            raise_for_status=True,
        )
        for _ in range(voters)
    ]
    for http in clients:  # the page gives each its cookie
        await (await http.get("/")).read()
    config = await (await clients[0].get("/config")).json()
    handlers = {event["api_name"]: event["id"] for event in config["dependencies"]}
    for http in clients:
        await page_event(http, handlers["open_page"], [])
    server = psutil.Process(site.process.pid)
    started, cpu = time.monotonic(), sum(server.cpu_times()[:2])
    results = await asyncio.gather(
        *(voter(http, handlers, n) for n, http in enumerate(clients)), return_exceptions=True
    )
    wall, cpu = time.monotonic() - started, sum(server.cpu_times()[:2]) - cpu
    for http in clients:
        await http.close()
    return results, wall, cpu


def streaming():
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder)) as (site, fake), site.client() as api:

        def votes():
            return api.get("/api/v1/battles/shares").json()["models"][0]["votes"]

        _, alone, _ = asyncio.run(crowd(site, page_voter, 1, {}))
        key = {"Authorization": f"Bearer {site.key}"}
        for route, voter, headers in (("the page", page_voter, {}), ("REST", rest_voter, key)):
            before = votes()
            api.delete(f"{fake}/stats")
            results, wall, cpu = asyncio.run(crowd(site, voter, VOTERS, headers))
            errors = [result for result in results if isinstance(result, BaseException)]
            waits = [result for result in results if isinstance(result, float)]
            detail = f"all done in {wall:.1f} s (one alone: {alone:.1f} s), server CPU {cpu:.1f} s"
            detail += f", first words within {max(waits):.1f} s" if waits else ""
            name, at_once = f"{VOTERS} voters through {route}", api.get(f"{fake}/stats").json()["peak"] / 2
            report(f"{name}: errors", len(errors), at_most=0, detail=repr(errors[0]) if errors else "")
            report(f"{name}: lost votes", VOTERS - (votes() - before), at_most=0)
            report(f"{name}: battles streaming at once", at_once, at_least=VOTERS, detail=detail)


def newcomer():
    aimed, uniform = (
        np.mean([votes_to_place_newcomer(seed, aimed=aimed) for seed in range(30)], axis=0)
        for aimed in (True, False)
    )
    detail = (
        f"{aimed[0]:.0f} votes against {uniform[0]:.0f}; off by {aimed[1]:.0f} and {uniform[1]:.0f} points"
    )
    what = "a newcomer among 30 to ±50 points, times fewer votes than uniform pairs"
    report(what, uniform[0] / aimed[0], at_least=8, detail=detail)


def false_alarms():
    for models in (2, 10, 30):
        usual, strong = (
            np.mean([len(flagged_voters(seed, models=models, taste=taste)) for seed in range(40)]) / 5
            for taste in (0.5, 1.0)
        )
        detail = f"with tastes twice as strong: {strong:.2f}%"
        report(f"% of 20,000 honest voters flagged, {models} models", usual, at_most=1, detail=detail)
    for habit in HABITS:
        caught = []
        for votes in (50, 100, 200):
            share = np.mean(
                [500 in flagged_voters(seed, habit=habit, habit_votes=votes) for seed in range(20)]
            )
            caught.append(f"{share:.0%} at {votes}")
        print(f"       caught, {habit}: {', '.join(caught)} votes")


def real_voters():
    """Nobody knows which of these are honest, so this bounds the false alarms from above."""
    from sqlmodel import Session, select

    from arena.service import Service
    from arena.store.votes import Vote
    from arena.votes.cleaning import ANOMALOUS
    from tests.support.command import arena

    for file in ("mt-bench/human.jsonl", "llmfao/crowd-comparisons.csv") if DATA.is_dir() else ():
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update(ARENA_HOME=folder, ARENA_DATABASE_URL="")
            arena("import", "votes", DATA / "votes" / file, "--pool", "real", "--clean")
            with Service() as service, Session(service.store.engine) as session:
                voters = session.exec(select(Vote.voter, Vote.excluded).distinct()).all()
        flagged = sum(reason == ANOMALOUS for _, reason in voters)
        print(f"       flagged in {file}: {flagged} of {len(dict(voters))} voters")


if __name__ == "__main__":
    run(streaming, newcomer, false_alarms, real_voters)
