"""The reports by name. None of these calls a model."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from arena.access.rights import check_visitors_pool
from arena.errors import NotFound, RateLimited
from arena.findings.document import Finding
from arena.reports.agreement.report import agreement_report
from arena.reports.audit.report import judge_report
from arena.reports.cascade.report import cascade_report
from arena.reports.correlation.report import correlation_report
from arena.reports.cost.report import cost_report
from arena.reports.history import history_report
from arena.reports.panorama import panorama_report
from arena.reports.query import ReportQuery
from arena.reports.soundness import soundness_report
from arena.reports.stand_in import stand_in_report
from arena.service import Service
from arena_benchmarks.errors import unknown

REPORTS: dict[str, Callable[[Service, ReportQuery], Finding[Any]]] = {
    "agreement": agreement_report,
    "judge": judge_report,
    "correlation": correlation_report,
    "cost": cost_report,
    "cascade": cascade_report,
    "panorama": panorama_report,
    "soundness": soundness_report,
    "history": history_report,
}
PATIENCE = 15  # seconds
# A report can take seconds of CPU, and anyone may ask for one. Those who wait hold the server's threads.
_one_visitor = {name: threading.Lock() for name in REPORTS}
_room = threading.Semaphore(16)


def build_report(service: Service, name: str, query: ReportQuery) -> Finding[Any]:
    if name not in REPORTS:
        raise NotFound(unknown("report", name, REPORTS))
    build = stand_in_report if name == "judge" and query.against else REPORTS[name]
    if query.private:
        return build(service, query)
    check_visitors_pool(service.store, query.pool, query.voters)
    with ExitStack() as held:
        for turn, patience in ((_room, 0), (_one_visitor[name], PATIENCE)):
            if not turn.acquire(timeout=patience):
                raise RateLimited("Other visitors' reports are being made. Try again in a moment.")
            held.callback(turn.release)
        return build(service, query)
