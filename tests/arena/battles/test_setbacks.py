"""A conversation outlives a failure, a reload, a restart and a second window."""

import asyncio
from dataclasses import replace

import pytest

from arena.battles import issued, notes, rounds
from arena.battles import live as battles
from arena.battles.casting import cast
from arena.errors import Conflict
from arena.store.live import Charge, IssuedBattle
from arena.store.votes import Battle
from tests.support.fake_server import Answer, Fault
from tests.support.voting import ANN, BOB, go_on, play, stored, watch

PAIR = ("aspen-7b", "birch-70b")


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(rounds, "SAVE_SECONDS", 0.05)
    monkeypatch.setattr(rounds, "SLOW_SECONDS", 0.1)


def send(service, shown, prompt):
    return watch(battles.send(service, ANN, prompt, None, shown.id, shown.digest))[-1]


def prompts(shown):
    return [turn.prompt for turn in shown.turns]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_failed_turn_leaves_the_conversation_through_either_sdks_stream(
    configure, fake, monkeypatch, provider
):
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "test-key")
    service = configure(*PAIR, provider=provider)
    fake.script = lambda body: Answer(f"Reply to {len(body['messages'])}.", reasoning="secret thoughts")
    good, two = fake.script, send(service, play(service, "One"), "Two")
    assert (two.turns[1].a.text, two.turns[1].b.text) == ("Reply to 3.",) * 2 and "secret" not in repr(two)

    for fault in (Fault(404), Answer("half of this arrives " * 9, cut=True), Answer("")):
        fake.script = lambda body, fault=fault: fault if body["model"] == PAIR[0] else "Fine."
        for failed, unanswered in ((send(service, two, "Three"), "Three"), (go_on(service, two, None), None)):
            assert (failed.state, failed.turns, failed.failed) == ("ready", two.turns, True)
            assert failed.unanswered == unanswered and PAIR[0] not in repr(failed)

    fake.script = good
    three = send(service, two, "Three")
    assert (three.id, prompts(three), three.failed) == (two.id, ["One", "Two", "Three"], False)
    voted = cast(service, ANN, three.id, "a", three.digest)
    assert all(turn.a.cost_usd > 0 < turn.b.cost_usd for turn in voted.turns)
    assert all(body["stream"] for body in fake.requests)
    if provider == "openai":
        [hashed] = {body["safety_identifier"] for body in fake.requests}
        assert len(hashed) == 64


def test_a_vote_goes_to_the_versions_that_answered(configure):
    before = configure(*PAIR)
    shown, after = play(before), configure(*PAIR, model="retrained")
    with pytest.raises(Conflict, match="has been changed"):
        go_on(after, shown, "And now?")
    names = cast(after, ANN, shown.id, "a").models
    [battle] = stored(after, Battle)
    assert [battle.version_a, battle.version_b] == [before.models.get(name).identity for name in names]


@pytest.mark.parametrize("hollow", [Answer(""), Answer(" \n"), Answer("", finish="length", reasoning="Hm")])
def test_a_reply_with_no_text_takes_no_vote(configure, fake, hollow):
    service = configure(*PAIR)
    fake.script = lambda body: hollow if body["model"] == PAIR[0] else "Fine."
    shown = play(service)
    assert shown.state == "failed"
    with pytest.raises(Conflict):
        cast(service, ANN, shown.id, "a")


def test_a_model_that_hangs_gets_a_word_and_then_fails(configure, fake):
    service = configure("[voting]\nsilence_seconds = 1", *PAIR)
    fake.script = lambda body: Answer("Late.", delay=60 * (body["model"] == PAIR[0]))
    frames = watch(battles.start(service, ANN, "Hi"))
    assert notes.SLOW in [frame.note for frame in frames] and frames[-1].state == "failed"
    assert stored(service, Charge)[0].failed_model in PAIR


def test_a_window_that_is_behind_changes_nothing(configure, fake):
    service = configure(*PAIR)
    old = play(service)
    fake.script = lambda body: "Something else."
    new = go_on(service, old, None)
    with pytest.raises(issued.MovedOn):
        cast(service, ANN, old.id, "a", old.digest)
    cast(service, ANN, new.id, "a", new.digest)
    with pytest.raises(issued.MovedOn):  # else the follow-up alone would start a battle
        send(service, new, "And then?")


def test_which_battle_a_new_page_goes_on_with(configure):
    service = configure(*PAIR, "cedar")
    play(service)
    named = play(service, named=PAIR)
    signed_in = replace(ANN, id="key-1", other_ids=(ANN.id,))
    assert issued.latest(service, signed_in).id == named.id and issued.latest(service, BOB) is None
    for choice, leaves in ((PAIR, False), ((PAIR[0], "ced"), False), ((PAIR[0], "cedar"), True)):
        assert asyncio.run(battles.choose(service, ANN, named.id, choice)) is leaves
        assert (issued.latest(service, ANN) is None) is leaves


def test_a_turn_whose_server_died_counts_as_stopped_and_can_be_replaced(configure):
    service = configure(*PAIR)
    shown = go_on(service, play(service, "One"), "Two")
    with service.store.write() as session:
        battle = session.get(IssuedBattle, shown.id)
        battle.state, battle.touched_at = "answering", battle.touched_at - issued.ORPHAN_SECONDS
    [found] = watch(battles.follow(service, ANN, shown.id, "blind"))
    assert found.state == "stopped" and prompts(send(service, found, "Other")) == ["One", "Other"]


@pytest.mark.parametrize(
    ("act", "state"),
    [
        (lambda service, battle_id: issued.mark_stopped(service, ANN, battle_id), "stopped"),
        (lambda service, battle_id: battles.deletion.delete_voter(service, ANN.id), "deleted"),
    ],
)
def test_another_replica_follows_a_stream_and_ends_it(postgres_url, configure, fake, act, state):
    one, other = configure(*PAIR), configure(*PAIR)
    fake.script, fake.piece_delay = lambda body: "word " * 5000, 0.02

    async def main():
        frames = battles.start(one, ANN, "Go on and on.")
        battle_id = (await anext(frames)).id
        rounds.playing.clear()  # which another process does not share
        async for followed in battles.follow(other, ANN, battle_id, "blind"):
            if followed.state == "answering" and followed.turns[0].a.text:
                act(other, battle_id)
        return followed.state, [frame async for frame in frames][-1].state

    assert asyncio.run(asyncio.wait_for(main(), 30)) == (state, state)
