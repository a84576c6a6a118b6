"""Ratings on public votes, against exact fits and the peers' own results."""

import csv

import pytest

from arena.votes.boards import BoardQuery, leaderboard
from arena.votes.counts import Pool, pools
from arena.votes.importing import Target, import_votes
from arena.votes.rating import rate
from tests.support.command import arena_json


@pytest.fixture
def votes(shared_data):
    return shared_data / "votes"


def expected(votes, name, column):
    with (votes / "expected" / name).open() as file:
        return {row["model"]: float(row[column]) for row in csv.DictReader(file)}


def assert_matches(board, votes, name, within=0.01, intervals_within=0.01):
    ratings = {row["model"]: row["rating"] for row in board["models"]}
    assert ratings == pytest.approx(expected(votes, name, "rating"), abs=within)
    for end, column in enumerate(("lower", "upper")):
        bounds = {row["model"]: row["interval"][end] for row in board["models"]}
        assert bounds == pytest.approx(expected(votes, name, column), abs=intervals_within)


def test_the_demo_loads_arena_33k(data_dir, votes, service):
    assert_matches(arena_json("demo"), votes, "arena33k.exact-mle.csv")
    judges = dict.fromkeys(["claude-3-opus-20240229", "gpt-3.5-turbo", "gpt-4-0125-preview"], 26_919)
    assert pools(service) == [Pool("arena-33k", 26_919, judges)]
    elo = leaderboard(service, BoardQuery("arena-33k", method="elo"))
    assert {row["model"]: row["rating"] for row in elo["models"]} == pytest.approx(
        expected(votes, "arena33k.fastchat.csv", "online_elo_k4"), abs=1e-4
    )


def test_the_counts_of_1_67_million_votes(votes, service):
    import_votes(service, votes / "arena-2024-08-14/chatbotarena_20240814.json", Target("big"))
    board = leaderboard(service, BoardQuery("big"))
    assert board["votes"] == 1_670_250
    assert_matches(board, votes, "arena-2024-08-14.exact-mle.csv")


def test_llmfao_with_its_clusters_and_texts(votes, service):
    import_votes(service, votes / "llmfao/crowd-comparisons.csv", Target("llmfao"))
    assert_matches(leaderboard(service, BoardQuery("llmfao", cluster="none")), votes, "llmfao.exact-mle.csv")
    assert leaderboard(service, BoardQuery("llmfao"))["clusters"] == {"voter": 124, "prompt": 13}
    by_length = leaderboard(service, BoardQuery("llmfao", cluster="none", style_features=("length",)))
    # arena-rank stops its search a little early, and its ridge narrows the intervals.
    assert_matches(by_length, votes, "llmfao.arena-rank.length-control-reg0.csv", 0.1, 0.5)


def test_mt_bench_people_and_gpt_4(votes):
    people, judge = (rate(votes / "mt-bench" / name) for name in ("human.jsonl", "gpt4_pair.jsonl"))
    assert (people["votes"], people["judge"], people["clusters"]) == (3355, None, {"voter": 65, "prompt": 80})
    assert (judge["votes"], judge["judge"]) == (2400, "gpt4_pair")
