"""The Leaderboard page and its files."""

import csv
import io

import pytest

from arena.votes.importing import Target, import_votes
from tests.support.pages import VISITOR, address, link, text
from tests.support.votes import cast, simulate, write_jsonl

MARKED_UP = "<a href='/x'>$1%{y}$</a>"


@pytest.fixture
def pools(service):
    rows = [
        row | {"category": "xy"[at % 2], "question_id": at, "tstamp": 1_700_000_000 + 86_400 * (at // 100)}
        for at, row in enumerate(simulate(0, 400, 4, style=(0.5,)).rows())
    ]
    import_votes(service, write_jsonl("votes.jsonl", rows), Target("team"))
    undated = [{name: cell for name, cell in row.items() if name != "tstamp"} for row in rows]
    import_votes(service, write_jsonl("verdicts.jsonl", undated), Target("team", "grader"))
    cast(service, MARKED_UP, "plain", "a")


def test_with_no_votes_it_says_how_to_get_some(pages):
    assert "arena demo" in text(pages.get("/leaderboard", headers=VISITOR))


def test_the_address_names_the_pool_and_a_wrong_one_shows_no_board(pools, pages):
    shown = pages.get("/leaderboard")
    assert address(shown) == "/leaderboard?pool=live" and MARKED_UP in text(shown)
    for query, status, said in [
        ("pool=teem", 404, "'team'"),
        ("pool=team&judge=grater", 404, "'grater'"),
        ("pool=team&method=glicko", 422, "Method cannot be 'glicko'"),
        ("pool=team&since=soon", 422, "'soon'"),
    ]:
        refused = pages.get(f"/leaderboard?{query}")
        assert (refused.status_code, said in text(refused)) == (status, True), text(refused)
        assert 'id="board"' not in refused.text


def test_a_judge_that_only_assisted_is_not_carried_over(pools, pages):
    assisted = pages.get(link(pages.get("/leaderboard?pool=team&category=x"), "Judge-assisted: as a prior"))
    assert "grader" in assisted.text
    back = pages.get(link(assisted, "Bradley-Terry"))
    assert address(back) == "/leaderboard?pool=team&category=x" and "200 human votes" in text(back)
    assert link(back, "Reset") == "/leaderboard?pool=team"


def test_a_judges_board_takes_the_battles_dates(pools, pages):
    assert "from 100 verdicts" in text(pages.get("/leaderboard?pool=team&judge=grader&since=2023-11-17"))


def test_each_file_says_what_it_covers(pools, pages):
    shown = pages.get("/leaderboard?pool=team&category=x&style_control=true", headers=VISITOR)
    assert "What style is worth" in text(shown)
    for words in ("Excel", "JSON Lines", "One-file HTML", "CSV"):
        file = pages.get(link(shown, words), headers=VISITOR)
        assert "pool-team-category-x" in file.headers["content-disposition"]
    rows = list(csv.DictReader(io.StringIO(file.content.decode("utf-8-sig"))))
    board = pages.get("/api/v1/leaderboard?pool=team&category=x&style_control=true").json()
    assert [float(row["rating"]) for row in rows] == [row["rating"] for row in board["models"]]
    assert all("pool team, category x" in row["covers"] for row in rows)
