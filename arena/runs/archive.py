"""One run as one file, from which another installation makes the same run. It holds no key and no call."""

import gzip
import json
import math
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from arena.errors import Conflict, InputError, TooLarge
from arena.runs import item_sets, listing, provenance, queries, rows, sources, summary
from arena.runs.origin import installed, repeat_command
from arena.runs.planning.plan import Plan
from arena.runs.protocol import versions_called
from arena.runs.start import start_runs
from arena.runs.views import RunView, provenance_of, run_view
from arena.service import Service
from arena.store.encoding import as_json, digest
from arena.store.jobs import ACTIVE, Job
from arena.store.runs import Run
from arena_benchmarks.files.limits import most_unpacked_bytes
from arena_benchmarks.records import Item, Options, Outcome

FORMAT = "arena-run-1"
Hash = Annotated[str, Field(pattern="^[0-9a-f]{0,64}$")]
Whole = Annotated[int, Field(ge=0, lt=2**31)]


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True, protected_namespaces=())


class _Run(_Record):
    id: str = Field(pattern="^[0-9a-z]{12}$")
    benchmark: str
    kind: str
    model: str
    version: Hash
    revision: str | None
    source: Literal["asked", "answers", "judgments", "rescored", "log"]
    options: dict[str, Any]
    protocol: dict[str, Any]
    set_id: Hash
    set_version: Hash
    total: Whole
    fresh: bool
    warnings: list[str]
    departures: list[str]
    tags: list[str]
    note: str | None
    created_at: float = Field(ge=0, lt=1e11)


class _Result(_Record):
    position: Whole
    sample: Whole
    part: Whole
    item_id: str
    outcome: Outcome
    score: float | None
    correct: bool | None
    extracted: str | None
    response: str | None
    reply: dict[str, Any]
    facts: dict[str, Any]
    detail: dict[str, Any]
    input_tokens: Whole | None
    cached_tokens: Whole
    output_tokens: Whole | None
    reasoning_tokens: Whole
    model_usd: float | None
    judge_usd: float | None


class _File(_Record):
    format: str
    arena_version: str | None  # that made the run
    exported_by: str
    host: str | None
    command: str | None
    questions_hash: str
    seed: int
    score: float | None
    run: _Run
    provenance: provenance.Provenance
    questions: list[dict[str, Any]] = Field(min_length=1)
    results: list[_Result] = Field(min_length=1)


class Exported(TypedDict):
    file: str
    runs: list[RunView]
    command: str | None  # that repeats it. Null where Arena did not ask the model


class Imported(TypedDict):
    runs: list[RunView]
    command: str | None  # that repeats it here, once its model is configured
    host: str | None  # of the model's endpoint
    arena_version: str | None  # that made it. Null where that was not recorded


def export_run(service: Service, run: Run, path: Path) -> Exported:
    """JSON, gzipped if the name ends in .gz. A failure keeps the old file."""
    if path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".xlsx", ".jsonl")):
        raise InputError(
            f"A whole run is one JSON document, so {path.name} would not hold what its name says. End it in "
            ".json, or use `arena export items` for a table."
        )
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder) / "run"
            with gzip.open(partial, "wb", 6) if path.suffix.lower() == ".gz" else partial.open("wb") as file:
                file.writelines(piece.encode() for piece in _pieces(service, run))
            partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
    return Exported(file=str(path), runs=[run_view(service, run)], command=repeat_command(run))


def _pieces(service: Service, run: Run) -> Iterator[str]:
    """The results come last and one by one, so that memory does not grow with the replies."""
    if run.status in ACTIVE:
        raise Conflict(f"Run {run.id} is still going. Export it when it has ended.")
    if run.stopped_early:
        raise InputError(
            f"Run {run.id} stopped early, and its interval holds only with the decision that stopped it. "
            "Run its model without --until-decided, which reuses its replies, and export that run."
        )
    results = map(_Result.model_validate, queries.result_rows(service, run, *_Result.model_fields))
    if (first := next(results, None)) is None:
        raise InputError(f"Run {run.id} has no result yet. `arena resume {run.job_id}` goes on with it.")
    file = _File(
        format=FORMAT,
        arena_version=run.origin.get("arena"),
        exported_by=installed(),
        host=run.origin.get("host"),
        command=repeat_command(run),
        questions_hash=run.set_id,
        seed=run.options.get("seed", 0),
        score=run.score,
        run=_Run.model_validate(run).model_copy(update={"protocol": versions_called(run) | run.protocol}),
        provenance=provenance_of(service, run),
        questions=list(map(as_json, queries.load_items(service, run))),
        results=[first],
    )
    yield json.dumps(file.model_dump(), indent=1).removesuffix("\n ]\n}")
    for result in results:
        yield ",\n  " + json.dumps(result.model_dump(), indent=1).replace("\n", "\n  ")
    yield "\n ]\n}"


def import_run(service: Service, path: Path, name: str | None = None) -> Imported:
    """It keeps its id and date. Nothing counts as spent here, and no later run reuses its replies."""
    name = name or path.name
    file = _read(path, name)
    plan, run = _checked(service, file, name)
    run = run or start_runs(service, [plan])[0]
    return Imported(
        runs=[run_view(service, run)],
        command=repeat_command(run),
        host=file.host,
        arena_version=file.arena_version,
    )


def plan_import(service: Service, path: Path) -> tuple[Plan, str | None]:
    """With the errors of `import_run`, and the run's id if it is here already. Nothing is stored."""
    plan, run = _checked(service, _read(path, path.name), path.name)
    return plan, run.id if run else None


def _checked(service: Service, file: _File, name: str) -> tuple[Plan, Run | None]:
    try:
        plan = _plan(file)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{name} is damaged: its results do not fit its run. Export it again.") from error
    with service.store.read() as session:
        run, job = session.get(Run, plan.run.id), session.get(Job, plan.run.id)
    if (run or job) and not (run and _is_same(service, run, file)):
        raise Conflict(f"Another form of run {plan.run.id} is here already. Delete it, then import {name}.")
    return plan, run


def _read(path: Path, name: str) -> _File:
    try:
        content = path.read_bytes()
        if content.startswith(b"\x1f\x8b"):
            most = most_unpacked_bytes(len(content))
            with gzip.open(path) as packed:
                content = packed.read(most + 1)
            if len(content) > most:
                raise TooLarge(f"{name} unpacks to more than {most:,} bytes, which no run of its size does.")
        found = json.loads(content, parse_constant=_refuse)
    except TooLarge:
        raise
    except (EOFError, ValueError, RecursionError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{name} is cut off, or is no file of `arena export run`: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not isinstance(found, dict) or not str(found.get("format")).startswith("arena-run-"):
        raise InputError(f"{name} is no file of `arena export run`. See `arena import --help` for others.")
    if found["format"] != FORMAT:
        raise InputError(f"{name} was written by a newer version of Arena. Upgrade Arena to read it.")
    try:
        return _File.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InputError(f"{name} is damaged at {place}: {first['msg']}. Export it again.") from error


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is no number")


def _plan(file: _File) -> Plan:
    """Everything is checked here, so that a bad file stores nothing."""
    items = [Item(**body) for body in file.questions]
    if not item_sets.checksum(items) == file.run.set_id == file.questions_hash:
        raise InputError("its questions do not match their hash, so it was edited. Export it again.")
    places = {(result.position, result.sample, result.part) for result in file.results}
    if not len(places) == len(file.results) <= file.run.total or any(
        items[result.position].id != result.item_id for result in file.results
    ):
        raise ValueError
    origin = {"arena": file.arena_version, "host": file.host, "provenance": file.provenance}
    run = Run(
        **file.run.model_dump(),
        fingerprint=digest(["imported", file.run.id]),
        identities={},
        questions=len(items),
        origin=origin | {"imported_at": time.time()},
    )
    run.tags = listing.clean_tags(run.tags)
    options = TypeAdapter(Options).validate_python(run.options)
    benchmark = sources.build(run.kind, options)
    if not {"version", "answers", "rule"} <= run.protocol.keys() or "samples" not in run.options:
        raise ValueError
    run.options = as_json(options)
    graded = [rows.result_of(result) for result in file.results]
    for result in file.results:
        rows.reply_of(result)
    score = summary.summarise(benchmark, graded).headline.score
    if not _agree(score, file.score):
        if benchmark.version == run.protocol["version"]:
            raise InputError(f"its verdicts give the score {score}, not {file.score}, so it was edited.")
        run.warnings.append(f"Its score was {file.score} before the benchmark's version changed.")
    common = {"run_id": run.id, "calls": {}, "created_at": run.created_at}
    results = [one.model_dump() | common | {"outcome": one.outcome.value} for one in file.results]
    return Plan(run, items, results=results)


def _agree(one: float | None, other: float | None) -> bool:
    return one == other if one is None or other is None else math.isclose(one, other, abs_tol=1e-3)


def _is_same(service: Service, run: Run, file: _File) -> bool:
    def marks(results: Any) -> set[tuple[Any, ...]]:
        return {(one.item_id, one.sample, one.part, one.score) for one in results}

    here = run.model, run.set_id, marks(queries.result_rows(service, run))
    return here == (file.run.model, file.run.set_id, marks(file.results))
