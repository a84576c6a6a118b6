"""Lines up runs' scores on the questions that all have, under one key and each rule that can score them."""

import asyncio
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from statistics import fmean

from arena import background
from arena.errors import Conflict, InputError
from arena.runs import queries, rows, sources
from arena.runs.unanswered import NOT_ORDINARY
from arena.service import Service
from arena.store.jobs import ACTIVE
from arena.store.runs import Run
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import first_few
from arena_benchmarks.logs.matching import same_questions
from arena_benchmarks.records import Attempt, Grade, Item, Options, Result
from arena_benchmarks.stats.paired import ALPHA, Paired, compare_scores
from arena_benchmarks.stats.sequential import compare_stopped

GUIDES = ("rubric", "checklist", "reference")  # what a question tells its judge


@dataclass(frozen=True)
class Scored:
    """One run under one rule, by question. Samples are reduced to one score, and one answer."""

    run: Run
    results: Sequence[Result]
    scores: Mapping[str, float]
    answers: Mapping[str, str | None]
    renamed: Mapping[str, str] | None = None  # its stored ids, where it is lined up under another run's

    def id_of(self, stored: str) -> str | None:
        return stored if self.renamed is None else self.renamed.get(stored)

    @property
    def mean(self) -> float:
        return fmean(self.scores.values())

    def on(self, questions: set[str]) -> "Scored":
        return replace(self, scores={key: score for key, score in self.scores.items() if key in questions})


@dataclass
class Edits:
    """How the questions were changed between the runs."""

    keyed: Run  # the run whose form of the questions counts
    shared: set[str] | None = None  # None where all the runs have the very same questions
    corrected: dict[str, Item] = field(default_factory=dict)  # the keys that a rule can apply to all
    guides: list[str] = field(default_factory=list)  # what differs for a judge, such as "rubric"
    others: bool = False  # questions came, went or were reworded

    @property
    def notes(self) -> list[str]:
        if not self.corrected:
            return []
        return [
            f"The key differs for the questions with id {first_few(self.corrected)}. The newer key, that of "
            f"run {self.keyed.id}, is used for every run, so a score here may differ from the stored one."
        ]


@dataclass(frozen=True)
class Lineup:
    by_rule: dict[str, list[Scored]]  # the chosen rule first. Grades that no rule gave stand under ""
    edits: Edits
    scale: tuple[float, float]
    alpha: float | None = None  # of the sequential test that these runs were asked for

    @property
    def is_sequential(self) -> bool:
        """The asking could stop at any question, which the test must allow for."""
        return self.alpha is not None or any(side.run.stopped_early for side in self.chosen)

    def test(self, a: Mapping[str, float], b: Mapping[str, float], among: int = 1) -> Paired:
        """The error is held over `among` such tests."""
        test = compare_stopped if self.is_sequential else compare_scores
        return test(a, b, self.scale, (self.alpha or ALPHA) / among)

    @property
    def chosen(self) -> list[Scored]:
        return next(iter(self.by_rule.values()))


def require_margin(margin: float) -> None:
    if not 0 <= margin < math.inf:
        raise InputError(f"The margin is the loss that you can accept, in points: 0 or more, not {margin:g}.")


def line_up(
    service: Service, runs: Sequence[Run], rule: str | None = None, every_rule: bool = False
) -> Lineup:
    has_log = any("tool" in run.protocol.get("settings", ()) for run in runs)
    by_text = has_log and len({(run.kind, run.set_id) for run in runs}) > 1
    _require_comparable(runs, by_text)
    if by_text:
        return _by_text(service, runs, rule)
    benchmark = queries.benchmark_of(runs[0])
    if rule and not benchmark.rules:
        raise InputError(
            f"{runs[0].benchmark} has its own way of grading, so no rule applies. Leave out --rule."
        )
    chosen = rule or benchmark.rule
    rules = list(
        dict.fromkeys([chosen, *(benchmark.reported_rules or benchmark.rules if every_rule else ())])
    )
    edits = _edits(service, runs, benchmark)
    scored = [_score(service, run, rules, edits) for run in runs]
    shared = set.intersection(*(set(side[chosen].scores) for side in scored))
    shared &= shared if edits.shared is None else edits.shared
    if not shared:
        raise InputError(f"Runs {' and '.join(run.id for run in runs)} have no scored question in common.")
    by_rule = {each: [side[each].on(shared) for side in scored] for each in rules}
    if chosen not in benchmark.reported_rules:
        # A rule that can read no run's answers, such as strict on boxed ones, says nothing about them.
        readable = min(side.mean for side in by_rule[chosen]) / 2
        by_rule = {
            each: sides
            for each, sides in by_rule.items()
            if each == chosen or max(side.mean for side in sides) >= readable
        }
    return Lineup(by_rule, edits, benchmark.scale)


def stored_scores(
    service: Service, stored: Run, planned: Run, items: Sequence[Item]
) -> tuple[dict[str, float], Edits]:
    """A stored run's scores on a planned run's questions, under that one's key and rule."""
    _require_comparable([stored, planned], any_kind=False)
    benchmark = queries.benchmark_of(planned)
    is_same = stored.set_id == planned.set_id
    edits = Edits(planned) if is_same else _edits_towards(service, planned, items, [stored], benchmark)
    scored = _score(service, stored, [benchmark.rule], edits)[benchmark.rule]
    return dict((scored if edits.shared is None else scored.on(edits.shared)).scores), edits


def _by_text(service: Service, runs: Sequence[Run], rule: str | None) -> Lineup:
    """Another tool has ids of its own, and each run keeps its own grades."""
    benchmarks = [queries.benchmark_of(run) for run in runs]
    if rule and any(benchmark.rule != rule for benchmark in benchmarks):
        raise InputError(f"A log keeps its own grades. First use `arena rescore RUN --rule {rule}` on each.")
    sets = [queries.load_items(service, run) for run in runs]
    sides = []
    for run, benchmark, items in zip(runs, benchmarks, sets, strict=True):
        ids = same_questions(items, sets[0])
        results = [
            replace(result, item_id=ids[result.item_id])
            for result in queries.load_results(service, run)
            if result.item_id in ids and result.grade.score is not None
        ]
        answers = {result.item_id: result.grade.extracted for result in benchmark.reduce(results)}
        sides.append(Scored(run, results, queries.scores_by_question(benchmark, results), answers, ids))
    shared = set.intersection(*(set(side.scores) for side in sides))
    if not shared:
        raise InputError(f"Runs {' and '.join(run.id for run in runs)} have no question's text in common.")
    edits = Edits(runs[0], shared, others=any(len(items) > len(shared) for items in sets))
    rules = {benchmark.rule for benchmark in benchmarks}
    common = rules.pop() if len(rules) == 1 else ""
    return Lineup({common: [side.on(shared) for side in sides]}, edits, benchmarks[0].scale)


def _require_comparable(runs: Sequence[Run], any_kind: bool) -> None:
    first = runs[0]
    for run in runs:
        if run.job_id and run.status in ACTIVE:  # a planned run has no job yet
            raise Conflict(f"Run {run.id} is still going. Compare it when it has ended.")
        if run.kind != first.kind and not any_kind:
            a, b = (
                f"{one.benchmark}, scored by {'a judge' if queries.benchmark_of(one).needs_judge else 'rule'}"
                for one in (first, run)
            )
            raise InputError(f"Run {first.id} is {a}, but {run.id} is {b}. They do not compare.")
        if queries.benchmark_of(first).scale != queries.benchmark_of(run).scale:
            raise InputError(
                f"Runs {first.id} and {run.id} were judged in different modes, on different scales."
            )


def _edits(service: Service, runs: Sequence[Run], benchmark: Benchmark) -> Edits:
    forms = {run.set_id: run for run in runs}
    if len(forms) == 1:
        return Edits(runs[0])
    # Rescoring an old run does not make its key the newer one.
    used = (run.set_id for run in queries.finished_runs(service) if run.source != "rescored")
    keyed = forms.pop(next((set_id for set_id in used if set_id in forms), runs[-1].set_id))
    return _edits_towards(service, keyed, queries.load_items(service, keyed), list(forms.values()), benchmark)


def _edits_towards(
    service: Service, keyed: Run, questions: Sequence[Item], others: Sequence[Run], benchmark: Benchmark
) -> Edits:
    newest = {item.id: item for item in questions}
    shared, edits = set(newest), Edits(keyed)
    for run in others:
        items = queries.load_items(service, run)
        # An equal id is not enough, since two files may both count from 1.
        same = [item for item in items if item.id in newest and item.question == newest[item.id].question]
        shared &= {item.id for item in same}
        edits.others |= not len(same) == len(items) == len(newest)
        for old, new in ((item, newest[item.id]) for item in same):
            if (old.choices, old.data.get("context")) != (new.choices, new.data.get("context")):
                edits.others = True  # each reply has the key to what it was shown
            elif benchmark.needs_judge:
                edits.guides += [name for name in GUIDES if old.data.get(name) != new.data.get(name)]
                edits.guides += ["reference"] * (old.answer != new.answer)
            elif old.answer != new.answer:
                edits.corrected[new.id] = new
    return replace(edits, shared=shared, guides=list(dict.fromkeys(edits.guides)))


def _score(service: Service, run: Run, rules: Sequence[str], edits: Edits) -> dict[str, Scored]:
    own_rule = queries.benchmark_of(run).rule
    stored = [result for result in queries.load_results(service, run) if result.grade.score is not None]
    corrected = {} if run.set_id == edits.keyed.set_id else edits.corrected
    found = {}
    for rule in rules:
        benchmark = sources.build(run.kind, replace(Options(**run.options), rule=rule or None))
        results, again = stored, corrected
        if rule != own_rule and rule in benchmark.reported_rules:
            results = [_regraded(result, Grade.of(result.grade.by_rule[rule])) for result in stored]
        elif rule != own_rule:
            again = {item.id: item for item in queries.load_items(service, run)} | corrected
        if again:
            grades = _grade_again(service, run, benchmark, again)
            results = [_regraded(one, grades.get((one.item_id, one.sample, one.part))) for one in results]
        answers = {result.item_id: result.grade.extracted for result in benchmark.reduce(results)}
        found[rule] = Scored(run, results, queries.scores_by_question(benchmark, results), answers)
    return found


def _regraded(result: Result, grade: Grade | None) -> Result:
    """A reply that was cut short, empty or refused is so under any rule."""
    if grade is None:
        return result
    stays = result.grade.outcome in NOT_ORDINARY and result.grade.outcome != "unparsed"
    outcome = result.grade.outcome if stays else grade.outcome
    return replace(result, grade=replace(grade, outcome=outcome, by_rule=result.grade.by_rule))


Key = tuple[str, int, int]  # item, sample and part


def _grade_again(
    service: Service, run: Run, benchmark: Benchmark, items: Mapping[str, Item]
) -> dict[Key, Grade]:
    async def grade(batch: Sequence[tuple[Key, Attempt]]) -> dict[Key, Grade]:
        graded = {}
        for key, attempt in batch:
            graded[key] = await benchmark.grade(attempt)
            await asyncio.sleep(0)  # live battles share this loop
        return graded

    grades: dict[Key, Grade] = {}
    attempts = _attempts(service, run, items)
    while batch := list(islice(attempts, queries.REPLIES_AT_ONCE)):
        grades |= background.wait(grade(batch))
    return grades


def _attempts(service: Service, run: Run, items: Mapping[str, Item]) -> Iterator[tuple[Key, Attempt]]:
    stored = queries.result_rows(service, run, "response", "reply")
    for (item_id, sample), parts in groupby(stored, lambda row: (row.item_id, row.sample)):
        replies = [reply for row in parts if (reply := rows.reply_of(row))]
        for part in range(len(replies)) if item_id in items else ():
            yield (item_id, sample, part), Attempt(items[item_id], replies, part)


def latest_pair(runs: Sequence[Run], a: str | None, b: str | None) -> tuple[str | None, str | None]:
    """Fills in the ids that are not given from `runs`, newest first, with runs of one benchmark."""
    pairs = (
        (first.id, second.id)
        for second in runs
        for first in runs
        if first is not second and first.benchmark == second.benchmark
    )
    return next((pair for pair in pairs if (a or pair[0], b or pair[1]) == pair), (a, b))
