"""The Runs pages: the list, one run with what can be done to it, and one item."""

from dataclasses import fields
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request, Response

from arena.errors import Forbidden, InputError
from arena.jobs.start import start_jobs
from arena.jobs.steering import pulse, refuse_lifting_caps, steering
from arena.runs import deletion, listing, queries, words
from arena.runs.items import is_badly_formatted, list_items, open_item
from arena.runs.planning.recorded import plan_rescore, rules_for
from arena.runs.protocol import LABELS, mismatch_warnings, show
from arena.runs.start import as_job
from arena.runs.views import run_view
from arena.service import Service
from arena.store.runs import Run
from arena_benchmarks.files.cells import as_text
from arena_ui.api.deps import CallerDep, ServiceDep, needs
from arena_ui.api.jobs import Offset
from arena_ui.web.address import takes
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import TEMPLATES, go, page, page_router, query_of
from arena_ui.web.jobs import PAGE_SIZE, steer
from arena_ui.web.run_plots import breakdown_plot

router = page_router()
router.dependencies.append(Depends(needs("run")))
TEMPLATES.globals.update(is_badly_formatted=is_badly_formatted, as_text=as_text)
_FILTERS = [one.name for one in fields(listing.RunFilter)]


@router.get("/runs", dependencies=[takes(listing.RunFilter)])
def view(
    request: Request,
    service: ServiceDep,
    run: Annotated[list[str] | None, Query(max_length=1000)] = None,
    item: str | None = None,
    only: str | None = None,
    offset: Offset = 0,
    said: Literal["repeated", "deleted"] | None = None,  # what the action that led here did
) -> Response:
    if run and len(run) == 1:
        found = queries.get_run(service, run[0])
        if item is None:
            return _run_page(request, service, found, only, offset)
        return _item_page(request, service, found, item, only, offset)
    shown: dict[str, Any] = {"pulse": pulse(service), "stock": listing.stock(service)}
    chosen = listing.RunFilter(*map(request.query_params.get, _FILTERS))
    shown["filters"] = chosen.chosen()
    try:
        if run:
            named = [queries.get_run(service, run_id) for run_id in run]
            runs, total = named[offset:][:PAGE_SIZE], len(named)
        else:
            runs, total = listing.matching(service, chosen, offset, PAGE_SIZE)
    except InputError as error:
        return page(request, "runs.html", error, **shown)
    shown |= {"runs": [run_view(service, one) for one in runs], "unlike": mismatch_warnings(runs)}
    return page(request, "runs.html", paging=(offset, PAGE_SIZE, total), **shown)


@router.post("/runs")
def act(
    request: Request,
    service: ServiceDep,
    caller: CallerDep,
    form: Sent,
    run: str,
    only: str | None = None,
    offset: Offset = 0,
) -> Response:
    found, action = queries.get_run(service, run), form.text("action")
    shown: dict[str, Any] = {"typed": form.data, "opened": action}
    if action == "delete" and not caller.can("admin"):
        raise Forbidden("Deleting needs a key with the scope 'admin'.")
    try:
        if action == "tag":
            added = filter(str.strip, (form.text("tags") or "").split(","))
            listing.tag_run(service, run, list(added), form.texts("remove"), form.text("note") or "")
        elif action == "rescore":
            return go("/runs", run=_rescore(service, found, form))
        elif action == "delete" and (confirmed := form.texts("confirmed")):
            deletion.delete_runs(service, confirmed, preview=False)
            return go("/runs", said="deleted")
        elif action == "delete":
            preview = deletion.delete_runs(service, deletion.bound_to(service, found), preview=True)
            return _run_page(request, service, found, only, offset, deleting=preview, **shown)
        else:
            steer(service, found.job, form)
    except InputError as error:
        return _run_page(request, service, found, only, offset, error, **shown)
    return go("/runs", query_of(request), said=None)


def _rescore(service: Service, run: Run, form: SentForm) -> str:
    plan = plan_rescore(service, run, form.text("rule"), form.text("extractor"), local=False)
    job = as_job(service, plan)
    if not form.text("budget"):
        refuse_lifting_caps(service, [job])
    return start_jobs(service, [job], form.budget())[0].id


def _run_page(
    request: Request,
    service: Service,
    run: Run,
    only: str | None,
    offset: int,
    error: InputError | None = None,
    **shown: Any,
) -> Response:
    shown["pulse"] = pulse(service, run.job_id)  # first, so that no change falls between it and the rest
    run = queries.get_run(service, run.id)
    found = run_view(service, run)
    items, total = list_items(service, run, only, offset, PAGE_SIZE)
    return page(
        request,
        "run.html",
        error,
        run=found,
        was_asked=run.source == "asked",
        state=steering(service, run.job),
        plot=breakdown_plot(found),
        rules=rules_for(run),
        models=service.models.names(),
        protocol=[
            (words.title(LABELS.get(key, key)), show(one))
            for key, one in found["protocol"].items()
            if one not in (None, "", [], {})
        ],
        items=items,
        only=only,
        paging=(offset, PAGE_SIZE, total),
        **shown,
    )


def _item_page(
    request: Request, service: Service, run: Run, item_id: str, only: str | None, offset: int
) -> Response:
    """Its neighbours are those in the list that it was opened from."""
    parts, start = open_item(service, run, item_id), max(0, offset - 1)
    ids = [one["id"] for one in list_items(service, run, only, start, PAGE_SIZE + 1 + len(parts))[0]]
    own = [at for at, one in enumerate(ids) if one == item_id]
    sides = {"prev": own[0] - 1, "next": own[-1] + 1} if own else {}
    beside = {
        side: {"item": ids[at], "offset": (start + at) // PAGE_SIZE * PAGE_SIZE or None}
        for side, at in sides.items()
        if 0 <= at < len(ids)
    }
    return page(request, "item.html", run=run_view(service, run), parts=parts, beside=beside)
