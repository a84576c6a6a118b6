"""WildBench's files: tasks, model outputs, and score and pairwise results."""

import json
import random
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.common.wildbench_scoring import Game, groups_of, merge, score_grade
from arena_benchmarks.errors import first_few
from arena_benchmarks.files.answers import read_reply
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.formats.judgments import Judgment, nested, recordings, required, verdicts
from arena_benchmarks.records import Item, Options, Recording
from arena_judges.chat import Reply
from arena_judges.llm.json_reply import read_json
from arena_judges.llm.verdicts import as_grade
from arena_judges.llm.wildbench import CHOICES, EMPTY, as_shown

BASELINES = ("gpt-4-turbo-2024-04-09", "claude-3-haiku-20240307", "Llama-2-70b-chat-hf")
TASKS = 1024
_LEAKED = ("<|endoftext|>", "</s>", "<pad>", "<end_of_turn>")
_CHOICE_OF = {lead: choice for choice, lead in CHOICES.items()}


def clean(answer: str) -> str:
    for token in _LEAKED:
        answer = answer.replace(token, " ")
    return answer.strip()


def read_tasks(path: Path) -> list[Item]:
    order = random.Random(42)  # one draw a task, in the data set's order, decides who stands first
    return [_task(row, model_first=order.random() < 0.5) for row in read_rows(path, expect=("session_id",))]


def _task(row: Row, model_first: bool) -> Item:
    turns = nested(row, "conversation_input", list)
    is_chat = all(
        isinstance(turn, dict) and "role" in turn and isinstance(turn.get("content"), str) for turn in turns
    )
    if not turns or not is_chat or turns[-1]["role"] != "user":
        raise row.error("conversation_input must list each turn's role and content, and end with the user's.")
    data = {
        "history": [{"role": turn["role"], "content": turn["content"]} for turn in turns[:-1]],
        "checklist": nested(row, "checklist", list),
        "primary_tag": row.text("primary_tag"),
        "model_first": model_first,
    }
    groups = groups_of([row.text("primary_tag") or "", *nested(row, "secondary_tags", list)])
    return Item(required(row, "session_id", "id"), turns[-1]["content"], tags={"group": groups}, data=data)


def read_outputs(rows: Sequence[Row]) -> dict[tuple[str, int], Reply]:
    """By task and sample. Of several outputs in one row, the official tool judges the first."""
    replies = {}
    for row in rows:
        key = required(row, "session_id"), row.count("sample") or 0
        if key in replies:
            raise row.error(
                f"task {key[0]!r} is answered twice. Remove one, or save one file for each model."
            )
        if isinstance(outputs := row.get("output"), list):
            row.values["output"] = outputs[:1]
        if reply := read_reply(row):
            replies[key] = reply
    return replies


def read_answers(rows: Sequence[Row], tasks: Sequence[Item]) -> Recording:
    """Outputs are joined to tasks by id, where the official tool goes by position."""
    known = {task.id for task in tasks}
    if strays := [row for row in rows if required(row, "session_id") not in known]:
        names = first_few(repr(required(row, "session_id")[:40]) for row in strays)
        raise strays[0].error(f"WildBench v2 has no task {names}. Correct or remove those rows.")
    return Recording(
        tasks, {key: [reply] for key, reply in read_outputs(rows).items()}, model=rows[0].trimmed("generator")
    )


def output_rows(recording: Recording) -> list[dict[str, Any]]:
    items = {item.id: item for item in recording.items}
    return [
        {
            "session_id": item_id,
            "chat_history": [turn["content"] for turn in item.data.get("history", ())] + [item.question],
            "model_input": "n/a",
            "output": [clean(replies[0].text)],
            "generator": recording.model,
            "configs": {},
            "dataset": "wild_bench",
            "primary_tag": item.data.get("primary_tag"),
            **({"sample": sample} if sample else {}),
        }
        for (item_id, sample), replies in recording.replies.items()
        if replies and (item := items[item_id])
    ]


def read_results(path: Path, tasks: Sequence[Item], options: Options, margin: int) -> list[Recording]:
    """Result files hold no tasks. Where those are not at hand, the items are the file's own ids."""
    # The official folders are named eval=JUDGE/ref=BASELINE.
    folders = {key: value for key, _, value in (part.partition("=") for part in path.absolute().parts[-3:-1])}
    judgments = []
    for row in read_rows(path, expect=("session_id", "score", "winner")):
        judge, sample = row.trimmed("judge") or folders.get("eval"), row.count("sample") or 0
        task, judgment = (
            required(row, "session_id"),
            json.dumps(nested(row, "parsed_result", dict), ensure_ascii=False),
        )
        if row.column("model_a"):
            named = [
                name for name in (row.trimmed("baseline") or folders.get("ref"), *options.baselines) if name
            ]
            model, game = _game(row, named, path.name, judgment)
            answer, other = (text.replace(EMPTY, "") for text in (game.answer, game.other))
            grade = game.grade(margin)
            judgments.append(Judgment(model, judge, task, grade, answer, game.baseline, other, sample=sample))
        elif row.column("score"):
            output = row.text("model_output")
            grade = score_grade(as_grade(row.get("score")), output, judgment)
            judgments.append(Judgment(row.trimmed("model_test"), judge, task, grade, output, sample=sample))
        else:
            raise row.lacks("score", ("score", "model_A"))
    ids, warnings = {row.item_id for row in judgments}, []
    if not ids <= {task.id for task in tasks}:
        tasks = [Item(task, f"WildBench task {task}") for task in sorted(ids)]
        warnings.append(
            f"The file covers {len(ids):,} tasks, of WildBench's {TASKS:,}. Their tags are not at hand, so "
            "there are no task groups: run wildbench once to download them, or put them in ARENA_DATA_DIR."
        )
    found = recordings(judgments, tasks, options, merge)
    return [replace(recording, warnings=recording.warnings + warnings) for recording in found]


def _game(row: Row, baselines: Collection[str], file: str, judgment: str) -> tuple[str, Game]:
    names = required(row, "model_a"), required(row, "model_b")
    at = _baseline_slot(row, names, baselines, file)
    outputs = nested(row, "model_outputs", dict)
    if not all(isinstance(outputs.get(name), str) for name in names):
        raise row.error(
            "model_outputs must hold both models' answers, since the reward depends on their lengths."
        )
    winner, extent = row.trimmed("winner"), row.count("extent")
    lead = {names[0]: extent, names[1]: extent and -extent, "tie": 0}.get(winner or "")
    choice = "A=B" if names[0] == names[1] else None if lead is None else _CHOICE_OF.get(lead)
    model, baseline = names[1 - at], names[at]
    name = next((known for known in (*baselines, *BASELINES) if _is(baseline, known)), baseline)
    return model, Game(name, outputs[model] or EMPTY, outputs[baseline] or EMPTY, at == 1, choice, judgment)


def _baseline_slot(row: Row, names: tuple[str, str], baselines: Collection[str], file: str) -> int:
    """A row does not say which side was tested. The baseline's name does, or the file's."""
    if names[0] == names[1]:
        return 1
    tested = file.removesuffix(".gz").rpartition(".")[0]
    for clues in (
        [any(_is(name, known) for known in baselines) for name in names],
        [_is(name, tested) for name in reversed(names)],
        [any(_is(name, known) for known in BASELINES) for name in names],
    ):
        if clues.count(True) == 1:
            return clues.index(True)
    raise row.error(f"either {names[0]!r} or {names[1]!r} could be the baseline. Name it with --baseline.")


def _is(name: str, known: str) -> bool:
    return known in (name, name.rpartition("/")[2])  # files put the maker first, as in openai/gpt-4o


def result_rows(recording: Recording) -> list[dict[str, Any]]:
    """Unreadable verdicts are left out, as the official tool leaves them out."""
    rows, model = [], recording.model or "model"
    for verdict in verdicts(recording):
        grade, answer = verdict.grade, clean(verdict.answers[0]) if verdict.answers else None
        start = {"session_id": verdict.item.id, "meta_data": {"error": None}, "judge": verdict.judge}
        if "games" in grade.detail:
            found = [
                _pair_row(verdict.item, game, model, answer or "")
                for game in grade.detail["games"]
                if game["choice"]
            ]
        elif grade.score is not None:
            parsed, score = read_json(grade.detail["judgment"]) or {}, f"{grade.score / 20 + 5:g}"
            found = [{"parsed_result": parsed, "model_test": model, "score": score, "model_output": answer}]
        else:
            continue
        rows += [{**start, **row, **verdict.extra} for row in found]
    return rows


def _pair_row(item: Item, game: dict[str, Any], model: str, answer: str) -> dict[str, Any]:
    baseline, lead = game["baseline"], CHOICES[game["choice"]]
    a, b = (model, baseline) if game["slot_a"] == "model" else (baseline, model)
    return {
        "parsed_result": read_json(game["judgment"]) or {"choice": game["choice"]},
        "model_A": a,
        "model_B": b,
        "winner": a if lead > 0 else b if lead < 0 else "tie",
        "extent": abs(lead),
        "model_outputs": {model: as_shown(answer), baseline: as_shown(clean(item.baselines[baseline][0]))},
        "baseline": baseline,
    }
