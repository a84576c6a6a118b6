import json
import sqlite3

import pytest
from fastapi import Request

from arena.access import keys
from arena.errors import InputError
from arena_ui.http.identity import identify
from tests.support.site import ADMIN_KEY

PROXY = '[server]\ntrusted_proxies = ["10.0.0.0/24"]\nvoter_header = "X-Forwarded-User"'
QUESTIONS = b"question,answer\nOne plus one?,2\n"


def visitor(client):
    del client.headers["Authorization"]
    return client


def bearer(client, *scopes):
    return {"Authorization": f"Bearer {keys.create_key(client.service.store, 'test', scopes)['key']}"}


def who(client, **options):
    """The caller as a route sees it."""

    def show(request: Request):
        caller = identify(request)
        return {"voter": caller.voter, "address": caller.address}

    client.app.add_api_route("/who", show)
    return client.get("/who", **options).json()


def test_scopes(configure, either_database, open_api):
    configure("a", "b")
    api = visitor(open_api())

    def statuses(headers):
        return [
            api.post("/api/v1/battles", json={"prompt": "Hello"}, headers=headers).status_code,
            api.get("/api/v1/runs", headers=headers).status_code,
            api.delete("/api/v1/voters?voter=nobody", headers=headers).status_code,
        ]

    assert statuses({}) == statuses({"Authorization": "Bearer wrong"}) == [401, 401, 401]
    assert statuses(bearer(api, "vote")) == [200, 403, 403]
    assert statuses(bearer(api, "run")) == [403, 200, 403]
    assert statuses(bearer(api, "vote,run")) == [200, 200, 403]
    assert statuses(bearer(api, "admin")) == [200, 200, 200]


def test_only_these_routes_are_open_to_visitors(api):
    routes = api.get("/openapi.json").json()["paths"]
    visitor(api)
    opened = {
        f"{method} {path.removeprefix('/api/v1')}"
        for path, methods in routes.items()
        for method in methods
        if api.request(method, path.replace("{", "").replace("}", ""), json={}).status_code != 401
    }
    public = (
        "healthz",
        "metrics",
        "models",
        "benchmarks",
        "leaderboard",
        "pools",
        "reports",
        "battles/shares",
    )
    assert [route for route in opened if not route.startswith(tuple(f"get /{name}" for name in public))] == []


def test_no_key_or_token_is_stored(api, home):
    key = keys.create_key(api.service.store, "alice", ["run"])["key"]
    visitor(api).post("/sign-in", data={"key": key}, follow_redirects=False)
    token = api.cookies["arena_session"]
    stored = "\n".join(sqlite3.connect(home / "arena.db").iterdump())
    assert "alice" in stored
    assert not any(secret in stored for secret in (key, token, ADMIN_KEY))
    assert key not in token


def test_the_first_key_is_made_once(either_database, service):
    assert keys.create_first_key(service.store).startswith("arena_")
    keys.revoke_key(service.store, "first")
    assert keys.create_first_key(service.store) is None


def test_a_session_ends_when_its_key_is_revoked_or_it_signs_out(either_database, api):
    made = keys.create_key(api.service.store, "alice", ["run"])
    assert visitor(api).post("/sign-in", data={"key": "wrong"}).status_code == 401
    signed = api.post("/sign-in", data={"key": made["key"], "next": "/runs?run=1"}, follow_redirects=False)
    assert signed.headers["location"] == "/runs?run=1"
    assert "HttpOnly" in signed.headers.get_list("set-cookie")[0]
    assert api.get("/api/v1/runs").status_code == 200
    keys.revoke_key(api.service.store, made["id"])
    assert api.get("/api/v1/runs").status_code == 401

    api.post("/sign-in", data={"key": ADMIN_KEY})
    kept = {"Cookie": f"arena_session={api.cookies['arena_session']}"}
    assert api.get("/api/v1/runs", headers=kept).status_code == 200
    api.post("/sign-out")
    assert api.get("/api/v1/runs", headers=kept).status_code == 401


def test_a_stronger_key_takes_over_and_keeps_the_view(api):
    visitor(api).post("/sign-in", data={"key": keys.create_key(api.service.store, "ann", ["vote"])["key"]})
    weaker = {"Cookie": f"arena_session={api.cookies['arena_session']}"}
    assert "Another API key" in api.get("/sign-in").text
    assert api.post("/sign-in", data={"key": ADMIN_KEY, "next": "/api/v1/runs"}).json()["runs"] == []
    assert api.get("/api/v1/runs", headers=weaker).status_code == 401


def test_changing_the_environments_key_ends_its_sessions(open_api, monkeypatch):
    before = visitor(open_api())
    before.post("/sign-in", data={"key": ADMIN_KEY})
    session = {"Cookie": f"arena_session={before.cookies['arena_session']}"}
    assert visitor(open_api()).get("/api/v1/runs", headers=session).status_code == 200
    monkeypatch.setenv("ARENA_API_KEY", "another")
    assert visitor(open_api()).get("/api/v1/runs", headers=session).status_code == 401


@pytest.mark.parametrize("target", ["https://other.invalid/", "//other.invalid", "/\\other.invalid"])
def test_signing_in_leads_only_to_our_own_pages(api, target):
    signed = api.post("/sign-in", data={"key": ADMIN_KEY, "next": target}, follow_redirects=False)
    assert signed.headers["location"] == "/"


def test_replicas_know_a_voter_and_nobody_can_pose_as_one(open_api):
    one, other = visitor(open_api()), visitor(open_api())
    voter = who(one)["voter"]
    assert who(one)["voter"] == voter != who(other)["voter"]
    assert who(other, headers={"Cookie": f"arena_voter={one.cookies['arena_voter']}"})["voter"] == voter
    assert who(other, headers={"Cookie": f"arena_voter={voter}.forged"})["voter"] != voter


def test_forwarded_headers_count_only_from_the_proxy(configure, open_api):
    configure(PROXY)
    proxy, direct = visitor(open_api(peer="10.0.0.5")), visitor(open_api(peer="192.0.2.7"))
    claims = {"X-Forwarded-For": "192.0.2.99, 192.0.2.7", "X-Forwarded-User": "alice"}
    own = who(direct)
    assert who(direct, headers=claims) == own
    assert who(proxy, headers=claims) == {"voter": "user-alice", "address": own["address"]}
    assert who(proxy)["address"] != own["address"]
    assert "192.0.2" not in own["address"]


def test_addresses_are_hashed_with_the_secret(open_api, monkeypatch):
    first, neighbour = (who(open_api(peer=f"2001:db8::{last}"))["address"] for last in (1, 2))
    monkeypatch.setenv("ARENA_SECRET", "s" * 32)
    assert first == neighbour != who(open_api(peer="2001:db8::1"))["address"]
    monkeypatch.setenv("ARENA_SECRET", "short")
    with pytest.raises(InputError, match="too short"):
        open_api()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Host": "arena.test", "Origin": "https://arena.test"}, 201),
        ({"Host": "[::1]:7860"}, 201),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "other.invalid", "Origin": "http://other.invalid"}, 400),
    ],
)
def test_origin_and_host(configure, open_api, headers, status):
    configure('[server]\nhosts = ["arena.test"]')
    assert open_api().post("/api/v1/question-sets", content=QUESTIONS, headers=headers).status_code == status


def test_a_private_arena_shows_visitors_nothing(configure, open_api):
    configure("[server]\nprivate = true")
    api = open_api()
    assert api.get("/api/v1/models").status_code == 200
    assert visitor(api).get("/api/v1/models").status_code == 401
    assert api.get("/healthz").status_code == 200
    page = api.get("/leaderboard?pool=x", headers={"Accept": "text/html"})
    assert (page.url.path, page.url.params["next"]) == ("/sign-in", "/leaderboard?pool=x")


def test_size_and_nesting_limits(configure, open_api):
    configure("[server]\nbody_mb = 0.01\nupload_mb = 0.1")
    api = open_api()
    as_json = {"Content-Type": "application/json"}
    long = json.dumps({"prompt": "x" * 20_000}).encode()
    assert api.post("/api/v1/battles", content=long, headers=as_json).status_code == 413
    assert api.post("/api/v1/battles", content=iter([long]), headers=as_json).status_code == 413  # no length
    deep = api.post("/api/v1/runs", content="[" * 5000 + "]" * 5000, headers=as_json)
    assert (deep.status_code, deep.json()["detail"]) == (422, "JSON may be nested 64 deep.")
    assert "nested" not in api.post("/api/v1/runs", json={"benchmark": '\\"' + "[" * 100}).text
    for rows, status in ((2000, 201), (20_000, 413)):
        file = QUESTIONS + b"Two plus two?,4\n" * rows
        assert api.post("/api/v1/question-sets", content=file).status_code == status
        assert api.post("/api/v1/question-sets", files={"file": ("q.csv", file)}).status_code == status


def test_an_uploads_errors_name_the_senders_file(api):
    refused = api.post("/api/v1/question-sets", files={"file": ("../mine.csv", b"id,question\na,\n")})
    assert refused.json()["detail"].startswith("mine.csv, row 2")


def test_gradio_serves_only_the_pages(configure, open_api, home, fake):
    configure("secret-name-a", "secret-name-b")
    api = visitor(open_api(pages=True))
    page = api.get("/")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert "secret-name" not in page.text
    for name in ("arena.db", "arena.toml"):
        assert api.get(f"/gradio_api/file={home / name}").status_code == 404
    for path in (f"file={fake.url}", f"proxy={fake.url}", "runs", "vibe-code"):
        assert api.get(f"/gradio_api/{path}", follow_redirects=False).status_code == 404
    assert api.post("/gradio_api/upload", files={"files": ("q.csv", QUESTIONS)}).status_code == 404
    assert api.post("/gradio_api/queue/join", json={}, headers={"Origin": "null"}).status_code == 403
    event = {
        "fn_index": 1,
        "session_hash": "s",
        "data": [{"path": fake.url, "meta": {"_type": "gradio.FileData"}}],
    }
    assert "no address" in api.post("/gradio_api/queue/join", json=event).text
