"""Money spent: the sum of the stored calls. A reused reply was paid for once, and is there once."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Any, cast

from sqlalchemy import func, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.findings.document import Table
from arena.service import Service
from arena.store.calls import Call
from arena.wording import count, dollars, number

ANSWERING = ("answer", "battle")  # every other purpose serves judging


class Spent(TypedDict):
    calls: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    reasoning_tokens: int
    seconds: float
    known_usd: float
    unpriced_calls: int
    uncounted_calls: int
    batch_calls: int
    usd: float | None
    mean_latency: float | None


class SpentOnModel(Spent):
    model: str


class SpentOnJudge(SpentOnModel):
    purpose: str


@dataclass(frozen=True, slots=True)
class Spend:
    calls: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    reasoning_tokens: int = 0
    seconds: float = 0.0
    known_usd: float = 0.0
    unpriced_calls: int = 0
    uncounted_calls: int = 0  # whose server gave no token counts
    batch_calls: int = 0  # which have no latency

    @property
    def usd(self) -> float | None:
        return None if self.unpriced_calls else self.known_usd

    @property
    def mean_latency(self) -> float | None:
        return self.seconds / timed if (timed := self.calls - self.batch_calls) else None

    @property
    def in_words(self) -> str:
        if self.unpriced_calls and self.unpriced_calls < self.calls:
            return f"{dollars(self.known_usd)} plus {count(self.unpriced_calls, 'unpriced call')}"
        return dollars(self.usd)

    def as_json(self) -> Spent:
        return cast(Spent, asdict(self) | {"usd": self.usd, "mean_latency": self.mean_latency})


def total(spends: Iterable[Spend]) -> Spend:
    return Spend(*(sum(column) for column in zip(*map(astuple, spends), strict=True)))


def spending(service: Service) -> tuple[dict[str, Spend], dict[tuple[str, str], Spend]]:
    """On answers by model, and on judging by model and purpose."""
    tokens = (Call.input_tokens, Call.cached_tokens, Call.output_tokens, Call.reasoning_tokens)
    sums: list[Any] = [
        func.coalesce(func.sum(column), 0) for column in (*tokens, Call.latency, Call.cost_usd)
    ]
    lacking = [func.count() - func.count(col(column)) for column in (Call.cost_usd, Call.output_tokens)]
    in_batches = func.count().filter(col(Call.tier).startswith("batch"))
    by = (col(Call.model), col(Call.purpose))
    answering, judging = defaultdict(list), {}
    with service.store.read() as session:
        rows = session.connection().execute(
            select(*by, func.count(), *sums, *lacking, in_batches).group_by(*by).order_by(*by)
        )
        for row in rows:
            model, purpose, spend = row[0], row[1], Spend(*row[2:])
            if purpose in ANSWERING:
                answering[model].append(spend)
            else:
                judging[model, purpose] = spend
    return {model: total(spends) for model, spends in answering.items()}, judging


def spending_table(title: str, spends: dict[str, Spend]) -> Table:
    def row(name: str, spend: Spend) -> list[str]:
        tokens = (spend.input_tokens, spend.cached_tokens, spend.output_tokens, spend.reasoning_tokens)
        shown = ("unknown" if spend.uncounted_calls == spend.calls else f"{n:,}" for n in tokens)
        return [name, f"{spend.calls:,}", *shown, f"{number(spend.mean_latency, 2)} s", spend.in_words]

    rows = [row(name, spend) for name, spend in spends.items()]
    rows += [row("Total", total(spends.values()))] if len(rows) > 1 else []
    columns = ["Model", "Calls", "Input tokens", "of them cached", "Output tokens", "of them reasoning"]
    return Table(title, [*columns, "Mean latency", "Spent"], rows)
