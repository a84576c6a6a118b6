"""Suspected label errors, where strong models agree on the same "wrong" answer, and saturation."""

from collections import Counter, defaultdict
from dataclasses import replace

from typing_extensions import TypedDict

from arena import wording
from arena.errors import NotFound
from arena.findings.document import Example, Finding, Table, covering, run_link
from arena.reports.columns import Column, runs_of
from arena.reports.gaps import contest, saturation
from arena.reports.query import ReportQuery
from arena.reports.sources import run_columns
from arena.runs import queries
from arena.service import Service
from arena_benchmarks.errors import unknown
from arena_benchmarks.records import Grade
from arena_benchmarks.scoring import majority
from arena_judges.rules import same_answer
from arena_judges.rules.verdict import Verdict

MIN_AGREEING, MAX_MODELS = 3, 5
STRONG = 50.0  # percent right: below it, a model's word counts for no more than the label's
MAX_DISSENTING = 1
MAX_EXAMPLES = 50


class Suspect(TypedDict):
    id: str
    question: str
    answer: str
    agreed: str
    models: list[str]


class Examined(TypedDict):
    benchmark: str
    n: int | None
    models: list[str]
    suspects: int | None  # null where too few models are strong
    saturated: bool
    items: list[Suspect]


class Soundness(TypedDict):
    benchmarks: list[Examined]


def soundness_report(service: Service, query: ReportQuery) -> Finding[Soundness]:
    """Is the benchmark itself sound? Suspected label errors, and saturation."""
    columns = run_columns(service, query)
    if query.benchmark and query.benchmark not in (names := {one.name for one in columns}):
        raise NotFound(unknown("benchmark with a run", query.benchmark, names))
    columns = [one for one in columns if len(one.scores) > 1 and query.benchmark in (None, one.name)]
    covers = covering(runs=runs_of(columns), benchmark=query.benchmark)
    report = Finding("soundness", "Label errors and saturation", "", Soundness(benchmarks=[]), covers=covers)
    found = report.figures["benchmarks"] = [_examine(service, one, query.private, report) for one in columns]
    checked = [each for each in found if each["suspects"] is not None]
    suspects = sum(each["suspects"] or 0 for each in checked)
    saturated = [each["benchmark"] for each in found if each["saturated"]]
    report.conclusion = (
        f"{wording.count(suspects, 'question')} may be wrongly labelled."
        if checked
        else f"To look for label errors, run {MIN_AGREEING} models that score {STRONG:.0f}% or more "
        "on one rule-scored benchmark."
    )
    if saturated:
        report.conclusion += f" The top models cannot be told apart on {', '.join(saturated)}."
    rows = [
        [
            each["benchmark"],
            f"{each['n']:,}",
            ", ".join(each["models"]) or "too few",
            wording.number(each["suspects"], 0),
            "yes" if each["saturated"] else "no",
        ]
        for each in found
    ]
    note = (
        "A suspect is a lead, not a verdict: models can share a mistake. Read it before you change a label."
    )
    report.parts.append(
        Table("Benchmarks", ["Benchmark", "n", "Strong models", "Suspects", "Saturated"], rows, note)
    )
    return report


def _examine(service: Service, column: Column, private: bool, report: Finding[Soundness]) -> Examined:
    rivals = contest(service, column)
    notes = saturation(column, rivals.gaps, rivals.benchmark.scale)
    report.notes += notes
    report.warnings += column.warnings
    best = [model for model in column.ranked() if rivals.correct[model] is not None][:MAX_MODELS]
    strong = [model for model in best if column.scores[model].value >= STRONG]
    n, is_enough = column.scores[column.ranked()[0]].n, len(strong) >= MIN_AGREEING
    models = strong if is_enough else best
    suspects = _suspects(service, column, models, rivals.benchmark.rule) if len(best) >= MIN_AGREEING else []
    if not is_enough and _outvote_the_key(suspects, n or 0):
        is_enough = True
        report.warnings.append(
            f"On most of {column.name} the models agree on another answer than the key's, so the key as a "
            "whole may be wrong: shifted by a row, or with its options counted from another number."
        )
    suspects = suspects if is_enough else []
    shown = suspects if private and not rivals.benchmark.sensitive else []
    for suspect in shown[:MAX_EXAMPLES]:
        texts = {
            "Question": suspect["question"],
            "Label": suspect["answer"],
            "Models' answer": suspect["agreed"],
        }
        links = {
            model: run_link(run.id, suspect["id"])
            for model in suspect["models"]
            if (run := column.scores[model].run)
        }
        report.examples.append(Example(f"{column.name}, item {suspect['id']}", texts, links))
    return {
        "benchmark": column.name,
        "n": n,
        "models": models if is_enough else [],
        "suspects": len(suspects) if is_enough else None,
        "saturated": bool(notes),
        "items": shown,
    }


def _outvote_the_key(suspects: list[Suspect], questions: int) -> bool:
    """A key that is mostly wrong makes every model look weak. Weak ones that agree give one stock answer."""
    answers = Counter(suspect["agreed"] for suspect in suspects)
    return 2 * len(suspects) > questions and 3 * max(answers.values()) < 2 * len(suspects)


def _suspects(service: Service, column: Column, models: list[str], rule: str) -> list[Suspect]:
    """Under the newest key, which a run from before a correction was not graded by."""
    items = {item.id: item for item in queries.load_items(service, column.alike().runs[0])}
    grades: dict[str, dict[str, Grade]] = defaultdict(dict)
    for model, run in zip(models, column.only(models).runs, strict=True):
        own = {item.id: item for item in queries.load_items(service, run)}
        for result in queries.benchmark_of(run).reduce(queries.load_results(service, run)):
            asked, item, grade = own[result.item_id], items.get(result.item_id), result.grade
            if not item or item.answer is None or result.part:
                continue
            if (asked.question, asked.choices) == (item.question, item.choices):
                if asked.answer != item.answer:
                    grade = replace(grade, correct=same_answer(rule, grade.extracted or "", item.answer))
                grades[item.id][model] = grade
    suspects: list[Suspect] = []
    for key, by_model in grades.items():
        wrong = {
            model: grade.extracted
            for model, grade in by_model.items()
            if not grade.correct and grade.extracted
        }
        needed = max(MIN_AGREEING, len(by_model) - MAX_DISSENTING)
        if len(wrong) >= needed:
            agreed = majority([Verdict(False, answer) for answer in wrong.values()], rule).extracted or ""
            agreeing = [model for model, answer in wrong.items() if same_answer(rule, answer, agreed)]
            if len(agreeing) >= needed:
                item = items[key]
                suspects.append(
                    {
                        "id": item.id,
                        "question": item.question,
                        "answer": item.answer or "",
                        "agreed": agreed,
                        "models": agreeing,
                    }
                )
    return suspects
