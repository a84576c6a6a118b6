import json
from pathlib import Path

import pytest

from arena.jobs.worker import Worker
from tests.support.quiz import knows, write_quiz

RUNS = "/api/v1/runs"


@pytest.fixture
def client(configure, fake, open_api):
    configure("a", "b")
    fake.script = lambda body: knows(lambda number: body["model"] == "b" or number < 3)(body)
    return open_api()


def upload_quiz(client):
    return client.post(
        "/api/v1/question-sets", files={"file": ("quiz.csv", Path(write_quiz()).read_bytes())}
    ).json()["id"]


def followed(client, run):
    *_, event, data = client.get(f"{RUNS}/{run['id']}/events").text.strip().splitlines()
    assert event == "event: end"
    return json.loads(data.removeprefix("data: "))


def test_a_run_is_started_followed_paged_and_compared(either_database, client):
    started = client.post(RUNS, json={"benchmark": upload_quiz(client), "models": ["a", "b"], "judge": None})
    assert started.status_code == 202
    with Worker(client.service, "server"):
        a, b = (followed(client, run) for run in started.json()["runs"])
    assert (a["score"], b["score"], client.get(f"{RUNS}/{a['id']}").json()) == (25, 100, a)
    page = client.get(f"{RUNS}/{a['id']}/items", params={"only": "wrong", "limit": 4, "offset": 4}).json()
    assert ([item["id"] for item in page["items"]], page["total"], page["next_offset"]) == (
        ["q7", "q8", "q9", "q10"],
        9,
        8,
    )
    (item,) = client.get(f"{RUNS}/{a['id']}/items", params={"item": "q1"}).json()["items"]
    assert "What is 1 doubled?" in item["calls"][0]["request"]["messages"][0]["content"]
    assert client.get("/api/v1/compare", params={"a": a["id"], "b": b["id"]}).json()["only_b"] == 9
    assert client.get(RUNS, params={"limit": 1}).json()["next_offset"] == 1


def test_an_idempotency_key_starts_a_run_once(client):
    wanted, key = {"benchmark": "starter", "models": ["a"], "fresh": True}, {"Idempotency-Key": "k"}
    (first,) = client.post(RUNS, json=wanted, headers=key).json()["runs"]
    assert client.post(f"{RUNS}/{first['id']}/cancel").json()["status"] == "cancelled"
    (second,) = client.post(RUNS, json=wanted, headers=key).json()["runs"]
    assert (second["id"], second["status"]) == (first["id"], "cancelled")
    assert client.post(RUNS, json=wanted | {"limit": 3}, headers=key).status_code == 409


def test_uploaded_answers_are_scored_and_bad_ones_store_nothing(client):
    query = {"benchmark": upload_quiz(client), "model": "elsewhere", "name": "mine.csv"}
    refused = client.post("/api/v1/answers", params=query, content="id,response\nq0,0\nq99,1\n")
    assert (refused.status_code, "mine.csv" in refused.text, client.get(RUNS).json()["total"]) == (
        422,
        True,
        0,
    )
    (run,) = client.post("/api/v1/answers", params=query, content="id,response\nq0,0\nq1,3\n").json()["runs"]
    with Worker(client.service, "server"):
        run = followed(client, run)
    assert (run["status"], run["score"], run["counts"]["ungraded"], run["cost"]["model_usd"]) == (
        "done",
        50,
        10,
        None,
    )


@pytest.mark.parametrize(
    "wanted",
    [
        {"benchmark": "quiz.csv"},
        {"models": ["openai/gpt-4o"]},
        {"benchmark": "starter-chat", "judge": "anthropic/claude"},
        {"benchmark": "starter-chat", "judge": "b", "baseline": "quiz.csv"},
        {"benchmark": "faithfulness", "judge": "b", "settings": {"file": "quiz.csv"}},
    ],
)
def test_a_request_can_name_no_path_and_no_unconfigured_model(client, wanted):
    write_quiz()
    assert client.post(RUNS, json={"benchmark": "starter", "models": ["a"]} | wanted).status_code in (
        403,
        422,
    )
    assert client.get(RUNS).json()["total"] == 0


def test_only_the_catalogue_is_open_without_a_key(client):
    del client.headers["Authorization"]
    assert {"name", "track", "licence"} <= client.get("/api/v1/benchmarks").json()["benchmarks"][0].keys()
    statuses = {client.get(path).status_code for path in (RUNS, f"{RUNS}/x/items", "/api/v1/compare?a=x&b=y")}
    assert statuses | {client.post(RUNS, json={"benchmark": "starter", "models": ["a"]}).status_code} == {401}
