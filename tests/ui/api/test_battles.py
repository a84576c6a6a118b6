import pytest

from arena.access.keys import create_key
from arena.store.votes import Vote
from tests.support.fake_server import Fault
from tests.support.voting import stored

NAMES = {"aspen-7b", "birch-70b"}


@pytest.fixture
def api(configure, open_api):
    configure(*NAMES)
    return open_api()


def start(api, prompt="Hi", **options):
    return api.post("/api/v1/battles", json={"prompt": prompt}, **options)


def vote(api, battle, winner="a", **options):
    return api.post(f"/api/v1/battles/{battle['id']}/vote", json={"winner": winner}, **options)


def test_battle_follow_up_vote_and_leaderboard(api, fake):
    fake.script = lambda body: f"{len(body['model'])} letters, {len(body['messages'])} messages"
    started = start(api)
    assert not any(name in started.text for name in NAMES)
    battle = api.post(f"/api/v1/battles/{started.json()['id']}/turns", json={"prompt": "More"}).json()
    assert api.post(f"/api/v1/battles/{battle['id']}/regenerate").json() == battle
    names = vote(api, battle, "b").json()
    assert battle["b"] == f"{len(names['model_b'])} letters, 3 messages"
    assert {names["model_a"], names["model_b"]} == NAMES and names["rated"]
    assert vote(api, battle).status_code == 409
    assert api.get("/api/v1/leaderboard").json()["models"][0]["model"] == names["model_b"]


def test_refusals(api, fake):
    battle = start(api).json()
    assert start(api, headers={"Authorization": ""}).status_code == 401
    assert vote(api, battle, headers={"Authorization": ""}).status_code == 401
    assert vote(api, battle, "left").status_code == 422
    assert vote(api, {"id": "nosuch"}).status_code == 404
    assert start(api, "").status_code == 422
    assert start(api, "x" * 12_001).status_code == 413
    fake.script = lambda body: Fault(404, f"{body['model']} is gone")
    failed = start(api)
    assert failed.status_code == 502 and not any(name in failed.text for name in NAMES)


def test_a_key_can_say_whose_battle_it_relays(api):
    ann, bob = {"Arena-Voter": "ann"}, {"Arena-Voter": "bob"}
    battle = start(api, headers=ann).json()
    assert vote(api, battle, headers=bob).status_code == 403
    assert vote(api, battle, headers=ann).status_code == 200
    assert api.delete("/api/v1/voters/me", headers=bob).json()["votes"] == 0
    assert api.delete("/api/v1/voters/me", headers=ann).json()["votes"] == 1


def test_a_script_with_one_key_passes_the_limits_meant_for_one_person(configure, open_api):
    configure(
        "[voting]\nturns_per_hour = 1\naddress_turns_per_hour = 1\nvotes_per_prompt = 1\nvotes_per_day = 1",
        *NAMES,
    )
    api = open_api()
    assert all(vote(api, start(api).json()).json()["rated"] for _ in range(3))
    assert [model["votes"] for model in api.get("/api/v1/battles/shares").json()["models"]] == [3, 3]


def test_every_route_has_a_schema_and_any_text_gets_through(api, fake):
    routes = [route for path in api.get("/openapi.json").json()["paths"].values() for route in path.values()]
    bodies = [route["responses"]["200"]["content"] for route in routes if "battles" in route.get("tags", ())]
    assert len(bodies) == 8 and all("$ref" in body["application/json"]["schema"] for body in bodies)
    fake.script = lambda body: "a \x00 b"
    sent = api.post(
        "/api/v1/battles", content=b'{"prompt": "\\ud800"}', headers={"Content-Type": "application/json"}
    ).json()
    assert (sent["prompt"], sent["a"]) == ("\ud800", "a \x00 b") and "model_a" not in sent


def key(api, **options):
    made = create_key(api.service.store, "someone", ["vote"], **options)
    return f"key-{made['id']}", {"Authorization": f"Bearer {made['key']}"}


def test_a_relaying_key_has_one_limit_for_all_its_names(configure, open_api):
    configure("[voting]\nkey_turns_per_hour = 2", *NAMES)
    api = open_api()
    _, relay = key(api)
    assert [start(api, headers=relay | {"Arena-Voter": name}).status_code for name in "ab"] == [200, 200]
    api.delete("/api/v1/voters/me", headers=relay | {"Arena-Voter": "a"})
    refused = start(api, headers=relay | {"Arena-Voter": "c"})
    assert refused.status_code == 429 and "60 min" in refused.text
    assert 3540 < int(refused.headers["Retry-After"]) <= 3600
    assert start(api, headers=key(api)[1]).status_code == 200


def test_a_key_that_is_one_voter_has_one_persons_limits(configure, open_api):
    configure("[voting]\nturns_per_hour = 2\nvotes_per_day = 1", *NAMES)
    api = open_api()
    voter, own = key(api, one_voter=True)
    assert start(api, headers=own | {"Arena-Voter": "other"}).status_code == 403
    votes = [vote(api, start(api, headers=own).json(), headers=own).json() for _ in range(2)]
    assert [cast["excluded"] for cast in votes] == [None, "voter_cap"]
    assert {cast.voter for cast in stored(api.service, Vote)} == {voter}
    assert api.delete("/api/v1/voters/me", headers=own).json()["votes"] == 2
    assert start(api, headers=own).status_code == 429


def test_a_vote_that_names_other_answers_is_refused(api, fake):
    before = start(api).json()
    fake.script = lambda body: "Something else."
    after = api.post(f"/api/v1/battles/{before['id']}/regenerate").json()
    fake.script = lambda body: Fault(404)
    assert api.post(f"/api/v1/battles/{before['id']}/regenerate").status_code == 502
    for shown, status in ((before, 409), (after, 200)):
        ballot = {"winner": "a", "digest": shown["digest"]}
        assert api.post(f"/api/v1/battles/{shown['id']}/vote", json=ballot).status_code == status
