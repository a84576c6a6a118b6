"""For a form: the request that a stored run stands for, and a request that is probably a slip."""

from typing import Any

from arena.runs import item_sets, sources
from arena.runs.planning.request import RunRequest
from arena.service import Service
from arena.store.runs import Run
from arena.versions import short
from arena_benchmarks import catalogue
from arena_benchmarks.records import Options

_SAME = ("rule", "template", "system", "reasoning", "temperature", "max_tokens", "limit", "extractor")


def request_like(service: Service, run: Run) -> dict[str, Any]:
    """The fields of a RunRequest. Tags and the revision are left out: they name that run, not the next."""
    options = Options(**run.options)
    fields = {name: getattr(options, name) for name in _SAME} | {
        "benchmark": run.benchmark,
        "models": [run.model],
        "judge": list(options.judges),
        "baseline": list(options.baselines),
        "samples": options.samples if options.samples > 1 else None,
        "seed": options.seed or None,
        "settings": dict(options.settings),
    }
    if run.benchmark in catalogue.names():
        return fields
    if run.kind == sources.FAITHFULNESS:
        fields["rule"] = run.kind
    uploads = {(one.name, one.set_id): one.id for one in item_sets.uploaded(service)}
    asked = f"{run.benchmark}@{short(run.set_id)}"  # of a file on the server, only these questions are stored
    return fields | {"benchmark": uploads.get((run.benchmark, run.set_version), asked)}


def judged_despite_answers(service: Service, request: RunRequest, local: bool) -> list[str]:
    """The question files that a rule could score for nothing, but that this request has a judge grade."""
    if not (request.judge or request.baseline):
        return []
    found = (
        sources.find(service, name, request.options(), may_be_file)
        for name, may_be_file in request.benchmarks(service.settings, local)
    )
    return [
        source.name
        for source in found
        if source.kind == sources.OPEN_QUESTIONS
        and any(item.answer is not None for item in source.own_items or ())
    ]
