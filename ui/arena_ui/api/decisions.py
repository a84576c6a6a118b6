"""Routes that decide between runs."""

from fastapi import APIRouter, Depends

from arena.decisions.compare import Comparison, compare
from arena.runs import queries
from arena_ui.api.deps import ServiceDep, needs

router = APIRouter(tags=["runs"], dependencies=[Depends(needs("run"))])


@router.get("/compare")
def comparison(a: str, b: str, service: ServiceDep, rule: str | None = None) -> Comparison:
    """Whether run B differs from run A on the same questions, and what each cost."""
    return compare(service, queries.get_run(service, a), queries.get_run(service, b), rule)
