"""What one vote takes on PostgreSQL, with real prompts and answers: the figures behind docs/operating.md."""

import json
import os
import random
import sys
import tempfile
from pathlib import Path

import psutil
import psycopg

from tests.perf.harness import DATA, measure
from tests.support.databases import Postgres
from tests.support.fake_server import FakeServer
from tests.support.site import Site

VOTES = 300
MODEL = (
    '[models.{0}]\nprovider = "vllm"\nmodel = "{0}"\nbase_url = "{1}"\nprice = {{ input = 1, output = 2 }}\n'
)


def vote(client, number, prompt):
    voter = {"Arena-Voter": f"voter-{number}"}
    battle = client.post("/api/v1/battles", json={"prompt": prompt}, headers=voter).raise_for_status().json()
    client.post(
        f"/api/v1/battles/{battle['id']}/vote", json={"winner": "a"}, headers=voter
    ).raise_for_status()


def stored_bytes(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def main():
    rows = list(map(json.loads, (DATA / "ifeval/recorded/gpt-4.jsonl").read_text("utf-8").splitlines()))
    answers = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, FakeServer() as fake:
        home, url = Path(folder), postgres.new_database()
        fake.script = lambda body: answers.choice(rows)["response"]
        (home / "arena.toml").write_text("".join(MODEL.format(name, fake.url) for name in ("one", "two")))
        os.environ.update(ARENA_HOME=folder, ARENA_CONFIG=str(home / "arena.toml"), ARENA_DATABASE_URL=url)
        site = Site(home, ["--no-worker"])
        try:
            client, server = site.wait().client(), psutil.Process(site.process.pid)
            vote(client, -1, "Warm up.")
            cpu, size = sum(server.cpu_times()[:2]), stored_bytes(url)
            for number, row in enumerate(rows[:VOTES]):
                vote(client, number, row["prompt"])
            cpu, size = sum(server.cpu_times()[:2]) - cpu, stored_bytes(url) - size
            memory = server.memory_info().rss
        finally:
            site.stop()
        measure([sys.executable, "-m", "arena_ui.cli.main", "backup", home / "backup.db"])
        backup = (home / "backup.db").stat().st_size
    characters = sum(len(row["response"]) for row in rows) / len(rows)
    print(
        f"a battle and its vote over REST, answers of {characters:.0f} characters: "
        f"{1000 * cpu / VOTES:.0f} CPU ms, "
        f"{size / VOTES / 1000:.1f} kB in PostgreSQL, {backup / VOTES / 1000:.1f} kB in a backup; "
        f"the replica holds {memory / 2**20:.0f} MB"
    )


if __name__ == "__main__":
    main()
