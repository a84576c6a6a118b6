"""C-Eval: Chinese exam questions in 52 subjects. We ask the 1,346 of its validation split."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from arena_benchmarks.common.multiple_choice import CHINESE_ZERO_SHOT, OWN_WORDING, MultipleChoice, lettered
from arena_benchmarks.data import DataFile, github_url, hub_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item

SUBJECTS = DataFile(
    "c-eval/subject_mapping.json",
    (github_url("hkust-nlp/ceval", "cba65ae93bcf189149ced9f66ae0c958201faed9", "subject_mapping.json"),),
    "671018e9d1ac8e51e8c3ea02574c89be8ff7660ebe67c8ec31b30b9035e064a7",
)
REVISION = "617524a00b307ff6f9933702f724131fe12ca7ce"
FIVE_SHOT = "下面的{subject}考题各有一个正确选项。请为最后一题写出它的字母。\n\n{examples}{question}\n答案："


class CEval(MultipleChoice):
    """The 1,346 validation questions, 5-shot in Chinese, by subject and by the authors' groups. Its
    leaderboard uses the test split and the instruction is in our own words, so no run is official.

    Data: `c-eval/subject_mapping.json` and `c-eval/{val,dev}/SUBJECT_{val,dev}.csv`, from GitHub's
    `hkust-nlp/ceval` and the hub's `ceval/ceval-exam`.
    """

    name = "c-eval"
    version = "2"
    description = "Chinese exam questions in 52 subjects"
    licence = "CC BY-NC-SA 4.0 (non-commercial)"
    citation = "Huang et al. 2023, C-Eval: A Multi-Level Multi-Discipline Chinese Evaluation Suite"
    files = (SUBJECTS,)
    templates = {"5-shot": FIVE_SHOT, **CHINESE_ZERO_SHOT}
    example_format = "{question}\n答案：{answer}\n\n"
    differences = (OWN_WORDING, "the validation split was asked, not the test split")
    folder_pins = {"c-eval/val/": "839403a7df995e9a", "c-eval/dev/": "a1216f5c7069c4bd"}

    def questions(self) -> Iterator[Item]:
        for subject, (_, chinese, group) in sorted(json.loads(self.data.text(SUBJECTS)).items()):
            for item in self._read("val", subject):
                yield replace(item, tags={"subject": subject, "group": group}, data={"subject": chinese})

    def examples(self, subject: str) -> Sequence[Item]:
        return self._read("dev", subject)[:5]

    def _read(self, split: str, subject: str) -> list[Item]:
        file = DataFile(f"c-eval/{split}/{subject}_{split}.csv", ())
        if not self.data.local(file.path):
            path = f"{subject}/{split}-00000-of-00001.parquet"
            file = DataFile(f"c-eval/{path}", (hub_url("ceval/ceval-exam", REVISION, path),))
        rows = read_rows(self.data.path(file), name=file.path, expect=("question", "answer"))
        return [lettered(row, f"{subject}-{number}") for number, row in enumerate(rows)]
