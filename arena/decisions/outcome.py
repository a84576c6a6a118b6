"""From a request for runs to what it gives back: the runs, and what they decide."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, overload

from arena.decisions.compare import compare
from arena.decisions.contest import Contest, contests_of
from arena.decisions.gate import Gate, gate
from arena.decisions.layout import comparison_finding
from arena.decisions.leader import leader
from arena.decisions.plan import enter, plan_decision
from arena.decisions.race import RaceResult, race
from arena.errors import InputError, NotFound
from arena.findings.document import Finding, covering
from arena.jobs.follow import do_jobs
from arena.jobs.work import JobPlan
from arena.runs.planning.estimate import Estimates, estimate
from arena.runs.planning.plan import plan_runs
from arena.runs.planning.request import RunRequest
from arena.runs.protocol import mismatch_warnings
from arena.runs.queries import get_run
from arena.runs.start import as_job, run_to_end, views_of
from arena.runs.views import RunView
from arena.service import Service
from arena.store.jobs import Job
from arena.store.runs import Run

MAY_STOP = "This is the cost of every question. It stops once it has decided, often after a few hundred."


class Runs(list[RunView]):
    """The runs, as a list. A text indexes the other fields of `arena run --json`, such as "decision"."""

    def __init__(self, runs: Sequence[RunView] = (), fields: dict[str, Any] | None = None) -> None:
        super().__init__(runs)
        self.fields = fields or {}

    @overload
    def __getitem__(self, key: SupportsIndex) -> RunView: ...
    @overload
    def __getitem__(self, key: slice) -> list[RunView]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: Any) -> Any:
        return self.fields[key] if isinstance(key, str) else super().__getitem__(key)


@dataclass
class Outcome:
    runs: list[RunView]
    warnings: list[str] = field(default_factory=list)
    finding: Finding[Any] | None = None

    def as_list(self) -> Runs:
        return Runs(self.runs, self.as_json())

    def as_json(self) -> dict[str, Any]:
        whole: dict[str, Any] = {"runs": self.runs, "warnings": self.warnings}
        if (found := self.finding) is None:
            return whole
        if found.name == "comparison":
            return whole | {"decision": found.figures["decision"], "comparison": found.figures}
        if found.name == "leader":
            named = {name: found.figures[name] for name in ("winner", "contenders")}
            return whole | named | {"leader": found.as_json()}
        return whole | dict(found.as_json())


def plan_request(service: Service, request: RunRequest, local: bool) -> list[JobPlan]:
    if request.until_decided:
        return [plan_decision(service, request, local)]
    return [as_job(service, plan) for plan in plan_runs(service, request, local)]


def estimate_request(service: Service, request: RunRequest, local: bool) -> Estimates:
    if not request.until_decided:
        return estimate(service, plan_runs(service, request, local), request.budget)
    found = estimate(
        service, [plan for one in enter(service, request, local) for plan in one.plans], request.budget
    )
    found["estimates"][0]["warnings"].append(MAY_STOP)
    return found


def carry_out(
    service: Service, request: RunRequest, progress: Callable[[list[RunView]], None] | None = None
) -> Outcome:
    """For a caller on this machine, who waits."""
    if not request.until_decided:
        runs = run_to_end(service, plan_runs(service, request, local=True), request.budget, progress)
        return of_runs(service, runs, request.margin)
    watch = (lambda jobs: progress(views_of(service, jobs))) if progress else None
    return of_job(service, do_jobs(service, plan_request(service, request, True), request.budget, watch)[0])


def of_runs(service: Service, runs: list[RunView], margin: float = 0.0) -> Outcome:
    """Complete runs of one benchmark are compared, or have their leader named."""
    stored = [get_run(service, run["id"]) for run in runs]
    has_templates = len({run["template"] for run in runs}) > 1
    found = Outcome(runs, [] if has_templates else mismatch_warnings(stored))
    is_field = len(runs) > 1 and len({run["benchmark"] for run in runs}) == 1 and stored[0].source == "asked"
    if is_field and all(run["status"] == "done" and run["n"] for run in runs):
        try:
            if len(runs) == 2:
                found.finding = comparison_finding(compare(service, stored[0], stored[1], margin=margin))
            elif not has_templates:
                found.finding = leader(service, stored, margin)
        except InputError as error:  # the runs themselves are done, and must still be shown
            found.warnings.append(str(error))
    return found


def of_job(service: Service, job: Job) -> Outcome:
    return Outcome(views_of(service, [job]), finding=decision_of(service, job))


def decision_of(service: Service, job: Job) -> Finding[Gate] | Finding[RaceResult]:
    """While the job goes, too."""
    if job.kind != "decision":
        raise NotFound(f"Job {job.id} is no decision or check.")
    contests = contests_of(service, job)
    first = contests[0]
    found = race(service, job, first, first.race) if first.race else gate(service, job, contests)
    found.covers["runs"] = covering(runs=_runs_behind(service, contests))["runs"]
    own = (warning for run in views_of(service, [job]) for warning in run["warnings"])
    found.warnings = list(dict.fromkeys([*found.warnings, *own]))
    return found


def _runs_behind(service: Service, contests: Sequence[Contest]) -> Iterator[Run]:
    for run_id in (run_id for contest in contests for run_id in contest.entry["runs"].values()):
        with suppress(NotFound):  # the decision stands without a run that was deleted since
            yield get_run(service, run_id)
