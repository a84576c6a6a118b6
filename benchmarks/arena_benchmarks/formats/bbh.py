"""Reads the outputs that BIG-Bench Hard's authors recorded: one task's file, or a folder of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena_benchmarks.errors import InputError
from arena_benchmarks.files.answers import join_by_prompt, read_answers, read_reply
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Item, Options, Recording

NEXT_QUESTION = "\n\nQ:"
THINK = "Let's think step by step."


def read_outputs(path: Path, items: Sequence[Item], mode: str | None) -> Recording:
    """The prompts in the file tell its mode. A file without them is read as an ordinary answer file."""
    found = sorted(path.glob("*.json*")) if path.is_dir() else [path]
    files = [list(read_rows(file)) for file in found if "_eval_metrics" not in file.name or file == path]
    if not files:
        raise InputError(f"{path} holds no .json file. Name the folder that holds one mode's outputs.")
    if not path.is_dir() and NEXT_QUESTION not in (files[0][0].text("input") or ""):
        return read_answers(path, items)
    modes = {"cot" if (rows[0].text("input") or "").endswith(THINK) else "direct" for rows in files}
    if len(modes) > 1 or mode not in (None, *modes):
        raise InputError(
            f"{path.name} holds {' and '.join(sorted(modes))} answers. Import one mode at a time, "
            "and leave out --set mode."
        )
    joined = [_join(rows, items) for rows in files]
    covered = [item for part in joined for item in part.items]
    if len({item.id for item in covered}) < len(covered):
        raise InputError(f"{path.name} holds two files for one task. Keep one model's outputs in a folder.")
    return Recording(
        covered,
        {key: reply for part in joined for key, reply in part.replies.items()},
        options=Options(settings={"mode": modes.pop()}),
        warnings=[warning for part in joined for warning in part.warnings],
    )


def _join(rows: Sequence[Row], items: Sequence[Item]) -> Recording:
    """One task's file. Its rows have no ids, and hold the whole prompt, which ends with the question."""
    questions = [(row.text("input") or "").rpartition(NEXT_QUESTION)[2].rpartition("\nA:")[0] for row in rows]
    asked = {question.strip() for question in questions}
    tasks = Counter(item.tags["task"] for item in items if item.question.strip() in asked)
    if not tasks:
        raise rows[0].error("its `input` ends with no question of the chosen tasks. Check the file.")
    own = [item for item in items if item.tags["task"] == tasks.most_common(1)[0][0]]
    rows = [
        replace(row, values=row.values | {"input": text}) for row, text in zip(rows, questions, strict=True)
    ]
    pairs, warnings = join_by_prompt(rows, own, "input")
    if len({item.id for item, _ in pairs}) < len(pairs):
        raise InputError(f"{rows[0].source.name} answers a question twice. Remove the repeated rows.")
    replies = {(item.id, 0): [reply] for item, row in pairs if (reply := read_reply(row))}
    return Recording(own, replies, warnings=warnings)
