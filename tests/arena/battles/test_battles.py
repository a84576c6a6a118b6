import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from arena.battles import live as battles
from arena.battles import matchmaking
from arena.battles.casting import cast
from arena.errors import Conflict, Forbidden, InputError
from arena.service import Service
from arena.store.calls import Call
from arena.store.live import Charge, IssuedBattle
from arena.store.votes import Battle, Vote
from arena.votes.counts import pair_counts
from tests.support.fake_server import Answer, Fault, in_turn
from tests.support.voting import ANN, BOB, go_on, play, play_and_vote, stored, watch

PAIR = ("aspen-7b", "birch-70b")
TEXTS = {"aspen-7b": "one two three four five six", "birch-70b": "A single long piece of text, and more."}


def test_a_battle_is_blind_until_its_vote(configure, fake):
    service = configure(*PAIR)
    fake.script, fake.piece_delay = lambda body: TEXTS[body["model"]], 0.05
    frames = watch(battles.start(service, ANN, "Count to six, please."))
    assert not any(name in repr(frames) for name in PAIR)
    assert {side.cost_usd for frame in frames for side in (frame.turns[0].a, frame.turns[0].b)} == {None}
    growing = [(len(f.turns[0].a.text), len(f.turns[0].b.text)) for f in frames if f.state == "answering"]
    assert len(growing) > 2
    assert all(a == b or min(a, b) == len(TEXTS["aspen-7b"]) for a, b in growing)

    voted = cast(service, ANN, frames[-1].id, "b")
    assert [TEXTS[name] for name in voted.models] == [voted.turns[0].a.text, voted.turns[0].b.text]
    [battle], [vote] = stored(service, Battle), stored(service, Vote)
    assert (battle.model_a, battle.model_b, vote.winner, vote.voter) == (*voted.models, "b", "ann")
    assert (battle.language, battle.category) == ("en", "general")
    assert battle.cost_a + battle.cost_b == pytest.approx(
        sum(call.cost_usd for call in stored(service, Call))
    )


def test_with_streaming_off_both_answers_appear_at_once(configure, fake):
    fake.piece_delay = 0.03
    *before, last = watch(battles.start(configure("[voting]\nstream = false", *PAIR), ANN, "Hi"))
    assert [(frame.turns[0].a.text, frame.turns[0].b.text) for frame in before] == [("", "")]
    assert last.turns[0].a.text and last.turns[0].b.text


def test_sides_are_random_and_no_reply_is_reused(configure, fake):
    service = configure(*PAIR)
    assert {play_and_vote(service).models for _ in range(24)} == {PAIR, PAIR[::-1]}
    assert fake.count == len(stored(service, Call)) == 48


def test_each_model_sees_only_its_own_history(configure, fake):
    service = configure("[voting]\nmax_turns = 2", *PAIR)
    fake.script = lambda body: Answer(TEXTS[body["model"]], reasoning="secret thoughts")
    second = go_on(service, play(service, "First"), "Second")
    for body in fake.requests[2:]:
        assert [message["content"] for message in body["messages"]] == [
            "First",
            TEXTS[body["model"]],
            "Second",
        ]
    assert "secret" not in repr(second)
    with pytest.raises(Conflict, match="at most 2 turns"):
        go_on(service, second, "Third")
    assert [turn.prompt for turn in go_on(service, second, None).turns] == ["First", "Second"]
    cast(service, ANN, second.id, "tie")
    assert stored(service, Battle)[0].turn == 2


def test_one_vote_by_its_own_voter_across_replicas(either_database, configure):
    service = configure(*PAIR)
    shown = play(service)
    with pytest.raises(Forbidden):
        cast(service, BOB, shown.id, "a")

    def try_to_vote(replica):
        try:
            return cast(replica, ANN, shown.id, "a").state
        except Conflict:
            return "refused"

    with Service() as other, ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(try_to_vote, [service, other] * 3)) == ["refused"] * 5 + ["voted"]
    assert [sum(pair[2:]) for pair in pair_counts(service, "live")] == [1]
    with pytest.raises(Conflict):
        go_on(service, shown, None)


def test_no_vote_while_answering_or_after_a_stop(either_database, configure, fake):
    service = configure(*PAIR)
    fake.script, fake.piece_delay = lambda body: "word " * 500, 0.02

    async def stop_midway():
        async for frame in battles.start(service, ANN, "Go on and on."):
            if frame.state == "answering" and frame.turns[0].a.text:
                with pytest.raises(Conflict):
                    cast(service, ANN, frame.id, "a")
                await battles.stop(service, ANN, frame.id)
        return frame

    stopped = asyncio.run(stop_midway())
    assert (
        stopped.state == "stopped" and 0 < len(stopped.turns[0].a.text) == len(stopped.turns[0].b.text) < 2000
    )
    with pytest.raises(Conflict, match="stopped"):
        cast(service, ANN, stopped.id, "a")
    assert [(call.text[:4], call.cost_usd) for call in stored(service, Call)] == [("word", None)] * 2
    assert stored(service, Charge)[0].usd > 0
    fake.script = lambda body: "Done."
    assert cast(service, ANN, go_on(service, stopped, None).id, "a").turns[0].a.text == "Done."


def test_a_turn_is_finished_for_a_voter_who_left(configure, fake):
    service, fake.latency = configure(*PAIR), 0.2

    async def leave():
        frames = battles.start(service, ANN, "Hi")
        await anext(frames)
        await frames.aclose()
        await asyncio.wait(asyncio.all_tasks() - {asyncio.current_task()})

    asyncio.run(leave())
    assert [battle.state for battle in stored(service, IssuedBattle)] == ["ready"]


@pytest.mark.parametrize(
    "fault", [Fault(401, "birch-70b hates you"), Answer("half of this arrives", cut=True)]
)
def test_a_failure_names_nobody_and_takes_no_vote(configure, fake, fault):
    service = configure(*PAIR)
    fake.script = lambda body: fault if body["model"] == "birch-70b" else "Fine."
    frames = watch(battles.start(service, ANN, "Hi"))
    assert frames[-1].state == "failed" and "birch" not in repr(frames)
    with pytest.raises(Conflict):
        cast(service, ANN, frames[-1].id, "a")


def test_a_failing_model_is_replaced_and_then_sits_out(configure, fake):
    service = configure(*PAIR, "broken")
    fake.script = lambda body: Fault(404) if body["model"] == "broken" else "Fine."
    assert all(set(play_and_vote(service).models) == set(PAIR) for _ in range(25))
    assert sum(body["model"] == "broken" for body in fake.requests) <= matchmaking.OUTAGE_FAILURES
    assert [model["share"] for model in matchmaking.shares(service)] == pytest.approx([1, 1, 0])


def test_a_local_model_that_cannot_start_says_why_without_its_name(configure, tmp_path):
    missing = f'[models.yew-1b]\nprovider = "local"\nmodel = "{tmp_path}/yew.gguf"'
    frames = watch(battles.start(configure(missing, "aspen-7b"), ANN, "Hi"))
    assert "Starting a model" in [frame.note for frame in frames]
    assert "no file" in frames[-1].note and "arena.toml" in frames[-1].note
    assert "yew" not in repr(frames)


def test_a_leak_outlives_regenerating(configure, fake):
    service = configure(*PAIR)
    fake.script = in_turn("I am Claude.", "Hello.")
    again = go_on(service, play(service), None)
    assert again.leaked and "Claude" not in repr(again)
    assert cast(service, ANN, again.id, "a").excluded == "identity_leak"
    assert len(stored(service, Vote)) == 1 and not pair_counts(service, "live")


def test_named_battles_are_never_rated(configure):
    service = configure(*PAIR)
    shown = play(service, named=PAIR)
    assert shown.models == PAIR
    with pytest.raises(Conflict, match="never rated"):
        cast(service, ANN, shown.id, "a")
    with pytest.raises(InputError, match="Unknown model"):
        play(service, named=("aspen-7b", "openai/gpt-4o"))
    with pytest.raises(Forbidden):
        play(configure("[voting]\nnamed_mode = false", *PAIR), named=PAIR)


def test_a_newcomer_gets_the_largest_share(configure):
    veterans = configure(*PAIR, "cedar")
    for winner in "ab" * 12:
        play_and_vote(veterans, winner=winner)
    shares = matchmaking.shares(configure(*PAIR, "cedar", "new"))
    assert shares[-1] == {"model": "new", "share": pytest.approx(0.95, abs=0.02), "votes": 0}
    assert sum(model["votes"] for model in shares) == 48


def test_one_model_is_not_a_battle(configure):
    with pytest.raises(InputError, match="needs two models"):
        play(configure("aspen-7b"))
