import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from arena.access import visitors
from arena.access.callers import Caller
from arena.errors import Forbidden, InputError, NotFound, RateLimited
from arena.ratings.methods import build_board
from arena.ratings.table import collect
from arena.store import bulk
from arena.store.votes import Vote
from arena.votes import boards, snapshots
from arena.votes.boards import BoardQuery, board, leaderboard, overview
from arena.votes.counts import PairTally, excluded_counts, pair_counts
from arena.votes.importing import Target, import_votes
from arena.votes.rating import rate
from arena.votes.writing import add_vote, delete_votes, set_excluded
from tests.support.votes import cast, simulate, write_jsonl


def load(service, rows, judge=None):
    import_votes(service, write_jsonl("votes.jsonl", rows), Target("p", judge))


def intervals(found):
    return np.array([row["interval"] for row in sorted(found["models"], key=lambda row: row["model"])])


def test_running_counts_follow_every_write(either_database, service):
    ids = [cast(service, *vote) for vote in [("y", "x", "a"), ("x", "y", "a"), ("x", "y", "both_bad")]]
    cast(service, "x", "y", "a", judge="j")
    with service.store.write() as session:
        again = session.get(Vote, ids[0]).model_dump(exclude={"id"})
        assert not add_vote(session, Vote(**again))
        assert [set_excluded(session, ids[:2], "leak") for _ in range(2)] == [2, 0]
    assert (pair_counts(service, "live"), excluded_counts(service, "live")) == (
        [PairTally("x", "y", 0, 0, 1)],
        {"leak": 2},
    )
    with service.store.write() as session:
        set_excluded(session, ids[:1], None)
        assert delete_votes(session, ids[1:]) == 2
    assert (pair_counts(service, "live"), excluded_counts(service, "live")) == (
        [PairTally("x", "y", 0, 1, 0)],
        {},
    )


def test_counts_keep_odd_names_whole(either_database, service):
    cast(service, "1|\x00", "模型, 'x'", "b")
    assert pair_counts(service, "live") == [PairTally("1|\x00", "模型, 'x'", 0, 1, 0)]


def test_a_pool_gives_the_board_of_its_file(either_database, service):
    rows = simulate(0, 500, 4, "voter", 20, 0.5, style=(0.3,)).rows()
    load(service, rows)
    for options in ({}, {"cluster": "none"}, {"style_control": True}, {"method": "elo"}):
        found = leaderboard(service, BoardQuery("p", **options))
        assert intervals(found) == pytest.approx(intervals(rate(rows, **options)))


def test_a_large_pool_counts_a_new_vote_at_once_and_refits_behind(service, monkeypatch):
    monkeypatch.setattr(snapshots, "ALWAYS_FRESH", 100)
    load(service, simulate(0, 500, 4, "voter", 10, 0.8, style=(0.3,)).rows())
    plain, styled = BoardQuery("p"), BoardQuery("p", style_control=True)
    before = leaderboard(service, plain)
    cast(service, "model-000", "model-001", "a", "p", voter="new")
    at_once = leaderboard(service, plain)
    assert (before["refit_age"], at_once["votes"], at_once["clusters"]) == (None, 501, {"voter": 10})
    assert at_once["refit_age"] >= 0 and at_once["models"] != before["models"]
    assert np.diff(intervals(at_once)) == pytest.approx(np.diff(intervals(before)), rel=0.02)
    while (later := leaderboard(service, plain))["refit_age"] is not None:
        time.sleep(0.02)
    assert later["clusters"] == {"voter": 11}
    assert leaderboard(service, styled)["left_out"] == {"no_texts": 1}


def test_an_empty_or_unknown_pool_points_to_the_demo(service):
    assert "arena demo" in leaderboard(service, BoardQuery())["warnings"][0]
    with pytest.raises(NotFound, match="arena demo"):
        leaderboard(service, BoardQuery("nope"))
    with pytest.raises(NotFound, match="Unknown judge"):
        leaderboard(service, BoardQuery(judge="nope"))


def test_history_head_to_head_and_differences(service):
    for day, vote in enumerate([("x", "y", "a"), ("y", "x", "tie"), ("z", "x", "a"), ("z", "x", "b")]):
        cast(service, *vote, created_at=86400.0 * day)
    found, history = board(service, BoardQuery()), overview(service, BoardQuery())["history"]
    assert history["dated"] and history["ratings"]["z"][:2] == [None, None]
    assert {row["model"]: row["rating"] for row in found.view()["models"]} == pytest.approx(
        {model: line[-1] for model, line in history["ratings"].items()}
    )
    rates, battles = found.head_to_head(["x", "y", "z"])
    assert (rates[0, 1], rates[1, 0], battles[0, 2]) == (0.75, 0.25, 2) and np.isnan(rates[1, 2])
    low, high = found.difference_interval("x", "y")
    assert low < 0 < (low + high) / 2 == pytest.approx(400 * np.log10(3))


def test_a_judge_sharpens_the_ratings_without_passing_on_its_bias(service):
    arena = simulate(0, 6000, 6)
    rows = [row | {"question_id": number} for number, row in enumerate(arena.rows())]
    load(service, rows[:600])

    def swapped_and_partial(row):
        """It agrees with people, but gives the favourite every third of its battles."""
        winner = row[row["winner"]]
        if "model-000" in row.values() and row["question_id"] % 3 == 0:
            winner = "model-000"
        return row | {"model_a": row["model_b"], "model_b": row["model_a"], "winner": winner}

    load(service, map(swapped_and_partial, rows), "j")
    plain, judged = leaderboard(service, BoardQuery("p")), leaderboard(service, BoardQuery("p", "j"))
    corrected, prior = (
        leaderboard(service, BoardQuery("p", "j", assist=how)) for how in ("corrected", "prior")
    )
    errors = [intervals(found)[0].mean() - arena.truth["model-000"] for found in (judged, corrected)]
    assert errors[0] > 80 and abs(errors[1]) < 20
    assert np.diff(intervals(corrected)).mean() < 0.7 * np.diff(intervals(plain)).mean()
    assert corrected["votes"] == prior["votes"] == 600 and "Judge-assisted" in prior["title"]
    assert "own family" in prior["warnings"][0]


def test_the_correction_needs_battles_that_both_decided(service):
    rows = simulate(0, 100, 3).rows()
    load(service, rows)
    load(service, rows, "j")
    with pytest.raises(InputError, match="decided 0 of the battles"):
        leaderboard(service, BoardQuery("p", "j", assist="corrected"))
    with pytest.raises(InputError, match="at least 4 models"):
        leaderboard(service, BoardQuery("p", "j", assist="prior"))


def test_a_visitors_slow_board_keeps_nobody_waiting_and_has_only_a_share(service, monkeypatch):
    load(service, simulate(0, 200, 4).rows())
    visitor, slow = Caller("someone", ""), BoardQuery("p", intervals="bootstrap")
    began, may_end = threading.Event(), threading.Event()

    def held_up(votes, query):
        if query.intervals == "bootstrap":
            began.set()
            assert may_end.wait(30)
        return build_board(votes, query)

    monkeypatch.setattr(boards, "build_board", held_up)
    monkeypatch.setattr(boards, "_slow_lane", visitors.SlowLane())
    monkeypatch.setattr(visitors, "SHARE_OF_A_CORE", 1e-6)
    monkeypatch.setattr(visitors, "BURST_SECONDS", 0)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(leaderboard, service, slow, visitor)
        assert began.wait(30)
        try:
            assert leaderboard(service, BoardQuery("p", method="elo"), visitor)["votes"] == 200
            with pytest.raises(RateLimited, match="sandwich"):
                leaderboard(service, slow, visitor)
        finally:
            may_end.set()
    assert leaderboard(service, slow, visitor) == first.result()  # kept, so it costs nothing
    other = BoardQuery("p", intervals="bootstrap", method="elo")
    with pytest.raises(RateLimited) as spent:
        leaderboard(service, other, visitor)
    assert spent.value.retry_after > 1000
    monkeypatch.setattr(boards, "MOST_BOOTSTRAPPED", 799)
    with pytest.raises(Forbidden, match="needs a key"):
        leaderboard(service, other, visitor)
    assert leaderboard(service, other)["votes"] == 200


def test_a_large_pool_never_shows_votes_that_were_cleaned_away(service, monkeypatch):
    monkeypatch.setattr(snapshots, "ALWAYS_FRESH", 100)
    load(service, simulate(0, 500, 4).rows())
    query = BoardQuery("p", method="elo")
    assert leaderboard(service, query)["votes"] == 500
    with service.store.write() as session:
        set_excluded(session, [1, 2], "leak")
    assert leaderboard(service, query)["votes"] == 498


def test_a_pool_whose_later_votes_say_more_gives_the_board_of_its_file(service, monkeypatch):
    monkeypatch.setattr(bulk, "IDS_AT_ONCE", 64)
    rows = [row | {"question_id": number % 9} for number, row in enumerate(simulate(0, 100, 4).rows())]
    later = simulate(1, 200, 4, "voter", 20, 0.5, style=(0.3,)).rows()
    rows += [row | {"tstamp": 1.7e9 - number / 1e5} for number, row in enumerate(later)]
    load(service, rows)
    for options in ({}, {"style_control": True}, {"method": "elo"}, {"since": "2023-01-01"}):
        found, expected = leaderboard(service, BoardQuery("p", **options)), rate(rows, **options)
        assert intervals(found) == pytest.approx(intervals(expected))
        assert found["left_out"] == expected["left_out"]


def test_prompts_are_numbered_as_they_come_and_a_batch_may_have_none():
    def batch(size, **more):
        same = {"model_a": "x", "model_b": "y", "winner": "a", "count": 1}
        return {name: [value] * size for name, value in same.items()} | more

    votes = collect([batch(3, prompt=["b", None, "a"]), batch(1), batch(3, prompt=["a", "c", "b"])])
    assert votes.labels["prompt"].codes.tolist() == [0, -1, 1, -1, 1, 2, 0]
    assert not collect([batch(1, prompt=[None])]).labels
