"""The Compare page: two runs question by question, or the leader of more. It takes what REST does."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request, Response

from arena.decisions.compare import compare
from arena.decisions.layout import comparison_finding, mark
from arena.decisions.leader import leader
from arena.decisions.pairing import latest_pair
from arena.decisions.side_by_side import Ahead
from arena.errors import InputError
from arena.jobs.steering import pulse
from arena.jobs.views import get_job
from arena.runs import listing, queries, words
from arena.runs.views import run_view
from arena.service import Service
from arena.store.jobs import ACTIVE
from arena.store.runs import Run
from arena.wording import typed_number
from arena_ui.api.deps import ServiceDep, needs
from arena_ui.api.jobs import Offset
from arena_ui.web.frame import go, page, page_router, query_of
from arena_ui.web.jobs import PAGE_SIZE

router = page_router()
router.dependencies.append(Depends(needs("run")))


@router.get("/compare")
def view(
    request: Request,
    service: ServiceDep,
    a: str | None = None,
    b: str | None = None,
    run: Annotated[list[str] | None, Query(max_length=100)] = None,
    rule: str | None = None,
    margin: str | None = None,
    only: Ahead | None = None,
    offset: Offset = 0,
    job: str | None = None,
    said: Literal["repeated"] | None = None,
) -> Response:
    if job:
        return go(f"/jobs/{get_job(service, job).id}")
    named = list(dict.fromkeys([*filter(None, [a, b]), *run])) if run else []
    if 0 < len(named) < 3:
        return go(
            "/compare", query_of(request) | dict(zip("ab", [[one] for one in named], strict=False)), run=None
        )
    known = listing.matching(service, listing.RunFilter(), 0, None)[0]
    shown: dict[str, Any] = {"choices": words.choices(known)}
    try:
        runs = [queries.get_run(service, one) for one in named] if named else _pair(service, known, a, b)
        if not named and runs and [one.id for one in runs] != [a, b]:  # a tag or "the newest" would move on
            return go("/compare", query_of(request), a=runs[0].id, b=runs[1].id)
        shown["runs"] = [run_view(service, one) for one in runs]
        with suppress(InputError):
            shown["rules"] = queries.benchmark_of(runs[0]).rules if len(runs) == 2 else ()
        if any(one.status != "done" for one in runs):
            shown["pulse"] = pulse(service)
        points = typed_number(margin, "the margin") or 0.0
        shown["margin"] = f"{points:g}" if points else None
        if not runs or any(one.status in ACTIVE for one in runs):
            shown["is_going"] = bool(runs)
        elif not named:
            found = compare(
                service, runs[0], runs[1], rule, points, only=only, offset=offset, limit=PAGE_SIZE
            )
            totals = {"a": found["only_a"], "b": found["only_b"], None: found["only_a"] + found["only_b"]}
            shown |= {"report": comparison_finding(found, with_items=False), "found": found, "mark": mark}
            shown["paging"] = (offset, PAGE_SIZE, totals[only])
        elif rule:
            raise InputError("Three runs or more are ranked under the first one's rule. Leave out --rule.")
        else:
            shown["report"] = leader(service, runs, points)
    except InputError as error:
        return page(request, "compare.html", error, **shown)
    return page(request, "compare.html", **shown)


def _pair(service: Service, known: list[Run], a: str | None, b: str | None) -> list[Run]:
    """What is not named is the newest that fits, complete ones first. Empty if nothing does."""
    if not (a and b):
        a, b = (one and queries.find_run(service, one).id for one in (a, b))
        scored = [run for run in known if run.score is not None]
        a, b = latest_pair(sorted(scored, key=lambda run: run.status != "done"), a, b)
    return list(queries.find_pair(service, a, b)) if a and b else []
