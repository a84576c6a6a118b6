import json

import pytest
from sqlmodel import select

from arena.errors import InputError
from arena.store.votes import Battle, Vote
from arena.votes.writing import add_battle, add_vote
from tests.support.fake_server import Fault, prompt_of
from tests.support.judged import command

JUDGE = ("judge", "--judge", "judge")


def talk(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def store(service, *prompts, a=("good",), b=("bad",), models=("x", "y")):
    with service.store.write() as session:
        for prompt in prompts:
            key = f"{prompt}-{models[0]}"
            sides = {"conversation_a": a and talk(prompt, *a), "conversation_b": b and talk(prompt, *b)}
            add_battle(
                session,
                Battle(id=key, pool="live", model_a=models[0], model_b=models[1], question=prompt, **sides),
            )
            add_vote(session, Vote(key=key, battle_id=key, pool="live", winner="a"))


def verdicts(service):
    with service.store.read() as session:
        return {vote.battle_id: vote for vote in session.exec(select(Vote).where(Vote.judge == "judge"))}


def fair(body):
    return json.dumps({"reason": "Better.", "winner": "A" if "<answer_A>\ngood" in prompt_of(body) else "B"})


@pytest.fixture
def service(configure, fake):
    fake.script = fair
    return configure("judge", concurrency=2)


def test_each_mishap_is_counted_and_only_a_disagreement_is_a_tie(service, fake):
    store(service, "fair", "biased", "garbled", "failing", "long " * 300)
    store(service, "textless", a=None, b=None)
    fake.context = 250
    special = {"biased": "[[A]]", "garbled": "Hmm.", "failing": Fault(400, "No.")}
    fake.script = lambda body: special.get(prompt_of(body).split()[1]) or fair(body)
    state = command(*JUDGE, status=1)
    assert state["status"] == "incomplete"
    ones = dict.fromkeys(("without_texts", "inconsistent", "unreadable", "too_long", "failed"), 1)
    assert state["counts"] == {"total": 5, "earlier": 0, "pending": 0, "judged": 2, **ones}
    assert len(state["warnings"]) == 4
    found = {key: (vote.winner, vote.detail["orders"]) for key, vote in verdicts(service).items()}
    assert found == {"fair-x": ("a", ["a", "b"]), "biased-x": ("tie", ["a", "a"])}
    assert 0 < sum(vote.cost_usd for vote in verdicts(service).values()) < state["cost_usd"]

    fake.reset()
    del special["failing"]
    counts = command(*JUDGE)["counts"]
    assert (counts["earlier"], counts["judged"]) == (2, 1)
    assert {prompt_of(body).split()[1] for body in fake.requests} == {"failing", "long"}
    [report] = command("report", "agreement")["judges"]
    assert (report["n"], report["agreement_no_ties"]) == (3, 1)


def test_a_pair_shown_both_ways_round_gets_one_verdict(service, fake):
    store(service, "same")
    store(service, "same", a=("bad",), b=("good",), models=("y", "x"))
    assert (command(*JUDGE)["counts"]["total"], len(verdicts(service)), len(fake.requests)) == (1, 1, 2)


def test_the_judge_reads_later_turns_but_no_thinking(service, fake):
    store(service, "first", a=("<think>secret</think>one", "more?", "two"), b=("uno", "more?", "dos"))
    command(*JUDGE)
    assert all(
        "[assistant]\none\n\n[user]\nmore?\n\n[assistant]\ntwo" in prompt_of(body) for body in fake.requests
    )


def test_a_limit_is_a_fixed_sample_that_grows(service, fake):
    store(service, *"abcdef")
    assert [command(*JUDGE, "--limit", limit)["counts"]["judged"] for limit in (2, 2, 3)] == [2, 0, 1]


def test_a_budget_is_never_passed_and_the_rest_follows_later(configure, fake):
    fake.script = fair
    service = configure("judge", price={"input": 1000, "output": 0}, concurrency=4)
    store(service, *"abcdefghijklmnopqrst")
    stopped = command(*JUDGE, "--budget", 2, status=1)
    assert stopped["status"] == "stopped"
    assert 0 < stopped["cost_usd"] <= 2
    assert 0 < stopped["counts"]["judged"] == 20 - stopped["counts"]["pending"]
    rest = command(*JUDGE)
    assert (rest["status"], len(verdicts(service)), len(fake.requests)) == ("done", 20, 40)
    total = sum(vote.cost_usd for vote in verdicts(service).values())
    assert stopped["cost_usd"] + rest["cost_usd"] == pytest.approx(total)


def test_a_wrong_key_stops_at_once(service, fake):
    store(service, *"abcdefghij")
    fake.key = "another"
    state = command(*JUDGE, status=1)
    assert (state["status"], state["counts"]["pending"]) == ("failed", 10)
    assert len(fake.requests) < 10  # of 20; a few go out while the first refusals are on their way


def test_nothing_to_judge_is_said_plainly(service):
    with pytest.raises(InputError, match="no battles to judge yet"):
        command(*JUDGE)
    store(service, "textless", a=None, b=None)
    with pytest.raises(InputError, match="None of the 1 battles in live has its texts"):
        command(*JUDGE)
    with pytest.raises(InputError, match="Did you mean 'live'"):
        command(*JUDGE, "--pool", "liv")


def test_every_disagreement_is_listed_by_page_and_kind_with_the_reason_for_the_order_shown(service, fake):
    def script(body):
        first = prompt_of(body).split("<answer_A>\n")[1].split()[0]
        winner = "A" if first == "good" or "unsure" in prompt_of(body) else "B"
        return json.dumps({"reason": f"A is {first}.", "winner": winner})

    store(service, *"pqrst", "unsure", a=("bad",), b=("good",))
    fake.script = script
    command(*JUDGE)
    pages = [command("report", "agreement", "--offset", at, "--limit", 4) for at in (0, 4)]
    listed = [example["texts"] for page in pages for example in page["examples"]]
    assert len({texts["Battle"] for texts in listed}) == pages[0]["disagreements"]["total"] == 6
    assert {texts["Reason of judge"] for texts in listed} == {"A is bad."}
    assert "Of the 6 items, this report holds 5 to 6." in pages[1]["notes"]
    tied = command("report", "agreement", "--kind", "tied", "--turn", 1)
    assert [one["title"] for one in tied["examples"]] == ["Tied. A person chose x; judge chose a tie"]
    assert {one["kind"]: one["n"] for one in tied["disagreements"]["counts"]} == {"opposed": 5, "tied": 1}
    assert tied["title"] == "Judges against people: pool live, turn 1, kind tied"
