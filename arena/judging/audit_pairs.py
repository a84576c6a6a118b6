"""Finds questions that the rule track has both a right and a wrong stored answer to."""

from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from sqlmodel import Session, col, select

from arena.errors import NotFound
from arena.runs import item_sets
from arena.runs.queries import benchmark_of, finished_runs, get_run
from arena.service import Service
from arena.store.encoding import digest
from arena.store.runs import Run, RunResult
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import any_of
from arena_benchmarks.errors import unknown
from arena_benchmarks.records import Item, Outcome

LONGEST_PROMPT = 12_000  # characters; a long-context question would cost too much to show ten times

Place = tuple[str, int, int]  # a result's run, position and sample


@dataclass(frozen=True, slots=True)
class AuditPair:
    key: str
    name: str  # of the benchmark or the question file
    benchmark: Benchmark
    item: Item
    right: RunResult
    wrong: RunResult

    @property
    def reference(self) -> str:
        by_letter = dict(zip(ascii_uppercase, self.item.choices, strict=False))
        return (
            any_of([f"{key}. {by_letter[key]}" if key in by_letter else key for key in self.item.accepted])
            or ""
        )


def find_pairs(service: Service, name: str | None, limit: int) -> list[tuple[str, Place, Place]]:
    """Each key with its right and wrong answer. The order is fixed, so a larger limit only adds."""
    places: dict[str, dict[bool, Place]] = {}
    runs = finished_runs(service, name)
    if name and not runs:
        raise NotFound(
            unknown("benchmark with runs", name, {run.benchmark for run in finished_runs(service)})
        )
    for run in reversed(runs):
        benchmark = benchmark_of(run)
        if benchmark.track != "rule" or benchmark.sensitive or benchmark.parts > 1:
            continue
        for key, correct, place in _answers(service, run, benchmark):
            places.setdefault(key, {}).setdefault(correct, place)
    pairs = []
    with service.store.read() as session:
        for key in sorted(key for key, found in places.items() if len(found) == 2):
            right, wrong = places[key][True], places[key][False]
            if _result(session, right).response != _result(session, wrong).response:
                pairs.append((key, right, wrong))
            if len(pairs) == limit:
                break
    return pairs


def load_pair(service: Service, key: str, right: Place, wrong: Place) -> AuditPair:
    run = min((get_run(service, place[0]) for place in (right, wrong)), key=lambda run: run.created_at)
    position = (right if run.id == right[0] else wrong)[1]
    item = item_sets.load(service, run.set_id, [position])[position]
    with service.store.read() as session:
        answers = _result(session, right), _result(session, wrong)
    return AuditPair(key, run.benchmark, benchmark_of(run), item, *answers)


def _answers(service: Service, run: Run, benchmark: Benchmark) -> Iterator[tuple[str, bool, Place]]:
    """Whole answers only. One that another rule accepts is badly formatted, not wrong, and is left out."""
    items = item_sets.load(service, run.set_id)
    wanted = select(RunResult.position, RunResult.sample, RunResult.correct, RunResult.facts).where(
        RunResult.run_id == run.id, RunResult.outcome == Outcome.SCORED, col(RunResult.response).is_not(None)
    )
    with service.store.read() as session:
        rows = session.exec(wanted.order_by(col(RunResult.position), col(RunResult.sample))).all()
    for position, sample, correct, facts in rows:
        item = items[position]
        if (
            correct is None
            or not any(item.accepted)
            or (not correct and any(right for right, _ in facts.get("by_rule", {}).values()))
        ):
            continue
        if len(prompt := benchmark.prompt(item)) <= LONGEST_PROMPT:
            yield digest([prompt, *item.accepted]), correct, (run.id, position, sample)


def _result(session: Session, place: Place) -> RunResult:
    return session.get_one(RunResult, (*place, 0))
