import asyncio
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.models.faults import Kind, http_fault, retry_after
from arena.models.gate import Gate
from arena_judges.chat import CallFailed, ContextOverflow, ModelUnusable
from tests.support.asking import ask, ask_all, request, stream
from tests.support.fake_server import Answer, Fault, in_turn, prompt_of

PASSING = [
    Fault(500),
    Fault(529, "Overloaded"),
    Fault(502, body="<html><h1>Bad Gateway</h1></html>"),
    Fault(200, body="<html>Please wait</html>"),
    Fault(200, body='{"error": {"message": "Upstream error", "code": 502}}'),
    Fault(200, body='{"choices": []}'),
    Fault(200, body="[]"),
    Fault(429),
    Answer("Half of this", cut=True),
]


def test_a_call_outlasts_every_passing_fault(client, fake):
    fake.script = in_turn(*PASSING, "Whole.")
    assert ask(client).text == "Whole."
    assert fake.count == len(PASSING) + 1


def test_a_time_out_is_tried_again_and_then_named(configure, fake):
    client = configure("m", timeout=1).models.get("m")
    fake.script = in_turn(Answer("Late.", delay=60), "In time.", Answer("Late.", delay=60))
    assert ask(client).text == "In time."
    with pytest.raises(CallFailed, match=r"3 tries.*timeout of 1 s"):
        ask(client)


def test_a_retry_is_never_sooner_than_the_server_asked(client, fake):
    fake.script = in_turn(Fault(429, retry_after=0.3), "Now.")
    assert ask(client).text == "Now."
    assert fake.times[1] - fake.times[0] >= 0.3


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": formatdate(1030, usegmt=True), "date": formatdate(1000, usegmt=True)}, 30),
        ({"retry-after": "Sun Nov  6 08:49:37 1994"}, 0),
        ({"retry-after": "-3"}, 0),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after_in_every_form(headers, seconds):
    assert retry_after(headers) == seconds


@given(
    st.integers(200, 599),
    st.binary() | st.text().map(lambda text: f'{{"error": {text}}}'.encode()),
    st.text(),
)
def test_any_error_body_is_a_fault(status, body, wait):
    assert http_fault(status, {"retry-after": wait}, body).kind in Kind


def test_a_stream_is_tried_again_only_until_the_visitor_has_seen_some(client, fake):
    fake.script = in_turn(Fault(500), Answer("Unseen.", reasoning="hm " * 20, cut=True), "Seen once.")
    assert stream(client)[0] == ["Seen", " once."]
    fake.script = in_turn(Answer("word " * 20, cut=True), "Never asked.")
    with pytest.raises(CallFailed, match="cut"):
        stream(client)


def test_a_stream_that_ends_cleanly_but_early_is_no_reply(configure, fake):
    fake.script = in_turn(
        Fault(200, body='data: {"choices": [{"delta": {"content": "The answer is 1"}}]}\n\n')
    )
    with pytest.raises(CallFailed, match="before the end"):
        stream(configure("m").models.get("m"))


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Fault(401, "invalid x-api-key"), ModelUnusable, "refused the key"),
        (Fault(400, "API key not valid. Please pass a valid API key."), ModelUnusable, "refused the key"),
        (Fault(404, "model: m"), ModelUnusable, "'m' was not found"),
        (Fault(400, "m is not a valid model ID"), ModelUnusable, "'m' was not found"),
        (Fault(307, headers={"Location": "/elsewhere"}), ModelUnusable, "base_url"),
        (Fault(429, "You exceeded your quota.", code="insufficient_quota"), ModelUnusable, "no quota"),
        (Fault(400, "Your credit balance is too low."), ModelUnusable, "no quota"),
        (Fault(429, retry_after=7200), ModelUnusable, "again in 2 h"),
        (Fault(400, "prompt is too long: 210000 tokens > 200000 maximum"), ContextOverflow, "210000"),
        (Fault(400, "Too long.", code="context_length_exceeded"), ContextOverflow, "too long"),
        (Fault(400, "Roles must alternate."), CallFailed, "Roles must alternate"),
    ],
)
def test_a_lasting_fault_is_not_tried_again(client, fake, fault, error, words):
    fake.script = in_turn(fault)
    with pytest.raises(error, match=words):
        ask(client)
    assert fake.count == 1


def test_a_server_that_is_not_there_is_unusable(client, fake):
    fake.stop()
    with pytest.raises(ModelUnusable, match=f"Cannot reach m at {fake.url}"):
        ask(client)


def test_a_restart_of_the_server_is_waited_out(configure, fake, monkeypatch):
    client = configure("m").models.get("m")
    ask(client)
    fake.stop()
    monkeypatch.setattr("arena.models.retry.FIRST_DELAY", 0.03)

    async def ask_across_the_gap():
        asking = asyncio.create_task(client.ask(request()))
        await asyncio.sleep(0.3)  # longer than three tries take
        await asyncio.to_thread(fake.start)
        return await asking

    assert asyncio.run(ask_across_the_gap()).text


def test_one_item_that_always_fails_does_not_hold_back_the_others(configure, fake):
    client = configure("m", concurrency=8).models.get("m")
    fake.script = lambda body: Fault(500) if prompt_of(body) == "0" else "Fine."
    failed, *others = ask_all(client, map(str, range(40)))
    assert isinstance(failed, CallFailed)
    assert [reply.text for reply in others] == ["Fine."] * 39
    assert (fake.count, client.connection.gates[False].limit) == (39 + 8, 8)


def test_a_server_that_never_works_gets_full_patience_once(configure, fake):
    client = configure("m").models.get("m")
    fake.script = in_turn(Fault(500))
    assert [str(ask_all(client, ["?"])[0])[:22] for _ in range(2)] == [
        f"m failed after {n} tries" for n in (8, 3)
    ]


def test_concurrency_backs_off_and_recovers(configure, fake):
    client = configure("m", concurrency=32).models.get("m")
    working = set()

    async def takes_four(body):
        if len(working) >= 4:
            return Fault(429, retry_after=0.02)
        working.add(prompt_of(body))
        await asyncio.sleep(0.02)
        working.remove(prompt_of(body))
        return "Fine."

    fake.script = takes_four
    assert {reply.text for reply in ask_all(client, map(str, range(120)))} == {"Fine."}
    assert client.connection.gates[False].limit < 16
    fake.reset()
    fake.script, fake.latency = in_turn("Fine."), 0.1
    ask_all(client, map(str, range(200)))
    assert client.connection.gates[False].limit == 32
    assert 16 < fake.peak <= 32


def test_a_live_call_passes_a_queue_of_run_calls(configure, fake):
    client = configure("m", concurrency=2).models.get("m")
    fake.script = lambda body: Answer("Done.", delay=60 if prompt_of(body) == "run" else 0)

    async def vote_during_a_run():
        run = [asyncio.create_task(client.ask(request("run"))) for _ in range(50)]
        while fake.in_flight < 2:
            await asyncio.sleep(0.01)
        await client.ask(request("live"), live=True)
        return sum(call.done() for call in run), fake.count  # before cancelling lets others in

    assert asyncio.run(vote_during_a_run()) == (0, 3)


def test_a_hundred_voters_are_all_served_at_once(configure, fake):
    client = configure("m", concurrency=2).models.get("m")

    async def answers_when_all_are_here(body):
        while fake.peak < 100:
            await asyncio.sleep(0.05)
        return "Done."

    async def crowd():
        voters = (client.ask(request(), live=True) for _ in range(100))
        return await asyncio.wait_for(asyncio.gather(*voters), 30)

    fake.script = answers_when_all_are_here
    assert len(asyncio.run(crowd())) == 100


def test_cancelled_waiters_leave_no_place_taken():
    async def scenario():
        gate = Gate(1)

        async def visit():
            async with gate:
                await asyncio.sleep(0)

        async with gate:
            early, admitted, last = (asyncio.create_task(visit()) for _ in range(3))
            await asyncio.sleep(0)
            early.cancel()
        admitted.cancel()
        await asyncio.wait_for(last, 5)
        return early.cancelled(), admitted.cancelled()

    assert asyncio.run(scenario()) == (True, True)
