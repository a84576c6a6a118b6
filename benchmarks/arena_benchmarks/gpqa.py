"""GPQA: graduate-level science questions. The data is gated, and its authors ask that it stay unpublished."""

from collections.abc import Iterator

from arena_benchmarks.common.multiple_choice import BY, OWN_WORDING, MultipleChoice, shuffled
from arena_benchmarks.data import DataFile, hub_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item, Setting

REVISION = "633f5ee89ab8ad4522a9f850766b73f62147ffdd"
OPTIONS = ("correct_answer", "incorrect_answer_1", "incorrect_answer_2", "incorrect_answer_3")


class GPQA(MultipleChoice):
    """Accept the terms on Hugging Face and set `HF_TOKEN`, or give a file with the columns `Question`,
    `Correct Answer` and `Incorrect Answer 1` to `3`. The prompt is our own zero-shot chain of thought, and
    has not been checked against the authors' code. Options are shuffled by the question's text, the same in
    every run, so letters recorded by another tool do not carry over. As the authors ask, the items never
    reach public pages.

    Data: `gpqa/gpqa_{diamond,main,extended}.csv`, from the hub's `Idavidrein/gpqa`.
    """

    name = "gpqa"
    version = "2"
    description = "Graduate-level science questions; needs your Hugging Face token or file"
    licence = "CC BY 4.0 (gated)"
    citation = "Rein et al. 2023, GPQA: A Graduate-Level Google-Proof Q&A Benchmark"
    sensitive = True
    settings = {
        "subset": Setting("diamond", "which of the three sets", ("diamond", "main", "extended")),
        "file": Setting("", "your own copy of the data", is_path=True),
        "by": BY,
    }
    differences = (OWN_WORDING,)

    def questions(self) -> Iterator[Item]:
        name = f"gpqa_{self.setting('subset')}.csv"
        file = DataFile(f"gpqa/{name}", (hub_url("Idavidrein/gpqa", REVISION, name),), gated=True)
        rows = read_rows(self.setting("file") or self.data.path(file), expect=("question", *OPTIONS))
        for number, row in enumerate(rows):
            question, *choices = (row.trimmed(column) or "" for column in ("question", *OPTIONS))
            if not (question and all(choices)):
                raise row.error("it needs Question, Correct Answer and Incorrect Answer 1 to 3.")
            domain = row.trimmed("high_level_domain")
            tags = {"domain": domain} if domain else {}
            yield shuffled(Item(row.trimmed("record_id") or str(number), question, None, choices, tags))
