"""Turns a request into a study that is ready to start. Every mistake surfaces here, before any paid call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import Field
from sqlalchemy import delete
from sqlmodel import Session

from arena.access.rights import OWN_POOLS
from arena.battles.stored import category_of, contestant_name, heard
from arena.errors import Conflict, Forbidden, InputError, TooLarge
from arena.jobs.work import JobPlan, JobRequest, plan_steps
from arena.runs import item_sets, queries, sources
from arena.runs.judges import require_model
from arena.runs.planning.baselines import read_answers
from arena.runs.planning.estimate import Estimates, estimate
from arena.runs.planning.plan import Plan, Prepared, plan_run
from arena.runs.planning.request import Names
from arena.service import Service
from arena.store.encoding import as_json
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run
from arena.store.studies import PAIRWISE, PASS_FAIL, STUDY, Study, StudyPrompt
from arena.studies import design
from arena.studies.answers import answer_of
from arena.votes.counts import pools
from arena_benchmarks import catalogue
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Item, Options, Recording
from arena_judges.chat import Reply

MAX_VOTES = 20_000
_NAME = re.compile(r"\w([\w .-]{0,58}\w)?")
_QUESTIONS = {PAIRWISE: "Which answer is better?", PASS_FAIL: "Is this answer good enough?"}


class StudyRequest(JobRequest):
    """The contestants are any mix of `models`, `runs` and `answers`."""

    name: str = Field(description="Also that of the pool which its votes go to.")
    benchmark: str | None = Field(
        None, description="An uploaded question set, or a judged benchmark. By default, the first run's."
    )
    models: Names = Field([], description="Configured models, which are asked once.")
    runs: Names = Field([], description="Runs, whose stored answers are used.")
    answers: dict[str, dict[str, str]] = Field({}, description="By contestant, then by question id.")
    raters: int = Field(2, ge=1, le=100, description="How many different people rate each pair.")
    question: str | None = Field(None, max_length=1000, description="What the raters are asked.")
    scale: str = Field(PAIRWISE, description="Or, on single answers, pass-fail or a range such as 1-5.")
    limit: int | None = Field(None, ge=1, description="Use a seeded sample of this many questions.")
    max_tokens: int | None = Field(None, ge=1, le=10_000_000)
    invited_only: bool = Field(False, description="Else any key with the scope `vote` may rate.")
    hold_minutes: float = Field(10, gt=0, le=1440, description="Then an unrated pair returns to the queue.")


@dataclass
class StudyPlan:
    study: Study
    job: JobPlan
    asking: list[Plan]  # the runs that would make the same calls

    def cost(self, service: Service) -> Estimates:
        return estimate(service, self.asking)


@dataclass
class _Recorded:
    name: str
    version: str | None
    replies: dict[str, Reply]  # by the id of the study's item


AnswerFiles = Sequence[tuple[str | None, Path]]  # each with its contestant's name, if one is given


def answer_file(given: str) -> tuple[str | None, Path]:
    """From FILE or NAME=FILE."""
    name, _, path = ("", "", given) if Path(given).is_file() else given.partition("=")
    if not Path(path).is_file():
        raise InputError(f"There is no answer file at {path or given}.")
    return name.strip() or None, Path(path)


def plan_study(service: Service, request: StudyRequest, local: bool, files: AnswerFiles = ()) -> StudyPlan:
    if not _NAME.fullmatch(request.name) or request.name in OWN_POOLS:
        raise InputError(
            "A study's name is up to 60 letters, digits, spaces, dots and dashes, and not live or benchmarks."
        )
    design.range_of(request.scale)
    asked = list(dict.fromkeys(request.models))
    for model in asked:
        require_model(service, model, local)
    runs = [queries.get_run(service, run_id) for run_id in dict.fromkeys(request.runs)]
    source, benchmark, known = _questions(service, request, runs, local)
    items, warnings = benchmark.select(known), list[str]()
    recorded = [*_of_runs(service, runs, items), *_of_texts(request.answers, known)]
    for name, path in files:
        recording = read_answers(benchmark, path, source.own_items)
        name = name or recording.model or path.name.removesuffix(".gz").rpartition(".")[0] or path.name
        recorded.append(_Recorded(name, None, _joined(recording, items)))
        warnings += recording.warnings
    models = {model: service.models.get(model).identity for model in asked} | _versions(
        recorded, asked, items
    )
    _check_size(request, models, items)

    answers = [
        {one.name: answer_of(one.replies[i.id]) for one in recorded if i.id in one.replies} for i in items
    ]
    prepared = Prepared(source, benchmark, items, item_sets.checksum(items), [], [])
    settings = {"name": request.name, "kind": source.kind, "options": as_json(benchmark.options)}
    terms = request.model_dump(include={"name", "raters", "scale", "hold_minutes", "invited_only"})
    terms["question"] = (request.question or "").strip() or _QUESTIONS.get(
        request.scale, "How good is this answer?"
    )
    steps = [
        {"prompt": at, "model": model, "item": as_json(item)}
        for at, item in enumerate(items)
        for model in asked
    ]
    same = [terms, settings, prepared.set_id, answers]
    job = plan_steps(service, STUDY, f"Answers for the study {request.name}", asked, same, settings, steps)
    job.job.batch = request.batch
    study = Study(
        **terms,
        fingerprint=job.job.fingerprint,
        job_id=job.job.id,
        benchmark=source.name,
        prompts=len(items),
        models=models,
        warnings=warnings,
    )
    prompts = [
        StudyPrompt(
            study=study.name,
            position=at,
            item_id=item.id,
            text=heard(benchmark, item)[0],
            category=category_of(item),
            answers=answers[at],
        )
        for at, item in enumerate(items)
    ]
    with service.store.read() as session:
        earlier = session.get(Study, study.name)
        _check_earlier(session, earlier, study)
    if not earlier and study.name in (pool.name for pool in pools(service)):
        raise Conflict(f"The pool {study.name} holds other votes. Give the study another name.")

    def store_inputs(session: Session, job_id: str) -> None:
        stored = session.get(Study, study.name, with_for_update=True)
        _check_earlier(session, stored, study)
        if stored is None or stored.tasks is None:
            job.store_inputs(session, job_id)
            study.job_id = job_id
            session.merge(study)
            session.exec(delete(StudyPrompt).filter_by(study=study.name))
            session.add_all(prompts)
            session.flush()

    asking = [plan_run(service, prepared, model, "asked") for model in asked]
    return StudyPlan(study, replace(job, store_inputs=store_inputs), asking)


def _check_earlier(session: Session, earlier: Study | None, study: Study) -> None:
    """One whose answers were never finished may be replaced, as its settings may be what failed."""
    if earlier and earlier.fingerprint != study.fingerprint:
        job = session.get(Job, earlier.job_id)
        if earlier.tasks is not None or (job and job.status in ACTIVE):
            raise Conflict(f"A different study is already named {study.name}. Choose another name.")


def _questions(
    service: Service, request: StudyRequest, runs: Sequence[Run], local: bool
) -> tuple[sources.Source, Benchmark, Sequence[Item]]:
    options = Options(limit=request.limit, max_tokens=request.max_tokens)
    if request.benchmark:
        # With a judge, a file is taken as open questions, whichever of them have an answer.
        source = sources.find(service, request.benchmark, replace(options, judges=["people"]), local)
    elif runs:
        kind = runs[0].kind if runs[0].kind in catalogue.names() else sources.OPEN_QUESTIONS
        source = sources.Source(runs[0].benchmark, kind, queries.load_items(service, runs[0]))
    else:
        raise InputError("Name a question file, or runs whose questions and answers to use.")
    benchmark = sources.build(source.kind, options)
    if benchmark.sensitive:
        raise Forbidden(f"The items of {source.name} are never shown to raters.")
    if not benchmark.needs_judge or benchmark.parts > 1:
        raise InputError(f"A study needs open questions of one turn, which {source.name} does not have.")
    return source, benchmark, benchmark.load() if source.own_items is None else source.own_items


def _of_runs(service: Service, runs: Sequence[Run], items: Sequence[Item]) -> Iterator[_Recorded]:
    names = [contestant_name(run) for run in runs]
    for run, name in zip(runs, names, strict=True):
        if run.status in ACTIVE:
            raise Conflict(f"Run {run.id} is still going. Create the study when it has ended.")
        yield _Recorded(
            name if names.count(name) == 1 else f"{name} (run {run.id})",
            run.version or None,
            _joined(queries.load_recording(service, run), items),
        )


def _of_texts(answers: Mapping[str, Mapping[str, str]], items: Sequence[Item]) -> Iterator[_Recorded]:
    for name, texts in answers.items():
        if strange := sorted(texts.keys() - {item.id for item in items}):
            raise InputError(f"{name} answers ids that no question has: {first_few(strange)}.")
        yield _Recorded(name, None, {item_id: Reply(text) for item_id, text in texts.items()})


def _joined(recording: Recording, items: Sequence[Item]) -> dict[str, Reply]:
    """By what was asked, since two files can give one id to different questions."""

    def asked(item: Item) -> tuple[str, str]:
        return item.question, str(item.data.get("context") or "")

    known: dict[tuple[str, str], dict[str, Reply]] = {}
    for item in recording.items:
        if replies := recording.replies.get((item.id, 0)):
            known.setdefault(asked(item), {})[item.id] = replies[0]
    found = ((item.id, known[asked(item)]) for item in items if asked(item) in known)
    return {item_id: by_id.get(item_id) or next(iter(by_id.values())) for item_id, by_id in found}


def _versions(
    recorded: Sequence[_Recorded], asked: list[str], items: Sequence[Item]
) -> dict[str, str | None]:
    versions: dict[str, str | None] = {}
    for one in recorded:
        if not (one.name.strip() and one.name.isprintable() and len(one.name) <= 200):
            raise InputError("A contestant's name is 1 to 200 printable characters.")
        if one.name in versions or one.name in asked:
            raise InputError(f"Two contestants are named {one.name}. Name a file's as --answers NAME=FILE.")
        if one.replies.keys().isdisjoint(item.id for item in items):
            raise InputError(f"{one.name} answers none of these questions.")
        versions[one.name] = one.version
    return versions


def _check_size(request: StudyRequest, models: Mapping[str, object], items: Sequence[Item]) -> None:
    votes = len(items) * len(design.groups_of(models, request.scale)) * request.raters
    if not votes:
        least = "two contestants" if request.scale == PAIRWISE else "one contestant"
        raise InputError(f"This study needs at least {least}. Name them with --model, --run or --answers.")
    if votes > MAX_VOTES:
        raise TooLarge(
            f"This study would need {votes:,} votes, and the limit is {MAX_VOTES:,}. Use --limit, or fewer "
            "contestants or raters."
        )
