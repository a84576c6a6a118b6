"""Turns a request into runs that are ready to start. Every mistake surfaces here, before any paid call."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from arena.errors import InputError
from arena.models.address import HOSTED, is_known_server
from arena.models.prompting import overruled
from arena.runs import extraction, item_sets, protocol, sources
from arena.runs.judges import models_of, protocol_names, require_model, settle, weak_warnings
from arena.runs.listing import clean_tags
from arena.runs.origin import origin_of
from arena.runs.planning import baselines
from arena.runs.planning.request import RunRequest
from arena.service import Service
from arena.store.encoding import as_json, digest
from arena.store.jobs import new_id
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Item, Options
from arena_benchmarks.retired import retired_on
from arena_judges.chat import Reply

if TYPE_CHECKING:
    from arena.models.client import Client

Replies = Mapping[tuple[str, int], Sequence[Reply]]


@dataclass
class Prepared:
    """A benchmark with its items, judges and baselines settled. Any number of models can be run on it."""

    source: sources.Source
    benchmark: Benchmark
    items: Sequence[Item]
    set_id: str
    judges: list[str]  # by their providers' names, which say more than the user's own
    calls: list[str]  # the judges and baselines that will be called
    asked_baselines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    departures: list[str] = field(default_factory=list)


@dataclass
class Plan:
    run: Run
    items: Sequence[Item]
    replies: Replies | None = None  # to grade instead of asking; an empty list is a failed call
    results: Sequence[dict[str, Any]] = ()  # rows that are graded already
    batch: bool = False


def plan_runs(service: Service, request: RunRequest, local: bool) -> list[Plan]:
    benchmarks = request.benchmarks(service.settings, local)
    models = list(dict.fromkeys(request.models))
    for model in models:
        require_model(service, model, local)
    templates: Sequence[str | None] = list(dict.fromkeys(request.template)) if request.template else [None]
    plans = []
    for name, may_be_file in benchmarks:
        source = sources.find(service, name, request.options(), may_be_file)
        for template in templates:
            options = request.options(template)
            if request.suite and sources.build(source.kind, options).needs_judge:
                options = replace(options, extractor=None)
            prepared = prepare(service, source, options, local)
            if request.judge and not request.suite and not prepared.benchmark.needs_judge:
                prepared.warnings.append(f"{source.name} is scored by rule, so no judge was used.")
            for model in models:
                plan = plan_run(service, prepared, model, "asked", request.fresh, revision=request.revision)
                plan.run.tags, plan.run.note = clean_tags(request.tags), request.note
                plans.append(replace(plan, batch=request.batch))
    return plans


def prepare(
    service: Service,
    source: sources.Source,
    options: Options,
    local: bool,
    items: Sequence[Item] | None = None,
) -> Prepared:
    """`items` are those of a recording, which need not be loaded again."""
    options = settle(service, options, sources.build(source.kind, options).needs_judge, local)
    benchmark, judges = sources.build(source.kind, options), models_of(options)
    against = baselines.find(service, benchmark, source.name, source.own_items, local)
    benchmark = sources.build(source.kind, replace(options, baselines=against.names))
    if options.extractor:
        extraction.require_rule(benchmark)
        require_model(service, options.extractor, local)
    if items is None or benchmark.needs_judge:
        for file in benchmark.files:
            benchmark.data.path(file)
    if items is None:
        items = benchmark.load() if source.own_items is None else source.own_items
    if not items:
        raise InputError(f"{source.name} has no questions.")
    chosen = benchmark.select(items)
    warnings = [f"{path} differs from its pinned version, and was used." for path in benchmark.data.altered]
    warnings += [*source.warnings, *weak_warnings(service, judges)]
    departures = (
        [f"it has {len(chosen):,} of the {len(items):,} questions"] if len(chosen) < len(items) else []
    )
    chosen = against.attach(chosen, benchmark.parts, warnings)
    _require_unique_ids(source.name, chosen)
    return Prepared(
        source,
        benchmark,
        chosen,
        item_sets.checksum(chosen),
        protocol_names(service, options),
        [*judges, *against.to_ask, *filter(None, [options.extractor])],
        against.to_ask,
        warnings,
        departures,
    )


def _require_unique_ids(name: str, items: Sequence[Item]) -> None:
    if repeated := [item_id for item_id, n in Counter(item.id for item in items).items() if n > 1]:
        raise InputError(f"{name} gives the same id to more than one question: {first_few(repeated)}.")


def _retired(clients: Iterable["Client"]) -> Iterator[str]:
    """Only a warning, since their stored replies still serve."""
    for client in clients:
        settings = client.settings
        if settings.provider in HOSTED and is_known_server(settings) and (day := retired_on(settings.model)):
            yield f"{settings.model} was retired on {day}, so {client.name} can answer nothing new."


def plan_run(
    service: Service,
    prepared: Prepared,
    model: str,
    source: str,
    fresh: bool = False,
    recorded: str = "",
    revision: str | None = None,
) -> Plan:
    """`recorded` is a hash of the recorded answers or grades, for a run that does not ask its model."""
    benchmark, asked = prepared.benchmark, source == "asked"
    options = benchmark.options
    called = {name: service.models.get(name) for name in [*[model] * asked, *prepared.calls]}
    for client in called.values():
        client.require_usable()
    identities = {name: client.identity for name, client in called.items()}
    revision = ((revision or "").strip() or called[model].settings.revision) if asked else None
    version = called[model].identity_at(revision) if asked else ""
    described = protocol.describe(benchmark, prepared.set_id, prepared.judges, asked)
    if prepared.asked_baselines:
        described["asked_baselines"] = prepared.asked_baselines
    departures = protocol.departures(benchmark, prepared.judges, asked) + prepared.departures
    if options.extractor:
        described["extractor"] = called[options.extractor].settings.model
        departures += ["a model read some of the answers"] * benchmark.published
    if source != "judgments":
        judges = [called[judge].settings for judge in models_of(options)]
        added = protocol.added_by_settings(described, called[model].settings if asked else None, judges)
        if asked and "max_tokens" in added and options.max_tokens:
            added["max_tokens"] = min(added["max_tokens"], options.max_tokens)
        if benchmark.published:
            changed = (name for name, value in added.items() if value not in ([], {}, described.get(name)))
            departures += [f"arena.toml sets the {protocol.LABELS[name]}" for name in changed]
        described |= added
    # These change no reply, but may change a cost or let a prompt fit: the stored replies make a new run.
    terms = {
        each.name: each.settings.model_dump(include={"price", "max_model_len"})
        for client in called.values()
        for each in client.involved
    }
    seed = options.seed if options.samples > 1 else 0
    same = [
        prepared.source.name,
        prepared.source.kind,
        model,
        source,
        described,
        identities | ({model: version} if asked else {}),
        terms,
        seed,
        recorded,
    ]
    cautions = [] if source in ("judgments", "log") else benchmark.cautions(asked)
    if asked:
        cautions += overruled(model, called[model].settings, options.temperature, options.max_tokens)
    run = Run(
        id=new_id(),
        fingerprint=digest(same),
        benchmark=prepared.source.name,
        kind=prepared.source.kind,
        model=model,
        source=source,
        options=as_json(options),
        protocol=described,
        identities=identities,
        set_id=prepared.set_id,
        questions=len(prepared.items),
        total=len(prepared.items) * options.samples * benchmark.parts,
        fresh=fresh,
        warnings=[*prepared.warnings, *cautions, *_retired(called.values())],
        departures=departures,
        created_at=time.time(),
        version=version,
        revision=revision,
        set_version=prepared.source.version,
        origin=origin_of(called[model].settings if asked else None),
    )
    return Plan(run, prepared.items)
