"""Runs beside lm-eval and Inspect on one loopback server, every reply stored; then scale and workers."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.perf.harness import PEERS, ROOT, measure, report, run
from tests.support.command import ARENA
from tests.support.databases import Postgres

ITEMS, IN_FLIGHT, LATENCY = 2000, 128, 0.2
ROUNDS = 3
WORKER_SLOTS = 32

LM_EVAL_TASK = """
task: quiz
dataset_path: json
dataset_kwargs: {data_files: {test: quiz.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: question
doc_to_target: answer
generation_kwargs: {until: ["</s>"], max_gen_toks: 64}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match

@task
def quiz():
    return Task(json_dataset("quiz.jsonl", FieldSpec(input="question", target="answer")), scorer=match())
"""


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def model_server(latency):
    command = [sys.executable, "-m", "tests.support.fake_server", "--latency", str(latency)]
    with started(command, stdout=subprocess.PIPE, cwd=ROOT) as server:
        yield server.stdout.readline().strip()


@contextmanager
def workspace(url, n, provider="vllm", slots=IN_FLIGHT):
    """A new folder and database for each measurement, so that nothing is answered from a cache."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "quiz.jsonl").open("w") as quiz:
            for i in range(n):
                print(
                    json.dumps({"id": i, "question": f"What is {i} doubled?", "answer": str(2 * i)}),
                    file=quiz,
                )
        (folder / "arena.toml").write_text(
            f'[models.fake]\nprovider = "{provider}"\nmodel = "fake"\nbase_url = "{url}"\n'
            f"concurrency = {slots}\nprice = {{ input = 1, output = 2 }}\n"
        )
        (folder / "quiz.yaml").write_text(LM_EVAL_TASK)
        (folder / "quiz.py").write_text(INSPECT_TASK)
        own = {"ARENA_HOME": name, "ARENA_CONFIG": f"{name}/arena.toml", "ARENA_DATABASE_URL": ""}
        offline = {"HF_HOME": name, "HF_HUB_OFFLINE": "1", "OPENAI_API_KEY": "none", "FAKE_API_KEY": "none"}
        yield folder, own | offline | {"FAKE_BASE_URL": url}


def command_of(tool, url):
    if tool == "lm-eval":
        model = (
            f"model=fake,base_url={url}/chat/completions,num_concurrent={IN_FLIGHT},tokenized_requests=False"
        )
        stored = ["--use_cache", "cache", "--log_samples", "--output_path", "out"]
        task = ["--tasks", "quiz", "--include_path", ".", "--apply_chat_template"]
        return [PEERS / "lm_eval", "--model", "local-chat-completions", "--model_args", model, *task, *stored]
    if tool == "inspect":
        limits = ["--max-connections", IN_FLIGHT, "--display", "none"]
        return [PEERS / "inspect", "eval", "quiz.py", "--model", "openai-api/fake/fake", *limits]
    return [*ARENA, "run", "quiz.jsonl", "--model", "fake", "--json"]


def timed(tool, url, n, folder, env):
    """Items per second from the first request to the last reply, and what the process took."""
    stats_url = url.removesuffix("/v1") + "/stats"
    httpx.delete(stats_url)
    taken = measure(command_of(tool, url), env, folder)
    stats = httpx.get(stats_url).json()
    assert stats["count"] == n, f"{tool} made {stats['count']} calls for {n} items"
    return n / (stats["last_reply"] - stats["first_request"]), taken


def run_once(tool, url, n):
    with workspace(url, n, "openai" if tool == "openai" else "vllm") as (folder, env):
        return timed(tool, url, n, folder, env)


def beside_peers():
    with model_server(LATENCY) as url:
        tools = ("vllm", "lm-eval", "openai")
        rounds = [{tool: run_once(tool, url, ITEMS)[0] for tool in tools} for _ in range(ROUNDS)]
        rate = {tool: statistics.median(found[tool] for found in rounds) for tool in tools}
        rate["inspect"] = run_once("inspect", url, ITEMS)[0]
        cpu = {
            tool: statistics.median(run_once(tool, url, 1)[1].cpu_seconds for _ in range(ROUNDS))
            for tool in ("vllm", "openai", "inspect")
        }
    for ours, peer, target in (("vllm", "lm-eval", 1), ("openai", "lm-eval", 1), ("openai", "inspect", 10)):
        detail = f"{rate[ours]:.0f} against {rate[peer]:.0f}"
        report(
            f"items per second, {ours} over {peer}", rate[ours] / rate[peer], at_least=target, detail=detail
        )
    for ours in ("vllm", "openai"):
        detail = f"{cpu[ours]:.2f} s against {cpu['inspect']:.2f} s"
        share = cpu[ours] / cpu["inspect"]
        report(f"CPU of a one-item run, {ours} over inspect", share, at_most=0.5, detail=detail)


def at_scale():
    """With no latency, so that our own cost per item is what is measured."""
    with model_server(0) as url:
        (small_rate, small), (large_rate, large) = (run_once("vllm", url, n) for n in (10_000, 100_000))
    times = f"{1000 / small_rate:.2f} ms to {1000 / large_rate:.2f} ms"
    times += f"; whole commands {small.wall_seconds:.0f} s and {large.wall_seconds:.0f} s"
    memory = f"{small.peak_mb:.0f} MB to {large.peak_mb:.0f} MB"
    report("time per item, 100,000 over 10,000", small_rate / large_rate, at_most=1.2, detail=times)
    report("peak memory, 100,000 over 10,000", large.peak_mb / small.peak_mb, at_most=1.5, detail=memory)


def with_workers(postgres, url, n):
    import psycopg

    with workspace(url, ITEMS, slots=WORKER_SLOTS) as (folder, env), ExitStack() as workers:
        env["ARENA_DATABASE_URL"] = postgres.new_database()
        measure([*ARENA, "runs"], env, folder)  # makes the tables
        for _ in range(n):
            workers.enter_context(
                started([*ARENA, "worker"], env=os.environ | env, stderr=subprocess.DEVNULL)
            )
        with psycopg.connect(env["ARENA_DATABASE_URL"], autocommit=True) as database:
            for _ in range(600):
                if database.execute("SELECT count(*) FROM workers").fetchone() == (n,):
                    break
                time.sleep(0.1)
        return timed("vllm", url, ITEMS, folder, env)[0]


def two_workers():
    with Postgres() as postgres, model_server(LATENCY) as url:
        one, two = (with_workers(postgres, url, n) for n in (1, 2))
    report(
        "two workers over one", two / one, at_least=1.8, detail=f"{two:.0f} against {one:.0f} items a second"
    )


if __name__ == "__main__":
    run(beside_peers, at_scale, two_workers)
