import asyncio

import pytest

from arena.calls.budget import BudgetGuard, BudgetSpent, settle_lost
from arena.store.calls import Budget, Hold
from tests.support.voting import stored


@pytest.fixture
def guard(service):
    with service.store.write() as session:
        session.add(Budget(id="b", cap_usd=1.0))
    return BudgetGuard(service.store, "b", patience=1)


def test_calls_at_once_cannot_hold_more_than_is_left(service, guard):
    async def three_at_once():
        first, second, third = (asyncio.create_task(guard.reserve(0.4, "w")) for _ in range(3))
        await asyncio.gather(first, second)
        assert len(stored(service, Hold)) == 2 and not third.done()
        await guard.release(first.result(), 0.1)
        await third
        await guard.release(second.result(), 0.3)
        await guard.release(third.result(), 0.3)
        with pytest.raises(BudgetSpent, match=r"\$0.300 left"):
            await guard.reserve(0.4, "w")

    asyncio.run(three_at_once())


def test_a_call_whose_cost_nobody_saw_counts_at_the_most_it_could_be(service, guard):
    async def abandon():
        await guard.release(await guard.reserve(0.25, "alive"), None)
        await guard.reserve(0.5, "dead")
        await guard.reserve(0.125, "alive")

    asyncio.run(abandon())
    with service.store.transaction() as connection:
        settle_lost(connection, "dead")
    assert stored(service, Budget)[0].spent_usd == 0.75
    assert [hold.usd for hold in stored(service, Hold)] == [0.125]
