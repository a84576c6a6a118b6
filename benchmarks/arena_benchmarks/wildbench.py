"""WildBench v2: 1,024 real conversations, each answer graded with a checklist or set against baselines."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena_benchmarks.common import judged
from arena_benchmarks.common import wildbench_scoring as arithmetic
from arena_benchmarks.data import DataFile, github_url, home, hub_url
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.table import read_all, read_rows
from arena_benchmarks.formats import wildbench as formats
from arena_benchmarks.formats.wildbench import BASELINES
from arena_benchmarks.records import Attempt, Grade, Item, Options, Recording, Result, Setting, Summary
from arena_judges.chat import Message, Model, Reply, Sampling
from arena_judges.llm import wildbench as judging
from arena_judges.llm.asking import together

_SOURCE = "allenai/WildBench", "d6b8dcaf377d173d031980f97c16e1a82618c03d"
_OUTPUTS = "allenai/WildBench-V2-Model-Outputs", "d6755bc68220df853c0825a733430f73f5af2501"
TASKS = DataFile(
    "wildbench/v2/test-00000-of-00001.parquet",
    (
        hub_url(
            "allenai/WildBench", "26c49eb39d7d5ce2099b0bbafed5a88dcce954ec", "v2/test-00000-of-00001.parquet"
        ),
    ),
    "e1fbdc5d46deca34e77f92991c23b0476860e26adf2bf28379a3bb3bf00d3ed6",
)
SCORE_TEMPLATE, PAIRWISE_TEMPLATE = (
    DataFile(f"wildbench/{name}", (github_url(*_SOURCE, f"evaluation/{name}"),), sha256)
    for name, sha256 in (
        ("eval_template.score.v2.md", "c5984ae77b009f8dad0e8e37093348345f4e8d3099ce812bd7799ef7b73f005f"),
        ("eval_template.pairwise.v2.md", "ccd57bd8c4c73f4f83cf8963ef3c2697c1c7b9e907ead91e0d0512cca4ae7a11"),
    )
)
_OUTPUT_PINS = (
    "0e94087c32882ff8687f9a5f0a13a762ba74a77311fac58d07eb750dfe9b44d2",
    "6bfda71a23bcb86d76279f6b23040af82c8e5100c3c3e0cf22885f97d40caafa",
    "2234f3794abc4b86fa52e11e62a983b7ffad7459b80185ef1d3f2f5b93c8d133",
)
OUTPUTS = {
    name: DataFile(
        f"wildbench/baselines/{name}.parquet",
        (hub_url(*_OUTPUTS, f"{name}/train-00000-of-00001.parquet"),),
        pin,
    )
    for name, pin in zip(BASELINES, _OUTPUT_PINS, strict=True)
}
PUBLISHED_MARGINS = (-1, 500, 1000, 1500)


class WildBench(judged.JudgedBenchmark):
    """Version 2. Answers get 4,096 tokens at temperature 0, and leaked end tokens are blanked. The judge gets
    the task's checklist and 1,024 tokens, in JSON mode at temperature 0. Officially it is `gpt-4o-2024-05-13`
    for WB-Score and `gpt-4-turbo-2024-04-09` for WB-Reward.

    `wb_score` is 20 times (grade - 5), from -80 to 100. `wb_reward` is the mean of one game with each
    baseline, worth 100, 50, 0, -50 or -100. The baselines are `gpt-4-turbo-2024-04-09`,
    `claude-3-haiku-20240307` and `Llama-2-70b-chat-hf`, or up to three of `--baseline`. Changing `margin`
    makes no new call. A task counts once in each group that its tags touch, and `task_macro` weights the five
    groups.

    Three published rules are kept, and a run warns when one of the first two applies:

    - An empty answer counts in the plain WB-Score, but in no group.
    - A pair with an empty answer, or one of over 1,000 words, counts 0 in the plain reward and in no group.
    - WB-Reward shows the judge only the first 1,000 words of the history and of the query.

    Unlike the authors' code, Arena:

    - joins tasks and outputs by `session_id`, not by position
    - makes no call for pairs that are then skipped, or for identical answers
    - reads a reply that is not strict JSON tolerantly, and then asks once more
    - leaves a missing pairwise run out of the mix, and divides the task-macro by the weights of the groups
      present

    `arena import judgments` downloads nothing, so it gives groups only when the tasks are at hand. It takes
    the judge and baseline from the official folder names (`eval=JUDGE/ref=BASELINE`), or from the flags.

    Data, in `wildbench/`: `v2/test-00000-of-00001.parquet` (`session_id`, `conversation_input`, `checklist`,
    `primary_tag`, `secondary_tags`), `eval_template.{score,pairwise}.v2.md` and `baselines/NAME.parquet`
    (`session_id`, `output`). The prompts are Apache-2.0; for the tasks, check the data card. Not verified:
    the real tasks, baseline outputs and pairwise result files were never read. WB-Reward is checked against
    published counts, and its margin against our own cases.
    """

    name = "wildbench"
    description = (
        "1,024 real conversations; WB-Score, or WB-Reward against baselines (official judges retired)"
    )
    licence = "CC-BY-4.0"
    citation = "Lin et al. 2024, WildBench, arXiv:2406.04770"
    version = "2"
    settings = {
        "mode": Setting("score", "WB-Score, or WB-Reward against the three baselines", ("score", "pairwise")),
        "margin": Setting(
            "500", "K: a slight win by an answer over K characters longer is a tie; -1 for none"
        ),
    }
    builtin_baselines = BASELINES
    most_baselines = len(BASELINES)
    sampling = Sampling(max_tokens=4096)

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        if not re.fullmatch("-1|[0-9]{1,9}", self.setting("margin")):
            raise InputError("The margin must be a number of characters, such as 500, or -1 for none.")
        self.margin = int(self.setting("margin"))
        self.metric = "wb_reward" if self.baseline else "wb_score"
        self.scale = arithmetic.REWARD_SCALE if self.baseline else arithmetic.SCORE_SCALE
        self.official_judges = ("gpt-4-turbo-2024-04-09",) if self.baseline else ("gpt-4o-2024-05-13",)
        self._template_file = PAIRWISE_TEMPLATE if self.baseline else SCORE_TEMPLATE

    @cached_property
    def judge_template(self) -> str:
        return self.data.text(self._template_file)

    def load(self) -> list[Item]:
        self.data.path(self._template_file)
        tasks = formats.read_tasks(self.data.path(TASKS))
        for name in filter(OUTPUTS.__contains__, self.options.baselines):
            replies = formats.read_outputs(list(read_rows(self.data.path(OUTPUTS[name]))))
            tasks = [
                replace(task, baselines={**task.baselines, name: [reply.text]})
                if (reply := replies.get((task.id, 0)))
                else task
                for task in tasks
            ]
        return tasks

    async def answer(self, item: Item, model: Model) -> list[Reply]:
        *system, query = self.opening(self.prompt(item))
        return [await model.ask(self.request([*system, *_task(item).earlier, query]))]

    async def grade(self, attempt: Attempt) -> Grade:
        assert attempt.judge is not None
        item, answer = attempt.item, formats.clean(attempt.text)
        if self.baseline:
            games = (self._play(attempt.judge, item, answer, name) for name in self.options.baselines)
            return arithmetic.merge(await together(games))
        reading = await judging.grade(attempt.judge, self.judge_template, _task(item), answer)
        return arithmetic.score_grade(reading.value, answer, reading.reply.text)

    async def _play(self, judge: Model, item: Item, answer: str, baseline: str) -> Grade:
        other, model_first = formats.clean(item.baselines[baseline][0]), item.data["model_first"]
        game = arithmetic.Game(baseline, judging.as_shown(answer), judging.as_shown(other), model_first)
        if not game.skipped and answer != other:
            slots = (answer, other) if model_first else (other, answer)
            reading = await judging.compare(judge, self.judge_template, _task(item), *slots)
            game = replace(game, choice=reading.value, judgment=reading.reply.text)
        return game.grade(self.margin)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        if self.baseline:
            return arithmetic.summarise_rewards(self.reduce(results), self.options.baselines)
        return arithmetic.summarise_scores(self.reduce(results))

    def departures(self) -> list[str]:
        found = super().departures()
        if self.margin in PUBLISHED_MARGINS or not self.baseline:
            found = [reason for reason in found if reason != "the margin was changed"]
        return found + ["the baseline was changed"] * any(
            name not in BASELINES for name in self.options.baselines
        )

    def read_answers(self, path: Path) -> Recording:
        rows = read_all(path, expect=("session_id", "id"))
        return (
            formats.read_answers(rows, self.load())
            if rows[0].column("session_id")
            else super().read_answers(path)
        )

    def read_judgments(self, path: Path) -> list[Recording]:
        at_hand = self.data.local(TASKS.path) or (home() / "data" / TASKS.path).exists()
        tasks = formats.read_tasks(self.data.path(TASKS)) if at_hand else []
        return formats.read_results(path, tasks, self.given, self.margin)

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.output_rows(recording)

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.result_rows(recording)


def _task(item: Item) -> judging.Task:
    earlier = [Message(turn["role"], turn["content"]) for turn in item.data["history"]]
    return judging.Task(earlier, item.question, item.data["checklist"])
