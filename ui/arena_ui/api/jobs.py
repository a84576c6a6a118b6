"""Routes for jobs of every kind: start, list, watch, cancel and resume."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from arena.errors import InputError
from arena.findings.document import Finding, FindingJson
from arena.job_kinds import AnyRequest, Jobs, describe, plan_jobs, result_of
from arena.jobs import ending
from arena.jobs.start import idempotency, resume_jobs, start_jobs
from arena.jobs.views import JobView, get_job, job_view, list_jobs
from arena.judging.battles import Judging
from arena.runs.views import RunView
from arena.store.jobs import IdempotencyKey
from arena_ui.api.deps import Caller, ServiceDep, needs
from arena_ui.report.rest import Format, answer

router = APIRouter(tags=["jobs"], dependencies=[Depends(needs("run"))])
Offset = Annotated[int, Query(ge=0, le=2**31)]
PageSize = Annotated[int, Query(ge=1, le=1000)]
EVENT_SECONDS = 1.0
EVENT_STREAM: dict[str, Any] = {
    "response_class": StreamingResponse,
    "responses": {200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}},
}


class Page(TypedDict):
    total: int
    next_offset: int | None


class JobPage(Page):
    jobs: list[JobView]


class Resumption(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    budget: float | None = Field(None, ge=0, description="A new cap in USD, on what was spent so far too.")


def page_of(total: int, offset: int, limit: int) -> Page:
    return {"total": total, "next_offset": offset + limit if offset + limit < total else None}


def _once(
    caller: Annotated[Caller, Depends(needs("run"))],
    idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
) -> Callable[[object], IdempotencyKey | None]:
    return lambda request: idempotency(caller.voter, idempotency_key, request) if idempotency_key else None


Once = Annotated[Callable[[object], IdempotencyKey | None], Depends(_once)]


def event_stream(read: Callable[[], JobView | RunView]) -> StreamingResponse:
    read()  # an unknown id is refused before the stream begins

    async def stream() -> AsyncIterator[str]:
        while True:
            view = await run_in_threadpool(read)
            has_ended = view["finished_at"] is not None
            yield f"event: {'end' if has_ended else 'progress'}\ndata: {json.dumps(view)}\n\n"
            if has_ended:
                return
            await asyncio.sleep(EVENT_SECONDS)

    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(stream(), media_type="text/event-stream", headers=headers)


@router.post("/jobs", status_code=202)
def start_job(request: AnyRequest, service: ServiceDep, once: Once) -> Jobs:
    """Start work of any `kind` in the background. A repeated request joins or resumes the earlier job."""
    plans = plan_jobs(service, request, local=False)
    return describe(service, start_jobs(service, plans, request.budget, once=once(request.identity())))


@router.get("/jobs")
def jobs(
    service: ServiceDep,
    kind: str | None = None,
    status: str | None = None,
    offset: Offset = 0,
    limit: PageSize = 50,
) -> JobPage:
    """Jobs, newest first."""
    page, total = list_jobs(service, offset, limit, kind, status)
    return {"jobs": page, **page_of(total, offset, limit)}


@router.get("/jobs/{job_id}")
def one_job(job_id: str, service: ServiceDep) -> JobView:
    """One job, with its progress and what it has spent."""
    return job_view(service, get_job(service, job_id))


@router.get("/jobs/{job_id}/events", **EVENT_STREAM)
def job_events(job_id: str, service: ServiceDep) -> StreamingResponse:
    """Server-sent events, each holding the job: `progress` every second, then one `end`."""
    return event_stream(lambda: one_job(job_id, service))


@router.get(
    "/jobs/{job_id}/result", response_model=None, responses={200: {"model": RunView | Judging | FindingJson}}
)
def job_result(job_id: str, service: ServiceDep, request: Request, form: Format = "json") -> object:
    """What the job's own command prints: a run, the counts of verdicts, a decision or a report."""
    result = result_of(service, get_job(service, job_id))
    if form != "json" and not isinstance(result, Finding):
        raise InputError(f"The result of job {job_id} is no report, so it comes as JSON only.")
    return answer(result, request, form) if isinstance(result, Finding) else result


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: str, service: ServiceDep) -> JobView:
    """Stop a job. The calls in flight are still stored."""
    return job_view(service, ending.cancel(service, job_id))


@router.post("/jobs/{job_id}/resume", status_code=202)
def resume_job(job_id: str, service: ServiceDep, request: Resumption | None = None) -> JobView:
    """Go on with a job that stopped short, under its old budget or a new one."""
    (job,) = resume_jobs(service, [get_job(service, job_id)], request.budget if request else None)
    return job_view(service, job)
