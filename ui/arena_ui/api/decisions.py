"""Routes that decide between runs."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request

from arena.decisions.compare import Comparison, compare
from arena.decisions.gate import Gate
from arena.decisions.layout import comparison_finding
from arena.decisions.leader import Lead, leader, leader_rows
from arena.decisions.outcome import decision_of
from arena.decisions.race import RaceResult
from arena.decisions.side_by_side import MAX_ITEMS, Ahead, compared_rows
from arena.findings.document import FindingJson
from arena.jobs.views import get_job
from arena.runs import queries
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.api.jobs import Offset, PageSize
from arena_ui.report.rest import Format, answer, gives, table_file

router = APIRouter(tags=["runs"], dependencies=[Depends(needs("run"))])
Margin = Annotated[float, Query(description="The loss, in points, that does not matter.")]


class Leader(FindingJson, Lead): ...


class Decided(FindingJson, Gate): ...


class Raced(FindingJson, RaceResult): ...


@router.get("/compare", responses=gives(Comparison, "csv", "xlsx", "jsonl"))
def comparison(
    a: str,
    b: str,
    service: ServiceDep,
    request: Request,
    rule: str | None = None,
    margin: Margin = 0.0,
    only: Annotated[Ahead | None, Query(description="Only the items where this side did better.")] = None,
    offset: Offset = 0,
    limit: PageSize = MAX_ITEMS,
    form: Annotated[
        Literal["json", "html", "csv", "xlsx", "jsonl"],
        Query(
            alias="format", description="html is one self-contained file. A table has every shared question."
        ),
    ] = "json",
) -> Any:
    """Whether run B is better than run A on the same questions, or good enough, and what each cost."""
    first, second = queries.find_pair(service, a, b)
    if form not in ("json", "html"):
        scope, rows = compared_rows(service, first, second, rule, only)
        return table_file(scope, form, rows)
    found = compare(service, first, second, rule, margin, only=only, offset=offset, limit=limit)
    return found if form == "json" else answer(comparison_finding(found), request, form)


@router.get("/leader", responses=gives(Leader, "csv", "xlsx", "jsonl"))
def leading(
    run: Annotated[list[str], Query(max_length=100)],
    service: ServiceDep,
    request: Request,
    margin: Margin = 0.0,
    form: Annotated[Literal["json", "html", "csv", "xlsx", "jsonl"], Query(alias="format")] = "json",
) -> Any:
    """Which of several runs of one benchmark is best, with the error held over all pairs."""
    runs = [queries.get_run(service, run_id) for run_id in dict.fromkeys(run)]
    found = leader(service, runs, margin)
    return answer(found, request, form, leader_rows(found))


@router.get("/decisions/{job_id}", responses=gives(Decided | Raced))  # type: ignore[arg-type]
def decision(job_id: str, service: ServiceDep, request: Request, form: Format = "json") -> Any:
    """Where a check, or runs started with `until_decided`, stand: while the job goes, and after."""
    return answer(decision_of(service, get_job(service, job_id)), request, form)
