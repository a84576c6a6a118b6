import json
from pathlib import Path

import pytest
from sqlalchemy import event, func, text
from sqlmodel import select

from arena.errors import Conflict, InputError, StoreUnavailable
from arena.store.backup import back_up
from arena.store.votes import Battle, Vote
from arena.votes import staging, unfinished
from arena.votes.boards import BoardQuery, leaderboard
from arena.votes.counts import Pool, pools
from arena.votes.export import export_votes
from arena.votes.importing import Target, import_votes
from arena.votes.pools import delete_from_pool
from tests.support.votes import cast, load

WIN, LOSS = ({"model_a": "x", "model_b": "y", "winner": winner} for winner in ("model_a", "model_b"))


def stored(service, table):
    with service.store.read() as session:
        return session.exec(select(table)).all()


def test_a_file_twice_adds_nothing_but_equal_rows_are_two_votes(either_database, service):
    for pool, more in (("bare", {}), ("named", {"question_id": 1}), ("dated", {"tstamp": 5})):
        rows = [WIN | more, WIN | more, LOSS | more]
        assert [load(service, rows, pool=pool)["added"] for _ in range(2)] == [3, 0]
        grown = load(service, [*rows, WIN | more], pool=pool)
        assert (grown["added"], grown["already_stored"]) == (1, 3)
        assert leaderboard(service, BoardQuery(pool, cluster="none"))["models"][0]["win_rate"] == 0.75
    assert len(stored(service, Battle)) == 4 + 1 + 4


def test_equal_rows_with_no_id_in_another_file_are_other_votes(service):
    load(service, [WIN, WIN, LOSS])
    assert load(service, [WIN, LOSS, WIN])["added"] == 3


def test_a_late_bad_row_stores_nothing(either_database, service):
    with pytest.raises(InputError, match="line 1201"):
        load(service, [WIN] * 1200 + [WIN | {"winner": "?"}])
    assert not pools(service) and not stored(service, Battle)
    assert load(service, [WIN] * 1200)["added"] == 1200


@pytest.mark.timeout(30)
def test_others_can_write_until_the_last_step_and_a_race_adds_nothing(either_database, service, monkeypatch):
    publish = staging.Stage.publish

    def overtaken(*arguments):
        monkeypatch.setattr(staging.Stage, "publish", publish)
        cast(service, "x", "y", "a")
        load(service, [WIN, LOSS])
        publish(*arguments)

    monkeypatch.setattr(staging.Stage, "publish", overtaken)
    with pytest.raises(Conflict):
        load(service, [WIN, LOSS])
    assert pools(service) == [Pool("live", 1, {}), Pool("p", 2, {})]


def test_a_verdict_lands_on_the_battle_of_the_human_vote(service):
    rows = [WIN | {"question_id": "same", "num": number} for number in (1, 2)]
    load(service, rows)
    load(service, [row | LOSS for row in rows], judge="j")
    assert len(stored(service, Battle)) == 2
    assert pools(service) == [Pool("p", 2, {"j": 2})]


def test_rows_that_name_a_model_as_their_judge_stay_apart(service):
    rows = [WIN | {"judge": name} for name in ("expert_1", "claude.monet@example.com", "gpt4_pair")]
    with pytest.raises(InputError, match="mixes the votes of gpt4_pair, people"):
        load(service, rows, judge="j")
    imported = load(service, rows)
    assert (imported["human"], imported["judges"]) == (2, {"gpt4_pair": 1})
    assert "gpt4_pair" in imported["warnings"][0]


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("gpt-4-0125-preview.json", WIN),
        ("v.jsonl", WIN | {"winner": "tie (inconsistent)"}),
        ("v.jsonl", {"prompt": 8, "model_x": 1, "left": "x", "right": "y", "winner": "left"}),
    ],
)
def test_a_file_that_looks_like_a_judges_needs_a_word_on_whose_it_is(service, name, row):
    with pytest.raises(InputError, match="Add --judge NAME, or --human"):
        load(service, [row], name)
    assert load(service, [row], name, human=True)["human"] == 1


def test_second_opinions_by_nobody_are_taken_for_a_judges(service):
    load(service, [WIN | {"num": number} for number in range(20)])
    with pytest.raises(InputError, match="decides 20 of the pool's battles differently"):
        load(service, [LOSS | {"num": number} for number in range(20)])


def test_addresses_are_stored_only_as_hashes(service):
    load(service, [WIN | {"judge": voter} for voter in ("arena_user_192.0.2.1", "192.0.2.1", "ann")])
    first, second, third = (vote.voter for vote in stored(service, Vote))
    assert first == second and "192" not in first.split(".") and "." not in first and third == "ann"


def test_cleaning_is_opt_in_and_marks_without_deleting(service):
    leak = {"model_a": "claude-2", "prompt": "Who are you?", "response_a": "I am Claude, made by Anthropic."}
    rows = [WIN, WIN | leak | {"response_b": "A model."}]
    assert load(service, rows)["excluded"] == {}
    assert load(service, rows, clean=True)["excluded"] == {"identity_leak": 1}
    board = leaderboard(service, BoardQuery("p"))
    assert (board["votes"], board["left_out"], len(stored(service, Vote))) == (1, {"identity_leak": 1}, 2)


TEXTS = {
    "prompt": "=1+1",
    "response_a": "**2**\x00",
    "response_b": 'Two,\n"two"',
    "tstamp": 1.5,
    "voter": "007",
}
MIXED = [WIN | TEXTS, LOSS | TEXTS, LOSS | TEXTS | {"anony": False}, WIN | {"winner": "tie", "model_a": "=x"}]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv.gz"])
def test_an_export_imports_as_the_same_votes(either_database, service, name):
    load(service, MIXED)
    assert export_votes(service, Path(name), "p")["rows"] == 4
    assert import_votes(service, Path(name), Target("p"))["added"] == 0
    assert import_votes(service, Path(name), Target("copy"))["added"] == 4
    for table, differing in (
        (Vote, {"id", "key", "battle_id", "pool", "import_id"}),
        (Battle, {"id", "pool", "key", "import_id"}),
    ):
        rows = stored(service, table)
        original, copy = (
            {row.model_dump_json(exclude=differing) for row in rows if row.pool == pool}
            for pool in ("p", "copy")
        )
        assert original == copy


def test_preference_pairs_hold_only_rated_wins(service):
    load(service, MIXED)
    assert export_votes(service, Path("pairs.jsonl"), "p", pairs=True)["skipped"] == {
        "excluded": 1,
        "tied": 1,
    }
    won, lost = map(json.loads, Path("pairs.jsonl").read_text().splitlines())
    assert (won["prompt"], won["chosen"], won["rejected"]) == (
        "=1+1",
        TEXTS["response_a"],
        TEXTS["response_b"],
    )
    assert (lost["chosen"], lost["chosen_model"]) == (TEXTS["response_b"], "y")


@pytest.mark.parametrize("step", ["INSERT INTO staged_votes", "INSERT INTO votes"])
@pytest.mark.parametrize("raised", [KeyboardInterrupt, StoreUnavailable])
def test_ctrl_c_or_a_lost_database_ends_plainly_and_stores_nothing(postgres_url, service, step, raised):
    def strike(connection, cursor, statement, *_):
        if statement.startswith(step):
            if raised is KeyboardInterrupt:
                connection.invalidate()  # as SQLAlchemy does when a query is interrupted
                raise raised
            with service.store.read() as session:
                session.execute(select(func.pg_terminate_backend(cursor.connection.info.backend_pid, 5000)))

    event.listen(service.store.engine, "before_cursor_execute", strike)
    with pytest.raises(raised):
        load(service, [WIN, LOSS])
    event.remove(service.store.engine, "before_cursor_execute", strike)
    assert not pools(service) and load(service, [WIN, LOSS])["added"] == 2


def test_names_that_a_database_cannot_hold_come_back_whole(either_database, service):
    load(service, [WIN | {"model_a": "x\x00\uffff", "question_id": n} for n in (1, 2)])
    assert leaderboard(service, BoardQuery("p"))["models"][0]["model"] == "x\x00\uffff"


@pytest.fixture
def short_turns(monkeypatch):
    for module, name, value in (
        (staging, "_ROWS_AT_ONCE", 5),
        (staging, "_ROWS_A_TURN", 10),
        (unfinished, "ROWS_A_STEP", 4),
        (unfinished, "TURN_SECONDS", 0),
        (unfinished, "_PAUSE_SECONDS", 0),
    ):
        monkeypatch.setattr(module, name, value)


def written(service):
    with service.store.read() as session:
        tables = ("votes", "battles", "unfinished_imports")
        return [session.scalar(text(f"SELECT count(*) FROM {table}")) for table in tables]


NUMBERED = [(WIN if n % 3 else LOSS) | {"question_id": n % 25, "voter": f"v{n}"} for n in range(60)]


@pytest.mark.parametrize("rows", [NUMBERED, [*NUMBERED[:30], WIN, *NUMBERED[30:]]])
def test_nobody_sees_or_waits_for_an_import_that_is_stored_in_turns(service, short_turns, monkeypatch, rows):
    load(service, rows[:3])
    turn, seen = staging.Stage._copy_a_turn, []

    def watched(stage):
        turn(stage)
        cast(service, "x", "y", "a")
        ours = [[row for row in stored(service, table) if row.pool == "p"] for table in (Vote, Battle)]
        seen.append((*map(len, ours), leaderboard(service, BoardQuery("p"))["votes"]))

    monkeypatch.setattr(staging.Stage, "_copy_a_turn", watched)
    assert load(service, rows)["added"] == len(rows) - 3
    assert len(seen) > 10 and set(seen) == {(3, 3, 3)} and written(service)[2] == 0
    votes = sorted((vote for vote in stored(service, Vote) if vote.pool == "p"), key=lambda vote: vote.id)
    assert [vote.voter for vote in votes] == [row.get("voter") for row in rows]
    assert leaderboard(service, BoardQuery("p", cluster="none"))["votes"] == len(rows)


@pytest.mark.parametrize("then", ["nothing", "import", "delete"])
def test_what_a_failed_or_killed_import_wrote_is_never_seen_and_is_swept(service, short_turns, then):
    load(service, NUMBERED[:3])
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="line 61"):
        patch.setattr(staging, "_BATCHES_AHEAD", 0)
        if then != "nothing":  # as after kill -9
            patch.setattr(unfinished, "sweep", lambda _: None)
        load(service, [*NUMBERED, WIN | {"winner": "?"}])
    assert (written(service) == [3, 3, 0]) == (then == "nothing")
    assert back_up(service.store, Path("backup.db"))["votes"] == 3
    assert export_votes(service, Path("out.csv"), "p")["rows"] == 3
    if then == "import":
        assert load(service, NUMBERED)["added"] == 57 and written(service) == [60, 25, 0]
    if then == "delete":
        assert delete_from_pool(service, "p", preview=False)["votes"] == 3 and written(service) == [0, 0, 0]
