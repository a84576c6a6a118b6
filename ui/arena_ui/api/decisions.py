"""Routes that decide between runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from arena.decisions.compare import Comparison, compare
from arena.decisions.layout import comparison_finding
from arena.runs import queries
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.report.rest import Format, answer, gives

router = APIRouter(tags=["runs"], dependencies=[Depends(needs("run"))])


@router.get("/compare", responses=gives(Comparison))
def comparison(
    a: str,
    b: str,
    service: ServiceDep,
    request: Request,
    rule: str | None = None,
    margin: Annotated[float, Query(description="The loss, in points, that does not matter.")] = 0.0,
    form: Format = "json",
) -> Any:
    """Whether run B is better than run A on the same questions, or good enough, and what each cost."""
    found = compare(service, queries.get_run(service, a), queries.get_run(service, b), rule, margin)
    return found if form == "json" else answer(comparison_finding(found), request, form)
