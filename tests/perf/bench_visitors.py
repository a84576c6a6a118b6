"""What keyless bootstrap boards of 300 models cost a server's other readers."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

from tests.perf.harness import measure, report, run
from tests.support.command import ARENA
from tests.support.site import Site
from tests.support.votes import simulate, write_jsonl

VOTES, MODELS, VISITORS = 30_000, 300, 4
SECONDS = 120


def ask(site, **query):
    """The status, and how long it took."""
    started = time.perf_counter()
    answer = httpx.get(f"{site.url}/api/v1/leaderboard", params={"pool": "bench", **query}, timeout=300)
    return answer.status_code, time.perf_counter() - started


def keep_asking(site, visitor, until):
    """Every other second, for a bootstrap that nobody has asked for before."""
    answers = []
    while time.monotonic() < until:
        answers.append(ask(site, intervals="bootstrap", since=f"{1900 + len(answers)}-01-{1 + visitor:02}"))
        time.sleep(2)
    return answers


def crowd(site):
    def read():
        status, seconds = ask(site)
        assert status == 200
        time.sleep(1)
        return seconds

    read()
    alone = max(read() for _ in range(5))
    server, until = psutil.Process(site.process.pid), time.monotonic() + SECONDS
    began, used, waits = time.monotonic(), sum(server.cpu_times()[:2]), []
    with ThreadPoolExecutor(VISITORS) as threads:
        visitors = [threads.submit(keep_asking, site, visitor, until) for visitor in range(VISITORS)]
        while not all(visitor.done() for visitor in visitors):
            waits.append(read())
    share = (sum(server.cpu_times()[:2]) - used) / (time.monotonic() - began)
    answers = [answer for visitor in visitors for answer in visitor.result()]
    statuses = Counter(status for status, _ in answers)
    assert statuses.keys() == {200, 429}, statuses
    bootstrap = min(seconds for status, seconds in answers if status == 200)
    detail = f"{max(waits):.2f} s, and {alone:.2f} s alone; a bootstrap takes {bootstrap:.1f} s"
    report(
        "another reader's longest wait, in bootstraps", max(waits) / bootstrap, at_most=0.25, detail=detail
    )
    detail = f"{statuses[200]} bootstraps were answered and {statuses[429]} refused"
    report("share of a core that the server used meanwhile", share, at_most=0.75, detail=detail)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        env = {"ARENA_HOME": name, "ARENA_DATABASE_URL": "", "ARENA_CONFIG": str(folder / "arena.toml")}
        table = 'provider = "python"\nfunction = "builtins:str"\n'  # so that no built-in model is started
        (folder / "arena.toml").write_text(f"[models.x]\n{table}[models.y]\n{table}")
        rows = (row | {"tstamp": 1.7e9} for row in simulate(0, VOTES, MODELS, "voter", 600, 0.3).rows())
        measure(
            [*ARENA, "import", "votes", write_jsonl(folder / "votes.jsonl", rows), "--pool", "bench"], env
        )
        site = Site(folder, env=env)
        try:
            crowd(site.wait())
        finally:
            site.stop()


if __name__ == "__main__":
    run(main)
