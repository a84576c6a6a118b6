"""MT-Bench: 80 two-turn questions, each turn graded from 1 to 10 or judged against a baseline."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.common import judged
from arena_benchmarks.data import HUB, DataFile, checksum, github_url
from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.files.table import read_all
from arena_benchmarks.formats import fastchat, fastchat_judgments
from arena_benchmarks.formats.fastchat_judgments import DEFAULT_BASELINE
from arena_benchmarks.records import Attempt, Grade, Item, Options, Recording, Result, Setting, Summary
from arena_judges.chat import Message, Model, Reply, Sampling
from arena_judges.llm import mt_bench as judging
from arena_judges.llm.verdicts import GRADES


def _official(path: str, source: str, sha256: str) -> DataFile:
    url = github_url("lm-sys/FastChat", "0e6d3e4beaab66f4d3f93db72541a4abab8af28d", f"{DATA}/{source}")
    return DataFile(f"mt-bench/{path}", (url,), sha256)


log = logging.getLogger("arena.data")
DATA = "fastchat/llm_judge/data"
QUESTIONS = _official(
    "question.jsonl",
    "mt_bench/question.jsonl",
    "119565adbab82227089cefdb44c8d7e2cf04dc0a0ec233634c82e7d4e2a944f7",
)
TEMPLATES = _official(
    "judge_prompts.jsonl",
    "judge_prompts.jsonl",
    "fd283293406d024f44c174b094ef48031d0687a4682fd3a56b29b138f80281b6",
)
REFERENCES = _official(
    "reference_answer/gpt-4.jsonl",
    "mt_bench/reference_answer/gpt-4.jsonl",
    "f957a5bc977badb66885ec970e6cd08527845780313f0995764260e5777b9b3f",
)
_ANSWERS = f"mt_bench/model_answer/{DEFAULT_BASELINE}.jsonl"
BASELINE = DataFile(
    f"mt-bench/recorded/answers/{DEFAULT_BASELINE}.jsonl",
    (
        f"{HUB}spaces/lmsys/mt-bench/resolve/main/data/{_ANSWERS}",
        github_url("enricai/FastChat", "edacaa5bd955893e72a7e6f0899d8301fd5ae492", f"{DATA}/{_ANSWERS}"),
    ),
    "c3c097c21f91e4b44a554d82e5d47516daf7e8240e13b2eca79d211afc1fdfd6",
)
TEMPERATURES = {
    "stem": 0.1,
    "humanities": 0.1,
    "math": 0.0,
    "reasoning": 0.0,
    "coding": 0.0,
    "extraction": 0.0,
}
GUIDED = ("math", "reasoning", "coding")  # the judge sees a reference answer


class MTBench(judged.JudgedBenchmark):
    """FastChat's protocol. Answers get 1,024 tokens a turn, at temperature 0.7 for writing and roleplay, 0.1
    for STEM and humanities, and else 0. The judge (`gpt-4`, officially) gets FastChat's eight templates at
    temperature 0, with a reference for math, reasoning and coding. Counts are of turns, so a full run has
    160. Single grading also gives `turn_1` and `turn_2`.

    `pairwise` is against the published answers of `gpt-3.5-turbo`, or `--baseline`. A win needs both orders.
    The score is `adjusted_win_rate`, in which a tie is half. An imported pairwise file gives a run for each
    side, but for `gpt-3.5-turbo` as the opponent.

    FastChat's users have reported wrong references for questions 104, 105, 109, 111, 113, 114, 120, 122, 124,
    125, 126, 128 and 130. They are kept, so that scores compare with published ones. A run with a
    `reference_file`, in FastChat's answer format, records its checksum and is not official.

    Unlike FastChat, Arena:

    - takes the judge's own last rating from 1 to 10, not the first bracketed number. Imported judgments are
      read again, with a warning where that changes one
    - leaves out a turn whose call failed (`$ERROR$`), and counts a repeated judgment once
    - sends no system message of a model's family, and takes each choice of an answer as a sample
    - gives every judge 2,048 tokens, where an Anthropic one got 1,024

    Data, in `mt-bench/`: `question.jsonl`, `judge_prompts.jsonl`, `reference_answer/gpt-4.jsonl` and, for
    that baseline, `recorded/answers/gpt-3.5-turbo.jsonl`.
    """

    name = "mt-bench"
    description = "80 two-turn questions, graded 1-10 or against a baseline (official judge retired)"
    licence = "Apache-2.0"
    citation = "Zheng et al. 2023, Judging LLM-as-a-Judge with MT-Bench and Chatbot Arena, arXiv:2306.05685"
    version = "2"
    files = (QUESTIONS, TEMPLATES, REFERENCES)
    settings = {
        "mode": Setting("single", "Grade each turn, or compare it with a baseline's", ("single", "pairwise")),
        "reference_file": Setting("", "Reference answers that replace the official ones", is_path=True),
    }
    official_judges = ("gpt-4", "gpt-4-0613")
    builtin_baselines = (DEFAULT_BASELINE,)
    sampling = Sampling(temperature=0.7, max_tokens=1024)
    parts = 2

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.metric, self.scale = (
            ("adjusted_win_rate", scoring.PERCENT) if self.baseline else ("score", GRADES)
        )

    @cached_property
    def judge_templates(self) -> dict[str, judging.Template]:
        return fastchat.read_templates(self.data.path(TEMPLATES))

    def load(self) -> list[Item]:
        if self.baseline != DEFAULT_BASELINE:
            return self._questions()
        answers = fastchat.first_answers(self.data.path(BASELINE))
        return [
            replace(item, baselines={self.baseline: answers[item.id]})
            if len(answers.get(item.id, ())) == 2
            else item
            for item in self._questions()
        ]

    def _questions(self) -> list[Item]:
        items, references = fastchat.read_questions(self.data.path(QUESTIONS)), self._references()
        guided = {item.id: references.get(item.id, []) for item in items if item.tags["category"] in GUIDED}
        if lacking := [item_id for item_id, turns in guided.items() if len(turns) < 2]:
            raise InputError(f"Question {first_few(lacking)} needs a reference for both turns. Add them.")
        return [replace(item, data={**item.data, "references": guided.get(item.id, [])}) for item in items]

    def _references(self) -> dict[str, list[str]]:
        references = fastchat.first_answers(self.data.path(REFERENCES))
        if self.setting("reference_file"):
            path = Path(self.setting("reference_file")).expanduser()
            replacements = fastchat.first_answers(path)
            if strays := [item_id for item_id in replacements if item_id not in references]:
                log.warning("%s: the judge sees no reference for question %s.", path.name, first_few(strays))
            references |= replacements
            self.data.checksums["reference_file"] = checksum(path)
        return references

    def is_own_temperature(self, temperature: float) -> bool:
        return False  # the protocol has three

    async def answer(self, item: Item, model: Model) -> list[Reply]:
        temperature = item.data.get("temperature")
        if temperature is None:
            temperature = TEMPERATURES.get(str(item.tags["category"]), self.sampling.temperature)
        messages = self.opening(self.prompt(item))
        first = await model.ask(self.request(messages, temperature=temperature))
        messages += [Message("assistant", first.text), Message("user", item.data["turns"][1])]
        return [first, await model.ask(self.request(messages, temperature=temperature))]

    async def grade(self, attempt: Attempt) -> Grade:
        assert attempt.judge is not None
        item, turn = attempt.item, attempt.part + 1
        questions, references = item.data["turns"], item.data["references"]
        answers = [reply.text for reply in attempt.replies[:turn]]
        template = judging.choose(
            self.judge_templates, pairwise=bool(self.baseline), turn=turn, guided=bool(references)
        )
        if not self.baseline:
            reading = await judging.grade(attempt.judge, template, questions, references, answers)
            return judged.single_grade(reading.value, template=template.name, judgment=reading.reply.text)
        others = item.baselines[self.baseline][:turn]
        verdict = await judging.compare(attempt.judge, template, questions, references, answers, others)
        return judged.pair_grade(verdict, template=template.name)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        by_turn = [replace(result, tags={**result.tags, "turn": str(result.part + 1)}) for result in results]
        summary = super().aggregate(by_turn)
        for turn, found in summary.breakdowns.get("turn", {}).items():
            scoring.add_metric(summary, f"turn_{turn}", found)
        if self.baseline:
            won = scoring.estimate(
                self.reduce(results), value=lambda result: 100 * ((result.grade.score or 0) > 50)
            )
            scoring.add_metric(summary, "win_rate", won)
            judged.count_wins(summary, results, "inconsistent", "unreadable")
        return summary

    def read_answers(self, path: Path) -> Recording:
        rows = read_all(path, expect=("question_id", "id"))
        return (
            fastchat.read_answers(rows, self.load())
            if rows[0].column("choices")
            else super().read_answers(path)
        )

    def read_judgments(self, path: Path) -> list[Recording]:
        return fastchat_judgments.read(path, self._questions(), self.judge_templates, self.given)

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        return fastchat.answer_rows(recording)

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        return fastchat_judgments.rows(recording, self.judge_templates, self.baseline)
