"""The Judges page, and the one that starts a judge."""

import re

import pytest

from arena.access import keys
from tests.support.evidence import store_battles
from tests.support.pages import VISITOR, address, link, text
from tests.support.studies import make_study

MARKED_UP = "<img src=x onerror=alert(1)>"


def battle(number):
    said = [{"role": "user", "content": f"Secret {number}."}, {"role": "assistant", "content": MARKED_UP}]
    verdict = {"judge": "j", "winner": "tie" if number < 7 else "b", "detail": {"reason": f"Since {number}."}}
    texts = {"conversation_a": said, "conversation_b": said, "question": str(number)}
    about = {"model_a": "x", "model_b": "y", "category": "coding" if number % 2 else "maths"}
    return about | texts | {"votes": [{"winner": "a"}, verdict]}


@pytest.fixture
def judged(configure):
    store_battles(configure('judge = "m"', "m"), map(battle, range(47)), "team")


def reasons(reply):
    return set(re.findall(r"Since \d+", text(reply)))


def test_every_disagreement_can_be_reached_with_its_reason(judged, pages):
    first = pages.get("/judges")
    assert address(first) == "/judges?report=agreement&pool=team"
    second = pages.get(link(first, "Next"))
    assert len(reasons(first) | reasons(second) | reasons(pages.get(link(second, "Next")))) == 47
    assert MARKED_UP in text(first) and MARKED_UP not in first.text
    assert len(reasons(pages.get(link(second, "The judge called a tie where a person chose: 7")))) == 7
    assert "limit=10000" in second.text.partition("Download with all 47")[2]

    visited = pages.get(address(second), headers=VISITOR)
    assert "All: 47" in text(visited) and "Secret" not in visited.text and not reasons(visited)
    assert pages.get(link(visited, "Sign in")).url.params["next"] == address(second)


def test_filters_are_named_and_typed_as_people_do(judged, pages):
    shown = pages.get("/judges?pool=team&category=coding&holdout=50%25&target=85")
    assert address(shown).endswith("category=coding&holdout=0.5&target=0.85")
    saved = pages.get(link(shown, "One-file HTML")).headers["content-disposition"]
    assert "pool-team-category-coding-holdout-0.5-target-0.85" in saved
    assert link(shown, "Reset") == "/judges?report=agreement&pool=team"
    for query in ("judge=k", "category=codng", "kind=odd", "holdout=150%25", "offset=-1", "turn=x"):
        refused = pages.get(f"/judges?pool=team&{query}")
        assert refused.status_code in (404, 422) and 'class="conclusion"' not in refused.text, query


def test_a_visitor_sees_no_blind_study_and_no_voter_of_the_site(configure, open_api):
    make_study(configure("m"))
    site = open_api(pages=True, battle=False)
    for view in ("/judges?pool=tone", "/reports?report=panorama&pool=tone", "/judges?pool=live&voters=a*"):
        assert site.get(view, headers=VISITOR).status_code == 403


def test_a_judge_starts_after_its_work_is_shown_and_keeps_its_cap(judged, pages):
    start = link(pages.get("/judges"), "Have a judge decide this pool")
    form = {"judge": "m", "pool": "team", "limit": "10", "budget": "$1,50"}
    voter = {"Authorization": f"Bearer {keys.create_key(pages.service.store, 'v', ['vote'])['key']}"}
    for headers in (VISITOR, voter):
        assert pages.post(start, data=form | {"action": "confirm"}, headers=headers).status_code == 403
    assert "m would decide 10 battles, in about 20 calls" in text(pages.post(start, data=form))
    assert "nothing to try it on" in text(pages.post("/judges/start?kind=audit"))
    assert "whole number" in text(pages.post(start, data=form | {"limit": "some"}))
    assert pages.post(start, data=form | {"judge": "openai/gpt-4o"}).status_code == 422
    assert pages.get("/api/v1/jobs").json()["jobs"] == []

    started = pages.post(start, data=form | {"action": "confirm"})
    (job,) = pages.get("/api/v1/jobs").json()["jobs"]
    assert (address(started), job["total"], job["budget_usd"]) == (f"/jobs/{job['id']}", 10, 1.5)
    assert pages.post(start, data=form | {"action": "confirm", "budget": ""}).status_code == 409
