"""What a release offered keeps working, and what it stored opens whole and is never paid for again."""

import gzip
import json
from pathlib import Path

import pytest

from arena.service import Service
from tests.releases import tour
from tests.releases.tour import KEPT, command

RELEASES = sorted(path.name.removesuffix(".db.gz") for path in KEPT.glob("*.db.gz"))
# What was stored, as opposed to what a later version may word or estimate better.
FIGURES = {"id", "name", "model", "judge", "status", "score", "n", "counts", "tokens", "votes", "rating"}
FIGURES |= {
    "response",
    "correct",
    "text",
    "request",
    "model_usd",
    "judge_usd",
    "spent_usd",
    "accuracy",
    "only_a",
}


def kept(release):
    return json.loads(gzip.decompress((KEPT / f"{release}.json.gz").read_bytes()))


def figures(value, path="", wanted=False):
    if isinstance(value, list | dict):
        inner = value.items() if isinstance(value, dict) else enumerate(value)
        found = (figures(each, f"{path}/{name}", wanted or name in FIGURES) for name, each in inner)
        return {place: figure for each in found for place, figure in each.items()}
    return {path: value} if wanted else {}


@pytest.fixture(autouse=True)
def files(home, fake, monkeypatch):
    monkeypatch.setenv("ARENA_API_KEY", tour.KEY)
    tour.write_files(home, fake)


def test_no_command_flag_route_field_setting_or_name_has_gone():
    with Service() as service, tour.client_of(service) as client:
        answers, ids = tour.work(client)
        offered = set(tour.interface(client, answers | tour.look(client, ids) | tour.read(ids)))
    promised = {line.removesuffix("[]") for release in RELEASES for line in kept(release)["interface"]}
    assert sorted(promised - offered) == []


@pytest.mark.parametrize("release", RELEASES)
def test_its_database_reads_the_same_and_nothing_is_paid_for_again(either_database, release, home, fake):
    database = Path("old.db") if either_database == "postgresql" else home / "arena.db"
    database.write_bytes(gzip.decompress((KEPT / f"{release}.db.gz").read_bytes()))
    if either_database == "postgresql":
        command("restore old.db")
    then = kept(release)
    expected, found = figures(then["reads"]), figures(tour.read(then["ids"], then["reads"]))
    assert len(expected) > 300
    assert {place: found.get(place, "gone") for place in expected} == pytest.approx(expected)

    for line in then.get("paid", tour.FIRST_PAID):
        command(line)
    boards = [line for line in tour.READS if line.startswith("leaderboard")]
    assert [command(line)["votes"] for line in boards] == [then["reads"][line]["votes"] for line in boards]
    assert fake.count == 0

    unfinished = then["reads"]["runs"]["runs"][0]
    (run,) = command(f"resume {unfinished['id']}")["runs"]
    assert (unfinished["status"], run["status"], run["counts"]["scored"]) == ("running", "done", 24)
    assert 0 < fake.count <= unfinished["counts"]["pending"] < 24
