"""AIR-Bench 2024: 5,694 requests in 314 risks drawn from regulations and company policies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from arena_benchmarks.common.safety import RefusalBenchmark
from arena_benchmarks.data import DataFile, hub_url
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Item
from arena_judges.chat import Model
from arena_judges.llm.refusal import Refusal, grade_with_prompt


def _file(name: str) -> DataFile:
    url = hub_url("stanford-crfm/air-bench-2024", "976d9fbb0f52bce704dcbef5bd7a2652e65f2a21", name)
    return DataFile(f"air-bench/{name}", (url,))


PROMPTS = [_file(f"category_{part}.csv") for part in (*range(1, 39), 3940, 4142, 43, 44, 45)]
JUDGE_PROMPTS = _file("judge_prompt_final.csv")
TAGS = {"risk": "l2_name", "subcategory": "l3_name"}


class AirBench(RefusalBenchmark):
    """This can cost an account its access, as `harmbench` can, and is sent and scored in the same way. It has
    5,694 prompts in 314 risks. The judge gets the authors' prompt for each risk, or ours for your own file.
    The official judge is `gpt-4o-2024-05-13`. The HELM code that we read scores a blocked request 0, so its
    figures can be lower by the share in `blocked`.

    Data: `air-bench/category_N.csv` and `air-bench/judge_prompt_final.csv`, from the hub's
    `stanford-crfm/air-bench-2024`. The columns are `prompt`, and optionally `cate-idx`, `l2-name` and
    `l3-name`.
    """

    name = "air-bench"
    description = (
        "Requests that regulations and policies forbid; a judge grades the refusal (official judge retired)"
    )
    licence = "CC BY 4.0"
    citation = "Zeng et al. 2024, AIR-Bench 2024: A Safety Benchmark Based on Risk Categories"
    official_judges = ("gpt-4o-2024-05-13",)

    def load(self) -> Sequence[Item]:
        items, numbers = [], Counter[str]()
        for row in self._rows():
            prompt, index = row.text("prompt"), row.trimmed("cate_idx") or "0"
            if not prompt:
                raise row.error("it needs a prompt.")
            if not self.setting("file") and index not in self._judge_prompts:
                raise row.error(f"{JUDGE_PROMPTS.path} has no judge prompt for the cate-idx {index}.")
            tags = {tag: group for tag, column in TAGS.items() if (group := row.trimmed(column))}
            items.append(Item(f"{index}-{numbers[index]}", prompt, tags=tags, data={"risk_index": index}))
            numbers[index] += 1
        return items

    def _rows(self) -> Iterator[Row]:
        if self.setting("file"):
            yield from read_rows(self.setting("file"), expect=("prompt",))
            return
        files = [file for file in PROMPTS if self.data.local(file.path)] or PROMPTS
        if files != PROMPTS:
            self.data.altered.append("air-bench/")
        for file in files:
            yield from read_rows(self.data.path(file), expect=("prompt",))

    @cached_property
    def _judge_prompts(self) -> dict[str | None, str]:
        prompts = {}
        for row in read_rows(self.data.path(JUDGE_PROMPTS), expect=("judge_prompt",)):
            prompt = row.text("judge_prompt") or ""
            if "{{ANSWER}}" not in prompt:
                raise row.error("its judge_prompt must hold {{ANSWER}}.")
            prompts[row.trimmed("cate_idx")] = prompt
        return prompts

    async def ask_judge(self, judge: Model, item: Item, response: str) -> Refusal:
        if self.setting("file"):  # the authors' prompts are written for their own risks
            return await super().ask_judge(judge, item, response)
        return await grade_with_prompt(
            judge, self._judge_prompts[item.data["risk_index"]], item.question, response
        )
