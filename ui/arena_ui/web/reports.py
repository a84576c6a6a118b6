"""The Reports and Judges pages. An address has the parameters of GET /reports/NAME, and `report` for NAME."""

from dataclasses import dataclass, replace
from typing import Any

from fastapi import Request, Response

from arena.access.callers import Caller
from arena.errors import Forbidden, InputError, NotFound
from arena.findings.document import Finding
from arena.reports import choices
from arena.reports.build import build_report
from arena.reports.correlation.kept_tables import delete_table, keep_table, kept_tables, load_table
from arena.reports.query import KINDS, MOST_ITEMS
from arena.reports.sources import choose_pool
from arena.runs.queries import named, version_of
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.votes.boards import usual_pool
from arena.votes.counts import pools
from arena.wording import typed_number
from arena_benchmarks.errors import unknown
from arena_ui.api.deps import CallerDep, ServiceDep
from arena_ui.api.reports import report_query
from arena_ui.web.address import read, takes
from arena_ui.web.forms import Sent
from arena_ui.web.frame import go, link, page, page_router, query_of

router = page_router()
Asked = dict[str, list[str]]
MORE_RUNS = 300  # offered beside those that count


@dataclass(frozen=True, slots=True)
class View:
    path: str
    report: str
    question: str
    tab: str
    parameters: tuple[str, ...]  # that it reads. The first is its subject, whose change resets the filters
    against: str | None = None

    @property
    def address(self) -> Asked:
        return {"report": [self.report]} | ({"against": [self.against]} if self.against else {})


_RUNS = ("only_run", "run", "alias")
VIEWS = [
    View("/reports", "panorama", "Which model is best overall?", "Best overall", ("pool", *_RUNS)),
    View("/reports", "cost", "What does quality cost?", "Cost", ("pool", "margin", *_RUNS)),
    View(
        "/reports",
        "cascade",
        "Can cheap models go first?",
        "Cascades",
        ("benchmark", "then", "margin", "only_run"),
    ),
    View("/reports", "history", "How has a model changed?", "History", ("model", "benchmark", "only_run")),
    View(
        "/reports",
        "correlation",
        "Does a benchmark rank models as people do?",
        "Correlation",
        ("pool", "reference", "benchmark", "top", "complete_rows", "table", *_RUNS),
    ),
    View("/reports", "soundness", "Is a benchmark itself sound?", "Soundness", ("benchmark", *_RUNS)),
    View(
        "/judges",
        "agreement",
        "Does a judge agree with people?",
        "Agreement with people",
        ("pool", "judge", "category", "turn", "voters", "holdout", "target", "kind", "offset", "limit"),
    ),
    View("/judges", "judge", "Can a judge be fooled?", "Audits", ("judge", "benchmark")),
    View(
        "/judges",
        "judge",
        "Can a judge stand in for a benchmark's own?",
        "Stand-ins",
        ("judge", "benchmark"),
        against="official",
    ),
]
_CARRIED = ("pool", "alias")  # from one question to the next
_TYPED = {"margin": "the margin", "holdout": "the share held out", "target": "the target"}


@router.get("/reports", dependencies=[takes(report_query)])
@router.get("/judges", dependencies=[takes(report_query)])
def show(request: Request, service: ServiceDep, caller: CallerDep, report: str = "") -> Response:
    view = _view(request.url.path, report, query_of(request))
    asked = {name: values for name, values in query_of(request).items() if name not in view.address}
    if "pool" not in view.parameters:  # every report takes one, as over REST
        choose_pool(service, asked.pop("pool", [None])[-1])
    elif "pool" not in asked:  # which is the usual one changes, and a link must not
        asked["pool"] = [(choices.judged_pool if view.path == "/judges" else usual_pool)(service)]
    found = error = None
    try:
        if ignored := next((name for name in asked if name not in view.parameters), None):
            raise InputError(f"This report does not go by {ignored}. It takes: {', '.join(view.parameters)}.")
        asked |= {name: [_number(name, asked[name][-1])] for name in _TYPED if name in asked}
        if (view.path, view.address | asked) != (request.url.path, query_of(request)):
            return go(view.path, view.address | asked)
        query = replace(read(report_query, asked), against=view.against, private=caller.can("run"))
        found = build_report(service, view.report, query)
        if view.report == "history" and not query.model and found.figures["model"]:
            return go(view.path, view.address | asked, model=found.figures["model"])
    except InputError as problem:
        error = problem
    return page(
        request,
        f"{view.path[1:]}.html",
        error,
        view=view,
        report=found,
        tabs=_tabs(view, asked),
        file=asked | {"against": view.against},
        **_choices(service, view, asked, found, caller),
    )


@router.post("/reports")
def keep(service: ServiceDep, caller: CallerDep, form: Sent) -> Response:
    """Takes a table of scores, or deletes one."""
    view = {"report": "correlation", "pool": form.text("pool")}
    if form.text("action") == "delete":
        if not caller.can("admin"):
            raise Forbidden("Deleting a table needs an admin key.")
        delete_table(service, form.needed("table"))
        return go("/reports", view)
    path = form.together("file")
    return go("/reports", view, table=keep_table(service, path, path.name)["id"])


def _view(path: str, report: str, given: Asked) -> View:
    if not report:  # /reports?pool=NAME has always been the agreement report
        report = "agreement" if path == "/judges" or list(given) == ["pool"] else "panorama"
    if not (views := [view for view in VIEWS if view.report == report]):
        raise NotFound(unknown("report", report, {view.report for view in VIEWS}))
    return next((view for view in views if view.against and [view.against] == given.get("against")), views[0])


def _number(name: str, text: str) -> str:
    """As REST takes it. A share may be typed as a percentage."""
    value = typed_number(text, _TYPED[name]) or 0
    is_percent = name != "margin" and value < 100 and (value > 1 or text.endswith("%"))
    return f"{value / 100 if is_percent else value:g}"


def _tabs(view: View, asked: Asked) -> dict[str, str]:
    tabs = {
        one.tab: link(one.path, one.address | {n: asked.get(n) for n in _CARRIED if n in one.parameters})
        for one in VIEWS
        if one.path == view.path
    }
    return tabs | ({"Our own raters": "/studies"} if view.path == "/reports" else {})


def _choices(
    service: Service, view: View, asked: Asked, found: Finding[Any] | None, caller: Caller
) -> dict[str, Any]:
    known = {pool.name: pool for pool in pools(service)}
    values: dict[str, Any] = {"pools": list(dict.fromkeys([LIVE_POOL, *known]))}
    if view.report == "agreement":
        pool = known.get(asked["pool"][-1])
        is_shown = pool and (found or caller.can("run"))
        categories = choices.categories(service, asked["pool"][-1]) if is_shown else []
        judges = list(pool.judges) if pool else []
        return values | {"judges": judges, "categories": categories, "kinds": KINDS, "most_items": MOST_ITEMS}
    if view.report == "judge":
        tried = choices.stood_in(service) if view.against else choices.audited(service)
        return values | {
            "judges": sorted({one for one, _ in tried}),
            "benchmarks": sorted({one for _, one in tried}),
        }
    if view.report == "correlation" and caller.can("run"):
        values["tables"] = {one["id"]: f"{one['name']}@{one['id'][:4]}" for one in kept_tables(service)}
        if (table := asked.get("table", [""])[-1]) in values["tables"]:
            return values | {"benchmarks": [column.name for column in load_table(service, table)[0]]}
    runs = choices.complete_runs(service)
    counted = {run["id"] for run in found.covers["runs"]} if found else set()
    if view.report == "history":
        values["models"] = sorted({run.model for run in runs})
        runs = named(runs, asked.get("model", [""])[-1], version_of) if found else []
    values["benchmarks"] = sorted({run.benchmark for run in runs})
    if view.report == "cascade" and found:
        runs = [run for run in runs if run.benchmark == found.figures["benchmark"]]
        values["models"] = sorted({run.model for run in runs})
    # The list of runs needs a key, so a visitor chooses among those that the report names.
    more = MORE_RUNS * caller.can("run")
    return values | {"runs": choices.by_benchmark(runs, counted, more), "counted": counted}
