"""MATH-500: competition problems with one checkable answer each."""

from collections.abc import Mapping
from typing import ClassVar

from arena_benchmarks.base import Benchmark
from arena_benchmarks.data import DataFile, github_url, hub_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item
from arena_judges.chat import Sampling

PROBLEMS = DataFile(
    "math-500/test.jsonl",
    (
        hub_url("HuggingFaceH4/MATH-500", "main", "test.jsonl"),
        github_url(
            "hkust-nlp/simpleRL-reason",
            "cf1c7858bfc145a27aa733e75d930d34f0d318a6",
            "examples/simplelr_math_eval/data/math500/test.jsonl",
        ),
    ),
    "35dc41080a3680858b27fa7e0533d2d547825316fc5dafe5d316f4ccc5a06132",
)
_INSTRUCTION = "Solve this math problem step by step, and put your final answer in \\boxed{}."


class Math500(Benchmark):
    """Asked greedily with 4,096 tokens, so a reasoning model needs a higher `--max-tokens`. The template
    `question` says to solve step by step and box the answer, `problem` words that with "Problem:", and `none`
    is the problem alone. The data set prescribes no prompt, so official means these defaults. Scores are
    broken down by subject and level. In an answer file, `id` is the data set's `unique_id`.

    Data: `math-500/test.jsonl`, from the hub's `HuggingFaceH4/MATH-500`.
    """

    name = "math-500"
    version = "2"
    description = "500 competition math problems, checked as mathematics"
    area = "math"
    licence = "MIT"
    citation = "Hendrycks et al. 2021, arXiv:2103.03874; subset by Lightman et al. 2023, arXiv:2305.20050"
    files = (PROBLEMS,)
    rules = ("math", "tolerant", "strict")
    templates: ClassVar[Mapping[str, str]] = {
        "question": _INSTRUCTION + "\n\nQuestion:\n{question}\n\nAnswer:",
        "problem": _INSTRUCTION + "\n\nProblem:\n{question}\n\nAnswer:",
        "none": "{question}",
    }
    sampling = Sampling(max_tokens=4096)

    def load(self) -> list[Item]:
        return [
            Item(
                row.text("unique_id") or str(row.number),
                row.text("problem") or "",
                row.text("answer"),
                tags={"subject": row.text("subject") or "", "level": row.text("level") or ""},
            )
            for row in read_rows(self.data.path(PROBLEMS))
        ]
