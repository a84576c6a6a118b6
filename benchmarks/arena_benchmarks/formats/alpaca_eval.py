"""alpaca_eval's files: model outputs, annotations, and the rows that anchor its length control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.common.judged import lengths
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.answers import join_by_prompt
from arena_benchmarks.files.table import Row, read_all, read_rows
from arena_benchmarks.formats.judgments import Judgment, recordings, required, verdicts
from arena_benchmarks.records import Grade, Item, Options, Recording
from arena_benchmarks.stats.length_control import Anchor
from arena_judges.llm.alpaca_eval import NO_LOGPROBS, Preference, is_swapped
from arena_judges.llm.asking import UNREADABLE

BASELINE = "gpt4_1106_preview"
JUDGE = "gpt-4-1106-preview"
ANNOTATOR = "weighted_alpaca_eval_gpt4_turbo"  # alpaca_eval's name for that judge with this protocol


def read_instructions(path: Path, difficulties: Mapping[int, float]) -> list[Item]:
    """The baseline's output file. An item's id is its row there, from 0, as in the anchor file."""
    return [
        Item(
            str(index),
            row.text("instruction") or required(row, "instruction"),
            tags={"dataset": dataset} if (dataset := row.trimmed("dataset")) else {},
            data={"difficulty": difficulties[index]} if index in difficulties else {},
            baselines={BASELINE: [row.text("output") or ""]},
        )
        for index, row in enumerate(read_rows(path))
    ]


def read_anchors(path: Path) -> tuple[list[Anchor], dict[int, float]]:
    """The anchor rows, and each instruction's difficulty."""
    anchors, difficulties = [], {}
    for row in read_rows(path):
        index, difficulty = int(required(row, "index")), _number(row, "instruction_difficulty")
        difficulties[index] = difficulty
        if (win := row.decimal("preference")) is not None:
            anchors.append(Anchor(win, _number(row, "std_delta_len"), difficulty))
    return anchors, difficulties


def _number(row: Row, name: str) -> float:
    required(row, name)
    return row.decimal(name) or 0.0


def preference_grade(item: Item, baseline: str, found: Preference, sizes: Mapping[str, float]) -> Grade:
    slots = ("model", "baseline") if found.swapped else ("baseline", "model")
    detail = {
        "slot_m": slots[0],
        "slot_M": slots[1],
        "preference": None if found.win is None else 1 + found.win,
    }
    if found.win is None:
        return Grade.ungraded(UNREADABLE, **detail)
    metrics = {**sizes, **({"hard": 1.0} if found.hard else {})}
    if baseline == BASELINE and "difficulty" in item.data:  # it is measured against that baseline
        metrics["difficulty"] = item.data["difficulty"]
    warnings = (NO_LOGPROBS,) if found.hard else ()
    return Grade(100 * found.win, metrics=metrics, detail=detail, warnings=warnings)


def read_annotations(path: Path, official: Callable[[], Sequence[Item]], options: Options) -> list[Recording]:
    """An annotation file, or a table of `instruction_index`, `preference`, `len_baseline` and `len_model`."""
    rows = read_all(path, expect=("instruction", "instruction_index", "preference"))
    if rows[0].column("preference") is None:
        raise rows[0].lacks("preference", ("preference",))
    items, pairs, warnings = _join(rows, official)
    unnamed = next(iter(options.baselines), None) or _likely_baseline(pairs)
    found = recordings((_judgment(row, item, path, unnamed) for item, row in pairs), items, options)
    return [replace(recording, warnings=recording.warnings + warnings) for recording in found]


def _likely_baseline(pairs: Sequence[tuple[Item, Row]]) -> str:
    """For rows that name none: the official one, unless their first outputs are mostly another's."""
    others = sum(row.text("output_1") not in (None, *item.baselines.get(BASELINE, ())) for item, row in pairs)
    return "baseline" if others > len(pairs) / 2 else BASELINE


def _join(
    rows: Sequence[Row], official: Callable[[], Sequence[Item]]
) -> tuple[Sequence[Item], list[tuple[Item, Row]], list[str]]:
    if rows[0].column("instruction") is None and rows[0].column("instruction_index"):
        by_id = {item.id: item for item in official()}
        for row in rows:
            if str(row.count("instruction_index")) not in by_id:
                raise row.error(f"instruction_index must lie from 0 to {len(by_id) - 1}. Correct the row.")
        return list(by_id.values()), [(by_id[str(row.count("instruction_index"))], row) for row in rows], []
    texts = [required(row, "instruction") for row in rows]
    warnings = []
    if any(row.trimmed("generator_1") in (None, BASELINE) for row in rows):
        items = official()
        try:
            return items, *join_by_prompt(rows, items, "instruction")
        except InputError as error:
            warnings.append(f"The instructions were taken from the file, not from AlpacaEval. {error}")
    own: dict[str, Item] = {}
    for text, row in zip(texts, rows, strict=True):
        tags = {"dataset": dataset} if (dataset := row.trimmed("dataset")) else {}
        own.setdefault(text, Item(f"own-{len(own) + 1}", row.text("instruction") or text, tags=tags))
    return list(own.values()), [(own[text], row) for text, row in zip(texts, rows, strict=True)], warnings


def _judgment(row: Row, item: Item, path: Path, unnamed: str) -> Judgment:
    preference = row.decimal("preference")
    if preference == 0:  # an old spelling of a draw
        preference = 1.5
    if preference is not None and not 1 <= preference <= 2:
        raise row.error(f"the preference is {preference:g}. It must lie from 1 to 2, or be 0 or blank.")
    baseline, answer, other = (
        row.trimmed("generator_1") or unnamed,
        row.text("output_2"),
        row.text("output_1"),
    )
    sizes = lengths(answer, other) if answer is not None and other is not None else {}
    if None not in (given := (row.count("len_model"), row.count("len_baseline"))):
        sizes = {"length": given[0] or 0, "baseline_length": given[1] or 0}
    hard = (row.trimmed("hard_verdict") or "").lower() == "true"
    found = Preference(None if preference is None else preference - 1, is_swapped(item.question), hard)
    judge = row.trimmed("annotator")
    return Judgment(
        _model(row, path),
        JUDGE if judge == ANNOTATOR else judge,
        item.id,
        preference_grade(item, baseline, found, sizes),
        answer,
        baseline,
        other,
        sample=row.count("sample") or 0,
    )


def _model(row: Row, path: Path) -> str | None:
    """Submissions lie in results/MODEL/ANNOTATOR/, and some kept the sample file's generator name."""
    name, folder = row.trimmed("generator_2", "model"), path.absolute().parent
    if name not in (None, "example") or not path.name.startswith("annotations"):
        return name
    return (folder.parent if folder.name == row.trimmed("annotator") else folder).name


def output_rows(recording: Recording) -> list[dict[str, Any]]:
    items = {item.id: item for item in recording.items}
    return [
        {"instruction": items[item_id].question, "output": replies[0].text, "generator": recording.model}
        | {"dataset": items[item_id].tags.get("dataset")}
        | ({"sample": sample} if sample else {})
        for (item_id, sample), replies in recording.replies.items()
        if replies
    ]


def annotation_rows(recording: Recording, baseline: str) -> list[dict[str, Any]]:
    rows = []
    for verdict in verdicts(recording):
        item, metrics, score = verdict.item, verdict.grade.metrics, verdict.grade.score
        others = item.baselines.get(baseline)
        rows.append(
            {
                "instruction": item.question,
                "output_1": others[0] if others else None,
                "generator_1": baseline,
                "output_2": verdict.answers[0] if verdict.answers else None,
                "generator_2": recording.model,
                "dataset": item.tags.get("dataset"),
                "annotator": ANNOTATOR if verdict.judge == JUDGE else verdict.judge,
                "preference": None if score is None else 1 + score / 100,
                "swapped": is_swapped(item.question),
                "hard_verdict": bool(metrics.get("hard")),
                "len_baseline": metrics.get("baseline_length"),
                "len_model": metrics.get("length"),
                **verdict.extra,
            }
        )
    return rows
