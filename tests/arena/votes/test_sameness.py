"""The same battle, the same judge and the same model: what is matched, replaced and kept apart."""

import gzip
import json
from pathlib import Path

import pytest
from sqlmodel import select

from arena.errors import NotFound, TooLarge
from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from arena.service import Service
from arena.store.battle_key import battle_key
from arena.store.votes import Battle, Vote
from arena.votes.boards import BoardQuery, leaderboard
from arena.votes.counts import pools
from arena.votes.export import export_votes
from arena.votes.importing import Target, import_votes
from arena.votes.pools import delete_from_pool
from arena.votes.writing import add_battle, add_vote
from tests.support.command import arena as restore
from tests.support.fake_server import prompt_of
from tests.support.judged import command
from tests.support.votes import load

RELEASED = Path(__file__).parents[1] / "store/released"
PAIR = {"model_a": "x", "model_b": "y"}


def twenty():
    """One prompt, one pair of models, and different answers of equal length."""
    for n in range(20):
        good, poor = f"good {n:02}", f"poor {n:02}"
        a, b, winner = (good, poor, "model_a") if n % 2 else (poor, good, "model_b")
        yield PAIR | {"prompt": "Hi", "response_a": a, "response_b": b, "winner": winner}


def swapped(row):
    sides = {f"{name}_{a}": row[f"{name}_{b}"] for name in ("model", "response") for a, b in ("ab", "ba")}
    return row | sides | {"winner": {"model_a": "model_b", "model_b": "model_a"}[row["winner"]]}


def agreement(service, **query):
    report = build_report(service, "agreement", ReportQuery(pool="p", **query)).as_json()
    return {judge["judge"]: judge["agreement_count"] for judge in report["judges"]}


def test_a_changed_judge_decides_every_battle_anew_and_is_kept_apart(configure, fake):
    def script(body):
        is_right = body["model"] != "contrary"
        return json.dumps({"winner": "A" if ("<answer_A>\ngood" in prompt_of(body)) == is_right else "B"})

    def judge():
        return command("judge", "--judge", "j", "--pool", "p")["counts"]["judged"]

    service, fake.script = configure("j"), script
    load(service, twenty())
    assert (judge(), judge(), fake.count, agreement(service)) == (20, 0, 40, {"j": [20, 20]})

    old = f"j@{service.models.get('j').identity[:4]}"
    service = configure("j", model="contrary")
    new = f"j@{service.models.get('j').identity[:4]}"
    assert (judge(), judge(), fake.count) == (20, 0, 80)
    assert agreement(service) == {old: [20, 20], new: [0, 20]}
    assert agreement(service, judge="j") == {new: [0, 20]}
    assert pools(service)[0].judges == {old: 20, new: 20}
    boards = [leaderboard(service, BoardQuery("p", name)) for name in ("j", old)]
    assert [(board["judge"], board["votes"]) for board in boards] == [(new, 20), (old, 20)]
    assert any(old in warning for warning in boards[0]["warnings"])
    with pytest.raises(NotFound, match=new):
        leaderboard(service, BoardQuery("p", "j@unknown"))


def test_imported_verdicts_meet_votes_by_their_texts(service):
    load(service, twenty())
    load(service, [swapped(row) | {"question_id": "another"} for row in twenty()], judge="j")
    assert agreement(service) == {"j": [20, 20]}


def test_a_verdict_without_texts_meets_the_battle_that_its_ids_name_unless_they_name_several(service):
    load(service, [row | {"question_id": max(n, 9)} for n, row in enumerate(twenty())])
    bare = [PAIR | {"question_id": n, "winner": row["winner"]} for n, row in enumerate(twenty())]
    load(service, bare, judge="j")
    assert agreement(service) == {"j": [10, 10]}


@pytest.mark.parametrize("name", ["question_id", "id", "texts"])
def test_revised_verdicts_replace_the_earlier_ones(either_database, service, name):
    def revise(wrong):
        rows = [
            PAIR
            | ({"prompt": "Hi", "response_a": f"a{n}", "response_b": "b"} if name == "texts" else {name: n})
            | {"winner": "model_b" if n < wrong else "model_a"}
            for n in range(100)
        ]
        imported = load(service, rows, judge="j")
        board = leaderboard(service, BoardQuery("p", "j"))
        assert board["votes"] == 100 and board["models"][0]["win_rate"] == pytest.approx(1 - wrong / 100)
        return imported["added"], imported["replaced"]

    assert [revise(wrong) for wrong in (0, 45, 45, 0)] == [(100, 0), (45, 45), (0, 0), (45, 45)]


def test_verdicts_with_ids_of_their_own_do_not_replace_each_other(service):
    for number in (1, 2):
        load(service, [PAIR | {"question_id": "q", "id": number, "winner": "tie"}], judge="j")
    assert pools(service)[0].judges == {"j": 2}


def test_a_judges_board_has_the_battles_dates(service):
    rows = [PAIR | {"question_id": n, "winner": "model_a"} for n in range(1, 6)]
    load(service, [row | {"date": "2025-01-01"} for row in rows], judge="j")
    query = BoardQuery("p", "j", since="2024-03-02", until="2024-03-04")
    assert leaderboard(service, query)["votes"] == 0
    load(service, [row | {"date": f"2024-03-0{row['question_id']}"} for row in rows])
    assert leaderboard(service, query)["votes"] == 3


@pytest.mark.parametrize("cluster", ["none", "auto"])
def test_two_versions_of_a_model_are_rated_apart(either_database, service, cluster):
    def vote(version, winner):
        battle = Battle(id=f"{version}{winner}", pool="p", **PAIR)
        with service.store.write() as session:
            add_battle(session, battle, version, version and "cccccc")
            add_vote(session, Vote(key=battle.id, battle_id=battle.id, pool="p", winner=winner))
        board = leaderboard(service, BoardQuery("p", cluster=cluster))
        return {row["model"]: row["votes"] for row in board["models"]}, " ".join(board["warnings"])

    vote(None, "a")
    votes, warnings = vote("bbbbbb", "a")
    assert votes == {"x": 2, "y": 2} and "record no version" in warnings
    votes, warnings = vote("aaaaaa", "b")
    assert votes == {"x@bbbb": 2, "x@aaaa": 1, "y": 3} and "rated apart: x." in warnings
    export_votes(service, Path("out.csv"), "p")
    import_votes(service, Path("out.csv"), Target("copy"))
    assert {row["model"] for row in leaderboard(service, BoardQuery("copy"))["models"]} == votes.keys()


def test_more_models_than_a_board_takes_are_refused_at_import(service):
    rows = [{"model_a": f"a{n}", "model_b": f"b{n}", "winner": "tie"} for n in range(1001)]
    load(service, rows[:600])
    with pytest.raises(TooLarge, match="more than the 2,000 models"):
        load(service, rows[600:])
    assert pools(service)[0].votes == 600


def test_the_first_releases_verdicts_go_to_the_version_that_gave_them(either_database, configure, fake):
    Path("old.db").write_bytes(gzip.decompress(min(RELEASED.glob("*.db.gz")).read_bytes()))
    restore("restore", "old.db")
    fake.script = lambda body: '{"winner": "A"}'
    configure("j", model="another")
    assert command("judge", "--judge", "j")["counts"]["judged"] == 3
    configure("j")
    fake.reset()
    assert (command("judge", "--judge", "j")["counts"]["earlier"], fake.count) == (3, 0)
    with Service() as service, service.store.read() as session:
        assert all(battle.key == battle_key(battle) for battle in session.exec(select(Battle)))
        judges = pools(service)[0].judges
        assert list(judges.values()) == [3, 3] and "j@unknown" not in judges
        assert leaderboard(service, BoardQuery(judge="j"))["judge"] == list(judges)[1]

        Path("votes.csv").write_text("model_a,model_b,winner\nx,y,model_a\ny,x,tie\n")
        assert import_votes(service, Path("votes.csv"), Target("old"))["added"] == 0
        delete_from_pool(service, "old", preview=False)
        assert [import_votes(service, Path("votes.csv"), Target("old"))["added"] for _ in "12"] == [2, 0]
