"""Real processes are killed, paused and cut off. No stored reply may be lost or paid for again."""

import asyncio
import json
import signal
import sys
from collections import Counter

import pytest
from sqlalchemy import func, select

import arena
from arena.jobs import roster
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.runs.queries import get_run
from arena.runs.start import start_runs
from arena.runs.views import run_view
from arena.store.calls import Call
from tests.support.databases import Postgres
from tests.support.fake_server import Answer, Fault
from tests.support.quiz import asked_number, knows, write_quiz
from tests.support.waiting import wait_until

SLOTS = 4
QUICK_TAKEOVER = "[runs]\nworker_timeout = 5"
RUN = ("run", "quiz.csv", "--model", "a", "--json")
two_in_three = knows(lambda number: number % 3)


def repeats(fake):
    asked = Counter((asked_number(body), body.get("seed")) for body in fake.requests)
    return sum(asked.values()) - len(asked)


def stored_calls(service):
    with service.store.read() as session:
        return session.scalar(select(func.count()).select_from(Call))


def ended(service, run):
    wait_until(lambda: get_run(service, run.id).job.finished_at)
    return run_view(service, get_run(service, run.id))


def start_shared(service, quiz, **options):
    request = RunRequest.of(benchmark=quiz, models="a", **options)
    return start_runs(service, plan_runs(service, request, local=True), budget=request.budget)[0]


def workers_up(service, n):
    def count():
        with service.store.read() as session:
            return len(roster.alive(service, session))

    wait_until(lambda: count() == n)


def test_a_restarted_server_finishes_the_run(either_database, configure, fake, start_site):
    service = configure("a", concurrency=SLOTS)
    fake.latency, fake.script = 0.05, two_in_three
    run = start_shared(service, write_quiz(90))
    site = start_site(wait=False)
    wait_until(lambda: fake.count >= 30)
    site.process.kill()
    assert get_run(service, run.id).status == "running"
    start_site(wait=False)
    view = ended(service, run)
    assert (view["status"], view["counts"]["scored"]) == ("done", 90)
    assert repeats(fake) <= SLOTS


def test_an_upgrade_does_not_strand_a_run(either_database, configure, fake, spawn):
    service = configure("a", concurrency=SLOTS)
    fake.latency, fake.script = 0.03, two_in_three
    run = start_shared(service, write_quiz(120))
    old = spawn("worker", setup="import arena.jobs.durable as durable; durable.VERSION = 'older'")
    wait_until(lambda: fake.count >= 20)
    old.kill()
    spawn("worker")
    assert ended(service, run)["counts"]["scored"] == 120
    assert repeats(fake) <= SLOTS


def test_workers_take_over_from_a_dead_one_and_a_paused_one(postgres_url, configure, fake, spawn):
    service = configure(QUICK_TAKEOVER, "a", concurrency=SLOTS)

    async def once_all_are_busy(body):
        while fake.peak < 3 * SLOTS:
            await asyncio.sleep(0.05)
        return two_in_three(body)

    fake.latency, fake.script = 0.03, once_all_are_busy
    dead, paused, _ = workers = [spawn("worker") for _ in range(3)]
    workers_up(service, 3)
    run = start_shared(service, write_quiz(300))
    wait_until(lambda: fake.peak == 3 * SLOTS)
    dead.kill()
    paused.send_signal(signal.SIGSTOP)
    view = ended(service, run)
    items = arena.items(view)
    assert (view["status"], view["score"]) == ("done", pytest.approx(200 / 3))
    assert [(item["id"], item["correct"]) for item in items] == [(f"q{i}", i % 3 > 0) for i in range(300)]

    fake.script = lambda body: "changed"
    paused.send_signal(signal.SIGCONT)
    workers_up(service, 2)
    for worker in workers[1:]:
        worker.send_signal(signal.SIGTERM)
        assert worker.wait(60) == 0
    assert (arena.items(view), get_run(service, run.id).score) == (items, view["score"])
    assert repeats(fake) <= 4 * SLOTS


def test_a_budget_holds_across_workers(postgres_url, configure, fake, spawn):
    service = configure("a", concurrency=16, price={"input": 0, "output": 1000})
    fake.latency, fake.script = 0.1, lambda body: "word " * 19 + "word"
    spawn("worker"), spawn("worker")
    workers_up(service, 2)
    view = ended(service, start_shared(service, write_quiz(400), max_tokens=20, budget=4.005))
    assert (view["status"], fake.count, view["cost"]["spent_usd"]) == ("stopped", 200, pytest.approx(4.0))


def test_a_run_outlasts_a_database_outage(postgres, monkeypatch, configure, fake, spawn):
    with Postgres() as own:
        monkeypatch.setenv("ARENA_DATABASE_URL", own.new_database())
        configure("a", concurrency=SLOTS)
        write_quiz(80)
        fake.latency, fake.script = 0.05, two_in_three
        process = spawn(*RUN)
        wait_until(lambda: fake.count >= 20)
        own.stop()
        assert "database" in process.stderr.readline()
        own.start()
        output, errors = process.communicate(timeout=120)
    assert (process.returncode, "Traceback" in errors) == (0, False), errors
    assert (json.loads(output)["runs"][0]["counts"]["scored"], fake.count) == (80, 80)


@pytest.mark.skipif(sys.platform != "linux", reason="limits a file's size with setrlimit")
def test_a_full_disk_gives_a_clear_error_and_loses_no_stored_reply(configure, fake, spawn):
    service = configure("[runs]\ndatabase_patience = 1", "a", concurrency=SLOTS)
    write_quiz(100)
    fake.script = lambda body: "padding " * 2000 + "\n" + two_in_three(body)
    process = spawn(
        *RUN, setup="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000,) * 2)"
    )
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "disk" in errors, "Traceback" in errors) == (1, True, False), errors
    kept = stored_calls(service)
    assert 0 < kept < 100
    fake.reset()
    assert (arena.run("quiz.csv", "a")[0]["counts"]["scored"], fake.count) == (100, 100 - kept)


@pytest.mark.parametrize("provider", ["vllm", "openai", "anthropic"])
def test_a_run_finishes_on_a_server_that_misbehaves(configure, fake, provider):
    configure("a", provider=provider, timeout=1)
    mishaps = [
        Fault(429, retry_after=0.1),
        Fault(500),
        Fault(529),
        Fault(delay=3),
        Answer("cut short", cut=True),
        Fault(200, body="<html>"),
    ]
    troubled = set()

    def script(body):
        number = asked_number(body)
        if number % 2 and number not in troubled:
            troubled.add(number)
            return mishaps[number // 2 % len(mishaps)]
        return {0: Answer(None), 2: Answer("4", usage=False), 4: Fault(500, retry_after=0)}.get(
            number, str(2 * number)
        )

    fake.script = script
    (run,) = arena.run(write_quiz(30), "a")
    assert (run["status"], run["counts"]["failed"], run["counts"]["empty"]) == ("incomplete", 1, 1)
    assert (run["score"], run["cost"]["model_usd"]) == (pytest.approx(2800 / 29), None)
