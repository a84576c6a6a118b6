"""Prometheus metrics: this process's requests, and the state of the whole installation."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from starlette.types import Scope

from arena import health
from arena.errors import StoreUnavailable
from arena.service import Service

API_PREFIX = "/api/v1"
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_GAUGES = {
    "workers": "Workers that are alive.",
    "jobs": "Jobs that are waiting or under way.",
    "live_votes": "People's votes on the site.",
    "calls_last_hour": "Model calls stored in the last hour.",
    "usd_last_hour": "What those calls cost, where the price is known.",
}


class Metrics:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._requests = Counter(
            "arena_http_requests", "Requests answered.", ("method", "route", "status"), registry=self.registry
        )
        self._seconds = Histogram(
            "arena_http_request_seconds", "Time until a response starts.", ("route",), registry=self.registry
        )

    def count(self, scope: Scope, status: int, seconds: float) -> str:
        """Returns the route's pattern. A path itself would make a label per id."""
        pattern = getattr(scope.get("route"), "path", "")  # without the prefix that it was included under
        prefix = API_PREFIX if scope["path"].startswith(API_PREFIX) else ""
        route = prefix + pattern if pattern else "other"
        self._requests.labels(
            scope["method"] if scope["method"] in _METHODS else "other", route, status
        ).inc()
        self._seconds.labels(route).observe(seconds)
        return route

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            state = health.state(self._service)
        except StoreUnavailable:
            state = None
        yield GaugeMetricFamily("arena_database_up", "1 when the database answers.", int(state is not None))
        if state is None:
            return
        for name, meaning in _GAUGES.items():
            yield GaugeMetricFamily(f"arena_{name}", meaning, getattr(state, name))
        yield GaugeMetricFamily("arena_shards", "The same as arena_jobs.", state.jobs)
        runs = GaugeMetricFamily("arena_runs", "Runs, by status.", labels=["status"])
        for status, count in state.runs.items():
            runs.add_metric([status], count)
        yield runs
