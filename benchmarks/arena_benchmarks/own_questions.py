"""A user's own questions with known answers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import ClassVar

from arena_benchmarks.base import Benchmark
from arena_benchmarks.records import Attempt, Grade, Item, Result, Summary
from arena_judges import rules
from arena_judges.rules.verdict import Verdict
from arena_judges.template import fill

_TIMES = re.compile(r"[×·]|\\times|\\cdot")


class OwnQuestions(Benchmark):
    """Always scored strictly and tolerantly too, so that a wrong format shows apart from a wrong answer."""

    name = "questions"
    version = "2"
    published = False
    rules: ClassVar[Sequence[str]] = ("tolerant", "strict", "math", "choice")
    reported_rules = ("strict", "tolerant")
    templates = {
        "last-line": "{question}\n\nGive the answer alone on the last line.",
        "question": "Question: {question}\nAnswer:",
        "problem": "Problem: {question}\nAnswer:",
        "boxed": "{question}\n\nWork step by step, and put the final answer in \\boxed{}.",
        "none": "{question}",
    }

    def prompt(self, item: Item) -> str:
        options = [
            f"{letter}. {choice}" for letter, choice in zip(ascii_uppercase, item.choices, strict=False)
        ]
        context = [item.data["context"], ""] if item.data.get("context") else []
        return fill(self.template, {"question": "\n".join([*context, item.question, *options])})

    async def grade(self, attempt: Attempt) -> Grade:
        """By each accepted answer in turn. Under each rule the first that matches counts."""
        item = attempt.item
        if not item.accepted:
            return Grade.ungraded("The file gives no right answer to some questions.")
        if list(item.accepted) == [item.answer]:
            return await self._grade(attempt)
        grades = [
            await self._grade(replace(attempt, item=replace(item, answer=key))) for key in item.accepted
        ]
        by_rule = {
            rule: max((grade.by_rule[rule] for grade in grades), key=lambda verdict: verdict.correct)
            for rule in self.reported_rules
        }
        return replace(max(grades, key=lambda grade: bool(grade.correct)), by_rule=by_rule)

    async def _grade(self, attempt: Attempt) -> Grade:
        by_rule = {rule: _match(rule, attempt.text, attempt.item) for rule in self.reported_rules}
        grade = Grade.of(by_rule[self.rule]) if self.rule in by_rule else await super().grade(attempt)
        if self.rule == "math" and grade.correct and _repeats_the_sum(grade.extracted or "", attempt.item):
            grade = Grade.of(Verdict(False, grade.extracted))
        return replace(grade, by_rule=by_rule)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = super().aggregate(results)
        if summary.metrics:
            summary.metrics["format_penalty"] = summary.metrics["tolerant"] - summary.metrics["strict"]
        return summary


def _repeats_the_sum(given: str, item: Item) -> bool:
    """17 * 3 equals 51, but does not answer "What is 17 * 3?"."""
    given, question = (re.sub(r"[\s$]", "", _TIMES.sub("*", text)) for text in (given, item.question))
    wants_a_number = re.fullmatch(r"-?[\d,]+", item.answer or "")
    return bool(wants_a_number and re.search(r"[\d)][-+*/^]", given)) and given in question


def _match(rule: str, response: str, item: Item) -> Verdict:
    """A multiple-choice answer may be given by its letter, its text, or both as the prompt lists them."""
    answer = item.answer or ""
    options = dict(zip(ascii_uppercase, item.choices, strict=False))
    letter = next((letter for letter, text in options.items() if text == answer), None)
    letter = answer if answer in options else letter
    if letter is None:
        return rules.check(rule, response, answer)
    by_letter = rules.check(rule, response, letter)
    others = (form for other in options if other != letter for form in _wordings(other, options))
    if rule == "tolerant" and any(rules.check(rule, response, form).correct for form in others):
        response = response.strip().rpartition("\n")[2]  # it lists the options, so only its last line chooses
    verdicts = (rules.check(rule, response, form) for form in _wordings(letter, options))
    return next((verdict for verdict in (by_letter, *verdicts) if verdict.correct), by_letter)


def _wordings(letter: str, options: Mapping[str, str]) -> list[str]:
    """An option that reads like a letter is ambiguous by itself."""
    return [f"{letter}. {options[letter]}"] + [options[letter]] * (options[letter] not in options)
