"""The route that takes other tools' logs."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from arena.runs.planning.logs import store_logs
from arena_ui.api.deps import UPLOAD_BODY, ServiceDep, Upload, needs
from arena_ui.api.runs import Runs

router = APIRouter(tags=["runs"])
Name = Annotated[str | None, Query(max_length=200)]


@router.post("/logs", status_code=201, openapi_extra=UPLOAD_BODY, dependencies=[Depends(needs("run"))])
def upload_log(file: Upload, service: ServiceDep, model: Name = None, metric: Name = None) -> Runs:
    """Make runs from a log of lm-eval, Inspect, HELM, promptfoo or SWE-bench. Zip a log of several files."""
    # Under its own name, which may hold its task, date or model.
    name = file.name.encode()[-250:].decode(errors="ignore") if file.name.strip(".") else "upload"
    path = file.path.rename(file.path.with_name(name))
    model, metric = model or file.fields.get("model"), metric or file.fields.get("metric")
    return {"runs": store_logs(service, path, model, metric)}
