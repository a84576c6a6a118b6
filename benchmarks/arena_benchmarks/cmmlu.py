"""CMMLU: 11,582 Chinese questions in 67 subjects, some of them specific to China."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from arena_benchmarks.common.multiple_choice import CHINESE_ZERO_SHOT, OWN_WORDING, MultipleChoice, lettered
from arena_benchmarks.common.subjects import CMMLU_SUBJECTS
from arena_benchmarks.data import DataFile, github_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item

REVISION = "d6e7b716d8ac694f38969a6c0407437d1fded799"
FIVE_SHOT = (
    "下面的{subject}题目各有一个正确选项。请为最后一题写出它的字母。\n\n{examples}题目：{question}\n答案是："
)


class CMMLU(MultipleChoice):
    """The 11,582 test questions, 5-shot in Chinese, by subject and by the authors' groups, of which "China
    specific" overlaps the others. The instruction is in our own words, so no run is official. The authors'
    script picks at random when it finds no letter, and Arena does not.

    Data: `cmmlu/{test,dev}/SUBJECT.csv`, from GitHub's `haonan-li/CMMLU`.
    """

    name = "cmmlu"
    version = "2"
    description = "Chinese questions in 67 subjects"
    licence = "CC BY-NC-SA 4.0 (non-commercial)"
    citation = "Li et al. 2023, CMMLU: Measuring Massive Multitask Language Understanding in Chinese"
    templates = {"5-shot": FIVE_SHOT, **CHINESE_ZERO_SHOT}
    example_format = "题目：{question}\n答案是：{answer}\n\n"
    differences = (OWN_WORDING,)
    folder_pins = {"cmmlu/test/": "07db2175afb44f32", "cmmlu/dev/": "746add52cfe6fd02"}

    def questions(self) -> Iterator[Item]:
        for subject, (chinese, groups) in sorted(CMMLU_SUBJECTS.items()):
            for item in self._read("test", subject):
                yield replace(item, tags={"subject": subject, "group": groups}, data={"subject": chinese})

    def examples(self, subject: str) -> Sequence[Item]:
        return self._read("dev", subject)[:5]

    def _read(self, split: str, subject: str) -> list[Item]:
        path = f"{split}/{subject}.csv"
        file = DataFile(f"cmmlu/{path}", (github_url("haonan-li/CMMLU", REVISION, f"data/{path}"),))
        rows = read_rows(self.data.path(file), name=file.path, expect=("question", "answer"))
        return [lettered(row, f"{subject}-{number}") for number, row in enumerate(rows)]
