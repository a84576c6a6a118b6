import asyncio

import pytest

from arena.battles import live as battles
from arena.battles.deletion import delete_voter
from arena.battles.turns import Voter
from arena.errors import InputError, ModelError, RateLimited, TooLarge
from arena.store.calls import Call
from arena.store.live import Charge
from tests.support.fake_server import Answer, Fault, prompt_of
from tests.support.voting import ANN, BOB, go_on, play, stored


def test_prompt_length(configure, fake):
    service = configure("[voting]\nmax_prompt_chars = 10", "x", "y")
    with pytest.raises(TooLarge, match="limit is 10"):
        play(service, "x" * 11)
    with pytest.raises(InputError, match="empty"):
        play(service, " \n")
    assert fake.count == 0


def test_rates_per_voter_and_per_address(configure):
    service = configure("[voting]\nturns_per_hour = 2\naddress_turns_per_hour = 3", "x", "y")
    shown = go_on(service, play(service), None)
    with pytest.raises(RateLimited, match=r"2 prompts an hour.* 60 min") as refused:
        go_on(service, shown, "More")
    assert 3540 < refused.value.retry_after <= 3600
    play(service, voter=Voter("new cookie", ANN.address))
    delete_voter(service, ANN.id)
    with pytest.raises(RateLimited, match="3 prompts an hour"):
        play(service, voter=Voter("another cookie", ANN.address))
    assert play(service, voter=BOB).state == "ready"
    assert all(play(service, voter=Voter("key", ANN.address, has_key=True)) for _ in range(4))


def test_the_daily_spend_holds_when_all_ask_at_once(either_database, configure, fake):
    price = {"input": 0, "output": 1000}
    service = configure("[voting]\ndaily_usd = 1.0\nmax_tokens = 100", "x", "y", price=price)
    fake.script, fake.latency = lambda body: Answer("Long.", output_tokens=100), 0.2

    async def one(number):
        return [frame async for frame in battles.start(service, Voter(str(number), "-"), "Hi", watched=False)]

    async def crowd():
        return await asyncio.gather(*map(one, range(12)), return_exceptions=True)

    assert sum(isinstance(result, RateLimited) for result in asyncio.run(crowd())) == 7
    assert sum(call.cost_usd for call in stored(service, Call)) == pytest.approx(1.0)


def test_moderation_tells_a_rejection_from_a_checker_that_is_down(configure, fake):
    service = configure('[voting]\nmoderation_model = "guard"', "x", "y", "guard")

    def script(body):
        if body["model"] != "guard":
            return "Hello."
        verdicts = {"rude": "BLOCK", "odd": "Perhaps?", "down": Fault(404)}
        return next((verdict for word, verdict in verdicts.items() if word in prompt_of(body)), "ALLOW")

    fake.script = script
    shown = play(service, "kind")
    with pytest.raises(InputError, match="does not allow"):
        go_on(service, shown, "rude")
    assert "kind" in prompt_of(fake.requests[-1])
    for prompt in ("odd", "down"):
        with pytest.raises(ModelError, match="could not be checked"):
            play(service, prompt)
    outcomes = [charge.outcome for charge in stored(service, Charge) if charge.purpose == "moderation"]
    assert sorted(outcomes) == ["allowed", "rejected", "unchecked", "unchecked"]
    assert sorted(body["model"] for body in fake.requests if body["model"] != "guard") == ["x", "y"]
