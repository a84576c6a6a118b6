import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from arena.access.keys import list_keys
from arena.battles import casting, deletion, issued, voters
from arena.battles.turns import show
from arena.errors import Conflict, Forbidden, InputError
from arena.reports.study.raters import AT_RANDOM, ONE_SIDE
from arena.reports.study.report import study_report
from arena.service import Service
from arena.store.jobs import Job
from arena.store.live import IssuedBattle
from arena.store.studies import Assignment
from arena.store.votes import Battle, Vote
from arena.studies import design, invitations, owning, rating
from arena.studies.deletion import delete_study
from arena.votes.cleaning import clean_pool
from arena.votes.pools import delete_from_pool
from tests.support.studies import QUALITY, honest, invite, make_study, rate, rate_all
from tests.support.voting import stored

TWO = {"aspen-7b": 3, "birch-70b": 2}


def take(service, rater, **options):
    return rating.take(service, rater, "tone", **options)[1]


def shown(service):
    battles = {battle.id: battle for battle in stored(service, Battle)}
    return [(vote, battles[vote.battle_id]) for vote in stored(service, Vote)]


def assert_exact(service, pairs, raters):
    votes = shown(service)
    assert len({(battle.key, vote.voter) for vote, battle in votes}) == len(votes)
    assert list(Counter(battle.key for _, battle in votes).values()) == [raters] * pairs
    assert set(Counter((battle.key, battle.model_a) for _, battle in votes).values()) == {raters // 2}
    assert not any(vote.excluded for vote, _ in votes)


def test_any_first_part_of_the_order_is_even():
    tasks = design.lay_out(dict.fromkeys(range(60), "xyz"), design.groups_of("xyz", "pairwise"))
    assert len({(prompt, frozenset(models)) for prompt, models in tasks}) == len(tasks) == 180
    for end in range(1, 181):
        prompts = Counter(prompt for prompt, _ in tasks[:end])
        assert max(prompts.values()) - min(prompts[at] for at in range(60)) <= 1
        pairs, sides = (Counter(kind(models) for _, models in tasks[:end]) for kind in (frozenset, tuple))
        assert max(pairs.values()) - min(pairs.values()) <= 1
        assert all(abs(sides[a, b] - sides[b, a]) <= 2 for a, b in list(sides))


def test_five_people_finish_past_the_sites_limits_and_the_one_who_guesses_stands_out(configure):
    service = configure("[voting]\nturns_per_hour = 2\nvotes_per_day = 2\nvotes_per_prompt = 1")
    assert make_study(service, 40)["votes_needed"] == 240
    *careful, guesser = invite(service, "ann", "bob", "cy", "di", "ed")
    dice = random.Random(0)
    rate_all(service, dict.fromkeys(careful, honest) | {guesser: lambda _: dice.choice(["a", "b", "tie"])})
    assert clean_pool(service, "tone") == {}
    assert_exact(service, 120, 2)
    report = study_report(service, "tone").as_json()
    assert report["winner"] == "aspen-7b" and [row["model"] for row in report["models"]] == list(QUALITY)
    assert [(row["name"], row["stands_out"]) for row in report["raters"] if row["stands_out"]] == [
        ("ed", [AT_RANDOM])
    ]
    assert report["raters"][0]["name"] == "ed" and len(report["lost"]["cedar-1b"]) > 30


def test_twenty_raters_at_once_on_two_replicas(postgres_url, service):
    make_study(service, 8, raters=4)
    raters = invite(service, *(f"rater {n}" for n in range(20)))
    with Service() as replica, ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda n: rate_all((service, replica)[n % 2], {raters[n]: honest}), range(20)))
    assert_exact(service, 24, 4)


def test_skip_comment_undo_and_a_pair_that_is_left(either_database, service):
    make_study(service, 2, TWO, raters=1)
    ann, bob, cy = invite(service, "ann", "bob", "cy")
    first = take(service, ann)
    assert take(service, ann)["id"] == first["id"]
    with pytest.raises(Forbidden):
        rating.vote(service, bob, first["id"], "a")
    assert rating.skip(service, ann, first["id"], "Not my field")["skipped"] == 1
    second = rate(service, ann, comment="Too long")
    assert second["prompt"] != first["prompt"] and rate(service, ann) is None
    with pytest.raises(Conflict, match="already"):
        rating.vote(service, ann, second["id"], "a")

    again = rating.undo(service, ann, "tone", second["id"])
    assert (again["id"], again["comment"], stored(service, Vote)) == (second["id"], "Too long", [])
    with pytest.raises(Conflict):
        rating.undo(service, ann, "tone", second["id"])
    rating.vote(service, ann, second["id"], "tie")

    left = take(service, bob)
    with pytest.raises(rating.NoneLeft, match="in hand"):
        take(service, cy)
    with service.store.write() as session:
        session.exec(update(Assignment).values(held_until=1))
    assert take(service, cy)["prompt"] == left["prompt"]
    with pytest.raises(Conflict, match="someone else"):
        rating.vote(service, bob, left["id"], "a")
    invitations.revoke(service, "tone", "cy")
    rating.vote(service, ann, take(service, ann, skipped=True)["id"], "a")
    report = study_report(service, "tone").as_json()
    assert report["votes"] == 2 and {one["comment"] for one in report["comments"]} == {
        "Not my field",
        "Too long",
    }

    assert deletion.delete_voter(service, ann.voter)["votes"] == 2
    assert study_report(service, "tone").as_json()["comments"] == []
    rate_all(service, {bob: honest})
    delete_from_pool(service, "tone", preview=False)
    assert owning.status(service, "tone")["votes"] == 0
    assert rate(service, bob)
    owning.close(service, "tone")
    with pytest.raises(Conflict, match="closed"):
        rating.undo(service, bob, "tone")


def test_a_deleted_study_leaves_no_vote_or_link_to_its_successor(service):
    make_study(service, name="other")
    rate(service, *invite(service, "cy", study="other"), study="other")
    make_study(service)
    [ann] = invite(service, "ann")
    rate(service, ann)
    take(service, ann)
    assert (
        delete_study(service, "tone", preview=True)["votes"] == owning.status(service, "tone")["votes"] == 1
    )
    assert delete_study(service, "tone", preview=False)["votes"] == 1
    assert [key["name"] for key in list_keys(service.store) if key["revoked_at"]] == ["ann (tone)"]
    assert [len(stored(service, table)) for table in (Vote, Battle, Assignment, IssuedBattle, Job)] == [1] * 5
    again = make_study(service, 2, TWO)
    assert (again["status"], again["pairs"], again["votes"], again["raters"]) == ("open", 2, 0, [])
    assert delete_study(service, "tone", preview=False)["votes"] == 0


def test_the_battle_page_neither_takes_a_studys_vote_nor_tells_its_names(service):
    make_study(service)
    [ann] = invite(service, "ann")
    with pytest.raises(Conflict, match="study"):
        casting.cast(service, voters.in_person(ann), take(service, ann)["id"], "a")
    assert show(issued.load(service, voters.in_person(ann), rate(service, ann)["id"])).models is None


def test_many_votes_on_few_prompts_name_no_winner(service):
    make_study(service, 4, TWO, raters=8)
    rate_all(service, dict.fromkeys(invite(service, *"abcdefgh"), honest))
    report = study_report(service, "tone").as_json()
    assert report["winner"] is None and report["comparisons"][0]["p_value"] == 0.125
    assert report["more_votes"] % 8 == 0 and f"{report['more_votes']} more votes" in report["conclusion"]


def test_a_rater_who_always_picks_the_left(service):
    make_study(service, 12, TWO, raters=1)
    rate_all(service, {invite(service, "ann")[0]: lambda _: "a"})
    report = study_report(service, "tone").as_json()
    assert (report["winner"], report["more_votes"], report["alpha"]) == (None, None, None)
    assert report["raters"][0]["stands_out"] == [ONE_SIDE] and report["models"][0]["score"] == 0.5


@pytest.mark.parametrize(
    ("scale", "marks", "scores"),
    [("pass-fail", {"3": "pass", "2": "fail"}, [1, 0]), ("0-4", {"3": 4, "2": 0}, [4, 0])],
)
def test_marks_and_grades_become_labels(service, scale, marks, scores):
    assert make_study(service, 7, TWO, scale=scale)["pairs"] == 14
    ann, bob = invite(service, "ann", "bob")
    with pytest.raises(InputError, match="one of"):
        rate(service, ann, lambda _: "a")
    rate_all(service, dict.fromkeys([ann, bob], lambda pair: marks[pair["a"][-1]]))
    rating.vote(service, ann, rating.undo(service, ann, "tone")["id"], marks["3"])
    rating.vote(service, ann, (pair := rating.undo(service, ann, "tone"))["id"], marks[pair["a"][-1]])
    assert Counter((battle.model_a, vote.score) for vote, battle in shown(service)) == dict.fromkeys(
        zip(TWO, scores, strict=True), 14
    )
    report = study_report(service, "tone").as_json()
    assert (report["winner"], report["alpha"]) == ("aspen-7b", 1)
    assert [row["score"] for row in report["models"]] == scores
