"""What the multiple-choice benchmarks share: the prompt, worked examples, reading the letter, averages."""

import hashlib
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from string import ascii_uppercase as LETTERS
from typing import ClassVar

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.table import Row
from arena_benchmarks.records import (
    Attempt,
    Estimate,
    Grade,
    Item,
    Options,
    Outcome,
    Result,
    Setting,
    Summary,
)
from arena_benchmarks.stats.macro import macro_mean
from arena_judges.chat import Reply, Sampling, Unsupported
from arena_judges.rules.verdict import Verdict
from arena_judges.template import fill

# {question} holds the options too. A template may also use {subject}, and {examples} for the worked ones.
ZERO_SHOT = {
    "cot": '{question}\n\nReason step by step. End with a line "Answer: X", where X is your letter.',
    "0-shot": "{question}\n\nReply with only the letter of the right option.",
    "question": "Question: {question}\nAnswer:",
    "problem": "Problem: {question}\nAnswer:",
    "none": "{question}",
}
CHINESE_ZERO_SHOT = {
    "cot": "{question}\n\n请逐步推理，最后一行写“答案：X”，X 是所选选项的字母。",
    "0-shot": "{question}\n\n请只写出正确选项的字母。",
    "none": "{question}",
}
BY = Setting("letter", "read the generated letter, or the letters' log-probabilities", ("letter", "logprobs"))
OWN_WORDING = "the instruction is in our own words"


class MultipleChoice(Benchmark):
    """Write `questions`, and `examples` for few-shot prompts. An item's `answer` is its letter."""

    area = "knowledge"
    rules: ClassVar[Sequence[str]] = ("choice", "tolerant", "strict")
    templates: ClassVar[Mapping[str, str]] = ZERO_SHOT
    settings: ClassVar[Mapping[str, Setting]] = {"by": BY}
    sampling = Sampling(max_tokens=2048)
    example_format: ClassVar[str] = "{question}\nAnswer: {answer}\n\n"
    folder_pins: ClassVar[Mapping[str, str]] = {}  # one digest of the checksums of a file per subject
    differences: ClassVar[Sequence[str]] = ()  # from the published protocol, whatever the options

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self._shots: dict[str, str] = {}
        self.by_logprobs = self.options.settings.get("by") == "logprobs"
        if self.by_logprobs:
            if self.template == self.templates.get("cot"):
                raise InputError("by=logprobs reads the first token, so it cannot go with --template cot.")
            self.sampling = Sampling(max_tokens=1, top_logprobs=20)

    def questions(self) -> Iterable[Item]:
        raise NotImplementedError

    def examples(self, subject: str) -> Iterable[Item]:
        """The worked examples for the items whose first tag is `subject`."""
        return ()

    def load(self) -> Sequence[Item]:
        # The examples would be most of every item, so only their digest is stored and workers reread them.
        items = [
            replace(item, data={**item.data, "examples": _digest(shots)})
            if (shots := self.shots(item))
            else item
            for item in self.questions()
        ]
        self._check_folders()
        return items

    def shots(self, item: Item) -> str:
        if "{examples}" not in self.template:
            return ""
        subject = _subject(item)
        if subject not in self._shots:
            self._shots[subject] = "".join(
                fill(self.example_format, {"question": listed(example), "answer": example.answer or ""})
                for example in self.examples(subject)
            )
        return self._shots[subject]

    def prompt(self, item: Item) -> str:
        shots = self.shots(item) if "examples" in item.data else ""
        if shots and _digest(shots) != item.data["examples"]:
            raise InputError(
                f"The {self.name} examples here differ from those that the run started with. "
                "Give every worker the same ARENA_DATA_DIR."
            )
        subject = item.data.get("subject") or _subject(item).replace("_", " ")
        return fill(self.template, {"question": listed(item), "subject": subject, "examples": shots})

    async def grade(self, attempt: Attempt) -> Grade:
        if not self.by_logprobs:
            return await super().grade(attempt)
        candidates = attempt.reply.top_logprobs or {}
        if not candidates and (attempt.text or "top_logprobs" in attempt.reply.dropped):
            raise Unsupported("The model's replies have no log-probabilities. Leave out --set by=logprobs.")
        shares = dict.fromkeys(LETTERS[: len(attempt.item.choices)], 0.0)
        for token, logprob in candidates.items():
            if token.strip() in shares:
                shares[token.strip()] += math.exp(logprob)
        best = [letter for letter, share in shares.items() if share == max(shares.values())]
        letter = best[0] if len(best) == 1 else None
        table = [{"letter": option, "probability": round(share, 6)} for option, share in shares.items()]
        verdict = Verdict(letter == attempt.item.answer, letter, parsed=letter is not None)
        return Grade.of(verdict, detail={"letters": table})

    def outcome(self, reply: Reply, grade: Grade) -> Outcome:
        if self.by_logprobs and reply.top_logprobs and reply.finish != "refusal":
            return grade.outcome  # one token was all that we asked for
        return super().outcome(reply, grade)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = super().aggregate(results)
        if subjects := scoring.group_by_tag(self.reduce(results)).get("subject"):
            scores: dict[object, list[tuple[str, float]]] = {
                name: [(each.item_id, each.grade.score or 0.0) for each in group]
                for name, group in subjects.items()
            }
            scoring.add_metric(summary, "micro", summary.headline)
            scoring.add_metric(
                summary, "macro", Estimate(*macro_mean(scores, dict.fromkeys(scores, 1.0), self.scale))
            )
        return summary

    def departures(self) -> list[str]:
        return [*super().departures(), *self.differences]

    def _check_folders(self) -> None:
        for folder, pin in self.folder_pins.items():
            if files := sorted(
                file for file in self.data.checksums if file.startswith(folder) and file != folder
            ):
                self.data.checksums[folder] = _digest("".join(map(self.data.checksums.pop, files)))
                if self.data.checksums[folder] != pin:
                    self.data.altered.append(folder)


def listed(item: Item) -> str:
    options = (f"{letter}. {text}" for letter, text in zip(LETTERS, item.choices, strict=False))
    return "\n".join([item.question, *options])


def shuffled(item: Item) -> Item:
    """For data whose first option is the right one. The order depends on the question alone, not on --seed,
    so that recorded letters mean the same in every run."""
    order = sorted(range(len(item.choices)), key=lambda at: random.Random(f"{at} {item.question}").random())
    return replace(item, choices=[item.choices[at] for at in order], answer=LETTERS[order.index(0)])


def lettered(row: Row, item_id: str) -> Item:
    """A row with the columns question, A, B, C, D and answer."""
    question, answer = row.text("question"), row.trimmed("answer")
    if not question or answer not in tuple("ABCD") or not all(map(row.column, "abcd")):
        raise row.error("it needs a question, the options A to D, and an answer from A to D.")
    return Item(item_id, question, answer, [row.text(letter) or "" for letter in "abcd"])


def _subject(item: Item) -> str:
    return str(next(iter(item.tags.values()), ""))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
