"""Faithfulness: the share of an answer's claims that the user's own context supports."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.judged import metric_of
from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.answers import read_reply
from arena_benchmarks.files.questions import read_questions
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Attempt, Grade, Item, Recording, Result, Setting, Summary
from arena_judges.chat import Model, Reply
from arena_judges.llm.asking import UNREADABLE
from arena_judges.llm.claims import check_claims
from arena_judges.template import fill

FROM_FILE = "The answer in the file was judged, and the model was not asked"
NO_CLAIMS = "The answer makes no claim, so nothing in it is unsupported and it scores 100"


class Faithfulness(Benchmark):
    """`arena run FILE --rule faithfulness` is the same. A row's `answer` is what is judged, and the model is
    not asked. Without one, the model answers from the context. `arena import answers` needs no configured
    model, and judges the `response` column if there is one.

    A judge lists the answer's claims, and marks those that the context does not support, true in the world or
    not. Each item shows them with the evidence. The score, `supported_claims`, is the mean share supported,
    and `fully_supported` the share of answers with none unsupported. An empty answer scores 0. One that
    claims nothing, such as "the text does not say", scores 100, so read `no_claims` beside the score.
    """

    name = "faithfulness"
    version = "2"
    description = "Your own context, questions and answers: a judge marks the unsupported claims"
    track = "judge"
    area = "hallucination"
    licence = "your own"
    published = False
    rules = ()
    templates = {
        "context": "{context}\n\nAnswer from the text above alone, or say that you cannot.\n\n{question}"
    }
    settings = {"file": Setting("", "a file with context, question and, optionally, answer", is_path=True)}
    metric = "supported_claims"
    votes = False

    def load(self) -> Sequence[Item]:
        if not self.setting("file"):
            raise InputError(
                "faithfulness needs your own file, with the columns context, question and, optionally, "
                "answer. Give it with --set file=PATH."
            )
        return read_questions(Path(self.setting("file")))

    def select(self, items: Sequence[Item]) -> Sequence[Item]:
        if bare := [item.id for item in items if not item.data.get("context")]:
            raise InputError(
                f"Question {first_few(bare)} has no context to check an answer against. "
                "Fill in a `context` column for every row."
            )
        return super().select(items)

    def prompt(self, item: Item) -> str:
        template = self.template if "{context}" in self.template else "{context}\n\n" + self.template
        return fill(template, {"context": item.data["context"], "question": item.question})

    async def answer(self, item: Item, model: Model) -> Sequence[Reply]:
        return [Reply(item.answer)] if item.answer else await super().answer(item, model)

    async def grade(self, attempt: Attempt) -> Grade:
        item = attempt.item
        assert attempt.judge is not None
        if not attempt.text.strip():
            return Grade(0.0, metrics={"fully_supported": 0.0})
        reading = await check_claims(attempt.judge, item.data["context"], item.question, attempt.text)
        if reading.value is None:
            return Grade.ungraded(UNREADABLE, judgment=reading.reply.text)
        claims = reading.value
        supported = sum(claim.supported for claim in claims)
        detail = {
            name: [
                {"claim": claim.text, "evidence": claim.evidence}
                for claim in claims
                if claim.supported == mark
            ]
            for name, mark in (("unsupported_claims", False), ("supported_claims", True))
        }
        return Grade(
            100.0 * supported / len(claims) if claims else 100.0,
            extracted=f"{supported} of {len(claims)} claims supported",
            metrics={
                "fully_supported": 100.0 * (supported == len(claims)),
                "no_claims": 100.0 * (not claims),
            },
            detail=detail,
            warnings=[FROM_FILE] * (attempt.text == item.answer) + [NO_CLAIMS] * (not claims),
        )

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = super().aggregate(results)
        for name in ("fully_supported", "no_claims"):
            scoring.add_metric(summary, name, scoring.estimate(results, value=metric_of(name)))
        return summary

    def read_answers(self, path: Path) -> Recording:
        """With no other file, the imported one holds the contexts and the questions too."""
        if self.setting("file"):
            return super().read_answers(path)
        items = [replace(item, answer=None) for item in read_questions(path)]
        replies = map(read_reply, read_rows(path, expect=("context", "question", "answer", "response")))
        pairs = zip(items, replies, strict=True)
        return Recording(items, {(item.id, 0): [reply] for item, reply in pairs if reply})
