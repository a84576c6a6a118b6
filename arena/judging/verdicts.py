"""One verdict at once, from a judge or a panel: the same objects in Python and over REST."""

from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from typing_extensions import TypedDict

from arena import background
from arena.calls.ledger import LedgerModel, total_cost
from arena.errors import InputError, TooLarge
from arena.runs import judges
from arena.service import Service
from arena_judges.chat import ContextOverflow
from arena_judges.llm.judge import PICKS, UNDECIDED, Judge, Verdict
from arena_judges.llm.pairwise import OTHER_SLOT
from arena_judges.llm.rubric import PAIRWISE, PASS_FAIL, Guide
from arena_judges.llm.verdicts import Pick
from arena_judges.thinking import split_thinking

Judges = str | Sequence[str] | None


class SingleMember(TypedDict):
    judge: str
    score: float | None
    reason: str
    cost_usd: float | None


class Outcome(TypedDict):
    outcome: Literal["scored", "ungraded"]
    criteria: dict[str, float]  # of an own judge that names some; for a pair, the share of `a`
    confidence: float | None
    cost_usd: float | None
    warnings: list[str]


class SingleView(Outcome):
    """`score` is from 1 to 10, or on an own judge's scale, where a pass is 1. Null is no verdict."""

    score: float | None
    passed: bool | None  # from a pass-fail judge
    reason: str | None
    judges: list[SingleMember]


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


class PairView(Outcome):
    """A judge whose two orders disagree is not `consistent`, and says tie. A panel goes by majority."""

    winner: Pick | None
    consistent: bool | None
    judges: list[PairMember]


async def single(
    service: Service, names: Sequence[str], prompt: str, answer: str, guide: Guide
) -> SingleView:
    judge, models, guide = _ready(service, names, prompt, guide)
    if judge.scale == PAIRWISE:
        raise InputError(f"The judge {judge.name} compares two answers. Ask it for a pairwise verdict.")
    verdict = await _whole(judge, judge.grade(models, prompt, split_thinking(answer)[0], guide))
    members = [
        SingleMember(judge=name, score=marks.value, reason=marks.reason, cost_usd=models[name].cost_usd)
        for name, marks in verdict.members.items()
    ]
    return SingleView(
        score=verdict.value,
        passed=bool(verdict.value) if judge.scale == PASS_FAIL and verdict.value is not None else None,
        reason=members[0]["reason"] if len(members) == 1 else None,
        judges=members,
        **_common(service, judge, models, verdict),
    )


async def pairwise(
    service: Service, names: Sequence[str], prompt: str, a: str, b: str, guide: Guide
) -> PairView:
    judge, models, guide = _ready(service, names, prompt, guide)
    a, b = (split_thinking(answer)[0] for answer in (a, b))
    verdict = await _whole(judge, judge.compare(models, prompt, a, b, guide))
    members = []
    for name, marks in verdict.members.items():
        member = PairMember(
            judge=name,
            winner=PICKS.get(marks.value),
            consistent=None,
            orders=[],
            cost_usd=models[name].cost_usd,
        )
        if pair := verdict.orders.get(name):
            member["consistent"] = pair.consistent
            member["orders"] = [
                Order(shown_first="a", winner=pair.first.pick, reason=pair.first.reason),
                Order(shown_first="b", winner=OTHER_SLOT[pair.swapped.pick], reason=pair.swapped.reason),
            ]
        members.append(member)
    view = PairView(
        winner=verdict.winner,
        consistent=verdict.consistent if verdict.winner else None,
        judges=members,
        **_common(service, judge, models, verdict),
    )
    view["warnings"] += [
        f"{member['judge']} changed its verdict when the answers changed places, which counts as a tie."
        for member in members
        if member["consistent"] is False
    ]
    return view


def _ready(
    service: Service, names: Sequence[str], prompt: str, guide: Guide
) -> tuple[Judge, dict[str, LedgerModel], Guide]:
    """Replies are stored, so the same question is paid for once."""
    if not prompt.strip():
        raise InputError("The prompt is empty. Give the question that was answered.")
    judge = judges.find(service, *names)
    if judge.needs_reference and not guide.reference:
        raise InputError(f"The prompt of {judge.name} has the slot {{reference}}. Give a reference.")
    if isinstance(guide.checklist, str):
        guide = replace(guide, checklist=[guide.checklist])
    return judge, {name: service.ledger.model(name, "judge") for name in judge.models}, guide


async def _whole(judge: Judge, verdict: Awaitable[Verdict]) -> Verdict:
    try:
        return await verdict
    except ContextOverflow as error:
        raise TooLarge(
            f"The texts are over the context limit of {judge.name}, and nothing is cut to fit. "
            "Shorten them, or use a judge with a longer context."
        ) from error


def _common(service: Service, judge: Judge, models: Mapping[str, LedgerModel], verdict: Verdict) -> Outcome:
    unread = [name for name, marks in verdict.members.items() if marks.value is None]
    return Outcome(
        outcome="ungraded" if verdict.value is None else "scored",
        criteria=dict(verdict.criteria),
        confidence=verdict.confidence,
        cost_usd=total_cost(model.cost_usd for model in models.values()),
        warnings=judges.weak_warnings(service, judge.models)
        + [f"The verdict of {name} could not be read, in two tries." for name in unread]
        + [UNDECIDED] * verdict.undecided,
    )


def judge_single(
    judge: Judges,
    prompt: str,
    answer: str,
    *,
    rubric: str | None = None,
    reference: str | None = None,
    checklist: Sequence[str] = (),
) -> SingleView:
    """Grade one answer from 1 to 10, or on an own judge's scale. Several are a panel; None, the default."""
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
