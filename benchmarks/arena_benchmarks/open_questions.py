"""A user's own open questions, graded from 1 to 10 or judged against a baseline, with our own prompts."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.common import judged
from arena_benchmarks.records import Attempt, Grade, Item, Options, Result, Summary
from arena_judges.chat import Sampling
from arena_judges.llm.pairwise import judge_pair
from arena_judges.llm.single import grade_single
from arena_judges.llm.verdicts import GRADES
from arena_judges.template import fill


class OpenQuestions(judged.JudgedBenchmark):
    name = "open-questions"
    description = "Your own open questions, graded by a judge"
    licence = "your own"
    version = "2"
    published = False
    sampling = Sampling(max_tokens=2048)
    explain = True  # the judge gives a reason before its verdict

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.metric, self.scale = ("win_rate", scoring.PERCENT) if self.baseline else ("score", GRADES)

    def prompt(self, item: Item) -> str:
        return fill(self.template, {"question": judged.with_context(item)})

    async def grade(self, attempt: Attempt) -> Grade:
        item, judge = attempt.item, attempt.judge
        assert judge is not None
        guide: dict[str, Any] = asdict(judged.guide_of(item)) | {"explain": self.explain}
        if not self.baseline:
            verdict = await grade_single(judge, judged.with_context(item), attempt.text, **guide)
            return judged.single_grade(verdict.score, judgment=verdict.reason)
        other = item.baselines[self.baseline][0]
        pair = await judge_pair(judge, judged.with_context(item), attempt.text, other, **guide)
        return judged.pair_grade(pair, judged.lengths(attempt.text, other))

    def aggregate(self, results: Sequence[Result]) -> Summary:
        summary = super().aggregate(results)
        if self.baseline:
            judged.count_wins(summary, results, "inconsistent")
            scoring.add_metric(summary, "lc_win_rate", judged.control_length(summary, results))
        return summary
