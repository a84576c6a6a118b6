"""Jobs through the providers' batch APIs, with the real SDKs."""

import asyncio
import json
import signal
import threading
from pathlib import Path

import pytest
from sqlmodel import select

import arena
from arena.calls.batches import following
from arena.job_kinds import plan_jobs
from arena.jobs import ending
from arena.jobs.follow import do_jobs, finish_jobs
from arena.jobs.views import job_view
from arena.judging.battles import JudgeRequest
from arena.runs.planning.estimate import estimate
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.recorded import plan_answers
from arena.runs.planning.request import RunRequest
from arena.runs.start import views_of
from arena.store.calls import BatchCall, Budget, Call, Hold
from arena.store.jobs import Job
from arena_benchmarks.records import Options
from arena_judges.chat import Request, chat
from tests.support import fake_wire as wire
from tests.support.fake_batches import Batch
from tests.support.fake_server import Answer, Fault, default_script, prompt_of
from tests.support.quiz import asked_number, grade, knows, write_quiz
from tests.support.votes import load
from tests.support.waiting import wait_until

both = pytest.mark.parametrize("provider", ["openai", "anthropic"])
RIGHT = knows()


@pytest.fixture(autouse=True)
def quick(monkeypatch, fake):
    monkeypatch.setattr(following, "FIRST_PAUSE", 0.02)
    monkeypatch.setattr(following, "LISTING_SECONDS", 0.05)
    monkeypatch.setattr(following, "CANCEL_SECONDS", 0.2)
    fake.script = lambda body: "Hello." if "hello" in prompt_of(body) else RIGHT(body)


def stored(service, table):
    with service.store.read() as session:
        return session.exec(select(table)).all()


def run(n=12, **options):
    return arena.run(write_quiz(n), "m", **{"batch": True} | options)[0]


def sizes(fake):
    return [len(batch.calls) for batch in fake.batches.all]


def interrupt_once_waiting(runs):
    if "batch" in (runs[0]["waiting_for"] or ""):
        raise KeyboardInterrupt


def interrupted(service, fake, finished=None, **options):
    """A job whose batch is open, and its id."""
    fake.batches.on_create = lambda batch: batch.hold(finished)

    def watch(runs):
        if fake.batches.all and fake.batches.all[0].looks:
            interrupt_once_waiting(runs)

    with pytest.raises(KeyboardInterrupt):
        run(progress=watch, **options)
    fake.batches.on_create = lambda batch: None
    return stored(service, Job)[0].id


def resume(service, job_id, budget=None):
    return views_of(service, finish_jobs(service, [job_id], budget))[0]


@both
def test_a_run_costs_half_and_shares_its_replies_with_live_runs(configure, fake, provider):
    service = configure("m", provider=provider, concurrency=2)
    run(5, batch=False)
    done = run(200)
    assert (done["status"], done["score"], done["n"]) == ("done", 100, 200)
    assert (fake.count, sizes(fake)) == (6, [194])
    calls = stored(service, Call)
    assert {(call.tier, round(call.cost_usd / calls[0].cost_usd, 9)) for call in calls} == {
        ("", 1),
        ("batch", 0.5),
    }
    live, batched = fake.requests[-1], next(iter(fake.batches.all[0].calls.values()))
    assert live | {"messages": None} == batched | {"messages": None}
    assert run(150, batch=False)["status"] == "done"
    assert (fake.count, sizes(fake), stored(service, BatchCall)) == (6, [194], [])


def test_a_batch_price_is_not_silently_set_against_a_standard_one(configure):
    configure("m", "live", "other", provider="openai")
    batched, (live, other) = run(), arena.run("quiz.csv", ["live", "other"])
    for found in (arena.compare(live, batched), arena.report_cost(), arena.report_cascade()):
        assert any(f"only run {batched['id']} of m had the batch price" in one for one in found["warnings"])
    assert arena.compare(live, other)["warnings"] == []


def test_judging_is_a_further_round_and_the_setting_alone_asks_for_it(configure, fake):
    configure("m", "j", provider="anthropic", batch=True)
    fake.script = lambda body: grade(8) if body["model"] == "j" else RIGHT(body)
    done = arena.run(write_quiz(40, answers=False), "m", judge="j")[0]
    assert (done["status"], done["n"]) == ("done", 40)
    asked = [(next(iter(batch.calls.values()))["model"], len(batch.calls)) for batch in fake.batches.all]
    assert asked == [("m", 39), ("j", 39)]


def test_a_second_turn_is_a_further_round(configure, fake, monkeypatch):
    from arena_benchmarks.base import Benchmark

    async def twice(self, item, model):
        first = await model.ask(Request(chat(f"First: {item.id}")))
        return [await model.ask(Request(chat(f"{first.text} What is {item.id[1:]} doubled?")))]

    monkeypatch.setattr(Benchmark, "answer", twice)
    configure("m", provider="openai")
    fake.script = lambda body: "Well." if "First" in prompt_of(body) else RIGHT(body)
    assert run()["score"] == 100
    assert (fake.count, sizes(fake)) == (1, [12, 11])


def test_a_single_call_outside_a_job_is_live(configure, fake):
    service = configure("m", provider="openai", batch=True)
    for number in (1, 2):
        asyncio.run(service.ledger.model("m", "judge").ask(Request(chat(f"What is {number} doubled?"))))
    assert (fake.count, sizes(fake)) == (2, [])


@pytest.mark.parametrize("provider", ["vllm", "openai"])
def test_a_model_without_a_batch_api_is_asked_live_with_a_note(configure, fake, provider):
    configure("m", provider=provider)
    fake.batches.is_offered = False
    done = run()
    assert (done["score"], fake.count) == (100, 12)
    assert "m has no batch API, so it was asked live, at its usual price." in done["warnings"]


@pytest.mark.parametrize("only_in_batches", [False, True])
def test_a_refused_parameter_is_given_up(configure, fake, only_in_batches):
    configure("m", provider="openai")
    refusal = Fault(400, "Unsupported parameter: 'temperature'", param="temperature")
    target = fake.batches if only_in_batches else fake
    target.script = lambda body: refusal if "temperature" in body else RIGHT(body)
    assert run()["score"] == 100
    assert sizes(fake) == [11] * (1 + only_in_batches)


@both
def test_the_finished_part_of_an_expired_batch_is_kept(configure, fake, provider):
    configure("m", provider=provider)
    fake.batches.on_create = lambda batch: batch.expire(after=7)
    assert (run()["score"], sizes(fake)) == (100, [11, 4])


@both
def test_faults_in_results_are_never_a_score(configure, fake, provider):
    configure("m", provider=provider)
    block = Fault(400, "This prompt was flagged by our usage policy.")
    always = {1: block, 2: Fault(400, "prompt is too long"), 3: Answer(None, finish="content_filter")}
    in_batches = {4: Answer(None, finish=None), 5: Fault(500), 6: Fault(400, "Bad request."), 7: block}
    live = fake.script
    fake.script = lambda body: (
        live(body) if "hello" in prompt_of(body) else always.get(asked_number(body)) or RIGHT(body)
    )
    fake.batches.script = lambda body: (always | in_batches).get(asked_number(body)) or RIGHT(body)
    done = run()
    outcomes = {item["id"]: item["outcome"] for item in arena.items(done)}
    assert [outcomes[f"q{n}"] for n in range(1, 8)] == [
        *("refused", "ungraded", "refused", "failed", "failed", "failed", outcomes["q0"])
    ]
    assert (done["status"], sizes(fake)) == ("incomplete", [11, 2, 2])
    fake.batches.script = None
    assert (run()["status"], sizes(fake)[3:]) == ("done", [2])


@pytest.mark.parametrize(
    "block", [Fault(403, "Your account has been suspended."), Answer(None, "content_filter")]
)
def test_a_blocked_account_stops_the_job(configure, fake, block):
    service = configure("m", provider="openai")
    fake.batches.on_create = lambda batch: setattr(fake, "script", lambda body: block)
    done = run()
    assert (done["status"], "harmless question" in done["error"]) == ("failed", True)
    assert len([call for call in stored(service, Call) if "~" not in call.key]) == 1


def test_a_batch_over_the_providers_queue_is_sent_in_parts(configure, fake):
    configure("m", provider="openai")
    too_many = "token_limit_exceeded", "Enqueued token limit reached."
    fake.batches.on_create = lambda batch: batch.fail(*too_many) if len(batch.calls) > 6 else None
    assert (run()["score"], sizes(fake)) == (100, [11, 6, 5])


@pytest.mark.parametrize("when", ["sent", "validated"])
def test_a_batch_that_is_turned_away_stops_the_job_and_costs_nothing(configure, fake, when):
    service = configure("m", provider="openai")
    if when == "sent":
        fake.batches.before_create = lambda: Fault(400, "This model is not for batches.")
    fake.batches.on_create = lambda batch: batch.fail("invalid", "This model is not for batches.")
    done = run(budget=1)
    assert (done["status"], "not for batches" in done["error"], fake.count) == ("failed", True, 1)
    assert (stored(service, Hold), stored(service, Budget)[0].spent_usd) == (
        [],
        stored(service, Call)[0].cost_usd,
    )


@both
@pytest.mark.parametrize("arrives", [True, False])
def test_a_lost_answer_to_the_submission_sends_nothing_twice(configure, fake, provider, arrives):
    configure("m", provider=provider)
    faults = [Fault(502)]

    def others_then_fault(*_):
        if faults:  # other people's, of the same size
            call = {"model": "m", "messages": [{"role": "user", "content": "What is 0 doubled?"}]}
            calls = {f"theirs-{n}": call for n in range(11)}
            fake.batches.all += [Batch(f"other_{n}", provider == "anthropic", calls) for n in range(3)]
        return faults.pop() if faults else None

    setattr(fake.batches, "on_create" if arrives else "before_create", others_then_fault)
    assert run()["score"] == 100
    assert [len(batch.calls) for batch in fake.batches.all if "other" not in batch.id] == [11]


@both
def test_the_budget_holds(configure, fake, provider):
    service = configure("m", provider=provider, price={"input": 0, "output": 1000})
    fake.script = lambda body: Answer(RIGHT(body), output_tokens=50)
    stopped = run(30, budget=0.5, max_tokens=100)  # $0.05 live, $0.025 in a batch, and twice that at most
    spent = sum(call.cost_usd for call in stored(service, Call))
    assert (stopped["status"], 0.44 < spent <= 0.5, stored(service, Hold)) == ("stopped", True, [])
    assert stored(service, Budget)[0].spent_usd == pytest.approx(spent)
    assert any("several batches" in warning for warning in stopped["warnings"])
    assert resume(service, stopped["id"], budget=5)["score"] == 100
    assert (fake.count, sum(sizes(fake))) == (2, 28)  # each start tries one call live


def test_a_judged_run_under_a_budget_takes_no_more_rounds(configure, fake):
    configure("m", "j", provider="openai")
    fake.script = lambda body: grade(8) if body["model"] == "j" else RIGHT(body)
    done = arena.run(write_quiz(20, answers=False), "m", judge="j", batch=True, budget=5)[0]
    assert (done["status"], sizes(fake)) == ("done", [19, 19])


def test_ctrl_c_leaves_the_batch_going_and_a_new_budget_counts_it(either_database, configure, fake, caplog):
    service = configure("m", provider="openai")
    job_id = interrupted(service, fake)
    assert f"`arena resume {job_id}` collects it" in caplog.text
    fake.batches.all[0].release()
    assert (resume(service, job_id, budget=1)["score"], fake.count, sizes(fake)) == (100, 1, [11])
    spent = sum(call.cost_usd for call in stored(service, Call))
    assert stored(service, Budget)[0].spent_usd == pytest.approx(spent)


def test_another_job_waits_for_calls_that_are_in_an_open_batch(configure, fake):
    service = configure("m", provider="anthropic")
    interrupted(service, fake)
    fake.batches.all[0].release()
    assert (run(14, batch=False)["score"], fake.count, sizes(fake)) == (100, 3, [11])


@both
@pytest.mark.parametrize("at_once", [True, False])
def test_cancel_stops_the_batch_and_keeps_its_finished_part(configure, fake, provider, at_once):
    service = configure("m", provider=provider)
    fake.batches.cancels_at_once = at_once
    job_id = interrupted(service, fake, finished=4)
    warnings = job_view(service, ending.cancel(service, job_id))["warnings"]
    assert fake.batches.all[0].state == "cancelled"
    assert (len(stored(service, Call)), len(warnings)) == ((5, 0) if at_once else (1, 1))
    fake.batches.all[0].release()
    assert (resume(service, job_id)["score"], sizes(fake)) == (100, [11, 6])


def test_a_batch_cancelled_at_the_provider_is_not_sent_again_unasked(configure, fake):
    configure("m", provider="anthropic")
    fake.batches.on_create = lambda batch: vars(batch).update(state="cancelled", finished=4)
    done = run()
    assert (done["status"], done["n"], sizes(fake)) == ("incomplete", 5, [11])


def test_a_batch_that_is_not_found_is_given_up_only_when_asked(configure, fake):
    service = configure("m", provider="openai")
    job_id = interrupted(service, fake)
    fake.batches.all.clear()
    assert f"give it up with `arena cancel {job_id}`" in resume(service, job_id)["error"]
    ending.cancel(service, job_id)
    assert resume(service, job_id)["score"] == 100


def test_kill_9_between_submitting_and_recording(configure, fake, spawn):
    configure("m", provider="anthropic")
    arrived = threading.Event()

    async def never_answer(batch):
        arrived.set()
        await asyncio.sleep(60)

    fake.batches.on_create = never_answer
    process = spawn("run", write_quiz(), "--model", "m", "--batch", "--budget", "1")
    wait_until(lambda: arrived.is_set() or process.poll() is not None, 240)
    process.kill()
    assert process.wait() == -signal.SIGKILL
    fake.batches.on_create = lambda batch: None
    assert (run(budget=1)["score"], fake.count, sizes(fake)) == (100, 1, [11])


def test_a_shared_start_is_marked_for_the_cache(configure, fake):
    configure("m", provider="anthropic")
    run(system="Be brief.\n" * 300)
    assert all("cache_control" in json.dumps(call["system"]) for call in fake.batches.all[0].calls.values())


def test_imported_batch_results_are_priced_at_the_batch_rate(configure):
    service, answer = configure("m"), Answer("0", input_tokens=2_000_000, output_tokens=0)
    lines = [
        {"custom_id": "q0", "response": {"status_code": 200, "body": wire.chat({"model": "m"}, answer)}},
        {"custom_id": "q1", "result": {"type": "succeeded", "message": wire.message({"model": "m"}, answer)}},
        {"custom_id": "q2", "response": wire.chat({"model": "m"}, answer)},
    ]
    Path("results.jsonl").write_text("\n".join(map(json.dumps, lines)))
    plan = plan_answers(service, write_quiz(3), Path("results.jsonl"), "m", Options(), local=True)
    assert [plan.replies[f"q{n}", 0][0].cost_usd for n in range(3)] == [1, 1, 2]


def test_judging_a_pool_goes_in_batches_too(configure, fake):
    service = configure("j", provider="openai")
    fake.script = default_script
    battle = {"model_a": "a", "model_b": "b", "winner": "model_a", "response_a": "Yes.", "response_b": "No."}
    load(service, [battle | {"prompt": f"Is {n} even?"} for n in range(6)])
    (job,) = do_jobs(service, plan_jobs(service, JudgeRequest(judge="j", pool="p", batch=True), local=True))
    assert (job.status, fake.count, sizes(fake)) == ("done", 1, [11])


def test_a_dry_run_shows_both_prices(configure):
    service = configure("[models.m]\nprovider = 'openai'\nmodel = 'gpt-5.4'", "own")
    request = RunRequest.of(benchmark=write_quiz(), models=["m", "own"])
    hosted, own = (
        each["answering"] for each in estimate(service, plan_runs(service, request, True))["estimates"]
    )
    assert (hosted["batch_usd"], own["batch_usd"]) == (pytest.approx(hosted["usd"] / 2), own["usd"])
