"""Plans runs from what was recorded: imported answers, imported judgments, or an earlier run's replies."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena.errors import Conflict, InputError
from arena.runs import item_sets, queries, rows, sources
from arena.runs.grading import MISSING
from arena.runs.planning import baselines
from arena.runs.planning.plan import Plan, Prepared, Replies, plan_run, prepare
from arena.runs.planning.stored_replies import StoredReplies
from arena.runs.views import provenance_of
from arena.service import Service
from arena.store.encoding import digest, reply_json
from arena.store.jobs import ACTIVE
from arena.store.runs import Run
from arena_benchmarks import catalogue
from arena_benchmarks.errors import first_few, unknown
from arena_benchmarks.own_questions import OwnQuestions
from arena_benchmarks.records import Grade, Item, Options, Recording, Result
from arena_judges.chat import Reply


def plan_answers(service: Service, name: str, path: Path, model: str, options: Options, local: bool) -> Plan:
    source = sources.find(service, name, options, local)
    reader = sources.build(source.kind, options)
    recording = baselines.read_answers(reader, path, source.own_items)
    if not recording.replies:
        raise InputError(f"{path.name} holds no answer to any question of {source.name}.")
    if found := recording.options:  # what the file says of its mode yields to what the user says
        options = replace(
            options,
            template=options.template or found.template,
            settings={**found.settings, **options.settings},
        )
    samples = 1 + max(sample for _, sample in recording.replies)
    prepared = prepare(service, source, replace(options, samples=samples), local, recording.items)
    _inherit_data(prepared, reader.data.checksums, reader.data.altered)
    prepared.warnings += recording.warnings
    replies = {
        key: [priced(service, model, reply) for reply in parts] for key, parts in recording.replies.items()
    }
    return _with_replies(service, prepared, model, "answers", replies)


def _inherit_data(prepared: Prepared, checksums: dict[str, str], altered: list[str]) -> None:
    """The files that reading the recording used belong to the run's protocol too."""
    data = prepared.benchmark.data
    data.checksums |= checksums
    for path in altered:
        if path not in data.altered:
            data.altered.append(path)
            prepared.warnings.append(f"{path} differs from its pinned version, and was used.")


def priced(service: Service, model: str, reply: Reply) -> Reply:
    if reply.cost_usd is not None or reply.usage.input_tokens is None or reply.usage.output_tokens is None:
        return reply
    try:
        return service.models.get(model).priced(reply)
    except InputError:  # an imported model need not be configured
        return reply


def _with_replies(service: Service, prepared: Prepared, model: str, source: str, replies: Replies) -> Plan:
    recorded = digest(sorted(digest([key, list(map(reply_json, parts))]) for key, parts in replies.items()))
    return replace(plan_run(service, prepared, model, source, recorded=recorded), replies=replies)


def plan_rescore(
    service: Service, run: Run, rule: str | None, extractor: str | None = None, local: bool = True
) -> Plan:
    if not (rule or extractor):
        raise InputError("Say how to rescore it: with --rule, with --extractor, or with both.")
    rule = rule or run.protocol["rule"]
    if run.status in ACTIVE:
        raise Conflict(f"Run {run.id} is still going. Rescore it when it has ended.")
    items = queries.load_items(service, run)
    # What the first run never got an answer to stays open, so that rescoring cannot make it look complete.
    keys = ((item.id, sample) for item in items for sample in range(run.options["samples"]))
    replies = StoredReplies(service, run, () if run.kind == sources.LOG else keys)
    options = replace(
        Options(**run.options), rule=rule, limit=None, judges=(), baselines=(), extractor=extractor
    )
    source = sources.Source(run.benchmark, run.kind)
    if run.kind == sources.LOG:
        _require_rescorable(run, items, replies)
        options = replace(options, settings={})
    if run.kind not in catalogue.names():
        source = sources.of_questions(run.benchmark, items, options)
    if sources.build(source.kind, replace(options, rule=None)).needs_judge:
        raise InputError(f"{run.benchmark} is graded by a judge, so no rule can rescore it.")
    prepared = prepare(service, source, options, local, items=items)
    plan = _with_replies(service, prepared, run.model, "rescored", replies)
    plan.run.version, plan.run.revision, plan.run.set_version = run.version, run.revision, run.set_version
    plan.run.origin = run.origin | {"provenance": provenance_of(service, run)}
    changed = ("the rule was changed", "a model read some of the answers")
    plan.run.warnings = list(dict.fromkeys(run.warnings + plan.run.warnings))
    scoring = {name: plan.run.protocol.get(name) for name in ("version", "rule", "extractor")}
    plan.run.protocol = run.protocol | scoring | {"judges": [], "judge_settings": [], "baselines": []}
    plan.run.fingerprint = digest([plan.run.fingerprint, plan.run.protocol, *filter(None, [run.version])])
    plan.run.departures = [why for why in run.departures if why not in changed] + [
        why for why in plan.run.departures if why in changed
    ]
    return plan


def rules_for(run: Run) -> Sequence[str]:
    """Those that `plan_rescore` may take for it."""
    if run.kind in catalogue.names():
        return catalogue.find(run.kind).rules
    return () if run.kind == sources.OPEN_QUESTIONS else OwnQuestions.rules


def _require_rescorable(run: Run, items: Sequence[Item], replies: StoredReplies) -> None:
    if not replies.answered:
        raise InputError(f"The log of run {run.id} holds verdicts but no replies, so no rule can rescore it.")
    if keyless := [item.id for item in items if item.answer is None]:
        raise InputError(
            f"The log of run {run.id} has no expected answer for {first_few(keyless)}, which a rule needs."
        )


def plan_judgments(
    service: Service, name: str, path: Path, model: str | None, options: Options
) -> list[Plan]:
    """`model` picks one of several models in the file, or names the only one."""
    reader = catalogue.find(name)(options)
    recordings = list(reader.read_judgments(path))
    named = {recording.model for recording in recordings}
    if model is not None and len(named) > 1:
        if model not in named:
            raise InputError(unknown(f"model in {path.name}", model, filter(None, named)))
        recordings = [recording for recording in recordings if recording.model == model]
    if not recordings:
        raise InputError(f"{path.name} holds no judgments.")
    if model is None and None in named:
        raise InputError(f"{path.name} does not say which model it judges. Name it with --model.")
    plans = []
    for recording in recordings:
        benchmark = sources.build(name, recording.options or options)
        judges = list(benchmark.options.judges)
        set_id = item_sets.checksum(recording.items)
        prepared = Prepared(
            sources.Source(name, name),
            benchmark,
            recording.items,
            set_id,
            judges,
            [],
            warnings=list(recording.warnings),
        )
        _inherit_data(prepared, reader.data.checksums, reader.data.altered)
        grades = [
            (found.item_id, found.sample, found.part, found.grade.score, found.grade.metrics)
            for found in recording.results
        ]
        plan = plan_run(
            service,
            prepared,
            model or recording.model or "",
            "judgments",
            recorded=digest(sorted(map(digest, grades))),
        )
        plans.append(replace(plan, results=_graded_rows(plan.run, prepared, recording)))
    return plans


def _graded_rows(run: Run, prepared: Prepared, recording: Recording) -> Sequence[dict[str, object]]:
    benchmark = prepared.benchmark
    known = {(result.item_id, result.sample, result.part): result for result in recording.results}
    graded = []
    for position, item in enumerate(recording.items):
        for sample in range(benchmark.options.samples):
            replies = recording.replies.get((item.id, sample), ())
            for part in range(benchmark.parts):
                result = known.get((item.id, sample, part)) or Result(
                    item.id, Grade.ungraded(MISSING), sample, part
                )
                reply = replies[part] if part < len(replies) else None
                grade = (
                    replace(result.grade, outcome=benchmark.outcome(reply, result.grade))
                    if reply
                    else result.grade
                )
                result = replace(result, grade=grade, tags=result.tags or item.tags)
                # What the answers and the judging cost elsewhere is unknown, not zero.
                graded.append(rows.result_row(run.id, position, result, reply, [reply or Reply("")], None))
    return graded
