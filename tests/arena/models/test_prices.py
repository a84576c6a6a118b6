import asyncio
import time

import pytest

from arena.models import gpu_time
from arena_judges.chat import Usage
from tests.support.asking import ask, ask_all, request
from tests.support.fake_server import Answer, in_turn

DOLLAR_A_SECOND = {"gpu_hour": 3600}


def test_cached_input_has_its_own_price(configure):
    client = configure("m", price={"input": 2, "cached_input": 0.5, "output": 10}).models.get("m")
    assert client.cost(Usage(1_000_000, 100_000, cached_tokens=400_000)) == pytest.approx(1.2 + 0.2 + 1)
    assert client.cost(Usage(1000, None)) is None


def test_the_list_price_serves_where_none_is_set(service):
    client = service.models.get("openai/gpt-4o-mini")
    assert client.cost(Usage(1000, 100, cached_tokens=10)) == pytest.approx(
        (990 * 0.15 + 10 * 0.075 + 60) / 1e6
    )
    assert service.models.describe(client.name)["price"] == {"input": 0.15, "output": 0.6}


def test_an_unknown_price_is_unknown_and_a_local_model_is_free(configure):
    models = configure("gpt-4o-mini", price=None).models
    for name in ("gpt-4o-mini", "openai/no-such-model"):  # a self-hosted model never has a list price
        assert (models.get(name).cost(Usage(1, 1)), models.get(name).most_cost(request())) == (None, None)
    assert models.get("smollm2-135m").cost(Usage()) == 0


def test_zero_counts_are_a_missing_usage(configure, fake):
    fake.script = in_turn(Answer("Not free.", input_tokens=0, output_tokens=0))
    assert ask(configure("m").models.get("m")).cost_usd is None


def test_the_most_cost_covers_one_token_a_byte(configure):
    client = configure("m").models.get("m")
    assert client.most_cost(request("🙂" * 1000, max_tokens=50)) > client.cost(Usage(4000, 50))


def test_gpu_time_is_shared_over_the_calls_that_ran(configure, fake):
    client = configure("m", price={"gpu_hour": 1800, "gpus": 2}).models.get("m")
    fake.latency = 0.3
    started = time.monotonic()
    replies = ask_all(client, map(str, range(20)))
    assert max(reply.latency for reply in replies) * 0.99 <= sum(reply.cost_usd for reply in replies)
    assert sum(reply.cost_usd for reply in replies) <= time.monotonic() - started
    alone = ask(client)
    assert alone.cost_usd == pytest.approx(alone.latency, rel=0.05)
    assert alone.cost_usd <= client.most_cost(request())


def test_gpu_time_is_shared_between_workers(either_database, configure, fake, monkeypatch):
    monkeypatch.setattr(gpu_time, "REPORT_SECONDS", 0.1)
    monkeypatch.setattr(gpu_time, "STALE_REPORTS", 100)
    workers = [configure("m", price=DOLLAR_A_SECOND).models.get("m") for _ in range(3)]
    fake.latency = 2

    async def together():
        return await asyncio.gather(*(worker.ask(request()) for worker in workers))

    replies = asyncio.run(together())
    assert 0.9 < sum(reply.cost_usd for reply in replies) / max(reply.latency for reply in replies) < 1.7
