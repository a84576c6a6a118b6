import json

from arena.jobs.worker import Worker
from tests.arena.jobs import test_faults as kinds
from tests.support.evidence import do_sums

JOBS = "/api/v1/jobs"


def followed(client, job):
    *_, event, data = client.get(f"{JOBS}/{job['id']}/events").text.strip().splitlines()
    assert event == "event: end"
    return json.loads(data.removeprefix("data: "))


def test_a_job_is_started_cancelled_resumed_and_read(configure, fake, open_api):
    *_, fake.script = kinds.judge(configure("m"))
    client = open_api()
    wanted = {"kind": "judge", "judge": "m", "pool": "p", "limit": 5, "budget": 0}
    started = client.post(JOBS, json=wanted)
    (job,) = started.json()["jobs"]
    assert (started.status_code, job["status"], job["total"]) == (202, "queued", 5)
    assert client.get(f"{JOBS}/{job['id']}/result").status_code == 409
    assert client.post(f"{JOBS}/{job['id']}/cancel").json()["status"] == "cancelled"
    with Worker(client.service, "server"):
        assert client.post(f"{JOBS}/{job['id']}/resume").status_code == 202
        assert (followed(client, job)["status"], fake.count) == ("stopped", 0)
        client.post(f"{JOBS}/{job['id']}/resume", json={"budget": 1})
        assert (followed(client, job)["status"], fake.count) == ("done", 10)
    assert client.get(f"{JOBS}/{job['id']}/result").json()["counts"]["judged"] == 5
    assert [each["id"] for each in client.get(JOBS).json()["jobs"]] == [job["id"]]


def test_the_server_s_worker_does_the_other_kinds(configure, fake, open_api):
    fake.script = do_sums
    *_, judging = kinds.audit(configure("m", "knows-40", "knows-10"))
    *_, scoring = kinds.order(None)
    fake.script = lambda body: (judging if "messages" in body else scoring)(body)
    client = open_api()
    with Worker(client.service, "server"):
        for wanted, field in (
            ({"kind": "audit", "judge": "m", "limit": 1}, "judges"),
            ({"kind": "order", "model": "m", "benchmark": "starter"}, "p_value"),
        ):
            (job,) = client.post(JOBS, json=wanted).json()["jobs"]
            assert followed(client, job)["status"] == "done"
            assert client.get(f"{JOBS}/{job['id']}/result").json()[field]
        assert client.post("/api/v1/reports/judge", json={"judge": "m", "limit": 2}).json()["complete"]


def test_a_request_names_no_file_and_no_model_of_its_own(configure, open_api):
    kinds.order(configure("m"))
    client = open_api()
    for wanted in ({"model": "m", "benchmark": "sums.csv"}, {"model": "openai/x", "benchmark": "starter"}):
        assert client.post(JOBS, json={"kind": "order", **wanted}).is_client_error
    assert client.get(JOBS).json()["total"] == 0


def test_every_route_describes_its_answer(api):
    def is_described(answer):
        return all(kind.get("schema") for kind in answer.get("content", {}).values())

    assert [
        path
        for path, methods in api.app.openapi()["paths"].items()
        for route in methods.values()
        if not all(map(is_described, route["responses"].values()))
    ] == []
