"""Converts between results as benchmarks know them and rows of the results table."""

import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from sys import intern
from typing import Any

from arena.store.encoding import reply_from_json, reply_json
from arena_benchmarks.records import Grade, Outcome, Result
from arena_judges.chat import Reply, known_sum
from arena_judges.rules.verdict import Verdict

NOTHING: Mapping[str, Any] = {}


def result_row(
    run_id: str,
    position: int,
    result: Result,
    reply: Reply | None,
    paid: Sequence[Reply],
    judge_usd: float | None,
    calls: Mapping[str, Sequence[str]] = NOTHING,
    dropped: Sequence[tuple[str, str]] = (),
) -> dict[str, Any]:
    """`paid` are the tested model's replies that this part pays for."""
    grade = result.grade
    facts = {
        "tags": dict(result.tags),
        "metrics": {name: float(value) for name, value in grade.metrics.items()},
        "by_rule": {rule: [found.correct, found.extracted] for rule, found in grade.by_rule.items()},
        "warnings": list(grade.warnings),
        "dropped": list(dropped),
    }
    usages = [each.usage for each in paid]
    return {
        "run_id": run_id,
        "position": position,
        "sample": result.sample,
        "part": result.part,
        "item_id": result.item_id,
        "outcome": grade.outcome.value,
        "score": None if grade.score is None else float(grade.score),
        "correct": grade.correct,
        "extracted": grade.extracted,
        "response": reply and reply.text,
        "reply": reply_json(reply) | {"text": "", "reasoning": ""} if reply else {},
        "facts": {name: value for name, value in facts.items() if value},
        "detail": dict(grade.detail),
        "calls": {purpose: list(keys) for purpose, keys in calls.items() if keys},
        "input_tokens": known_sum([usage.input_tokens for usage in usages]),
        "cached_tokens": sum(usage.cached_tokens for usage in usages),
        "output_tokens": known_sum([usage.output_tokens for usage in usages]),
        "reasoning_tokens": sum(usage.reasoning_tokens for usage in usages),
        "model_usd": known_sum([each.cost_usd for each in paid]),
        "judge_usd": judge_usd,
        "created_at": time.time(),
    }


def result_of(row: Any, detail: Mapping[str, Any] = NOTHING, rules_answers: bool = True) -> Result:
    """A whole run's results are held at once, so they share the names and verdicts that repeat."""
    facts = row.facts
    marks = tuple(
        (rule, correct, answer if rules_answers else None)
        for rule, (correct, answer) in facts.get("by_rule", NOTHING).items()
    )
    grade = Grade(
        row.score,
        Outcome(row.outcome),
        row.correct,
        row.extracted,
        _with_shared_names(facts.get("metrics")),
        _by_rule(marks),
        detail,
        facts.get("warnings", ()),
    )
    return Result(row.item_id, grade, row.sample, row.part, _with_shared_names(facts.get("tags")))


@lru_cache(maxsize=256)
def _by_rule(marks: tuple[tuple[str, bool, str | None], ...]) -> Mapping[str, Verdict]:
    return {intern(rule): Verdict(correct, answer) for rule, correct, answer in marks}


def _with_shared_names(values: Mapping[str, Any] | None) -> Mapping[str, Any]:
    return {intern(name): value for name, value in values.items()} if values else NOTHING


def reply_of(row: Any) -> Reply | None:
    return None if row.response is None else reply_from_json(row.reply | {"text": row.response})
