"""Routes that manage what is stored: tags, deletion, and a run's export and import."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from arena.runs import archive, deletion, queries
from arena.runs.listing import tag_run
from arena.runs.views import RunView, run_view
from arena.studies import deletion as studies
from arena_ui.api.deps import UPLOAD_BODY, ServiceDep, Upload, needs
from arena_ui.api.unknown_parameters import refuse_unknown
from arena_ui.report.rest import written_file

router = APIRouter(dependencies=[Depends(needs("run"))])
ADMIN = [Depends(needs("admin")), Depends(refuse_unknown)]
Preview = Annotated[bool, Query(description="Only say what would go, and what depends on it.")]


class Tagging(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tags: list[str] = Field([], max_length=100, description="To add.")
    remove: list[str] = Field([], max_length=100, description="Tags to take off.")
    note: str | None = Field(None, description="An empty one removes the note.")


_FILE = {"type": "string", "format": "binary"}


@router.post("/runs/{run_id}/tags")
def tag(run_id: str, body: Tagging, service: ServiceDep) -> RunView:
    """Change a run's tags or its note."""
    return run_view(service, tag_run(service, run_id, body.tags, body.remove, body.note))


@router.get("/runs/{run_id}/export", responses={200: {"content": {"application/json": {"schema": _FILE}}}})
def export_run(run_id: str, service: ServiceDep) -> Response:
    """The whole run as one file, for POST /runs/import. It holds no key."""
    run = queries.get_run(service, run_id)
    return written_file(["run", run.id], "json", lambda path: archive.export_run(service, run, path))


@router.post("/runs/import", status_code=201, openapi_extra=UPLOAD_BODY)
def import_run(file: Upload, service: ServiceDep) -> archive.Imported:
    """Load an exported run. No model is called."""
    return archive.import_run(service, file.path, file.name)


@router.delete("/runs/{run_id}", dependencies=ADMIN)
def delete_run(
    run_id: str,
    service: ServiceDep,
    also: Annotated[list[str] | None, Query(description="More runs, to go with it or not at all.")] = None,
    preview: Preview = False,
) -> deletion.Deletion:
    """Delete a run and its job. What it spent stays counted. Needs an admin key."""
    return deletion.delete_runs(service, [run_id, *(also or ())], preview=preview)


@router.delete("/question-sets/{name}", dependencies=ADMIN)
def delete_questions(name: str, service: ServiceDep, preview: Preview = False) -> deletion.Deletion:
    """Delete one version of a question set, by its id, name or name@3f2a. Needs an admin key."""
    return deletion.delete_questions(service, name, preview=preview)


@router.delete("/pools/{pool:path}", dependencies=ADMIN)
def delete_votes(
    pool: str,
    service: ServiceDep,
    judge: Annotated[str | None, Query(description="Only this judge's verdicts.")] = None,
    import_id: Annotated[str | None, Query(alias="import", description="Only this import.")] = None,
    preview: Preview = False,
) -> deletion.PoolDeletion:
    """Delete a pool, or a part of it. Needs an admin key."""
    return deletion.delete_votes(service, pool, judge, import_id, preview=preview)


@router.delete("/studies/{name}", dependencies=ADMIN)
def delete_study(name: str, service: ServiceDep, preview: Preview = False) -> studies.StudyDeletion:
    """Delete a study with its answers and votes, and end its raters' links. Needs an admin key."""
    return studies.delete_study(service, name, preview=preview)
