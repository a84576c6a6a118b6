import random

import pytest

from arena.battles import casting, stored
from arena.battles.turns import Voter
from arena.errors import InputError, NotFound
from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from tests.support.evidence import run, store_battles, store_wins
from tests.support.fake_server import prompt_of


def agreement(service, **query):
    return build_report(service, "agreement", ReportQuery(**query)).as_json()


def battle(a, b, *votes, **fields):
    return {"model_a": a, "model_b": b, "votes": votes, "question": "q"} | fields


def test_votes_meet_the_verdict_whichever_way_round_the_pair_was_shown(either_database, service):
    store_battles(
        service,
        [
            battle("x", "y", {"judge": "j", "winner": "a"}, category="math|code"),
            battle("y", "x", {"voter": "expert_1", "winner": "b"}, category="math|code"),
            battle("x", "y", {"voter": "expert_2", "winner": "a"}, {"voter": "author_1", "winner": "b"}),
            battle("x", "y", {"voter": "expert_3", "winner": "both_bad"}),
            battle("x", "y", {"voter": "expert_4", "winner": "b", "excluded": "identity_leak"}),
            battle("x", "y", {"voter": "expert_1", "winner": "b"}, {"judge": "j", "winner": "tie"}, turn=2),
            battle("x", "y", {"voter": "expert_1", "winner": "b"}, question="unjudged"),
        ],
    )

    def counts(**query):
        report = agreement(service, **query)
        judge = report["judges"][0]
        return judge["agreement_count"], judge["agreement_no_ties_count"], report["humans"]["agreement_count"]

    assert counts() == ([2, 5], [2, 3], [1, 6])
    assert counts(voters="expert_*", turn=1, private=True) == ([2, 3], [2, 2], [1, 3])
    assert counts(category="Code") == ([1, 1], [1, 1], [0, 0])
    assert "Collect about 93 more" in agreement(service)["warnings"][0]
    with pytest.raises(InputError, match="Did you mean 'math'"):
        agreement(service, category="maths")


def test_a_prompt_answered_anew_is_another_battle(service):
    def lengths(a, b):
        return {"style_a": [a, 0, 0, 0], "style_b": [b, 0, 0, 0]}

    store_battles(
        service,
        [
            battle("x", "y", {"judge": "j", "winner": "a"}, **lengths(5, 9)),
            battle("y", "x", {"winner": "b"}, **lengths(9, 5)),
            battle("x", "y", {"winner": "b"}, **lengths(6, 9)),
        ],
    )
    assert agreement(service)["judges"][0]["agreement_count"] == [1, 1]


def test_each_bias_is_found_in_the_judge_that_has_it_and_in_no_other(service):
    draw, battles = random.Random(0), []
    for number in range(400):
        models = draw.sample(["acme-1", "other", "third"], 2)
        longer = draw.choice("ab")
        shorter = "b" if longer == "a" else "a"
        person = longer if draw.random() < 0.75 else shorter  # so length is no bias in itself
        kin = "ab"[models.index("acme-1")] if "acme-1" in models else person
        leans = {"fair": person, "first": "a", "wordy": longer, "acme-2": kin, "careless": draw.choice("ab")}
        votes = [
            {"judge": name, "winner": side if draw.random() < 0.8 else person} for name, side in leans.items()
        ]
        votes[0]["cost_usd"], votes[1]["cost_usd"], votes[2]["cost_usd"] = 0.002, 0.003, number % 2 or None
        styles = {f"style_{longer}": [90, 0, 0, 0], f"style_{shorter}": [10, 0, 0, 0]}
        battles.append(battle(*models, {"winner": person}, *votes, question=str(number), **styles))
    store_battles(service, battles)

    report = agreement(service)
    judges = {judge["judge"]: judge for judge in report["judges"]}
    clear = {
        name: [kind for kind, found in judge["bias"].items() if found and found["clear"]]
        for name, judge in judges.items()
    }
    assert clear == {
        "fair": [],
        "first": ["position"],
        "wordy": ["length"],
        "acme-2": ["family"],
        "careless": [],
    }
    assert len(report["warnings"]) == 3 and report["conclusion"].startswith("fair ranks first: it agrees")
    assert [judges[name]["usd_per_1000"] for name in ("fair", "first", "wordy")] == pytest.approx(
        [2, 3, None]
    )


def test_a_judge_asked_in_both_orders_shows_its_position_bias_without_people(service):
    verdict = {"judge": "j", "winner": "tie", "detail": {"orders": ["a", "a"]}}
    store_battles(service, [battle("x", "y", verdict, question=str(number)) for number in range(30)])
    report = agreement(service)
    judge = report["judges"][0]
    assert (judge["n"], judge["agreement"], judge["first_position_rate"], judge["order_flip_rate"]) == (
        0,
        None,
        1,
        1,
    )
    assert any("position bias" in warning for warning in report["warnings"])


def test_an_empty_pool_names_the_others_and_says_what_to_collect(service):
    assert "arena demo" in agreement(service)["conclusion"]
    store_battles(service, [battle("x", "y", {"winner": "a"})], pool="imported")
    assert "imported" in agreement(service)["warnings"][0]
    assert "arena judge" in agreement(service, pool="imported")["conclusion"]
    with pytest.raises(NotFound, match="Did you mean 'imported'"):
        agreement(service, pool="importd")


def test_votes_on_stored_answers_meet_the_grades_of_their_runs(configure, fake):
    def script(body):
        if body["model"] != "grader":
            return f"A {body['model']} reply."
        grade = 9 if "good reply" in prompt_of(body) else 2
        return f'{{"reason": "So it is.", "grade": {grade}, "score": {grade}}}'

    service, fake.script = configure("good", "poor", "grader"), script
    run(service, "starter-chat", ["good", "poor"], judge="grader", limit=4)
    voter = Voter("someone", "somewhere")
    for preferred in ("good", "good", "good", "poor"):
        shown = stored.issue(service, voter)
        with service.store.read() as session:
            first = session.get(stored.IssuedBattle, shown.id).model_a
        casting.cast(service, voter, shown.id, "a" if first == preferred else "b")

    report = agreement(service, pool="benchmarks", private=True)
    (judge,) = report["judges"]
    assert (judge["judge"], judge["agreement_count"]) == ("grader (run grades)", [3, 4])
    assert judge["first_position_rate"] is None and judge["usd_per_1000"] > 0
    (example,) = report["examples"]
    assert example["title"].startswith("Opposed. A person chose poor")
    assert "&item=" in example["links"]["Answer A"]


def test_votes_that_came_as_counts_are_said_to_be_left_out(service):
    store_wins(service, {("x", "y"): 1200})
    assert "1,200 votes came as counts" in agreement(service)["warnings"][0]


def test_a_judge_that_looks_perfect_by_calling_ties_is_warned_about(service):
    votes = [[{"winner": "a"}, {"judge": "shy", "winner": ("a", "tie")[n % 2]}] for n in range(200)]
    store_battles(service, [{"model_a": "x", "model_b": "y", "votes": both} for both in votes])
    report = agreement(service)
    assert report["judges"][0]["agreement_no_ties"] == 1
    assert "shy calls a tie on 50% of the votes" in report["warnings"][0]


def test_calling_ties_wins_no_rank_and_the_cheapest_good_judge_is_named(service):
    def votes(n):
        picks = {
            "shy": ("a" if n % 5 == 0 else "tie", 0.001),
            "best": ("b" if n % 10 == 1 else "a", 0.02),
            "thrifty": ("b" if n % 10 == 1 or n == 2 else "a", 0.002),
            "coin": ("ab"[n % 3 == 0], 0.0001),
            "other-coin": ("ab"[n % 3 == 0], 0.0001),
            "third-coin": ("ab"[n % 3 == 0], 0.0001),
        }
        verdicts = ({"judge": name, "winner": side, "cost_usd": usd} for name, (side, usd) in picks.items())
        return {"winner": "a"}, *verdicts

    store_battles(service, [battle("x", "y", *votes(n), question=str(n)) for n in range(300)])
    report = agreement(service)
    accuracy = {judge["judge"]: judge["accuracy"] for judge in report["judges"]}
    assert list(accuracy)[:2] == ["best", "thrifty"] and (accuracy["best"], accuracy["shy"]) == (0.9, 0.6)
    assert report["cheapest_as_good"] == "thrifty" and "thrifty is the cheapest" in report["conclusion"]
    assert "is worse than its best member, best" in report["notes"][0]
    assert agreement(service, turn=1)["covers"]["filters"] == {"turn": "1"}
