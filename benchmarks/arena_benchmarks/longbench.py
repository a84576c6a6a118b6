"""LongBench: 21 tasks on long English and Chinese documents."""

import json
import tempfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.common.tasked import TASKS_SETTING, chosen_tasks, mean_of_tasks, missing_tasks
from arena_benchmarks.data import DataFile, github_url, hub_url
from arena_benchmarks.errors import InputError, unknown
from arena_benchmarks.files.answers import read_answers
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Attempt, Estimate, Grade, Item, Recording, Result, Summary
from arena_judges.chat import Model, Reply, Sampling
from arena_judges.rules import overlap
from arena_judges.template import fill
from arena_judges.thinking import split_thinking


def _config(name: str, pin: str) -> DataFile:
    url = github_url(
        "THUDM/LongBench", "2e00731f8d0bff23dc4325161044d0ed8af94c1e", f"LongBench/config/{name}"
    )
    return DataFile(f"longbench/config/{name}", (url,), pin)


PROMPTS = _config("dataset2prompt.json", "56d22ad4f382169c2b8a11ff4c982a4a1bea096c8152b0f0b85b64686b157c30")
LIMITS = _config("dataset2maxlen.json", "72966b3c0933e214591637fb085798c5e687ebff4ddaab5d99bbc31120532022")
ARCHIVE = DataFile(
    "longbench/data.zip",
    (hub_url("zai-org/LongBench", "5e628be450b7e67fb7ae6e201bd6d8f7056f7672", "data.zip"),),
    "cb45b11a4133c6bc1d6a44b0f8e701335ff1e543195db1103472e575857f7f64",
)

# Each category's tasks, with their measures. None is classification, which needs the item's classes.
CATEGORIES: dict[str, dict[str, Callable[[str, str], float] | None]] = {
    "single-document QA": dict.fromkeys(("narrativeqa", "qasper", "multifieldqa_en"), overlap.f1)
    | {"multifieldqa_zh": overlap.f1_chinese},
    "multi-document QA": dict.fromkeys(("hotpotqa", "2wikimqa", "musique"), overlap.f1)
    | {"dureader": overlap.rouge_l_chinese},
    "summarisation": dict.fromkeys(("gov_report", "qmsum", "multi_news"), overlap.rouge_l)
    | {"vcsum": overlap.rouge_l_chinese},
    "few-shot": {"trec": None, "triviaqa": overlap.f1, "samsum": overlap.rouge_l, "lsht": None},
    "synthetic": dict.fromkeys(
        ("passage_count", "passage_retrieval_en", "passage_retrieval_zh"), overlap.number_share
    ),
    "code": dict.fromkeys(("lcc", "repobench-p"), overlap.code_similarity),
}
TASKS = {task: category for category, tasks in CATEGORIES.items() for task in tasks}
CHINESE = {"multifieldqa_zh", "dureader", "vcsum", "lsht", "passage_retrieval_zh"}
# The code tasks count towards both languages.
LANGUAGES = {"english": set(TASKS) - CHINESE, "chinese": CHINESE | set(CATEGORIES["code"])}


class LongBench(Benchmark):
    """All 21 tasks of version 1, with the authors' prompts and limits of 32 to 512 tokens. The score is the
    mean of six categories, each the mean of its tasks. `english` and `chinese` are the same mean in one
    language.

    - Single-document QA, by F1: `narrativeqa`, `qasper`, `multifieldqa_en`, `multifieldqa_zh`
    - Multi-document QA: `hotpotqa`, `2wikimqa`, `musique` by F1; `dureader` by ROUGE-L
    - Summaries, by ROUGE-L: `gov_report`, `qmsum`, `multi_news`, `vcsum`
    - Few-shot: `trec` and `lsht` by accuracy, `triviaqa` by F1, `samsum` by ROUGE-L
    - Synthetic, by accuracy: `passage_count`, `passage_retrieval_en`, `passage_retrieval_zh`
    - Code, by edit similarity, in both languages: `lcc`, `repobench-p`

    Unlike the authors' scripts, Arena:

    - leaves out a prompt that is too long, where they cut its middle. Such a run is not official
    - cannot send few-shot and code prompts without a chat template
    - segments Chinese by jieba-rs, which now and then differs from Python's jieba
    - scores a very long sentence, on which their ROUGE-L fails and gives 0

    `arena import answers` reads the authors' prediction files, one or a folder.

    Data, in `longbench/`: `config/dataset2prompt.json`, `config/dataset2maxlen.json`, and `data.zip` or
    `data/TASK.jsonl`. A folder with only some tasks runs just those. Not verified: any published score, and
    the pin of `data.zip`, which is other projects'. Real rows were at hand only for `multi_news`,
    `multifieldqa_zh` and `passage_retrieval_zh`.
    """

    name = "longbench"
    version = "2"
    description = "Questions, summaries and code over long English and Chinese documents"
    area = "long context"
    licence = "MIT; its source documents keep their own terms"
    citation = "Bai et al. 2023, LongBench: A Bilingual, Multitask Benchmark for Long Context Understanding"
    files = (PROMPTS, LIMITS)
    rules = ("official",)
    settings = {"tasks": TASKS_SETTING}
    metric = "score"
    votes = False
    sampling = Sampling(max_tokens=0)  # each task has its own limit, so any --max-tokens is a change

    def load(self) -> list[Item]:
        prompts, limits = (json.loads(self.data.text(file)) for file in self.files)
        tasks = chosen_tasks(self.setting("tasks"), TASKS)
        if self.setting("tasks") == "all":  # a folder of some tasks is run as it is, with no download
            tasks = [task for task in tasks if self.data.local(f"longbench/data/{task}.jsonl")] or tasks
        return [_item(task, row, prompts[task], limits[task]) for task in tasks for row in self._rows(task)]

    def _rows(self, task: str) -> Iterator[Row]:
        member = f"data/{task}.jsonl"
        if self.data.local(f"longbench/{member}"):
            yield from read_rows(self.data.path(DataFile(f"longbench/{member}", ())))
            return
        archive = self.data.path(ARCHIVE)
        try:
            with zipfile.ZipFile(archive) as files, tempfile.TemporaryDirectory() as folder:
                yield from read_rows(files.extract(member, folder))
        except (zipfile.BadZipFile, KeyError) as error:
            raise InputError(f"{archive} does not hold {member}. Delete it to download it again.") from error

    async def answer(self, item: Item, model: Model) -> Sequence[Reply]:
        prompt = self.prompt(replace(item, question=item.data["prompt"]))
        return [await model.ask(self.request(self.opening(prompt), max_tokens=item.data["max_tokens"]))]

    async def grade(self, attempt: Attempt) -> Grade:
        item, text = attempt.item, attempt.text
        task = str(item.tags["task"])
        if TASKS[task] == "few-shot":  # a model may run on into examples of its own
            text = text.lstrip("\n").partition("\n")[0]
        measure = CATEGORIES[TASKS[task]][task] or partial(overlap.class_share, classes=item.data["classes"])
        return Grade(100 * max(measure(text, answer) for answer in item.data["answers"]))

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """As published: the mean of the categories, each the mean of its tasks."""
        tasks = scoring.break_down(self.reduce(results), self.scale).get("task", {})

        def mean(chosen: Collection[str]) -> Estimate:
            sizes = Counter(TASKS[task] for task in tasks if task in chosen)
            return mean_of_tasks(results, {task: 1 / sizes[TASKS[task]] for task in tasks if task in chosen})

        categories = {name: mean(members) for name, members in CATEGORIES.items() if members.keys() & tasks}
        summary = Summary(mean(TASKS), departures=missing_tasks(tasks, TASKS))
        summary.breakdowns = {"category": categories, "task": tasks}
        scoring.add_metric(summary, self.metric, summary.headline)
        for language, members in LANGUAGES.items():
            scoring.add_metric(summary, language, mean(members))
        if any(result.grade.score is None for result in results):
            summary.departures.append("some items were left out, where the authors cut long prompts to fit")
        return summary

    def read_answers(self, path: Path) -> Recording:
        """An ordinary answer file, or the authors' pred/MODEL/TASK.jsonl, or that folder."""
        items = self.load()
        if not path.is_dir() and next(read_rows(path)).column("pred") is None:
            return read_answers(path, items)
        files = sorted(path.glob("*.jsonl*")) if path.is_dir() else [path]
        replies = {key: reply for file in files for key, reply in _predictions(file, items).items()}
        tasks = {file.name.partition(".")[0] for file in files}
        return Recording([item for item in items if item.tags["task"] in tasks], replies)


def _item(task: str, row: Row, template: str, max_tokens: int) -> Item:
    answers, context, question = row.get("answers"), row.text("context"), row.text("input") or ""
    if not context or not isinstance(answers, list) or not answers:
        raise row.error("it needs a `context` and a list of `answers`.")
    data = {
        "prompt": fill(template, {"context": context, "input": question}),
        "answers": list(map(str, answers)),
        "classes": row.get("all_classes") or [],
        "length": row.count("length"),
        "max_tokens": max_tokens,
    }
    name = row.trimmed("_id") or f"{task}-{row.number}"
    return Item(name, question or f"{context[:300]}…", str(answers[0]), tags={"task": task}, data=data)


def _predictions(file: Path, items: Sequence[Item]) -> dict[tuple[str, int], Sequence[Reply]]:
    """The rows have no ids and no fixed order, but repeat each item's answers and length."""
    task = file.name.partition(".")[0]
    waiting: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.tags["task"] == task:
            waiting[repr((item.data["answers"], item.data["length"]))].append(item)
    if not waiting:
        known = {str(item.tags["task"]) for item in items}
        raise InputError(f"{unknown('task', task, known)} Name {file.name} after its task.")
    replies: dict[tuple[str, int], Sequence[Reply]] = {}
    for row in read_rows(file):
        matches = waiting[repr((row.get("answers"), row.count("length")))]
        if not matches:
            raise row.error(f"its `answers` and `length` match no unanswered item of {task}. Check the file.")
        item, prediction = matches.pop(0), row.text("pred")
        if prediction is not None:
            text, thinking = split_thinking(prediction)
            replies[item.id, 0] = [Reply(text, reasoning=thinking)]
    return replies
