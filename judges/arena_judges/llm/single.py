"""Grades one answer from 1 to 10, with our own prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena_judges.chat import Model
from arena_judges.llm.asking import ask_readable
from arena_judges.llm.prompts import guidance, section, verdict_request
from arena_judges.llm.verdicts import read_grade, read_reason

SYSTEM = (
    "You grade an answer to a prompt from 1 to 10. Give 1 or 2 if it is wrong or useless, 3 or 4 for serious "
    "faults, 5 or 6 if it helps but has clear gaps, 7 or 8 for small flaws, and 9 or 10 if it is excellent."
)
FIELD = {"score": {"type": "integer", "enum": list(range(1, 11))}}
MEANING = '"score", a whole number from 1 to 10'


@dataclass(frozen=True, slots=True)
class SingleVerdict:
    score: float | None  # None when unreadable twice
    reason: str


async def grade_single(
    judge: Model,
    prompt: str,
    answer: str,
    *,
    rubric: str | None = None,
    reference: str | None = None,
    checklist: Sequence[str] = (),
    explain: bool = True,
) -> SingleVerdict:
    """Without `explain` the judge gives only the grade, which suits a tiny one. So does the second try."""
    sections = [section("prompt", prompt), *guidance(rubric, reference, checklist), section("answer", answer)]
    first, second = (verdict_request(SYSTEM, sections, FIELD, MEANING, why) for why in (explain, False))
    reading = await ask_readable(judge, first, read_grade, second)
    return SingleVerdict(reading.value, read_reason(reading.reply.text))
