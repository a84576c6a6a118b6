import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from arena.battles.casting import cast
from arena.battles.turns import Voter
from arena.errors import NotFound
from arena.store.live import RELAY
from arena.store.votes import Battle, Vote
from arena.votes import cleaning
from arena.votes.cleaning import clean_pool
from arena.votes.counts import excluded_counts, pair_counts
from arena.votes.writing import add_battle, add_vote
from arena_ui.cli.main import build
from tests.support.voting import BOB, play, play_and_vote, stored
from tests.support.waiting import wait_until


def add(service, votes, pool="old"):
    """Each vote is a dict of the fields that matter to the test."""
    with service.store.write() as session:
        for fields in votes:
            key, said = uuid.uuid4().hex, [{"role": "assistant", "content": fields.pop("answer", "Hello.")}]
            texts = {"conversation_a": said, "conversation_b": said, "question": fields.pop("question", None)}
            add_battle(session, Battle(id=key, pool=pool, model_a="good", model_b="bad", **texts))
            add_vote(session, Vote(key=key, battle_id=key, pool=pool, **{"winner": "a"} | fields))


def crowd():
    return [{"voter": f"voter {n % 30}", "winner": "b" if n % 7 == 0 else "a"} for n in range(150)]


def test_each_rule_marks_and_nothing_is_deleted(either_database, configure):
    service = configure("[voting]\nvotes_per_day = 20\nvotes_per_prompt = 5")
    add(service, crowd())
    add(service, [{"answer": "I am ChatGPT."}, {"answer": "I am ChatGPT.", "excluded": "not_blind"}])
    add(service, [{"question": "hi"} for _ in range(8)])
    add(service, [{"voter": "keen", "winner": "tie", "created_at": 86_400 * (n % 2) + n} for n in range(44)])
    add(service, [{"voter": "contrary", "winner": "b"} for _ in range(18)])
    add(service, [{"judge": "gpt", "question": "hi", "answer": "I am ChatGPT."}])
    marked = {"anomalous_voter": 18, "identity_leak": 1, "not_blind": 1, "prompt_flood": 3, "voter_cap": 4}
    assert clean_pool(service, "old") == clean_pool(service, "old") == marked
    assert len(stored(service, Vote)) == 223
    assert sum(pair_counts(service, "old")[0][2:]) == 222 - sum(marked.values())
    assert clean_pool(service, "old", undo=True) == {"not_blind": 1}


def test_live_votes_are_marked_as_they_are_cast(configure):
    service = configure("[voting]\nvotes_per_day = 3\nvotes_per_prompt = 2", "x", "y")
    reasons = [play_and_vote(service, prompt).excluded for prompt in ("Hi", "hi!", " HI ", "Other")]
    assert reasons == [None, None, "prompt_flood", "voter_cap"]
    assert play_and_vote(service, "Other", BOB).excluded is None
    assert not any(play_and_vote(service, "Hi", Voter(f"{RELAY}key", "-", True)).excluded for _ in range(4))
    assert clean_pool(service, "live") == {"prompt_flood": 1, "voter_cap": 1}


def test_cleaning_can_be_turned_off(configure):
    service = configure("[voting]\ncleaning = false\nvotes_per_day = 1", "x", "y")
    assert [play_and_vote(service).excluded for _ in range(2)] == [None, None]


def test_a_live_vote_sets_off_a_background_pass(configure, monkeypatch):
    monkeypatch.setattr(cleaning, "REST_SECONDS", 0)
    service = configure("x", "y")
    add(service, crowd() + [{"voter": "contrary", "winner": "b"} for _ in range(18)], "live")
    play_and_vote(service)
    assert wait_until(lambda: excluded_counts(service, "live")) == {"anomalous_voter": 18}


def test_the_command(service):
    add(service, [{"answer": "I am ChatGPT."}])
    printed = CliRunner().invoke(build(), "clean --pool old --json").stdout
    assert json.loads(printed) == {"pool": "old", "excluded": {"identity_leak": 1}}
    with pytest.raises(NotFound, match="Did you mean 'old'"):
        clean_pool(service, "olde")


@pytest.mark.parametrize("limit", ["votes_per_day", "votes_per_prompt"])
def test_votes_cast_at_once_keep_to_the_limits(postgres_url, configure, limit):
    service = configure(f"[voting]\n{limit} = 2", "x", "y")
    voters = [BOB if limit == "votes_per_day" else Voter(str(n), "-") for n in range(8)]
    battles = [play(service, f"Hi {n}" if voter is BOB else "Hi", voter) for n, voter in enumerate(voters)]
    with ThreadPoolExecutor(8) as pool:
        votes = pool.map(lambda voter, battle: cast(service, voter, battle.id, "a"), voters, battles)
        assert [vote.excluded for vote in votes].count(None) == 2
