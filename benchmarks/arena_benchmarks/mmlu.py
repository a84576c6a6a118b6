"""MMLU: 14,042 four-option questions in 57 subjects."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from arena_benchmarks.common.multiple_choice import ZERO_SHOT, MultipleChoice
from arena_benchmarks.common.subjects import MMLU_GROUPS
from arena_benchmarks.data import DataFile, hub_url
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item

REVISION = "c30699e8356da336a370243923dbaf21066bb9fe"
FIVE_SHOT = (
    "The following are multiple choice questions (with answers) about {subject}.\n\n"
    "{examples}{question}\nAnswer:"
)


class MMLU(MultipleChoice):
    """14,042 test questions with the standard 5-shot prompt, by subject and by the authors' four groups.
    Those put anatomy under Other, where lm-eval has it under STEM. Ids such as `anatomy-0` count from 0
    within a subject. The authors' script has two spaces before the subject's name, and drops examples that do
    not fit. Arena has one, and leaves such a prompt `ungraded`.

    Data: `mmlu/{test,dev}/SUBJECT_{test,dev}.csv`, or `mmlu/all/{test,dev}-00000-of-00001.parquet` from the
    hub's `cais/mmlu`.
    """

    name = "mmlu"
    version = "2"
    description = "Four-option questions in 57 subjects"
    licence = "MIT"
    citation = "Hendrycks et al. 2021, Measuring Massive Multitask Language Understanding"
    templates = {"5-shot": FIVE_SHOT, **ZERO_SHOT}
    folder_pins = {"mmlu/test/": "65f9a9408330f9d9", "mmlu/dev/": "3bf91a2212eada00"}

    def questions(self) -> Iterator[Item]:
        subjects = self._local_subjects()
        found = {name: self._csv("test", name) for name in subjects} or self._hub("test")
        for subject in sorted(found):
            tags = {"subject": subject, "group": MMLU_GROUPS.get(subject, "Other")}
            for number, item in enumerate(found[subject]):
                yield replace(item, id=f"{subject}-{number}", tags=tags)

    def examples(self, subject: str) -> Sequence[Item]:
        if self.data.local(f"mmlu/test/{subject}_test.csv"):
            return self._csv("dev", subject)[:5]
        return self._hub("dev").get(subject, [])[:5]

    def _local_subjects(self) -> list[str]:
        return [subject for subject in MMLU_GROUPS if self.data.local(f"mmlu/test/{subject}_test.csv")]

    def _csv(self, split: str, subject: str) -> list[Item]:
        """The authors' layout, with no header. An option such as "None" or "NA" stays text."""
        file = DataFile(f"mmlu/{split}/{subject}_{split}.csv", ())
        items = []
        for number, row in enumerate(filter(None, csv.reader(io.StringIO(self.data.text(file), ""))), 1):
            if len(row) != 6 or row[5] not in tuple("ABCD"):
                raise InputError(f"{file.path}, row {number}: it needs a question, four options and A to D.")
            items.append(Item("", row[0], row[5], row[1:5]))
        return items

    def _hub(self, split: str) -> dict[str, list[Item]]:
        path = f"all/{split}-00000-of-00001.parquet"
        return _by_subject(self.data.path(DataFile(f"mmlu/{path}", (hub_url("cais/mmlu", REVISION, path),))))


def _by_subject(path: Path) -> dict[str, list[Item]]:
    subjects = defaultdict(list)
    for row in read_rows(path):
        question, choices, answer = row.text("question"), row.get("choices"), row.count("answer")
        if not question or not isinstance(choices, list) or answer not in range(4):
            raise row.error("it needs a question, a list of choices, and an answer from 0 to 3.")
        subjects[row.text("subject") or ""].append(Item("", question, "ABCD"[answer or 0], choices))
    return subjects
