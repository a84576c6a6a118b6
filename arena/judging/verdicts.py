"""One verdict at once, from a judge or a panel: the same objects in Python and over REST."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal, TypeVar

from typing_extensions import TypedDict

from arena import background
from arena.calls.ledger import total_cost
from arena.errors import InputError, TooLarge
from arena.runs import judges
from arena.service import Service
from arena_judges.chat import ContextOverflow
from arena_judges.llm.asking import together
from arena_judges.llm.pairwise import OTHER_SLOT, judge_pair
from arena_judges.llm.single import grade_single
from arena_judges.llm.verdicts import Pick
from arena_judges.thinking import split_thinking

T = TypeVar("T")
Judges = str | Sequence[str] | None


class SingleMember(TypedDict):
    judge: str
    score: float | None
    reason: str
    cost_usd: float | None


class SingleView(TypedDict):
    """`score` is from 1 to 10: the mean of the judges whose verdict could be read, or null if none could."""

    score: float | None
    outcome: Literal["scored", "ungraded"]
    reason: str | None
    judges: list[SingleMember]
    cost_usd: float | None
    warnings: list[str]


class Order(TypedDict):
    """Both name the request's `a` and `b`, not the slots in which the judge saw them."""

    shown_first: Literal["a", "b"]
    winner: Pick | None
    reason: str


class PairMember(TypedDict):
    judge: str
    winner: Pick | None
    consistent: bool | None
    orders: list[Order]
    cost_usd: float | None


class PairView(TypedDict):
    """A judge whose two orders disagree is not `consistent`, and says tie. A panel goes by majority."""

    winner: Pick | None
    consistent: bool | None
    outcome: Literal["scored", "ungraded"]
    judges: list[PairMember]
    cost_usd: float | None
    warnings: list[str]


@dataclass(frozen=True, slots=True)
class Guide:
    rubric: str | None = None
    reference: str | None = None
    checklist: Sequence[str] = ()


async def single(
    service: Service, names: Sequence[str], prompt: str, answer: str, guide: Guide
) -> SingleView:
    members = [
        SingleMember(judge=name, score=verdict.score, reason=verdict.reason, cost_usd=cost)
        for name, verdict, cost in await _ask(service, names, grade_single, prompt, [answer], guide)
    ]
    scores = [member["score"] for member in members if member["score"] is not None]
    return SingleView(
        score=fmean(scores) if scores else None,
        outcome="scored" if scores else "ungraded",
        reason=members[0]["reason"] if len(members) == 1 else None,
        judges=members,
        cost_usd=total_cost(member["cost_usd"] for member in members),
        warnings=_warnings(service, {member["judge"]: member["score"] for member in members}),
    )


async def pairwise(
    service: Service, names: Sequence[str], prompt: str, a: str, b: str, guide: Guide
) -> PairView:
    members = []
    for name, verdict, cost in await _ask(service, names, judge_pair, prompt, [a, b], guide):
        orders = [
            Order(shown_first="a", winner=verdict.first.pick, reason=verdict.first.reason),
            Order(shown_first="b", winner=OTHER_SLOT[verdict.swapped.pick], reason=verdict.swapped.reason),
        ]
        members.append(
            PairMember(
                judge=name, winner=verdict.winner, consistent=verdict.consistent, orders=orders, cost_usd=cost
            )
        )
    winners = [member["winner"] for member in members if member["winner"]]
    lead = winners.count("a") - winners.count("b")
    torn = [member["judge"] for member in members if member["consistent"] is False]
    return PairView(
        winner=None if not winners else "a" if lead > 0 else "b" if lead < 0 else "tie",
        consistent=not torn if winners else None,
        outcome="scored" if winners else "ungraded",
        judges=members,
        cost_usd=total_cost(member["cost_usd"] for member in members),
        warnings=_warnings(service, {member["judge"]: member["winner"] for member in members})
        + [
            f"{name} changed its verdict when the answers changed places, which counts as a tie."
            for name in torn
        ],
    )


async def _ask(
    service: Service,
    names: Sequence[str],
    judging: Callable[..., Awaitable[T]],
    prompt: str,
    answers: Sequence[str],
    guide: Guide,
) -> list[tuple[str, T, float | None]]:
    """Each judge's verdict and its cost. Replies are stored, so the same question is paid for once."""
    if not prompt.strip():
        raise InputError("The prompt is empty. Give the question that was answered.")
    texts = [prompt, *(split_thinking(answer)[0] for answer in answers)]
    checklist = [guide.checklist] if isinstance(guide.checklist, str) else guide.checklist
    hints: dict[str, Any] = {"rubric": guide.rubric, "reference": guide.reference, "checklist": checklist}

    async def ask(name: str) -> tuple[str, T, float | None]:
        model = service.ledger.model(name, "judge")
        try:
            return (
                name,
                await judging(model, *texts, **hints, explain=not model.client.is_weak),
                model.cost_usd,
            )
        except ContextOverflow as error:
            raise TooLarge(
                f"The texts are over the context limit of {name}, and nothing is cut to fit. "
                "Shorten them, or use a judge with a longer context."
            ) from error

    return await together(map(ask, names))


def _warnings(service: Service, verdicts: dict[str, object]) -> list[str]:
    unread = [name for name, verdict in verdicts.items() if verdict is None]
    return judges.weak_warnings(service, list(verdicts)) + [
        f"The verdict of {name} could not be read, in two tries." for name in unread
    ]


def judge_single(
    judge: Judges,
    prompt: str,
    answer: str,
    *,
    rubric: str | None = None,
    reference: str | None = None,
    checklist: Sequence[str] = (),
) -> SingleView:
    """Grade one answer from 1 to 10. Several judges form a panel, and None is the default judge."""
    guide = Guide(rubric, reference, checklist)
    with Service() as service:
        return background.wait(single(service, judges.choose(service, judge), prompt, answer, guide))


def judge_pairwise(
    judge: Judges,
    prompt: str,
    a: str,
    b: str,
    *,
    rubric: str | None = None,
    reference: str | None = None,
    checklist: Sequence[str] = (),
) -> PairView:
    """Decide between two answers, in both orders. Several judges form a panel; None is the default."""
    guide = Guide(rubric, reference, checklist)
    with Service() as service:
        return background.wait(pairwise(service, judges.choose(service, judge), prompt, a, b, guide))
