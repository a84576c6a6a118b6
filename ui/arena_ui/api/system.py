"""Routes about the service itself."""

from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from arena import health
from arena_ui.api.deps import ServiceDep

router = APIRouter(tags=["service"])
root = APIRouter(tags=["service"])


@router.get("/models")
def list_models(service: ServiceDep) -> dict[str, Any]:
    """The configured models, by the names that other requests use."""
    models = service.models
    shown = {"provider", "price"}  # never an address, a path or a key's variable
    return {
        "models": [
            {"name": name} | models.get(name).settings.model_dump(include=shown) for name in models.names()
        ],
        "default_judge": models.default_judge(),
    }


@root.get("/healthz")
def check_health(service: ServiceDep) -> dict[str, str]:
    """200 when the database answers, else 503."""
    health.ping(service)
    return {"status": "ok"}


@root.get("/metrics", response_class=Response)
def read_metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
