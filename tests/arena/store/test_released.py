"""The first release's database with samples and live votes. See also tests/releases."""

import gzip
import json
from pathlib import Path

import pytest

import arena
from arena.access.keys import list_keys
from tests.support.command import arena as command
from tests.support.quiz import write_quiz

RELEASED = Path(__file__).with_name("released")


def run_both():
    ruled = arena.run(write_quiz(4), ["a", "b"], samples=2, budget=1)
    return ruled + arena.run(write_quiz(2, "open.csv", answers=False), "a", judge="j")


def everything(client):
    runs = client.get("/api/v1/runs").json()["runs"]
    paths = ["/runs", "/leaderboard", "/leaderboard?pool=old", "/leaderboard?judge=j", "/reports/cost"]
    paths += [f"/runs/{run['id']}/items?item=q1" for run in runs]
    answers = {path: client.get(f"/api/v1{path}").raise_for_status().json() for path in paths}
    return {path: figures(answer) for path, answer in answers.items()}


def figures(value):
    """What was stored, less what a later version may word or estimate better."""
    kept = {
        "id",
        "model",
        "status",
        "score",
        "counts",
        "cost",
        "votes",
        "rating",
        "response",
        "correct",
        "text",
        "request",
        "spent_usd",
    }
    if isinstance(value, list):
        return [figures(each) for each in value]
    nested = {
        name: figures(value[name])
        for name in ("runs", "items", "calls", "models")
        if isinstance(value.get(name), list)
    }
    return nested | {name: value[name] for name in value.keys() & kept}


def holds(found, expected):
    """Later versions may add fields."""
    if isinstance(expected, dict):
        return all(holds(found[name], value) for name, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == (pytest.approx(expected) if isinstance(expected, float) else expected)


@pytest.mark.parametrize("name", sorted(path.stem for path in RELEASED.glob("*.json")))
def test_a_released_database_opens_whole(either_database, name, home, configure, fake, open_api):
    database = gzip.decompress((RELEASED / f"{name}.db.gz").read_bytes())
    if either_database == "sqlite":
        (home / "arena.db").write_bytes(database)
    else:
        Path("old.db").write_bytes(database)
        command("restore", "old.db")
    configure("a", "b", "j")
    kept = json.loads((RELEASED / f"{name}.json").read_text())
    client = open_api()
    assert [key["name"] for key in list_keys(client.service.store)] == ["test"]
    found = everything(client)
    assert [path for path, expected in kept.items() if not holds(found[path], expected)] == []

    run_both()
    (rescored,) = arena.run("quiz.csv", "a", samples=2, rule="strict")
    assert (rescored["status"], fake.count) == ("done", 0)
