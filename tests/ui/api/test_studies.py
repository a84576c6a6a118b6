import json
import re
from itertools import product

import pytest

from arena.access.keys import create_key
from arena.reports.build import REPORTS
from tests.support.studies import QUALITY, honest, make_study

V1 = "/api/v1"


@pytest.fixture
def api(open_api):
    """With the study pages, but without the seconds that Gradio's take to build."""
    from arena_ui.web import study_owner, study_rater

    client = open_api()
    for page in (study_owner, study_rater):
        client.app.include_router(page.router)
    return client


def bearer(key, **more):
    return {"Authorization": f"Bearer {key}", **more}


def invited(api, name, study="tone"):
    return api.post(f"{V1}/studies/{study}/invitations", json={"raters": [name]}).json()["invitations"][0]


def test_a_study_over_rest_is_blind_until_it_is_closed(api):
    file = b"id,question\nq1,Hello?\n"
    questions = api.post(f"{V1}/question-sets?name=q.csv", content=file).json()["id"]
    answers = {model: {"q1": f"Quality {worth}"} for model, worth in QUALITY.items()}
    body = {"name": "tone", "benchmark": questions, "answers": answers}
    assert api.post(f"{V1}/studies?dry_run=true", json=body).json()["status"] == "planned"
    assert api.post(f"{V1}/studies", json=body).json()["votes_needed"] == 6

    key, seen = create_key(api.service.store, "relay", ["vote"])["key"], []
    for n in range(3):  # a key is one rater, whoever it says that it relays
        rater = bearer(key, **{"Arena-Voter": f"person{n}"})
        seen.append(pair := api.post(f"{V1}/studies/tone/next", headers=rater))
        ballot = {"winner": honest(pair.json()), "comment": "Fine"}
        seen.append(api.post(f"{V1}/battles/{pair.json()['id']}/vote", json=ballot, headers=rater))
    assert api.post(f"{V1}/studies/tone/next", headers=bearer(key)).status_code == 404
    seen.append(api.post(f"{V1}/studies/tone/undo", headers=rater))
    seen.append(api.post(f"{V1}/battles/{pair.json()['id']}/skip", headers=rater))
    seen.append(api.post(f"{V1}/battles/{pair.json()['id']}/comment", json={"comment": "Hm"}, headers=rater))
    seen += [api.get(f"{V1}/{path}", headers=rater) for path in ("studies/tone/progress", "pools")]
    assert {reply.status_code for reply in seen} == {200}

    results = ["leaderboard?pool=tone", "leaderboard/history?pool=tone", "reports/study?name=tone"]
    results += [f"reports/{name}?pool=tone" for name in ("agreement", "panorama", "cost")]
    for path in [*results, "studies", "studies/tone", "jobs"]:
        seen.append(api.get(f"{V1}/{path}", headers=rater))
        assert (seen[-1].status_code, api.get(f"{V1}/{path}").status_code) == (403, 200), path
    seen += [api.get(f"{V1}/reports/{name}", headers=rater) for name in REPORTS]
    assert not [reply.url for reply in seen if any(model in reply.text for model in QUALITY)]
    runner = bearer(create_key(api.service.store, "runner", ["run"])["key"])
    assert api.post(f"{V1}/votes?pool=tone", content=b"x", headers=runner).status_code == 403

    assert api.post(f"{V1}/studies/tone/close", headers=rater).status_code == 403
    assert api.post(f"{V1}/studies/tone/close").json()["status"] == "closed"
    assert {api.get(f"{V1}/{path}", headers=rater).status_code for path in results} == {200}
    report = api.get(f"{V1}/reports/study?name=tone", headers=rater).json()
    assert len(report["models"]) == 3 and report["raters"] == report["comments"] == report["examples"] == []
    assert api.get(f"{V1}/reports/agreement?pool=tone&voters=key*", headers=rater).status_code == 403


def test_an_invitation_is_to_one_study_and_can_be_revoked_or_renewed(api):
    make_study(api.service, 1, invited_only=True, scale="0-1")
    make_study(api.service, 1, name="other")

    def take(key, study="tone"):
        return api.post(f"{V1}/studies/{study}/next", headers=bearer(key))

    ann = invited(api, "ann")
    assert take(create_key(api.service.store, "bob", ["vote"])["key"]).status_code == 403
    assert take(ann["key"], "other").status_code == 403
    vote = f"{V1}/battles/{take(ann['key']).json()['id']}/vote"
    assert api.post(vote, json={"label": 0}, headers=bearer(ann["key"])).json()["rated"]
    assert api.delete(f"{V1}/studies/tone/invitations/ann").json()["raters"][0]["revoked"]
    again = invited(api, "ann")
    assert take(ann["key"]).status_code == 401 and take(again["key"]).json()["progress"]["done"] == 1


def test_pages_name_nobody_to_a_rater_or_a_visitor(api):
    make_study(api.service, question="<script>Which?")
    paths = ["/study?name=tone", "/studies", "/studies?name=tone"]
    for path, key in product(paths, [invited(api, "ann")["key"], "wrong"]):
        text = api.get(path, headers=bearer(key)).text
        assert "</html>" in text and not re.search("|".join([*QUALITY, "<script>Which"]), text)
    assert (
        api.post("/studies?name=tone", data={"action": "close"}, headers=bearer("wrong")).status_code == 403
    )


def test_marking_answer_files_on_the_pages(api):
    files = [("file", ("q.csv", b"id,question\nq1,Hello?\n"))]
    files += [("answers", (f"{model}.csv", b"id,response\nq1,Hi\n")) for model in ("old", "new")]
    form = {"name": "tone", "scale": "1-5", "raters": "1", "action": "confirm"}
    assert api.post("/studies/new", data=form, files=files).url.params["name"] == "tone"
    rater = bearer(invited(api, "ann")["key"])
    page = api.get("/study?name=tone", headers=rater)
    for grade, status in (("6", 422), ("5", 200), ("2", 200)):
        form = {"action": grade, "pair": re.search(r'name="pair" value="(\w+)"', page.text)[1]}
        page = api.post("/study?name=tone", data=form, headers=rater)
        assert page.status_code == status
    assert "nothing left to rate" in page.text and "Grade, 1-5" in api.get("/studies?name=tone").text
    models = api.get(f"{V1}/reports/study?name=tone").json()["models"]
    assert [row["score"] for row in models] == [5, 2] and {row["model"] for row in models} == {"old", "new"}


def test_any_text_gets_through(api):
    def post(path, body=None):
        return api.post(
            f"{V1}/{path}", content=json.dumps(body), headers={"Content-Type": "application/json"}
        )

    odd = "a\0b\ud800"
    questions = post("question-sets", {"id": "q", "question": odd}).json()["id"]
    body = {"name": "tone", "benchmark": questions, "answers": {"x": {"q": odd}, "y": {"q": ""}}}
    assert post("studies", body | {"name": odd}).status_code == 422
    assert "empty answer" in post("studies", body).json()["warnings"][0]
    assert post("studies/tone/invitations", {"raters": [odd]}).status_code == 422
    assert api.get("/study?name=tone").status_code == 200
    pair = post("studies/tone/next").json()
    assert pair["prompt"] == pair["a"] + pair["b"] == odd
    assert post(f"battles/{pair['id']}/vote", {"winner": "a", "comment": "a\0b"}).status_code == 200
    assert api.get(f"{V1}/reports/study?name=tone").json()["comments"][0]["comment"] == "a\0b"
    assert api.get("/studies?name=tone").status_code == 200
