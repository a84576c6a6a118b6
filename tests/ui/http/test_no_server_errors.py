"""No request, however odd, is answered with a 500."""

import json
import subprocess
import sys

import pytest

ODD = ["a\0b", "\ud800", 10**30, 2**31, float("nan"), "é" * 5000]
VOTES = "model_a,model_b,winner\na,b,model_a\nb,a,tie\n"
QUESTIONS = "id,question,answer\n1,One?,1\n"
# Requests that work, so that each odd value is the only fault and gets as far as it can.
BODIES = {
    "/runs": {"benchmark": "starter", "models": ["a"], "limit": 1},
    "/runs/estimate": {"benchmark": "starter", "models": ["a"], "limit": 1},
    "/battles": {"prompt": "Hi"},
    "/judge/single": {"judge": "a", "prompt": "Hi", "answer": "x"},
    "/judge/pairwise": {"judge": "a", "prompt": "Hi", "a": "x", "b": "y"},
}
FILES = {
    "/votes?pool=p": {
        "model_a": "a",
        "model_b": "b",
        "winner": "a",
        "question_id": 1,
        "judge": "v",
        "turn": 1,
    },
    "/question-sets": {"id": "1", "question": "One?", "answer": "1", "category": "c"},
    "/answers?benchmark={set}&model=m": {"id": "1", "response": "1", "sample": 0, "input_tokens": 1},
}


@pytest.fixture
def filled(configure, either_database, open_api):
    configure('judge = "a"', "a", "b")
    api = open_api()
    assert api.post("/api/v1/votes?pool=p", content=VOTES).is_success
    api.question_set = api.post("/api/v1/question-sets", content=QUESTIONS).json()["id"]
    api.run = api.post("/api/v1/runs", json=BODIES["/runs"]).json()["runs"][0]["id"]
    for path, body in (BODIES | FILES).items():
        working = api.post("/api/v1" + path.format(set=api.question_set), json=body)
        assert working.is_success, (path, working.text)
    return api


def odd_requests(api):
    document = api.get("/openapi.json").json()
    for path, body in BODIES.items():
        schema = document["paths"][f"/api/v1{path}"]["post"]["requestBody"]["content"]["application/json"]
        fields = document["components"]["schemas"][schema["schema"]["$ref"].rpartition("/")[2]]["properties"]
        for name, field in fields.items():
            for value in ODD:
                sent = body | {name: [value] if "array" in str(field) else value}
                yield "POST", f"/api/v1{path}", json.dumps(sent)
    for path, row in FILES.items():
        for name in row:
            for value in ODD:
                yield "POST", "/api/v1" + path.format(set=api.question_set), json.dumps(row | {name: value})
    for path, methods in document["paths"].items():
        known = path.replace("{run_id}", api.run).replace("{name}", "agreement")
        for parameter in methods.get("get", {}).get("parameters", []) if "events" not in path else []:
            for value in ("a%00b", "%ED%A0%80", "9" * 30, "nan"):
                query = {"pool": "p", "a": api.run, "b": api.run, parameter["name"]: value}
                url = known if parameter["in"] == "query" else path.replace(f"{{{parameter['name']}}}", value)
                yield "GET", f"{url}?{'&'.join(map('='.join, query.items()))}", None
    yield "GET", "/api/v1/runs", None
    yield "GET", "/api/v1/leaderboard?pool=p", None


def test_nul_surrogates_and_huge_numbers(filled):
    as_json = {"Content-Type": "application/json"}
    failures = [
        (url, (body or "")[:200])
        for method, url, body in odd_requests(filled)
        if filled.request(method, url, content=body, headers=as_json).status_code >= 500
    ]
    assert failures == []


def test_schemathesis(configure, start_site):
    configure('judge = "a"', "a", "b")
    site = start_site("--no-worker")
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/openapi.json"]
    options = "--checks not_a_server_error --phases fuzzing --max-examples 3 --seed 1 --no-color"
    done = subprocess.run(
        [
            *command,
            *options.split(),
            "--exclude-path-regex",
            "events$",
            "-H",
            f"Authorization: Bearer {site.key}",
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + site.log.read_text()
    assert " passed" in done.stdout
