"""Arena-Hard: 500 hard prompts, each answer judged twice against a baseline's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.common import judged
from arena_benchmarks.data import DataFile, github_url
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.table import Row, read_all
from arena_benchmarks.formats import arena_hard as formats
from arena_benchmarks.formats.judgments import recordings, required
from arena_benchmarks.records import (
    Attempt,
    Estimate,
    Grade,
    Item,
    Options,
    Recording,
    Result,
    Setting,
    Summary,
)
from arena_benchmarks.stats.length_control import style_controlled
from arena_benchmarks.stats.style import FEATURES
from arena_judges.chat import Sampling
from arena_judges.llm.arena_hard import Protocol, play

_SOURCE = "lmarena/arena-hard-auto", "196f6b826783b3da7310e361a805fa36f0be83f3"
_PINS = {
    "judge_utils.py": "cbb093f4fc27408d8447e946392f26f98538b1e3950f574aca91a0f7595167b4",
    "arena-hard-v0.1.yaml": "87ac45a188421218349697b5eda95cc77f6e60b6f61495d67d8cfebba3210528",
    "arena-hard-v2.0.yaml": "ee68e5c6ac98a79720bf11014fc3f7fc3c3e5899153b3b08efe3db0e174215a0",
    "v0.1/question.jsonl": "2650242d2883f22b2abd498f273b6a7e02253cce533f5c91a858e1d44aa3002f",
    "v0.1/gpt-4-0314.jsonl": "0f6abc84de4600fde987d9db70f838f4ecdbd27a2f1f4058c12aa322a6f791b2",
    "v2.0/question.jsonl": "a75cef6623db6b27aec810497b059f0659705d7ff48dcbccc5bd5b130728ac73",
    "v2.0/o3-mini-2025-01-31.jsonl": "c23a7c255eead99f7f86ad48aa1d8ccdb5b3334f2097e0e1e09184df87265e03",
}
# Each category of the official files: the settings that choose it, and its baseline.
CATEGORIES = {
    "hard_prompt": ({"version": "2.0", "category": "hard_prompt"}, "o3-mini-2025-01-31"),
    "creative_writing": ({"version": "2.0", "category": "creative_writing"}, "gemini-2.0-flash-001"),
    "arena-hard-v0.1": ({"version": "0.1", "category": "hard_prompt"}, "gpt-4-0314"),
}
MIN_FOR_STYLE = 30  # questions, for a fit with five unknowns


def _file(path: str, source: str) -> DataFile:
    return DataFile(f"arena-hard/{path}", (github_url(*_SOURCE, source),), _PINS.get(path))


class ArenaHard(judged.JudgedBenchmark):
    """Version 2.0 has 500 coding and math prompts against `o3-mini-2025-01-31`, or 250 of creative writing
    against `gemini-2.0-flash-001`, with 16,000 tokens for an answer or a verdict. Its official judge is
    `gpt-4.1`, which OpenAI serves until 2027-01-14. Version 0.1 has 500 against `gpt-4-0314`, with 4,096
    tokens and `gpt-4-1106-preview`. The judge's prompts and sampling are read from the official files, which
    are never run.

    Each answer is judged in both orders. In `win_rate` a strong win counts as three wins and a tie as half of
    one, and a question with either game unreadable is left out. `arena compare` weighs every question alike.
    `style_controlled_win_rate` is what a logistic fit predicts at no difference in length, headers, lists or
    bold. It needs 30 questions with both texts, which a judgment file has in its prompts.

    Unlike arena-hard-auto, Arena:

    - gives a 95% interval over whole questions, which is wider than its 90% one over outcomes
    - fits style for one run, in characters, not over all models in tokens. The two figures do not compare
    - asks once more for an unreadable verdict, and sets the limit for an answer itself

    Imports take today's files and the older ones with `question_id`, tell the version from the ids, and give
    a run for each category.

    Data, in `arena-hard/`: `judge_utils.py`, `arena-hard-vN.yaml`, `vN/question.jsonl` and
    `vN/BASELINE.jsonl`. Not verified: its own judgment files, and the creative-writing baseline, which has no
    known pin. The arithmetic is checked on 700 real replies to its prompt, from JudgeBench.
    """

    name = "arena-hard"
    description = "500 hard prompts; win rate against o3-mini, and with style control"
    licence = "Apache-2.0"
    citation = "Li et al. 2024, From Crowdsourced Data to High-Quality Benchmarks, arXiv:2406.11939"
    settings = {
        "version": Setting("2.0", "The questions, baseline and judge", ("2.0", "0.1")),
        "category": Setting("hard_prompt", "The part of version 2.0", ("hard_prompt", "creative_writing")),
    }
    metric = "win_rate"
    always_pairwise = True

    def __init__(self, options: Options | None = None) -> None:
        given = options.settings if options else {}
        is_old, is_creative = given.get("version") == "0.1", given.get("category") == "creative_writing"
        if is_old and is_creative:
            raise InputError("Arena-Hard 0.1 has no creative writing. Leave out the version or the category.")
        self.category = "arena-hard-v0.1" if is_old else "creative_writing" if is_creative else "hard_prompt"
        self.builtin_baselines = (CATEGORIES[self.category][1],)
        super().__init__(options)
        self.official_judges = ("gpt-4-1106-preview",) if is_old else ("gpt-4.1", "gpt-4.1-2025-04-14")
        self.sampling = Sampling(max_tokens=4096 if is_old else 16000)
        self._version = f"v{self.setting('version')}"
        config = f"arena-hard-{self._version}.yaml"
        self.files = (_file(config, f"config/{config}"), _file("judge_utils.py", "utils/judge_utils.py"))

    @cached_property
    def judge_protocol(self) -> Protocol:
        config, source = map(self.data.text, self.files)
        return formats.read_protocol(config, source, self.category)

    def _data(self, name: str, folder: str = "") -> Path:
        source = f"data/arena-hard-{self._version}/{folder}{name}.jsonl"
        return self.data.path(_file(f"{self._version}/{name}.jsonl", source))

    @cached_property
    def _whole_version(self) -> list[Item]:
        return formats.read_questions(self._data("question"))

    def _questions(self) -> list[Item]:
        return [item for item in self._whole_version if item.data["category"] == self.category]

    def load(self) -> list[Item]:
        if self.baseline not in self.builtin_baselines:
            return self._questions()
        answers = formats.replies_by_id(read_all(self._data(self.baseline, "model_answer/")))
        return [
            replace(item, baselines={self.baseline: [reply.text for reply in answers[item.id, 0]]})
            if (item.id, 0) in answers
            else item
            for item in self._questions()
        ]

    async def grade(self, attempt: Attempt) -> Grade:
        assert attempt.judge is not None
        other = attempt.item.baselines[self.baseline][0]
        games = await play(attempt.judge, self.judge_protocol, attempt.item.question, attempt.text, other)
        return formats.games_grade([(game.value, game.reply.text) for game in games], attempt.text, other)

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """The mean over outcomes, of which a question has two to six. Its interval draws whole questions."""
        scored, members = self.reduce(results), max(1, len(self.options.judges))
        outcomes = []
        for result in scored:
            won, count = result.grade.metrics["won"], result.grade.metrics["outcomes"]
            outcomes += [replace(result, grade=Grade(100 * won / count))] * round(count * members)
        summary = Summary(scoring.estimate(outcomes), breakdowns=scoring.break_down(outcomes, self.scale))
        scoring.add_metric(summary, self.metric, summary.headline)
        _control_style(summary, scored)
        judged.count_wins(summary, scored, "inconsistent")
        return summary

    def departures(self) -> list[str]:
        return super().departures() + ["the baseline was changed"] * (
            self.baseline not in self.builtin_baselines
        )

    def _of(self, settings: dict[str, str]) -> "ArenaHard":
        other = ArenaHard(replace(self.given, settings={**settings, **self.given.settings}))
        other.data = self.data
        return other

    def _for_rows(self, rows: Sequence[Row]) -> "ArenaHard":
        """The version that a file is of, unless the user named one. The ids of 0.1 are twice as long."""
        is_old = all(len(required(row, *formats.UID)) == 32 for row in rows)
        return self._of({"version": "0.1"} if is_old else {})

    def read_answers(self, path: Path) -> Recording:
        rows = read_all(path, expect=(*formats.UID, "id"))
        if not formats.is_answer(rows[0]):
            return super().read_answers(path)
        own = self._for_rows(rows)
        found = formats.read_answers(rows, own.load(), {item.id for item in own._whole_version})
        return replace(found, options=own.given)

    def read_judgments(self, path: Path) -> list[Recording]:
        """A file of version 2.0 gives a run for each category, since they have different baselines."""
        rows = read_all(path, expect=(*formats.UID, "games"))
        version = self._for_rows(rows)
        known = {item.id: item.data["category"] for item in version._whole_version}
        parts: dict[str, list[Row]] = {}
        for row in rows:
            parts.setdefault(known.get(required(row, *formats.UID), version.category), []).append(row)
        found = []
        for category in filter(parts.__contains__, CATEGORIES):
            own = version._of(CATEGORIES[category][0])
            if own.category == category:
                found += own._recordings(parts[category])
        return found

    def _recordings(self, rows: Sequence[Row]) -> list[Recording]:
        read = [formats.judgment(row, self.judge_protocol, self.baseline) for row in rows]
        items = {item.id: item for item in self._questions()}
        strays = {
            row.item_id: Item(row.item_id, question or row.item_id, data={"category": self.category})
            for row, question in read
            if row.item_id not in items
        }
        if strays:  # the protocol is much used on other questions
            items = {row.item_id: (items.get(row.item_id) or strays[row.item_id]) for row, _ in read}
        found = recordings((row for row, _ in read), list(items.values()), self.given)
        if strays:
            self.data.altered.append(f"arena-hard/{self._version}/question.jsonl")
            for recording in found:
                recording.warnings.append(f"{len(strays):,} of the file's questions are not Arena-Hard's.")
        return found

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.answer_rows(recording)

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.judgment_rows(recording, self.judge_protocol, self.baseline)


def _control_style(summary: Summary, scored: Sequence[Result]) -> None:
    styled = [(result.item_id, result.grade.metrics) for result in scored if "length" in result.grade.metrics]
    questions = len({item_id for item_id, _ in styled})
    if questions < MIN_FOR_STYLE:
        summary.warnings.append(f"Style control needs both answers' texts for {MIN_FOR_STYLE} questions.")
        return
    rate, (low, high) = style_controlled(
        [item_id for item_id, _ in styled],
        [[metrics[name] for name in ("won", "outcomes", *FEATURES)] for _, metrics in styled],
    )
    scoring.add_metric(
        summary, "style_controlled_win_rate", Estimate(100 * rate, (100 * low, 100 * high), questions)
    )
