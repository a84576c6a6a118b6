"""AlpacaEval 2: 805 instructions, each answer weighed against a baseline's, with length control."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from arena_benchmarks import scoring
from arena_benchmarks.common import judged
from arena_benchmarks.data import DataFile, github_url, hub_url
from arena_benchmarks.formats import alpaca_eval as formats
from arena_benchmarks.formats.alpaca_eval import BASELINE, JUDGE
from arena_benchmarks.records import Attempt, Grade, Item, Recording, Result, Summary
from arena_benchmarks.stats.length_control import Anchor
from arena_judges.chat import Sampling
from arena_judges.llm.alpaca_eval import prefer

_SOURCE = "tatsu-lab/alpaca_eval", "cd543a149df89434d8a54582c0151c0b945c3d20"
INSTRUCTIONS = DataFile(
    "alpaca-eval/alpaca_eval_gpt4_baseline.json",
    (github_url(*_SOURCE, f"results/{BASELINE}/model_outputs.json"),),
    "83db546b872ddebee8965fd05fa48461ee3c32bc695c62fb57f2d214ff741ec4",
)
TEMPLATE = DataFile(
    "alpaca-eval/alpaca_eval_clf.txt",
    (
        github_url(
            *_SOURCE, "src/alpaca_eval/evaluators_configs/alpaca_eval_clf_gpt4_turbo/alpaca_eval_clf.txt"
        ),
    ),
    "784227e6dc2832fc08c43d2c8ea3a308e7523780187a1aaad2f85e30bac85f62",
)
ANCHORS = DataFile(
    "alpaca-eval/df_gamed.csv",
    (hub_url("tatsu-lab/alpaca_eval", "2edc6fad8be6b14ea7230aabfd08188da6b8b814", "df_gamed.csv"),),
    "97aeec3f1c7de6dee6fd31fe66f1702623f4614c3efe1c6fc5f4927cd5fd674d",
)


class AlpacaEval(judged.JudgedBenchmark):
    """The protocol is `weighted_alpaca_eval_gpt4_turbo` with `length_controlled_v1`, against
    `gpt4_1106_preview` or `--baseline`. It fixes no settings for answers: ours are temperature 0 and 4,096
    tokens. The judge (`gpt-4-1106-preview`, officially) gives one token, `m` or `M`, at temperature 1,
    weighted by their probabilities among the top five. The instruction decides the slots. Identical answers
    draw with no call.

    The score is `lc_win_rate`. Items, the scores by data set and `arena compare` use the raw `win_rate`. A
    judge with no log-probabilities gives `hard_lc_win_rate` and `hard_win_rate`. A server that refuses a
    limit of one token cannot judge it.

    Length control: a logistic fit explains each preference by the difference in length, the instruction's
    difficulty and the model, and the rate is its mean prediction at no difference. Anchor rows, from the
    baseline prompted to be verbose and concise, stop a model from gaining by cutting its answers short. They
    were fitted for the official judge, and apply to any. With your own instructions or baseline there are no
    difficulties or anchors, so the rate can reward short answers and compares with no published one. The
    interval covers the fit and the choice of instructions, by a one-step jackknife. The published
    `lc_standard_error` leaves out the fit, and is far smaller.

    Unlike alpaca_eval, Arena:

    - joins difficulties by instruction, not by row. For published files that lack rows, rates differ by up to
      3 points
    - ignores stray spaces in an instruction, and lists unmatched rows before any call
    - keeps an answer that holds `{output_2}` or `<|im_end|>` in its own slot
    - asks once more, constrained to the two tokens, when a verdict has neither
    - weighs the anchors by the share of the instructions that were judged, so that a sample is unbiased
    - uses a negligible fixed penalty, not an L1 penalty picked by cross-validation

    `arena import judgments` reads annotation files on any instructions, or a table with the columns `model`,
    `instruction_index` (from 0), `preference`, `len_baseline` and `len_model`.

    Data, in `alpaca-eval/`: `alpaca_eval_gpt4_baseline.json`, `alpaca_eval_clf.txt` and `df_gamed.csv`. Not
    verified: the real `df_gamed.csv` was never read. The tests' stand-in has real lengths and difficulties,
    and preferences fitted to published results. That shows that the fit is right, not that the real file is
    read rightly.
    """

    name = "alpaca-eval"
    version = "2"
    description = "805 instructions; length-controlled win rate against GPT-4 Turbo (official judge retired)"
    licence = "CC-BY-NC-4.0"
    citation = "Dubois et al. 2024, Length-Controlled AlpacaEval, arXiv:2404.04475"
    files = (INSTRUCTIONS, TEMPLATE)
    official_judges = (JUDGE,)
    builtin_baselines = (BASELINE,)
    sampling = Sampling(max_tokens=4096)
    metric = "lc_win_rate"
    always_pairwise = True

    @cached_property
    def judge_template(self) -> str:
        return self.data.text(TEMPLATE)

    @cached_property
    def anchoring(self) -> tuple[list[Anchor], dict[int, float]]:
        return formats.read_anchors(self.data.path(ANCHORS))

    def load(self) -> list[Item]:
        path = self.data.path(INSTRUCTIONS)
        # Difficulties go by row, so they fit no other instructions. Nor do they fit another baseline.
        fit = self.baseline == BASELINE and INSTRUCTIONS.path not in self.data.altered
        return formats.read_instructions(path, self.anchoring[1] if fit else {})

    async def grade(self, attempt: Attempt) -> Grade:
        assert attempt.judge is not None
        item = attempt.item
        other = item.baselines[self.baseline][0]
        found = await prefer(attempt.judge, self.judge_template, item.question, attempt.text, other)
        return formats.preference_grade(item, self.baseline, found, judged.lengths(attempt.text, other))

    def aggregate(self, results: Sequence[Result]) -> Summary:
        scored = self.reduce(results)
        raw = scoring.estimate(scored)
        groups = scoring.break_down(scored, self.scale)
        summary = Summary(raw, breakdowns={f"{tag} (raw win rate)": groups[tag] for tag in groups})
        anchored = bool(scored) and all("difficulty" in result.grade.metrics for result in scored)
        controlled = judged.control_length(
            summary, scored, self._anchors_for(len(scored)) if anchored else ()
        )
        label = "hard_" if any(result.grade.metrics.get("hard") for result in scored) else ""
        scoring.add_metric(summary, f"{label}lc_win_rate", controlled)
        scoring.add_metric(summary, f"{label}win_rate", raw)
        judged.count_wins(summary, scored)
        if controlled.n == raw.n:
            summary.headline, summary.metric = controlled, f"{label}lc_win_rate"
        else:
            summary.metric = f"{label}win_rate"
            summary.warnings.append("Some answers' lengths are unknown, so the score is the raw win rate.")
        if label:
            summary.departures.append("the judge gave hard verdicts, without log-probabilities")
        if scored and not anchored:
            summary.departures.append("length control was fitted without the official difficulties")
        return summary

    def _anchors_for(self, questions: int) -> list[Anchor]:
        """At full weight they would outweigh a sample, whose rate would then not estimate a whole run's."""
        anchors, difficulties = self.anchoring
        share = min(1.0, questions / len(difficulties))
        return [replace(anchor, weight=anchor.weight * share) for anchor in anchors]

    def departures(self) -> list[str]:
        return super().departures() + ([] if self.baseline == BASELINE else ["the baseline was changed"])

    def read_judgments(self, path: Path) -> list[Recording]:
        return formats.read_annotations(path, self.load, self.given)

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.output_rows(recording)

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        return formats.annotation_rows(recording, self.baseline)
