"""Every kind of job meets every fault, one after another. In the end each call was paid for once."""

import asyncio
import json
import os
import signal
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import func, select

import arena
from arena.jobs.work import KINDS
from arena.store.calls import Call
from arena_benchmarks.official_verdicts import OFFICIAL_VERDICTS
from tests.support.evidence import do_sums, scripted_judge, write_sums
from tests.support.fake_server import Answer, Fault, tokens
from tests.support.judged import command, wild_task, write, write_wildbench
from tests.support.waiting import wait_until

SLOTS = 4
AS_BEFORE = {"model": "knows-40"}
sound = scripted_judge()


def run(service):
    return ("run", write_sums(100), "--model", "m", "--system", "Be right. " * 40), 100, lambda body: "1"


def judge(service):
    answers = {"response_a": "good", "response_b": "bad"}
    with open("votes.jsonl", "w") as file:
        for n in range(50):
            print(
                json.dumps({"model_a": "x", "model_b": "y", "winner": "a", "prompt": f"p{n}"} | answers),
                file=file,
            )
    command("import", "votes", "votes.jsonl", "--pool", "p")
    return ("judge", "--judge", "m", "--pool", "p"), 100, lambda body: '{"winner": "A"}'


def audit(service):
    arena.run(write_sums(20), ["knows-40", "knows-10"])
    return ("report", "judge", "--judge", "m"), 100, sound


def order(service):
    def script(body):
        return Answer(token_logprobs=[None] + [-1.0] * (len(tokens(body["prompt"])) - 1))

    return ("contamination", write_sums(150), "--model", "m"), None, script


def decision(service):
    [old] = arena.run(write_sums(200), "knows-40")
    against = ("--against", old["id"], "--margin", 6, "--system", "Be right. " * 40)
    return ("check", "sums.csv", "--model", "m", *against), None, lambda body: do_sums(body | AS_BEFORE)


def study(service):
    write("long.jsonl", [{"question": f"Say {n}. " + "Be right. " * 40} for n in range(100)])
    write(
        "given.jsonl", [{"question": f"Say {n}. " + "Be right. " * 40, "response": "No."} for n in range(100)]
    )
    return (
        ("study", "create", "s", "long.jsonl", "--model", "m", "--answers", "given.jsonl"),
        100,
        lambda _: "So.",
    )


def stand_in(service):
    folder = Path(os.environ["ARENA_DATA_DIR"])
    write_wildbench(folder, [wild_task(f"t{n}", "Math") for n in range(20)])
    for at, file in enumerate(OFFICIAL_VERDICTS["wildbench"]):
        given = {"model_test": f"m{at}", "score": str(1 + at), "model_output": f"{at}. " + "So. " * 80}
        write(folder / file.path, [{"session_id": f"t{n}"} | given for n in range(20)])
    against = ("--against", "official", "--benchmark", "wildbench")
    return ("report", "judge", "--judge", "m", *against), None, lambda body: '{"score": 5}'


EVERY_KIND = {
    kind.__name__.replace("_", "-"): kind for kind in (run, judge, audit, order, decision, study, stand_in)
}


class Server:
    """Answers as the kind needs, but holds back the calls past an allowance."""

    def __init__(self, script):
        self.script, self.allowed, self.held, self.answered = script, float("inf"), 0, Counter()

    async def __call__(self, body):
        self.held += 1
        try:
            while self.allowed <= 0:
                await asyncio.sleep(0.01)
        finally:
            self.held -= 1
        self.allowed -= 1
        self.answered[json.dumps(body, sort_keys=True)] += 1
        return self.script(body)

    def fill_up(self, start):
        self.allowed = 8
        process = start()
        wait_until(lambda: process.poll() is not None or (self.allowed <= 0 and self.held == SLOTS))
        assert process.poll() is None, process.communicate()
        return process


def paid(service):
    with service.store.read() as session:
        return tuple(
            session.execute(select(func.count(), func.sum(Call.cost_usd)).filter_by(model="m")).one()
        )


def the_job():
    job, *older = command("jobs")["jobs"]
    assert {each["status"] for each in older} <= {"done"}
    return job


@pytest.mark.parametrize("kind", KINDS)
def test_a_job_outlasts_every_fault(either_database, configure, fake, spawn, monkeypatch, kind):
    monkeypatch.setenv("ARENA_DATA_DIR", "data")
    price = {"input": 1000, "output": 0}
    service = configure("m", "knows-40", "knows-10", concurrency=SLOTS, price=price)
    fake.script = do_sums
    arguments, calls, script = EVERY_KIND[kind](service)
    server = Server(script)

    def fails(*arguments):
        with pytest.raises(AssertionError):
            command(*arguments)
        return the_job()

    monkeypatch.setattr("arena.models.retry.FIRST_DELAY", 0.001)
    fake.reset()
    fake.script = lambda body: Fault(500)
    job = fails(*arguments)
    assert (job["kind"], job["status"], job["done"] < job["total"]) == (kind, "incomplete", True)
    assert (fake.count < 300, paid(service)[0]) == (True, 0)

    fake.script = server
    job = fails("resume", job["id"], "--budget", 1.5)
    assert (job["status"], job["budget_usd"], job["failed"]) == ("stopped", 1.5, 0)
    assert 0 < job["spent_usd"] == pytest.approx(paid(service)[1]) and job["spent_usd"] <= 1.5
    assert fails("resume", job["id"])["spent_usd"] <= 1.5

    process = server.fill_up(lambda: spawn(*arguments))
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    server.allowed, fake.latency = 1000, 0.2
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, f"arena resume {job['id']}" in errors, "Traceback" in errors) == (
        1,
        True,
        False,
    )
    assert (the_job()["status"], paid(service)[0]) == ("cancelled", server.answered.total())
    fake.latency = 0

    server.fill_up(lambda: spawn("resume", job["id"])).kill()
    wait_until(lambda: not server.held)
    assert "arena resume" in wait_until(lambda: the_job()["waiting_for"])

    first = server.fill_up(lambda: spawn(*arguments))
    server.allowed, fake.latency = float("inf"), 0.02
    command(*arguments)
    assert (first.wait(60), the_job()["status"]) == (0, "done")
    # The audit asks one thing twice on purpose, to see whether the verdict holds.
    twice = 10 if kind == "audit" else 0
    assert (
        paid(service)[0]
        == server.answered.total()
        == len(server.answered) + twice
        == (calls or paid(service)[0])
    )
    command(*arguments)
    assert paid(service)[0] == server.answered.total() == len(server.answered) + twice
