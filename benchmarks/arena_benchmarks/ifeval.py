"""IFEval: 541 prompts whose instructions a program can verify."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.data import DataFile, github_url
from arena_benchmarks.files.table import Row, read_rows
from arena_benchmarks.records import Attempt, Grade, Item, Recording, Result, Summary
from arena_judges.chat import Sampling
from arena_judges.rules import ifeval

PROMPTS = DataFile(
    "ifeval/input_data.jsonl",
    tuple(
        github_url(
            repository,
            "26d8ccdab6fec61b5c83ad6327ea8bda9e580288",
            "instruction_following_eval/data/input_data.jsonl",
        )
        for repository in ("google-research/google-research", "ShotaSato0916/google-research-IFEval")
    ),
    "67ffeee0fcb87c317c5b08a2de85557b4a7e96ada6178aa645b4954fe4b53d49",
)


class IFEval(Benchmark):
    """541 prompts hold 834 instructions of 25 kinds. Each is sent as written, greedily, with 2,048 tokens.
    The score, `prompt_strict`, is the share of prompts with every instruction followed, and
    `instruction_strict` that of instructions. `prompt_loose` and `instruction_loose` let asterisks and the
    first or last line be dropped. Each item gives its reasons. Answer files have the official `prompt` and
    `response`, or the data set's `key`.

    `--rule intended` mends what `official` miscounts:

    - Keywords are whole words, so "cat" is not found in "education".
    - "don't", "re-enter" and "DON'T" are one word each, and a list's "1." is no sentence.
    - `---` and `*Note*` are no bullets, and `***a***` is one highlight.
    - Neither blank lines nor bold type change a paragraph's first word.
    - Language detection ignores case, gives a word or two the benefit of the doubt, and fails a text with no
      letters.
    - Of the three set answers, exactly one must be given. Curly quotes and other scripts' commas count.

    Both rules are deterministic and download nothing, so `official` differs from the authors' checker:

    - Asked to count `#` or `!`, theirs counts a random letter, and ours that character.
    - Language detection has a fixed seed.
    - Keywords are text, never regular expressions. No published keyword is affected.
    - NLTK's sentence model is restated as rules, which can differ after an initial, abbreviation or ellipsis.

    Data: `ifeval/input_data.jsonl`, from GitHub's `google-research/google-research`.
    """

    name = "ifeval"
    version = "2"
    description = "Instructions that a program can verify, such as a length or a format"
    area = "instructions"
    licence = "Apache-2.0"
    citation = "Zhou et al. 2023, Instruction-Following Evaluation for Large Language Models"
    files = (PROMPTS,)
    rules = tuple(ifeval.RULES)
    sampling = Sampling(max_tokens=2048)  # some prompts ask for 1,200 words
    metric = "prompt_strict"
    votes = False

    def load(self) -> Sequence[Item]:
        return [_item(row) for row in read_rows(self.data.path(PROMPTS))]

    async def grade(self, attempt: Attempt) -> Grade:
        rows = []
        metrics: dict[str, float] = {}
        instructions = zip(attempt.item.tags["instruction"], attempt.item.data["arguments"], strict=True)
        for at, (kind, arguments) in enumerate(instructions):
            found = ifeval.check(attempt.text, kind, arguments, self.rule)
            rows.append({"instruction": kind, "strict": found.strict, "loose": found.loose, "why": found.why})
            metrics |= {f"strict_{at}": 100.0 * found.strict, f"loose_{at}": 100.0 * found.loose}
        metrics["loose"] = 100.0 * all(row["loose"] for row in rows)
        correct = all(row["strict"] for row in rows)
        return Grade(100.0 * correct, correct=correct, metrics=metrics, detail={"instructions": rows})

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary, scored = super().aggregate(results), self.reduce(results)
        loose = scoring.estimate(scored, value=lambda result: result.grade.metrics["loose"])
        scoring.add_metric(summary, "prompt_loose", loose)
        for mode in ("strict", "loose"):
            scoring.add_metric(summary, f"instruction_{mode}", scoring.estimate(_instructions(scored, mode)))
        # A kind is scored by its own verdicts, not by those of the prompts that hold it.
        summary.breakdowns = scoring.break_down(_instructions(scored, "strict"), self.scale)
        return summary

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        prompts = {item.id: item.question for item in recording.items}  # the official tool joins on these
        return [row | {"prompt": prompts[row["id"]]} for row in super().export_answers(recording)]


def _item(row: Row) -> Item:
    key, prompt = row.trimmed("key"), row.text("prompt")
    kinds, arguments = row.get("instruction_id_list"), row.get("kwargs")
    if not (key and prompt and isinstance(kinds, list) and len(kinds) == len(arguments or ()) > 0):
        raise row.error("it needs key, prompt, instruction_id_list, and kwargs for each instruction.")
    for kind, given in zip(kinds, arguments, strict=True):
        if problem := ifeval.problem(kind, given):
            raise row.error(f"{problem}. Correct the row, or remove the file to use the published one.")
    data = {"arguments": [ifeval.without_nulls(given) for given in arguments]}
    return Item(key, prompt, tags={"instruction": kinds}, data=data)


def _instructions(results: Sequence[Result], mode: str) -> Iterator[Result]:
    for result in results:
        for at, kind in enumerate(result.tags["instruction"]):
            yield replace(
                result, grade=Grade(result.grade.metrics[f"{mode}_{at}"]), tags={"instruction": kind}
            )
