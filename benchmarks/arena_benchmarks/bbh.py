"""BIG-Bench Hard: 27 reasoning tasks, three-shot, answered directly or with a chain of thought."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.tasked import TASKS_SETTING, chosen_tasks, mean_of_tasks, missing_tasks
from arena_benchmarks.data import DataFile, github_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.formats.bbh import NEXT_QUESTION, THINK, read_outputs
from arena_benchmarks.records import Attempt, Grade, Item, Recording, Result, Setting, Summary
from arena_judges.chat import Sampling
from arena_judges.rules import choice, match
from arena_judges.rules.verdict import Verdict

REVISION = "9ee07bd481feebf959a6b59d61ea57bdcf30964d"
FILES = {
    path: DataFile(f"bbh/{path}", (github_url("suzgunmirac/BIG-Bench-Hard", REVISION, path),), pin)
    for pin, path in map(str.split, Path(__file__).with_suffix(".sha256").read_text().splitlines())
}
TASKS = [Path(path).stem for path in FILES if path.endswith(".json")]
_WORKED_ANSWER = re.compile(rf"A: ?{THINK}.*?the answer is (.*?)\.?(?=\n\n|$)", re.DOTALL)


class BBH(Benchmark):
    """6,511 questions, each with the authors' three worked examples and 2,048 tokens. The score weighs each
    task the same, as theirs does, and `micro` each question. With `cot` the answer follows the last "the
    answer is ", less a final full stop. With `direct` the examples lack their working, and the whole reply is
    the answer.

    `official` is an exact match. `tolerant` suits chat models: it takes any capitals, and an option by its
    bare letter or its text. Both are metrics, and a run warns when format alone costs two points.

    `arena import answers` reads the authors' recorded outputs, one task's file or a folder, and tells the
    mode from their prompts. They publish no direct prompts. Ours match the recorded ones but for
    `date_understanding`, `snarks` and `tracking_shuffled_objects_three_objects`.

    Data: `bbh/bbh/TASK.json` and `bbh/cot-prompts/TASK.txt`, from GitHub's `suzgunmirac/BIG-Bench-Hard`.
    """

    name = "bbh"
    version = "2"
    description = "27 hard reasoning tasks, with a chain of thought or direct"
    area = "reasoning"
    licence = "MIT"
    citation = "Suzgun et al. 2022, Challenging BIG-Bench Tasks and Whether Chain-of-Thought Can Solve Them"
    files = tuple(FILES.values())
    rules = reported_rules = ("official", "tolerant")
    settings = {
        "mode": Setting("cot", "think step by step, or answer at once", ("cot", "direct")),
        "tasks": TASKS_SETTING,
    }
    sampling = Sampling(max_tokens=2048, stop=(NEXT_QUESTION,))

    def load(self) -> list[Item]:
        return [
            Item(f"{task}-{number}", row.text("input") or "", row.text("target"), tags={"task": task})
            for task in chosen_tasks(self.setting("tasks"), TASKS)
            for number, row in enumerate(read_rows(self.data.path(FILES[f"bbh/{task}.json"])))
        ]

    @cached_property
    def _examples(self) -> dict[str, str]:
        """Each task's three worked examples, which follow a canary line. Direct ones drop the working."""
        files = {task: self.data.text(FILES[f"cot-prompts/{task}.txt"]) for task in TASKS}
        worked = {task: text.split("-----\n", 1)[-1].strip() for task, text in files.items()}
        if self.setting("mode") == "cot":
            return worked
        return {task: _WORKED_ANSWER.sub(r"A: \1", text) for task, text in worked.items()}

    def prompt(self, item: Item) -> str:
        cue = f" {THINK}" if self.setting("mode") == "cot" else ""
        return f"{self._examples[str(item.tags['task'])]}{NEXT_QUESTION} {super().prompt(item)}\nA:{cue}"

    async def grade(self, attempt: Attempt) -> Grade:
        text, item = attempt.text.partition(NEXT_QUESTION)[0].strip(), attempt.item
        is_cot = self.setting("mode") == "cot"
        given = text.rpartition("the answer is ")[2].strip().removesuffix(".") if is_cot else text
        stated = bool(given) and (not is_cot or "the answer is " in text or given == item.answer)
        official = Verdict(given == item.answer, given if stated else None, stated)
        by_rule = {"official": official, "tolerant": official if official.correct else _tolerant(text, item)}
        return Grade.of(by_rule[self.rule], by_rule=by_rule)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """The published mean weighs each task the same."""
        summary = super().aggregate(results)
        reduced = self.reduce(results)
        scoring.add_metric(summary, "micro", summary.headline)
        summary.headline = mean_of_tasks(reduced, dict.fromkeys(TASKS, 1))
        scoring.add_metric(summary, self.metric, summary.headline)
        for rule in self.rules:
            ruled = (replace(result, grade=Grade.of(result.grade.by_rule[rule])) for result in reduced)
            scoring.add_metric(summary, rule, mean_of_tasks(ruled, dict.fromkeys(TASKS, 1)))
        gap = summary.metrics.get("tolerant", 0) - summary.metrics.get("official", 0)
        if self.rule == "official" and gap >= 2:
            summary.warnings.append(f"{gap:.1f} points were lost to format alone. See the metric `tolerant`.")
        summary.departures += missing_tasks(summary.breakdowns.get("task", {}), TASKS)
        return summary

    def read_answers(self, path: Path) -> Recording:
        return read_outputs(path, self.load(), self.options.settings.get("mode"))


def _tolerant(text: str, item: Item) -> Verdict:
    """For chat models: any capitals, bold and quotes, and an option by its bare letter or its text."""
    answer = item.answer or ""
    if re.fullmatch(r"\([A-Z]\)", answer):
        return choice.check(text, answer[1], re.findall(r"^\([A-Z]\) (.*)", item.question, re.MULTILINE))
    return match.tolerant(text, answer, any_case=True)
