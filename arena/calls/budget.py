"""Caps on spending. The most that a call can cost is set aside first, so no concurrency can overshoot."""

import asyncio
import time
import uuid
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from sqlalchemy import Connection, delete, func, insert, select, update
from sqlmodel import col

from arena import wording
from arena.errors import InputError
from arena.models.registry import Models
from arena.store.batching import Batcher, retry_outages
from arena.store.calls import Budget, Hold
from arena.store.database import Store
from arena_judges.chat import ModelError, ModelUnusable

WAIT_SECONDS, LONGEST_WAIT = 0.05, 2.0  # between looks. A batch may hold the money for hours


class HasModels(Protocol):
    """The part of a Service that budgets need."""

    @property
    def store(self) -> Store: ...

    @property
    def models(self) -> Models: ...


class BudgetSpent(ModelError):
    """The next call could cost more than is left."""


class Held(NamedTuple):
    id: str
    budget_id: str
    usd: float


def unpriced(name: str) -> ModelUnusable:
    return ModelUnusable(f"The price of {name} is unknown here, so the budget cannot be kept.")


def require_prices(service: HasModels, model_names: Iterable[str]) -> None:
    if names := service.models.unpriced(model_names):
        raise InputError(
            f"A budget needs every model's price, and that of {names[0]} is unknown. Give it one in "
            "arena.toml, such as price = { input = 0.15, output = 0.60 }, or leave the budget out."
        )


def overspent(store: Store, budget_id: str) -> str | None:
    """A warning, if the cap was passed."""
    with store.read() as session:
        budget = session.get(Budget, budget_id)
        return _passed(budget.cap_usd, budget.spent_usd) if budget else None


def _passed(cap_usd: float, spent_usd: float) -> str | None:
    if spent_usd <= cap_usd + 1e-9:
        return None
    return (
        f"The budget of {wording.dollars(cap_usd)} was passed: {wording.dollars(spent_usd)} is spent. "
        "A server wrote past its token limit, or billed more than a call was thought to cost at most."
    )


def settle(connection: Connection, hold_id: str, usd: float | None) -> None:
    """Replace a hold with what the call cost. An unknown cost is charged at the most it could be."""
    removed = delete(Hold).where(col(Hold.id) == hold_id).returning(col(Hold.budget_id), col(Hold.usd))
    for budget_id, held in connection.execute(removed).all():
        spent = Budget.spent_usd + (held if usd is None else usd)
        connection.execute(update(Budget).where(col(Budget.id) == budget_id).values(spent_usd=spent))


def free_usd(connection: Connection, budget_id: str) -> float:
    """What is neither spent nor held. The budget stays locked, so that it can be taken."""
    left = select(col(Budget.cap_usd) - col(Budget.spent_usd)).filter_by(id=budget_id).with_for_update()
    held = select(func.sum(Hold.usd)).where(col(Hold.budget_id) == budget_id)
    return connection.execute(left).scalar_one() - (connection.scalar(held) or 0.0)


def settle_lost(connection: Connection, worker: str) -> None:
    """A dead worker's calls in flight may have been billed, so they count in full."""
    for hold_id in connection.scalars(select(col(Hold.id)).where(col(Hold.worker) == worker)).all():
        settle(connection, hold_id, None)


class _Reservation(NamedTuple):
    hold_id: str
    worker: str
    usd: float


class BudgetGuard:
    """One process's way into one budget."""

    def __init__(self, store: Store, budget_id: str, patience: float) -> None:
        self._store = store
        self._budget_id = budget_id
        self._decide = Batcher(self._decide_all, patience)
        self._patience = patience
        self._line = asyncio.Lock()
        self._unreleased: dict[str, float | None] = {}
        self.cap_usd = self.left_usd = 0.0  # as last seen

    async def reserve(self, usd: float, worker: str) -> str:
        """Set money aside, waiting while calls in flight hold what is left. Returns the hold's id."""
        reservation = _Reservation(uuid.uuid4().hex, worker, usd)
        decision = "wait" if self._line.locked() else await self._ask(reservation)
        if decision == "wait":
            async with self._line:  # in order, and only the first in line polls
                began = time.monotonic()
                while (decision := await self._ask(reservation)) == "wait":
                    await asyncio.sleep(min(LONGEST_WAIT, max(WAIT_SECONDS, (time.monotonic() - began) / 50)))
        if decision == "spent":
            if passed := _passed(self.cap_usd, self.cap_usd - self.left_usd):
                raise BudgetSpent(passed)
            raise BudgetSpent(
                f"The budget of {wording.dollars(self.cap_usd)} has {wording.dollars(max(self.left_usd, 0))} "
                f"left, and the next call could cost {wording.dollars(usd)}. Raise the budget to go on."
            )
        return reservation.hold_id

    async def refresh(self) -> None:
        """See what is left now, as after a batch."""
        await retry_outages(lambda: self._decide_all([]), self._patience)

    async def _ask(self, reservation: _Reservation) -> str:
        deciding = asyncio.ensure_future(self._decide(reservation))
        try:
            return await asyncio.shield(deciding)
        except asyncio.CancelledError:  # the hold may be written all the same, and must not outlive its call
            if await deciding == "held":
                await self.release(reservation.hold_id, 0.0)
            raise

    async def release(self, hold_id: str, usd: float | None) -> None:
        """If the database stays away, the next reservation settles it, or that might wait on it for ever."""

        def write() -> None:
            with self._store.transaction() as connection:
                settle(connection, hold_id, usd)

        self._unreleased[hold_id] = usd
        await retry_outages(write, self._patience)
        del self._unreleased[hold_id]

    def _decide_all(self, reservations: list[_Reservation]) -> Sequence[Literal["held", "wait", "spent"]]:
        mine = col(Hold.budget_id) == self._budget_id
        budget = select(col(Budget.cap_usd), col(Budget.spent_usd)).where(col(Budget.id) == self._budget_id)
        decisions: list[Literal["held", "wait", "spent"]] = []
        with self._store.transaction() as connection:
            for hold_id, usd in list(self._unreleased.items()):
                settle(connection, hold_id, usd)
            self.cap_usd, spent = connection.execute(budget.with_for_update()).one()
            self.left_usd = self.cap_usd - spent
            # A repeat after a lost commit finds its own holds.
            connection.execute(
                delete(Hold).where(col(Hold.id).in_([reservation.hold_id for reservation in reservations]))
            )
            held = connection.scalar(select(func.sum(Hold.usd)).where(mine)) or 0.0
            for reservation in reservations:
                if reservation.usd > self.left_usd:
                    decisions.append("spent")
                elif reservation.usd > self.left_usd - held:
                    decisions.append("wait")
                else:
                    held += reservation.usd
                    decisions.append("held")
                    hold = {
                        "id": reservation.hold_id,
                        "budget_id": self._budget_id,
                        "worker": reservation.worker,
                        "usd": reservation.usd,
                    }
                    connection.execute(insert(Hold), hold)
        return decisions
