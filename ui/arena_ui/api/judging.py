"""Routes that give one verdict at once."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, ConfigDict, Field

from arena.judging import verdicts
from arena.judging.verdicts import PairView, SingleView
from arena.runs import judges
from arena_judges.llm.rubric import Guide
from arena_ui.api.deps import ServiceDep, needs

router = APIRouter(tags=["judging"], dependencies=[Depends(needs("run"))])


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    judge: str | Annotated[list[str], Field(max_length=20)] | None = Field(
        None, description="A configured judge or model, or several models. By default, the settings' judge."
    )
    prompt: str
    rubric: str | None = Field(None, description="What to judge by.")
    reference: str | None = Field(None, description="An answer that is known to be right.")
    checklist: list[str] | None = Field(None, description="Points that a good answer covers.")

    def guide(self) -> Guide:
        return Guide(self.rubric, self.reference, self.checklist or ())


class Single(Question):
    answer: str


class PairwiseRequest(Question):
    a: str
    b: str


@router.post("/judge/single")
async def judge_single(body: Single, service: ServiceDep) -> SingleView:
    """Grade one answer from 1 to 10, or on an own judge's scale."""
    names = judges.choose(service, body.judge, local=False)
    return await verdicts.single(service, names, body.prompt, body.answer, body.guide())


@router.post("/judge/pairwise")
async def judge_pairwise(body: PairwiseRequest, service: ServiceDep) -> PairView:
    """Decide between two answers. The judge sees both orders."""
    names = judges.choose(service, body.judge, local=False)
    return await verdicts.pairwise(service, names, body.prompt, body.a, body.b, body.guide())
