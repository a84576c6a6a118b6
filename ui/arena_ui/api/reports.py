"""The reports over REST. A GET never calls a model, and shows items only to a key with the scope `run`."""

from collections.abc import Callable
from dataclasses import replace
from types import new_class
from typing import Annotated, Any, get_args, get_type_hints

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, ConfigDict, Field

from arena.errors import InputError
from arena.findings.document import FindingJson
from arena.job_kinds import try_judge
from arena.reports.build import REPORTS, build_report
from arena.reports.correlation.kept_tables import KeptTable, delete_table, keep_table, kept_tables
from arena.reports.correlation.report import correlation_report
from arena.reports.correlation.score_table import read_score_table
from arena.reports.query import KINDS, USUAL_ITEMS, ReportQuery, read_aliases
from arena_ui.api.deps import UPLOAD_BODY, CallerDep, ServiceDep, Upload, needs
from arena_ui.report.rest import Format, answer, gives

router = APIRouter(tags=["reports"])


class AuditRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    judge: str | None = Field(None, description="A configured model. By default, the settings' judge.")
    benchmark: str | None = None
    against: str | None = Field(None, description="official: as a stand-in for the benchmark's own judge.")
    limit: int | None = Field(None, ge=1, description="Pairs, at ten calls each. With `against`, questions.")
    budget: float | None = Field(None, ge=0, description="In dollars.")


def report_query(
    pool: str | None = None,
    judge: str | None = None,
    voters: Annotated[str | None, Query(max_length=200, description="A pattern such as expert_*.")] = None,
    turn: Annotated[int | None, Query(ge=1, le=10_000)] = None,
    category: str | None = None,
    benchmark: str | None = None,
    reference: str | None = None,
    top: int | None = None,
    complete_rows: bool = False,
    alias: Annotated[list[str] | None, Query(description="OTHER_NAME=NAME")] = None,
    margin: Annotated[float | None, Query(description="The loss that does not matter, in points.")] = None,
    run: Annotated[list[str] | None, Query(description="A run that counts, with its protocol.")] = None,
    then: Annotated[str | None, Query(description="A cascade's strong model.")] = None,
    model: Annotated[str | None, Query(description="Whose history it is.")] = None,
    holdout: Annotated[float | None, Query(description="The share to report on, and never show.")] = None,
    target: Annotated[float | None, Query(description="The agreement for a cascade of judges.")] = None,
    only_run: Annotated[
        list[str] | None, Query(description="A run that counts, where no other does.")
    ] = None,
    kind: Annotated[str | None, Query(description=f"List only these items: {', '.join(KINDS)}.")] = None,
    offset: Annotated[int, Query(description="Of the first disagreement that is listed.")] = 0,
    limit: Annotated[int, Query(description="How many disagreements are listed.")] = USUAL_ITEMS,
    against: Annotated[str | None, Query(description="official: a judge as a benchmark's own.")] = None,
    table: Annotated[str | None, Query(description="The id of a score table to correlate.")] = None,
) -> ReportQuery:
    return ReportQuery(
        *(pool, judge, voters, turn, category, benchmark, reference, top, complete_rows),
        aliases=read_aliases(alias or ()),
        margin=margin,
        runs=run or (),
        only_runs=only_run or (),
        then=then,
        model=model,
        holdout=holdout,
        target=target,
        kind=kind,
        offset=offset,
        limit=limit,
        against=against,
        table=table,
    )


def _query(
    request: Request, caller: CallerDep, query: Annotated[ReportQuery, Depends(report_query)]
) -> ReportQuery:
    if "scores" in request.query_params:
        raise InputError(
            "A request cannot name a file on the server. POST the table to /reports/correlation."
        )
    return replace(query, private=caller.can("run"))


QueryDep = Annotated[ReportQuery, Depends(_query)]


def _schema(name: str) -> type:
    """The fields of every finding, and the figures that this report's function says that it returns."""
    figures = get_args(get_type_hints(REPORTS[name])["return"])
    return new_class(f"{name.title()}Report", (FindingJson, *figures))


SCHEMAS = {name: _schema(name) for name in REPORTS}


def _getter(name: str) -> Callable[..., Any]:
    def get(query: QueryDep, service: ServiceDep, request: Request, form: Format = "json") -> Any:
        return get_report(name, query, service, request, form)

    return get


for _name, _build in REPORTS.items():
    router.get(
        f"/reports/{_name}",
        name=f"{_name}_report",
        description=_build.__doc__,
        responses=gives(SCHEMAS[_name]),
    )(_getter(_name))


@router.get("/reports/{name}", responses=gives(FindingJson))
def get_report(
    name: str, query: QueryDep, service: ServiceDep, request: Request, form: Format = "json"
) -> Any:
    """Any of the reports above, by its name."""
    return answer(build_report(service, name, query), request, form)


@router.post(
    "/reports/correlation",
    dependencies=[Depends(needs("run"))],
    openapi_extra=UPLOAD_BODY,
    responses=gives(SCHEMAS["correlation"]),
)
def correlate_table(
    upload: Upload, query: QueryDep, service: ServiceDep, request: Request, form: Format = "json"
) -> Any:
    """Check the columns of a score table against the arena, or against one of them. Nothing is stored."""
    if upload.fields:
        raise InputError("Send the options as query parameters, and only the file in the form.")
    table = read_score_table(upload.path, upload.name)
    return answer(correlation_report(service, query, table, upload.name), request, form)


@router.post(
    "/score-tables", status_code=201, dependencies=[Depends(needs("run"))], openapi_extra=UPLOAD_BODY
)
def upload_score_table(upload: Upload, service: ServiceDep) -> KeptTable:
    """Keep a score table, for GET /reports/correlation?table=ID."""
    return keep_table(service, upload.path, upload.name)


@router.get("/score-tables", dependencies=[Depends(needs("run"))])
def score_tables(service: ServiceDep) -> dict[str, list[KeptTable]]:
    """The kept score `tables`, newest first."""
    return {"tables": kept_tables(service)}


@router.delete("/score-tables/{table_id}", status_code=204, dependencies=[Depends(needs("admin"))])
def delete_score_table(table_id: str, service: ServiceDep) -> None:
    """Delete a kept score table. Needs an admin key."""
    delete_table(service, table_id)


@router.post("/reports/judge", dependencies=[Depends(needs("run"))], responses=gives(SCHEMAS["judge"]))
def audit(body: AuditRequest, service: ServiceDep, request: Request, form: Format = "json") -> Any:
    """Audit a judge, which spends money. If `complete` is false, the same request goes on from there."""
    query = ReportQuery(judge=body.judge, benchmark=body.benchmark, against=body.against, private=True)
    return answer(try_judge(service, query, False, limit=body.limit, budget=body.budget), request, form)
