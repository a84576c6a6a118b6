"""The Import page. A file is sent twice: to show what was understood, and then to be stored."""

from pathlib import Path
from typing import Any, Literal

from fastapi import Depends, Request, Response

from arena.access.callers import Caller
from arena.access.rights import check_study_upload
from arena.errors import EXPECTED
from arena.jobs.steering import refuse_lifting_caps
from arena.runs import archive, item_sets
from arena.runs.planning.estimate import estimate
from arena.runs.planning.logs import plan_logs
from arena.runs.planning.plan import Plan
from arena.runs.planning.preview import preview_questions, preview_run
from arena.runs.planning.recorded import plan_answers, plan_judgments
from arena.runs.planning.request import RunRequest, settings_of
from arena.runs.sources import find
from arena.runs.start import as_job, start_runs
from arena.service import Service
from arena.votes.importing import Target, import_votes
from arena.votes.label_import import store_labels
from arena.votes.pools import list_pools
from arena.votes.preview import preview_labels, preview_votes
from arena_benchmarks import catalogue
from arena_benchmarks.records import Options
from arena_ui.api.deps import CallerDep, ServiceDep, needs
from arena_ui.web.address import takes
from arena_ui.web.forms import Sent, SentForm
from arena_ui.web.frame import go, page, page_router

router = page_router()
router.dependencies.append(Depends(needs("run")))
Kind = Literal["votes", "labels", "questions", "answers", "judgments", "log", "run"]
_JUDGED = ("alpaca-eval", "arena-hard", "mt-bench", "wildbench")  # whose tools' judgments can be read


def _fields(pool: str, judge: str, benchmark: str, model: str) -> None:
    """An address may fill these in."""


@router.get("/import", dependencies=[takes(_fields)])
def show(request: Request, service: ServiceDep, kind: Kind = "votes") -> Response:
    return page(request, "imports.html", **_choices(service, kind))


@router.post("/import")
def take(
    request: Request, service: ServiceDep, caller: CallerDep, form: Sent, kind: Kind = "votes"
) -> Response:
    is_sure = form.text("action") == "confirm"
    try:
        path = form.together("file", several=kind in ("answers", "judgments", "log"))
        if kind in ("votes", "labels"):
            values = _votes(service, caller, kind, form, path, is_sure)
        elif kind == "questions" and is_sure:
            return go("/runs/new", benchmark=item_sets.upload(service, path, path.name).id)
        elif kind == "questions":
            values = {"questions": preview_questions(path, path.name)}
        else:
            values = _runs(service, kind, form, path, is_sure)
    except EXPECTED as error:
        return page(request, "imports.html", error, typed=form.data, **_choices(service, kind))
    return page(request, "imports.html", typed=form.data, **values, **_choices(service, kind))


def _votes(
    service: Service, caller: Caller, kind: Kind, form: SentForm, path: Path, is_sure: bool
) -> dict[str, Any]:
    pool, human, clean = form.needed("pool"), bool(form.text("human")), bool(form.text("clean"))
    target = Target(pool, form.text("judge"), human, clean)
    target.permit(caller)
    check_study_upload(service.store, caller, pool, target.judge)
    if is_sure:
        return {"stored": (store_labels if kind == "labels" else import_votes)(service, path, target)}
    return {"preview": (preview_labels if kind == "labels" else preview_votes)(service, path, target)}


def _runs(service: Service, kind: Kind, form: SentForm, path: Path, is_sure: bool) -> dict[str, Any]:
    if kind == "run" and is_sure:
        return {"runs": archive.import_run(service, path)["runs"]}
    if kind == "run":
        return {"planned": [preview_run(service, *archive.plan_import(service, path))]}
    plans, budget = _plans(service, kind, form, path), form.budget()
    if kind == "answers" and not form.text("budget"):
        refuse_lifting_caps(service, [as_job(service, plan) for plan in plans])
    if is_sure:
        return {"runs": start_runs(service, plans, budget)}
    is_paid = kind == "answers" and plans[0].run.identities
    cost = estimate(service, plans, budget) if is_paid else None
    return {"planned": [preview_run(service, plan) for plan in plans], "cost": cost, "budget": budget}


def _plans(service: Service, kind: Kind, form: SentForm, path: Path) -> list[Plan]:
    if kind == "log":
        return plan_logs(service, path, form.text("model"), form.text("metric"))
    name, baselines = form.needed("benchmark"), form.texts("baseline")
    settings = settings_of((form.text("settings") or "").split())
    if kind == "judgments":
        options = Options(judges=form.texts("judge"), baselines=baselines, settings=settings)
        find(service, name, options, local=False)  # which refuses a setting that names a file here
        return plan_judgments(service, name, path, form.text("model"), options)
    asked = RunRequest.of(
        models=(model := form.needed("model")),
        judge=form.texts("judge"),
        baseline=baselines,
        settings=settings,
        limit=form.whole("limit"),
        **{field: form.text(field) for field in ("rule", "extractor")},
    )
    return [plan_answers(service, name, path, model, asked.options(), local=False)]


def _choices(service: Service, kind: Kind) -> dict[str, Any]:
    values: dict[str, Any] = {"kind": kind, "pools": list_pools(service)["pools"], "benchmarks": _JUDGED}
    if kind == "answers":
        uploads = item_sets.uploaded(service)
        own = {one.id: item_sets.label_of(one, uploads) for one in uploads}
        values["benchmarks"] = own | {name: name for name in catalogue.names()}
        values["models"] = service.models.names()
        values["judges"] = [*service.settings.judges, *values["models"]]
    return values
