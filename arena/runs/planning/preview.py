"""Shows what a recorded run holds, before it is stored."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

from arena.runs import queries, rows, summary
from arena.runs.planning.plan import Plan
from arena.runs.start import repeated
from arena.service import Service
from arena.store.runs import Run
from arena.wording import count, number, shorten
from arena_benchmarks.files.questions import read_questions
from arena_benchmarks.records import Summary

FIRST_ROWS = 5
_LONGEST_CELL = 200


@dataclass(frozen=True, slots=True)
class RunPreview:
    run: Run
    answers: int  # in the file
    summary: Summary | None  # None where they are yet to be graded
    stored_as: str | None  # the id of the run that this one repeats
    warnings: list[str]
    rows: list[dict[str, str]]  # the first few, as understood. All have the same keys, in the same order


def preview_run(service: Service, plan: Plan, stored_as: str | None = None) -> RunPreview:
    graded = [rows.result_of(SimpleNamespace(**row)) for row in plan.results]
    found = summary.summarise(queries.benchmark_of(plan.run), graded) if graded else None
    earlier = next((run.id for run in repeated(service, plan.run.fingerprint)[1]), None)
    warnings = list(dict.fromkeys([*plan.run.warnings, *(found.warnings if found else ())]))
    answers = len(plan.results or plan.replies or ())
    return RunPreview(plan.run, answers, found, stored_as or earlier, warnings, _first_rows(plan))


@dataclass(frozen=True, slots=True)
class QuestionsPreview:
    conclusion: str
    warnings: list[str]
    rows: list[dict[str, str]]


def preview_questions(path: Path, name: str) -> QuestionsPreview:
    items = read_questions(path, name)
    answered = sum(item.answer is not None for item in items)
    cells = [
        {"id": item.id, "question": item.question, "choices": " | ".join(item.choices)}
        | {"expected": item.answer}
        | {tag: one if isinstance(one, str) else ", ".join(one) for tag, one in item.tags.items()}
        for item in items[:FIRST_ROWS]
    ]
    said = f"This would add {name}: {count(len(items), 'question')}, {answered:,} with an expected answer."
    return QuestionsPreview(said, items.warnings, _filled(cells))


def _first_rows(plan: Plan) -> list[dict[str, str]]:
    items = {item.id: item for item in plan.items}
    said = [(row["item_id"], row["response"], row["score"]) for row in plan.results[:FIRST_ROWS]]
    recorded = ((key[0], parts[0].text, None) for key, parts in (plan.replies or {}).items() if parts)
    said += islice((one for one in recorded if one[0] in items), FIRST_ROWS)
    cells = [
        {
            "id": item_id,
            "question": items[item_id].question,
            "expected": items[item_id].answer,
            "response": response,
            "score": None if score is None else number(score),
        }
        for item_id, response, score in said
    ]
    return _filled(cells)


def _filled(cells: list[dict[str, str | None]]) -> list[dict[str, str]]:
    filled = dict.fromkeys(name for row in cells for name in row if any(one.get(name) for one in cells))
    return [{name: shorten(row.get(name), _LONGEST_CELL) for name in filled} for row in cells]
