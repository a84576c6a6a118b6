"""Turns a request for a decision into one job, with its runs and its drawn order. No call is made."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import AliasChoices, Field
from sqlalchemy import insert
from sqlmodel import Session

from arena.decisions import conclusion
from arena.decisions.contest import Entry
from arena.decisions.pairing import stored_scores
from arena.errors import InputError, NotFound
from arena.jobs.work import JobPlan
from arena.runs import protocol, queries
from arena.runs.planning.plan import Plan, plan_runs
from arena.runs.planning.request import Names, RunRequest
from arena.runs.start import repeated, store_run
from arena.service import Service
from arena.store.encoding import digest
from arena.store.jobs import Job, Step
from arena.store.runs import Run
from arena_benchmarks.errors import first_few

NO_BATCH = "A batch is answered all at once, so it cannot stop early."


class CheckRequest(RunRequest):
    """Whether one model is no worse than a baseline, on a benchmark or on each of a suite."""

    kind: Literal["check"] = "check"  # type: ignore[assignment]
    models: Names = Field(min_length=1, max_length=1, validation_alias=AliasChoices("model", "models"))
    against: str = Field(min_length=1, max_length=200, description="A run's id, a tag or a model.")
    until_decided: Literal[True] = True


@dataclass
class Entrants:
    """Of one benchmark."""

    plans: list[Plan]
    stored: Run | None = None  # the baseline, where it is not asked
    given: dict[str, float] = field(default_factory=dict)  # its scores

    @property
    def positions(self) -> list[int]:
        items = self.plans[0].items
        return [at for at, item in enumerate(items) if not self.stored or item.id in self.given]


def enter(service: Service, request: RunRequest, local: bool) -> list[Entrants]:
    if request.batch:
        raise InputError(f"{NO_BATCH} Leave out --batch.")
    by_benchmark: dict[tuple[str, str], list[Plan]] = defaultdict(list)
    for plan in plan_runs(service, request, local):
        by_benchmark[plan.run.benchmark, plan.run.set_id].append(plan)
    fields = [Entrants(plans) for plans in by_benchmark.values()]
    size = len(fields[0].plans)
    if isinstance(request, CheckRequest):
        if size > 1:
            raise InputError("A check takes one template.")
        _add_baselines(service, request, local, fields)
    elif size < 2:
        raise InputError("--until-decided takes two models or more. `arena check` tests one against a run.")
    elif size > 2 and len(fields) > 1:
        raise InputError("A race of three models or more takes one benchmark, not a suite.")
    called = {name for entrants in fields for plan in entrants.plans for name in plan.run.identities}
    clients = (client for name in called for client in service.models.get(name).involved)
    if batched := sorted({client.name for client in clients if client.settings.batch}):
        raise InputError(f"{NO_BATCH} Set batch = false for {first_few(batched)} in arena.toml.")
    for entrants in fields:
        low, high = queries.benchmark_of(entrants.plans[0].run).scale
        if request.margin >= high - low:
            raise InputError(
                f"{entrants.plans[0].run.benchmark} is scored from {low:g} to {high:g}, so any model is "
                f"within a margin of {request.margin:g} points. Set a smaller one."
            )
    return fields


def _add_baselines(service: Service, request: CheckRequest, local: bool, fields: list[Entrants]) -> None:
    """A model's name means its stored run where that will do, and else the model, which is then asked."""
    name = request.against
    can_ask = name not in request.models and (
        name in service.models.names() or (local and name.startswith(("openai/", "anthropic/")))
    )
    own = {"models": [name], "revision": None, "tags": [], "note": None, "fresh": False}
    asking: list[Plan] = []
    for at, entrants in enumerate(fields):
        planned = entrants.plans[0]
        # A check's own run takes that name or tag, and a repeat of the check would pass against it. Only a
        # model that is asked afresh, with no revision, is meant to be set against its own version.
        is_pinned = bool(planned.run.revision) or not request.fresh
        own_name = is_pinned and name in (planned.run.model, *planned.run.tags)
        itself = queries.version_of(planned.run) if own_name else None
        try:
            stored: Run | None = queries.find_run(service, name, planned.run.benchmark, itself)
        except NotFound:
            if not can_ask:
                raise
            stored = None
        if stored is None or (can_ask and stored.source == "asked" and name not in stored.tags):
            asking = asking or plan_runs(service, request.model_copy(update=own), local)
            run = asking[at].run
            run.created_at = planned.run.created_at - 0.001  # runs are listed in this order, A first
            if stored is None or stored.version != run.version or protocol.differing(stored, run):
                entrants.plans.insert(0, asking[at])
                continue
        entrants.stored, entrants.given = stored, _scores(service, stored, planned)


def _scores(service: Service, stored: Run, planned: Plan) -> dict[str, float]:
    if stored.stopped_early:
        raise InputError(
            f"Run {stored.id} stopped early, where its own scores said so, and is no fair baseline. "
            "Run that model without --until-decided, which reuses its replies."
        )
    scores, edits = stored_scores(service, stored, planned.run, planned.items)
    if differing := conclusion.grading_differences(stored, planned.run, edits):
        raise InputError(
            f"Run {stored.id} was graded with another {' and '.join(differing)}, so a gap would not be the "
            "models'. Grade both alike, or name a configured model with --against."
        )
    if not scores:
        raise InputError(f"Run {stored.id} has a score for none of the questions of {planned.run.benchmark}.")
    return scores


def _entry(entrants: Entrants) -> Entry:
    stored, run, size = entrants.stored, entrants.plans[0].run, len(entrants.positions)
    runs = [*([stored] if stored else []), *(plan.run for plan in entrants.plans)]
    names = conclusion.names(runs)
    few = f"The baseline has a score for only {size:,} of the {run.questions:,} questions of {run.benchmark}."
    return Entry(
        benchmark=run.benchmark,
        runs={name: one.id for name, one in zip(names, runs, strict=True)},
        stored=names[0] if stored else None,
        questions=size,
        scale=list(queries.benchmark_of(run).scale),
        warnings=[few] * (size < run.questions),
    )


def plan_decision(service: Service, request: RunRequest, local: bool) -> JobPlan:
    fields = enter(service, request, local)
    plans = [plan for entrants in fields for plan in entrants.plans]
    entries = [_entry(entrants) for entrants in fields]

    def store_inputs(session: Session, job_id: str) -> None:
        for plan in plans:
            store_run(service, session, plan, job_id)
        session.connection().execute(
            insert(Step).values(job_id=job_id, result={}), _steps(fields, request.seed)
        )

    same = [
        [plan.run.fingerprint for plan in plans],
        [[entrants.stored and entrants.stored.id, entrants.given] for entrants in fields],
        [request.kind, request.margin, request.seed, request.tags, request.note],
    ]
    title = f"Deciding among {first_few(request.models)}"
    if isinstance(request, CheckRequest):
        title = f"Check of {request.models[0]} against {request.against}"
    fingerprint = digest(["decision", same])
    job = Job(
        kind="decision",
        title=f"{title} on {request.suite or entries[0]['benchmark']}",
        fingerprint=fingerprint if request.fresh else repeated(service, fingerprint)[0],
        settings={
            "contests": entries,
            "margin": request.margin,
            "is_check": isinstance(request, CheckRequest),
        },
        identities={name: identity for plan in plans for name, identity in plan.run.identities.items()},
        size=len(entries) * max(entry["questions"] for entry in entries),
    )
    return JobPlan(job, store_inputs, "ignore" if request.fresh else "reuse")


def _steps(fields: Sequence[Entrants], seed: int) -> list[dict[str, object]]:
    """A plain shuffle, for a file may be sorted by subject or by difficulty."""
    steps: list[dict[str, object]] = []
    for index, entrants in enumerate(fields):
        order, items = entrants.positions, entrants.plans[0].items
        random.Random(f"order {seed}").shuffle(order)  # not the stream that --limit drew from
        steps += [
            {
                "position": rank * len(fields) + index,
                "task": {"at": at, "given": entrants.given.get(items[at].id)},
            }
            for rank, at in enumerate(order)
        ]
    return steps
