"""FastChat's single and pairwise judgment files for MT-Bench."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.common import judged
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.formats.fastchat import as_number, question_id
from arena_benchmarks.formats.judgments import Judgment, Verdict, nested, recordings, required, verdicts
from arena_benchmarks.records import Grade, Item, Options, Recording
from arena_judges.llm.mt_bench import Template
from arena_judges.llm.pairwise import OrderVerdict, PairVerdict
from arena_judges.llm.verdicts import Pick, as_grade, read_grade, read_pick

DEFAULT_BASELINE = "gpt-3.5-turbo"
REREAD = "The verdict in the judge's own words was used, and differs from the one that FastChat recorded."
# What each game's recorded winner says about the slots. In game 2, model_2 stands first.
_SLOTS: dict[str, dict[str, Pick]] = {
    "g1": {"model_1": "a", "model_2": "b", "tie": "tie"},
    "g2": {"model_2": "a", "model_1": "b", "tie": "tie"},
}
_BRACKETED = re.compile(r"\[[0-9.]+\]|\[\[[ABC]\]\]")


def read(
    path: Path, items: Sequence[Item], templates: Mapping[str, Template], options: Options
) -> list[Recording]:
    known = {item.id for item in items}
    judgments: list[Judgment] = []
    for row in read_rows(path, expect=("question_id", "judge", "turn")):
        judge, template = [*map(str, _judge(row)), "", ""][:2]
        turn = row.count("turn") if row.column("turn") else 1 + template.endswith("multi-turn")
        if turn not in (1, 2):
            raise row.error("the turn must be 1 or 2. Correct or remove the row.")
        start = Judgment(
            None,
            judge or None,
            question_id(row, known),
            Grade(None),
            part=turn - 1,
            sample=row.count("sample") or 0,
        )
        layout = templates.get(template, Template(template, "", "{unknown}"))
        if row.column("g1_winner"):
            judgments += _pair(row, start, layout, options)
        else:
            judgments.append(_single(row, start, layout))
    return recordings(judgments, items, options)


def _judge(row: Row) -> list[Any]:
    name = row.get("judge")
    return [name] if isinstance(name, str) and not name.startswith("[") else nested(row, "judge", list)


def _single(row: Row, start: Judgment, template: Template) -> Judgment:
    if row.column("score") is None:
        raise row.lacks("score", ("score", "g1_winner"))
    text, prompt = row.text("judgment") or "", row.text("user_prompt") or ""
    recorded = as_grade(row.decimal("score"))
    # Only a bracket can have misled FastChat's reader. Without one, its record stands.
    score = read_grade(text) if _BRACKETED.search(text) else recorded
    grade = judged.single_grade(score, template=template.name, judgment=text, prompt=prompt)
    answer = template.answer_in(prompt, "answer", start.part + 1)
    return replace(start, model=required(row, "model"), grade=_noted(grade, score != recorded), answer=answer)


def _pair(row: Row, start: Judgment, template: Template, options: Options) -> Iterator[Judgment]:
    """The verdict from each model's side, except the side of the baseline that everyone is compared with."""
    games, prompts, differs = [], [], False
    for game, slots in _SLOTS.items():
        text, recorded = row.text(f"{game}_judgment") or "", slots.get(required(row, f"{game}_winner"))
        games.append(OrderVerdict(read_pick(text) if _BRACKETED.search(text) else recorded, text))
        prompts.append(row.text(f"{game}_user_prompt") or "")
        differs |= games[-1].pick != recorded
    names = required(row, "model_1"), required(row, "model_2")
    answers = [template.answer_in(prompt, "answer_a", start.part + 1) for prompt in prompts]
    for own, other in ((0, 1), (1, 0)):
        if own == 0 or (names[0] != names[1] and (options.baselines or names[1] != DEFAULT_BASELINE)):
            verdict = PairVerdict(games[own], games[other])
            grade = judged.pair_grade(
                verdict, template=template.name, prompt=prompts[own], swapped_prompt=prompts[other]
            )
            yield replace(
                start,
                model=names[own],
                baseline=names[other],
                grade=_noted(grade, differs),
                answer=answers[own],
                baseline_answer=answers[other],
            )


def _noted(grade: Grade, differs: bool) -> Grade:
    return replace(grade, warnings=(*grade.warnings, REREAD)) if differs else grade


def rows(recording: Recording, templates: Mapping[str, Template], baseline: str) -> list[dict[str, Any]]:
    found = []
    for verdict in verdicts(recording):
        name = verdict.grade.detail["template"]
        # An imported verdict keeps its prompts. A run's are built again, which saves storing them twice.
        template = None if "prompt" in verdict.grade.detail else templates[name]
        if baseline:
            fields = {"model_1": recording.model, "model_2": baseline, **_games(verdict, template, baseline)}
        else:
            fields = {"model": recording.model, **_grading(verdict, template)}
        start = {"question_id": as_number(verdict.item.id), "judge": [verdict.judge or "", name]}
        found.append({**start, **fields, "turn": verdict.part + 1, "tstamp": 0.0, **verdict.extra})
    return found


def _grading(verdict: Verdict, template: Template | None) -> dict[str, Any]:
    grade, data = verdict.grade, verdict.item.data
    prompt = template and template.prompt(data["turns"], data["references"], answer=verdict.answers)
    return {
        "user_prompt": prompt or grade.detail["prompt"],
        "judgment": grade.detail["judgment"],
        "score": -1 if grade.score is None else grade.score,
    }


def _games(verdict: Verdict, template: Template | None, baseline: str) -> dict[str, Any]:
    detail, data, fields = verdict.grade.detail, verdict.item.data, {}
    a, b = verdict.answers, verdict.item.baselines.get(baseline, ())
    for game, order, kept in zip(_SLOTS, detail["orders"], ("prompt", "swapped_prompt"), strict=True):
        prompt = template and template.prompt(data["turns"], data["references"], answer_a=a, answer_b=b)
        winners = {slot: winner for winner, slot in _SLOTS[game].items()}
        fields[f"{game}_winner"] = winners.get(order["pick"], "error")
        fields[f"{game}_user_prompt"] = prompt or detail[kept]
        fields[f"{game}_judgment"] = order["judgment"]
        a, b = b, a
    return fields
