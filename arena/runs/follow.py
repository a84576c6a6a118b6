"""Starts runs from a command or from Python, and waits for them."""

import logging
import time
from collections.abc import Callable, Sequence

from arena.errors import StoreUnavailable
from arena.runs import queries, roster, summary
from arena.runs.planning.plan import Plan
from arena.runs.start import start_runs
from arena.runs.views import RunView, run_view
from arena.service import Service
from arena.store.runs import ACTIVE, Run

log = logging.getLogger("arena.runs")
Progress = Callable[[list[RunView]], None]
POLL_SECONDS = 0.1
REPORT_SECONDS = 0.5


def run_to_end(
    service: Service, plans: list[Plan], budget: float | None = None, progress: Progress | None = None
) -> list[RunView]:
    """The work is done here, unless `arena worker` processes are up and can do it. Ctrl-C cancels it.

    Empties `plans`, so that a large run's questions do not stay in memory while it lasts.
    """
    if all(plan.results for plan in plans):
        return [run_view(service, run) for run in start_runs(service, plans)]
    from arena.runs.worker import Worker

    runs: Sequence[Run] = ()
    try:
        with Worker(service, "command") as worker:
            calls_models = any(plan.run.identities for plan in plans)
            shared = calls_models and roster.workers_can_take(service, (plan.run for plan in plans))
            runs = start_runs(service, plans, roster.SHARED_QUEUE if shared else worker.queue, budget)
            plans.clear()
            worker.watched.update(run.id for run in runs)
            try:
                runs = _wait(service, runs, progress, lambda: worker.outage)
            except KeyboardInterrupt:
                log.warning("Stopping once the calls in flight are stored. Press Ctrl-C again to drop them.")
                for run in runs:
                    summary.halt(service, run.id, "cancelled", "It was interrupted.")
                raise
    except KeyboardInterrupt:
        for run in runs:
            summary.finish(service, run.id)
        raise
    return [run_view(service, run) for run in runs]


def _wait(
    service: Service,
    runs: Sequence[Run],
    progress: Progress | None,
    outage: Callable[[], StoreUnavailable | None],
) -> Sequence[Run]:
    next_report, last_read = 0.0, time.monotonic()
    while any(run.status in ACTIVE for run in runs):
        if error := outage():
            raise StoreUnavailable(f"{error} Run the same command again to go on.")
        try:
            if progress and (began := time.monotonic()) >= next_report:
                progress([run_view(service, run) for run in runs])
                # Counting a large run takes a while, and must not slow the run itself.
                next_report = began + max(REPORT_SECONDS, 40 * (time.monotonic() - began))
            time.sleep(POLL_SECONDS)
            runs = [queries.get_run(service, run.id) if run.status in ACTIVE else run for run in runs]
            last_read = time.monotonic()
        except StoreUnavailable:
            if time.monotonic() - last_read > service.settings.runs.database_patience:
                raise
            time.sleep(REPORT_SECONDS)
    return runs
