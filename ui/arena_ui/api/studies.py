"""Routes for studies. The owner's need the scope `run`, and a rater's the scope `vote`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from arena.findings.document import FindingJson
from arena.reports.study.report import StudyFigures, study_report
from arena.studies import invitations, owning, rating
from arena.studies.planning import StudyRequest, plan_study
from arena_ui.api.deps import Caller, CallerDep, ServiceDep, needs
from arena_ui.report.rest import Format, answer, gives

router = APIRouter(tags=["studies"])
OWNER = [Depends(needs("run"))]
Rater = Annotated[Caller, Depends(needs("vote"))]


class StudyReport(FindingJson, StudyFigures):
    pass


class Raters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    raters: list[str] = Field(description="Their names. One who is invited already gets a new link.")


class Remark(BaseModel):
    comment: str


@router.post("/studies", status_code=202, dependencies=OWNER)
def create_study(
    body: StudyRequest, service: ServiceDep, response: Response, dry_run: bool = False
) -> owning.StudyView:
    """Start making a study's answers; it opens when they are there. A `dry_run` only gives the cost."""
    plan = plan_study(service, body, local=False)
    preview = owning.preview(service, plan)
    if dry_run:
        response.status_code = 200
        return preview
    return {**owning.start(service, plan, body.budget), "estimate": preview["estimate"]}


@router.get("/studies", dependencies=OWNER)
def list_studies(service: ServiceDep) -> owning.Studies:
    """Studies, newest first."""
    return owning.list_studies(service)


@router.get("/studies/{name}", dependencies=OWNER)
def study_status(name: str, service: ServiceDep) -> owning.StudyView:
    """A study's contestants, raters and votes so far."""
    return owning.status(service, name)


@router.post("/studies/{name}/open", dependencies=OWNER)
def open_study(name: str, service: ServiceDep) -> owning.StudyView:
    """Go ahead without the answers that could not be made."""
    return owning.open_study(service, name)


@router.post("/studies/{name}/close", dependencies=OWNER)
def close_study(name: str, service: ServiceDep) -> owning.StudyView:
    """Take no more votes, and show the names."""
    return owning.close(service, name)


@router.post("/studies/{name}/invitations", status_code=201, dependencies=OWNER)
def invite_raters(name: str, body: Raters, service: ServiceDep, request: Request) -> invitations.Invitations:
    """A link and a key for each rater. They are shown only now."""
    return invitations.invite(service, name, body.raters, str(request.base_url))


@router.delete("/studies/{name}/invitations/{rater:path}", dependencies=OWNER)
def revoke_invitation(name: str, rater: str, service: ServiceDep) -> owning.StudyView:
    """End a rater's link and key. Their votes stay."""
    invitations.revoke(service, name, rater)
    return owning.status(service, name)


@router.post("/studies/{name}/next")
def next_pair(name: str, service: ServiceDep, caller: Rater, skipped: bool = False) -> rating.NextPair:
    """The caller's next pair, or 404 when they have none left. Vote at `POST /battles/{id}/vote`."""
    return rating.take(service, caller, name, skipped=skipped)[1]


@router.get("/studies/{name}/progress")
def rater_progress(name: str, service: ServiceDep, caller: Rater) -> rating.Progress:
    """How far the caller has got."""
    return rating.progress(service, caller, name)


@router.post("/studies/{name}/undo")
def undo_vote(name: str, service: ServiceDep, caller: Rater, id: str | None = None) -> rating.NextPair:
    """Take back the caller's latest vote, and give its pair again. With `id`, only if it was on that pair."""
    return rating.undo(service, caller, name, id)


@router.post("/battles/{battle_id}/skip")
def skip_pair(
    battle_id: str, service: ServiceDep, caller: Rater, body: Remark | None = None
) -> rating.Progress:
    """Leave a study's pair to someone else."""
    return rating.skip(service, caller, battle_id, body.comment if body else None)


@router.post("/battles/{battle_id}/comment")
def comment_on_pair(battle_id: str, body: Remark, service: ServiceDep, caller: Rater) -> rating.Progress:
    """Set the caller's comment on a study's pair, before or after the vote."""
    return rating.add_comment(service, caller, battle_id, body.comment)


@router.get("/reports/study", responses=gives(StudyReport))
def report_study(
    name: str, service: ServiceDep, caller: CallerDep, request: Request, form: Format = "json"
) -> Any:
    """Who won a study. Without the scope `run`, only a closed one, and without its raters and texts."""
    return answer(study_report(service, name, private=caller.can("run")), request, form)
