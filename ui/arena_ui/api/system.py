"""Routes about the service itself."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from typing_extensions import TypedDict

from arena import health
from arena.settings.models import Price
from arena_ui.api.deps import ServiceDep

router = APIRouter(tags=["service"])
root = APIRouter(tags=["service"])


class ListedModel(TypedDict):
    """Never an address, a path or a key's variable."""

    name: str
    provider: str
    price: Price | None


class ModelList(TypedDict):
    models: list[ListedModel]
    default_judge: str | None


class Health(TypedDict):
    status: str


@router.get("/models")
def list_models(service: ServiceDep) -> ModelList:
    """The configured models, by the names that other requests use."""
    models = service.models
    found = {name: models.get(name).settings for name in models.names()}
    listed = [ListedModel(name=name, provider=one.provider, price=one.price) for name, one in found.items()]
    return ModelList(models=listed, default_judge=models.default_judge())


@root.get("/healthz")
def check_health(service: ServiceDep) -> Health:
    """200 when the database answers, else 503."""
    health.ping(service)
    return {"status": "ok"}


@root.get("/metrics", response_class=PlainTextResponse)
def read_metrics(request: Request) -> Response:
    """Prometheus metrics."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_LATEST)
