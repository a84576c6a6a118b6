"""MMLU-Pro: harder questions with up to ten options, answered by chain of thought."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from arena_benchmarks.common.multiple_choice import LETTERS, OWN_WORDING, ZERO_SHOT, MultipleChoice
from arena_benchmarks.data import DataFile, hub_url
from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files.limits import most_unpacked_bytes
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Attempt, Grade, Item, Recording, Result, Summary
from arena_judges.chat import Reply, Sampling
from arena_judges.rules import choice
from arena_judges.rules.verdict import Verdict
from arena_judges.thinking import split_thinking

REVISION = "527feea0afed1de15a8c115abf7be4c912123315"
FIVE_SHOT = (
    "Here are solved {subject} questions, then one for you. Reason through that last one only, "
    'and end with "The answer is (X)", where X is its letter.\n\n{examples}Question: {question}\nAnswer:'
)
FIRST_STATED = re.compile(r"answer is \(?([A-J])\b")
OUTPUTS = ("model_outputs", "generated_text")


class MMLUPro(MultipleChoice):
    """About 12,000 questions, 5-shot with chain of thought and 4,000 tokens. The instruction is in our own
    words, so no run is official. The authors' result files, such as `model_outputs_NAME_5shots.zip`, hold
    their questions, so `arena import answers` reads them with no download.

    `official` takes the first "answer is (X)", as the authors do, and failing that what `choice` finds.
    `choice` takes the last stated answer, and no hedge. Both are metrics. A run warns of two things that set
    them apart from published scores:

    - Where no answer is stated, the authors take a stray capital or a random option. Arena scores it wrong.
      Llama 3.1 8B often repeats itself to the token limit, and lucky guesses there are its whole gap.
    - Gemini 1.5 Pro sometimes answers the five examples again first, so `choice` scores it higher.

    Data: `mmlu-pro/{test,validation}-00000-of-00001.parquet`, from the hub's `TIGER-Lab/MMLU-Pro`.
    """

    name = "mmlu-pro"
    version = "2"
    description = "Harder questions with ten options, by chain of thought"
    licence = "MIT"
    citation = "Wang et al. 2024, MMLU-Pro: A More Robust and Challenging Multi-Task Benchmark"
    rules = reported_rules = ("official", "choice")
    templates = {"5-shot": FIVE_SHOT, **ZERO_SHOT}
    settings = {}
    sampling = Sampling(max_tokens=4000)
    example_format = "Question: {question}\nAnswer: {answer}\n\n"
    differences = (OWN_WORDING,)

    def questions(self) -> Iterator[Item]:
        return map(_item, self._rows("test"))

    def examples(self, subject: str) -> Sequence[Item]:
        rows = [row for row in self._rows("validation") if row.text("category") == subject][:5]
        return [
            replace(_item(row), answer=(row.text("cot_content") or "").removeprefix("A: ")) for row in rows
        ]

    def _rows(self, split: str) -> Iterator[Row]:
        name = f"{split}-00000-of-00001.parquet"
        url = hub_url("TIGER-Lab/MMLU-Pro", REVISION, f"data/{name}")
        return read_rows(self.data.path(DataFile(f"mmlu-pro/{name}", (url,))))

    async def grade(self, attempt: Attempt) -> Grade:
        """The authors take the first "answer is (X)", where `choice` takes the last. Neither guesses."""
        item = attempt.item
        last = choice.check(attempt.text, item.answer or "", item.choices)
        stated = FIRST_STATED.search(attempt.text)
        by_rule = {
            "official": Verdict(stated[1] == item.answer, stated[1]) if stated else last,
            "choice": last,
        }
        lucky = not by_rule["official"].parsed and item.data.get("recorded") == item.answer
        metrics = {"lucky": float(lucky), "changed": float(by_rule["official"].extracted != last.extracted)}
        return Grade.of(by_rule[self.rule], by_rule=by_rule, metrics=metrics)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary, n = super().aggregate(results), len(self.reduce(results))
        lucky, changed = (sum(r.grade.metrics.get(name, 0) for r in results) for name in ("lucky", "changed"))
        if lucky:
            summary.warnings.append(
                f"{lucky:,.0f} responses state no answer, yet the file's `pred` holds the right letter: the "
                f"authors' script guesses. Here they are wrong, which costs {100 * lucky / n:.2f} points."
            )
        if changed:
            summary.warnings.append(
                f"{changed:,.0f} responses state more than one answer. The rule `official` takes the first, "
                "as the authors do; `choice` takes the last and rejects a hedge. Both are among the metrics."
            )
        return summary

    def read_answers(self, path: Path) -> Recording:
        """The authors' result files hold the questions too, so they need no download."""
        rows = list(_unzipped_rows(path) if path.suffix.lower() == ".zip" else read_rows(path))
        if path.suffix.lower() != ".zip" and not (rows[0].column("options") and rows[0].column(*OUTPUTS)):
            return super().read_answers(path)
        items: dict[str, Item] = {}
        replies: dict[tuple[str, int], Sequence[Reply]] = {}
        for row in rows:
            item = replace(_item(row), data={"recorded": row.text("pred")})
            if items.setdefault(item.id, item) is not item:
                raise row.error(f"duplicate question_id {item.id}. Remove one.")
            if (output := row.text(*OUTPUTS)) is not None:
                text, thinking = split_thinking(output)
                replies[item.id, 0] = [Reply(text, reasoning=thinking)]
        if not replies:
            raise rows[0].lacks("response", OUTPUTS)
        return Recording(list(items.values()), replies)


def _item(row: Row) -> Item:
    item_id, question, options = row.trimmed("question_id"), row.text("question"), row.get("options")
    choices = [str(option) for option in options if option != "N/A"] if isinstance(options, list) else []
    if not (item_id and question and row.trimmed("answer") in tuple(LETTERS[: len(choices)])):
        raise row.error("it needs question_id, question, a list of options, and the answer's letter.")
    return Item(
        item_id, question, row.trimmed("answer"), choices, {"subject": row.text("category") or "other"}
    )


def _unzipped_rows(path: Path) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
            members = [member for member in archive.infolist() if _is_result(member.filename)]
            if not members:
                raise InputError(f"{path.name} holds no .json file. Give one of the authors' result files.")
            if sum(member.file_size for member in members) > most_unpacked_bytes(path.stat().st_size):
                raise TooLarge(f"{path.name} unpacks to far more than a result file would. Unzip it first.")
            for member in members:
                with archive.open(member) as packed, (copy := Path(folder) / "member").open("wb") as out:
                    shutil.copyfileobj(packed, out)
                yield from read_rows(copy, name=f"{path.name}:{member.filename}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
        raise InputError(f"Cannot read {path.name}: {error}. Check the path, or copy it again.") from error


def _is_result(name: str) -> bool:
    return name.endswith(".json") and not name.startswith("__MACOSX") and not name.endswith("summary.json")
