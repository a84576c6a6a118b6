"""Arena-Hard's files: questions, judge settings, answers and judgments, in today's layout and the older."""

import ast
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.formats.fastchat import FAILED_CALL
from arena_benchmarks.formats.judgments import Judgment, nested, required, verdicts
from arena_benchmarks.records import Grade, Item, Recording
from arena_benchmarks.stats.style import style_gaps
from arena_judges.chat import Reply, Sampling
from arena_judges.llm.arena_hard import LABELS, Protocol, read_label
from arena_judges.llm.asking import UNREADABLE
from arena_judges.thinking import split_thinking

UID = ("uid", "question_id")
STRONG_WIN = 3  # counts as this many
REREAD = "The file gives no score for a game, so it was read from the judge's reply."
Game = tuple[str | None, str]  # the label, and the judge's reply


def read_questions(path: Path) -> list[Item]:
    return [
        Item(
            required(row, *UID),
            row.text("prompt") or required(row, "prompt"),
            tags={"subcategory": group} if (group := row.trimmed("subcategory")) else {},
            data={"category": required(row, "category")},
        )
        for row in read_rows(path, expect=UID)
    ]


def read_protocol(config: str, source: str, category: str) -> Protocol:
    """From the judge's YAML file, and from judge_utils.py, which is parsed and never run."""
    import yaml

    def value_of(node: ast.expr | None) -> Any:
        if isinstance(node, ast.Dict):
            return dict(zip(map(value_of, node.keys), map(value_of, node.values), strict=True))
        return constants[node.id] if isinstance(node, ast.Name) else node and ast.literal_eval(node)

    constants: dict[str, Any] = {}
    try:
        for line in ast.parse(source).body:
            if isinstance(line, ast.Assign):
                constants[ast.unparse(line.targets[0])] = value_of(line.value)
        given = yaml.safe_load(config)
        sampling = Sampling(temperature=float(given["temperature"]), max_tokens=int(given["max_tokens"]))
        return Protocol(
            constants["JUDGE_SETTINGS"][category]["system_prompt"], given["prompt_template"], sampling
        )
    except (SyntaxError, ValueError, KeyError, TypeError, yaml.YAMLError) as error:
        raise InputError(
            f"Arena-Hard's judge_utils.py or YAML file is not as published ({error!r}). Restore both."
        ) from error


def games_grade(games: Sequence[Game], answer: str | None, baseline: str | None) -> Grade:
    """The baseline is A in the first game. A question with either game unreadable is left out."""
    slots = (("baseline", "model"), ("model", "baseline"))
    detail = {
        "games": [
            {"slot_a": a, "slot_b": b, "label": label, "judgment": judgment}
            for (a, b), (label, judgment) in zip(slots, games, strict=True)
        ]
    }
    (first, _), (second, _) = games
    if first is None or second is None:
        return Grade.ungraded(UNREADABLE, **detail)
    leads = -LABELS[first], LABELS[second]
    shares = [
        (lead > 0) + (lead == 0) / 2 for lead in leads for _ in range(STRONG_WIN if abs(lead) > 1 else 1)
    ]
    metrics = {"won": sum(shares), "outcomes": len(shares), "inconsistent": leads[0] * leads[1] < 0}
    if answer is not None and baseline is not None:
        metrics |= style_gaps(answer, baseline)
    return Grade(
        100 * sum(shares) / len(shares), extracted=f"{first}, {second}", metrics=metrics, detail=detail
    )


def is_answer(row: Row) -> bool:
    return bool(row.column(*UID) and row.column("messages", "choices"))


def replies_by_id(rows: Sequence[Row]) -> dict[tuple[str, int], Sequence[Reply]]:
    """A failed call is no answer. Where a question comes again, its last answer counts."""
    replies: dict[tuple[str, int], Sequence[Reply]] = {}
    for row in rows:
        try:
            if row.column("messages"):
                last = nested(row, "messages", list)[-1]
                content = None if last.get("role") == "user" else last["content"]
            else:
                content = nested(row, "choices", list)[0]["turns"][0]["content"]
        except (LookupError, TypeError, AttributeError):
            raise row.error(
                'it needs "messages" that end in {"content": {"answer": ...}}. Correct it.'
            ) from None
        if (text := _text(content)) is not None and text not in FAILED_CALL:
            answer, thinking = split_thinking(text)
            replies[required(row, *UID), row.count("sample") or 0] = [Reply(answer, reasoning=thinking)]
    return replies


def read_answers(rows: Sequence[Row], items: Sequence[Item], others: set[str]) -> Recording:
    """`others` are the ids of the version's other category, which the same file answers."""
    known, name = {item.id for item in items}, rows[0].source.name
    if stray := next(
        (row for row in rows if required(row, *UID) not in known and required(row, *UID) not in others), None
    ):
        raise stray.error(
            "this version of Arena-Hard has no such question. Check --set version, or remove it."
        )
    if len(models := {row.trimmed("model", "model_id") for row in rows}) > 1:
        raise InputError(
            f"{name} holds the answers of {first_few(sorted(map(str, models)))}. Save one file for each."
        )
    replies = {key: reply for key, reply in replies_by_id(rows).items() if key[0] in known}
    warnings = []
    if missing := sorted(known - {item_id for item_id, _ in replies}):
        warnings.append(
            f"{name} has no answer for {len(missing):,} of {len(items):,} questions ({first_few(missing)}). "
            "They are left out of the score."
        )
    return Recording(items, replies, model=models.pop(), warnings=warnings)


def _text(content: Any) -> str | None:
    text = content.get("answer") if isinstance(content, dict) else content
    return text if isinstance(text, str) else None


def judgment(row: Row, protocol: Protocol, unnamed: str) -> tuple[Judgment, str | None]:
    """With the question, where the row's prompt shows it."""
    if row.column("games") is None:
        raise row.lacks("games", ("games",))
    written = [game or {} for game in nested(row, "games", list)]
    if len(written) != 2 or not all(isinstance(game, dict) for game in written):
        raise row.error("it needs two games, each with a `score` or a `judgment`. Correct or remove the row.")
    games, warnings = [], set()
    for game in written:
        reply, label = _text(game.get("judgment")) or "", str(game.get("score")).strip().upper()
        found = label if label in LABELS else read_label(reply)
        if found and label not in LABELS and "score" in game:
            warnings.add(REREAD)
        games.append((found, reply))
    prompt = written[0].get("user_prompt") or written[0].get("prompt")
    if isinstance(prompt, list) and isinstance(prompt[-1], dict):
        prompt = prompt[-1].get("content")
    texts = protocol.texts_in(prompt) if isinstance(prompt, str) else None
    question, other, answer = texts or (None, None, None)
    grade = games_grade(games, answer, other)
    return Judgment(
        row.trimmed("model"),
        row.trimmed("judge"),
        required(row, *UID),
        replace(grade, warnings=(*grade.warnings, *warnings)),
        answer,
        row.trimmed("baseline") or unnamed,
        other,
        sample=row.count("sample") or 0,
    ), question


def answer_rows(recording: Recording) -> list[dict[str, Any]]:
    questions = {item.id: item.question for item in recording.items}
    return [
        {
            "uid": item_id,
            "ans_id": hashlib.sha256(ascii((recording.model, item_id, sample)).encode()).hexdigest()[:22],
            "model": recording.model,
            "messages": [
                {"role": "user", "content": questions[item_id]},
                {"role": "assistant", "content": {"answer": replies[0].text}},
            ],
            "tstamp": 0.0,
        }
        | ({"sample": sample} if sample else {})
        for (item_id, sample), replies in recording.replies.items()
        if replies
    ]


def judgment_rows(recording: Recording, protocol: Protocol, baseline: str) -> list[dict[str, Any]]:
    def game_row(game: Mapping[str, Any], item: Item, texts: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        row = {"score": game["label"], "judgment": {"answer": game["judgment"]}}
        if all(texts.values()):
            request = protocol.request(item.question, texts[game["slot_a"]][0], texts[game["slot_b"]][0])
            row["prompt"] = [
                {"role": message.role, "content": message.content} for message in request.messages
            ]
        return row

    rows = []
    for verdict in verdicts(recording):
        item = verdict.item
        texts = {"model": verdict.answers, "baseline": item.baselines.get(baseline, ())}
        rows.append(
            {
                "uid": item.id,
                "category": item.data["category"],
                "judge": verdict.judge,
                "model": recording.model,
                "baseline": baseline,
                "games": [game_row(game, item, texts) for game in verdict.grade.detail["games"]],
                **verdict.extra,
            }
        )
    return rows
