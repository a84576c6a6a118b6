"""The published MT-Bench, AlpacaEval and WildBench figures, from the official tools' recorded files."""

import asyncio
import csv
import gzip
import json
from dataclasses import replace

import pytest

from arena_benchmarks.alpaca_eval import AlpacaEval
from arena_benchmarks.common.wildbench_scoring import Game, summarise_rewards
from arena_benchmarks.formats.wildbench import BASELINES
from arena_benchmarks.mt_bench import MTBench
from arena_benchmarks.records import Attempt, Options, Result
from arena_benchmarks.wildbench import WildBench
from arena_judges.llm.alpaca_eval import is_swapped, second_slot_share
from tests.support.fake_server import Answer, prompt_of
from tests.support.judged import by_model, command, one_run, sent_to, write

pytestmark = pytest.mark.usefixtures("data_dir")


def load(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file] if ".jsonl" in path.name else json.load(file)


def aggregated(kind, path):
    return {
        found.model: kind(found.options).aggregate(found.results) for found in kind().read_judgments(path)
    }


def test_mt_bench_single_grades(data_dir):
    folder = data_dir / "mt-bench/recorded/routellm"
    runs = {
        run["model"]: run
        for run in command("import", "judgments", "mt-bench", folder / "gpt-4_single.jsonl.gz")["runs"]
    }
    assert (runs["martian"]["score"], runs["unify"]["score"]) == (8.3125, pytest.approx(8.757862, abs=1e-6))
    assert (runs["unify"]["counts"]["scored"], runs["unify"]["counts"]["ungraded"]) == (159, 1)
    rows = load(folder / "judgements.jsonl.gz")
    for model, summary in aggregated(MTBench, folder / "judgements.jsonl.gz").items():
        assert summary.headline.score == pytest.approx(
            sum(row["score"] for row in rows if row["model"] == model) / 160
        )


def test_mt_bench_pairwise_counts_from_either_side(data_dir):
    found = aggregated(MTBench, data_dir / "mt-bench/recorded/pairwise/gpt-4_pair.jsonl.gz")
    counts = {
        model: [found[model].metrics[name] for name in ("wins", "losses", "ties", "unreadable")]
        for model in found
    }
    assert counts == {"phi-3": [18, 20, 35, 2], "phi-3-dpo": [20, 18, 35, 2]}


def grade_all(benchmark, attempts):
    async def together():
        return await asyncio.gather(*map(benchmark.grade, attempts))

    return asyncio.run(together())


def test_mt_bench_single_prompts_equal_the_recorded_ones(data_dir, configure, fake):
    configure("gpt-4")
    folder = data_dir / "mt-bench/recorded/routellm"
    recorded = load(folder / "gpt-4_single.jsonl.gz")
    verdicts = {row["user_prompt"]: row["judgment"] for row in recorded if row["model"] == "unify"}
    fake.script = lambda body: verdicts.get(prompt_of(body), "Not a recorded prompt.")
    run = one_run(
        "import", "answers", "mt-bench", folder / "unify.jsonl.gz", "--model", "unify", "--judge", "gpt-4"
    )
    assert set(map(prompt_of, fake.requests)) == set(verdicts)
    assert run["score"] == pytest.approx(8.757862, abs=1e-6)


def test_mt_bench_pairwise_prompts_equal_the_recorded_ones(data_dir, configure, fake):
    judge = configure("gpt-4").models.get("gpt-4")
    folder, benchmark = data_dir / "mt-bench/recorded/pairwise", MTBench(Options(baselines=["dpo"]))
    own, other = (benchmark.read_answers(folder / f"{name}.jsonl.gz") for name in ("phi-3", "phi-3-dpo"))
    recorded = {str(row["question_id"]): row for row in load(folder / "gpt-4_pair.jsonl.gz")}
    fake.script = lambda body: "[[C]]"
    attempts = [
        Attempt(
            replace(item, baselines={"dpo": [other.replies[item.id, 0][0].text]}),
            own.replies[item.id, 0],
            0,
            judge,
        )
        for item in own.items
        if item.id in recorded
    ]
    grade_all(benchmark, attempts)
    expected = {row[f"g{game}_user_prompt"] for row in recorded.values() for game in (1, 2)}
    assert set(map(prompt_of, fake.requests)) == expected


def test_mt_bench_is_official_until_the_user_sets_a_temperature(configure, fake):
    assert MTBench().departures() == []
    configure("m", "gpt-4")
    fake.script = by_model(**{"m": "Text.", "gpt-4": "Rating: [[5]]"})
    run = one_run("run", "mt-bench", "--model", "m", "--judge", "gpt-4", "--temperature", "0")
    assert {body["temperature"] for body in sent_to(fake, "m")} == {0}
    assert (run["official"], run["departures"]) == (False, ["the temperature was changed"])


@pytest.fixture
def leaderboard(data_dir):
    with (data_dir / "alpaca-eval/expected/leaderboard.csv").open() as file:
        return {row[""]: row for row in csv.DictReader(file)}


def assert_published(metrics, row):
    assert metrics["win_rate"] == pytest.approx(float(row["win_rate"]), abs=1e-6)
    assert [metrics[name] for name in ("wins", "losses", "ties")] == [
        int(row[name]) for name in ("n_wins", "n_wins_base", "n_draws")
    ]
    if row["n_total"] == "805":  # for the rest, the published figure joins difficulties to the wrong rows
        assert metrics["lc_win_rate"] == pytest.approx(float(row["length_controlled_winrate"]), abs=0.2)


def test_alpaca_eval_rates_of_48_models(data_dir, leaderboard):
    found = aggregated(AlpacaEval, data_dir / "alpaca-eval/recorded/preferences.csv.gz")
    assert (len(found), found.keys() - leaderboard.keys()) == (48, {"text_davinci_003"})
    for model in found.keys() & leaderboard.keys():
        assert_published(found[model].metrics, leaderboard[model])


@pytest.mark.parametrize("model", ["claude-2.1", "gpt4_gamed", "NullModel", "alpaca-7b_verbose"])
def test_alpaca_eval_annotation_files(data_dir, leaderboard, model):
    run = one_run(
        "import", "judgments", "alpaca-eval", data_dir / f"alpaca-eval/recorded/{model}/annotations.json.gz"
    )
    assert (run["model"], run["n"]) == (model, int(leaderboard[model]["n_total"]))
    assert run["interval"][0] < run["score"] == run["metrics"]["lc_win_rate"] < run["interval"][1]
    assert_published(run["metrics"], leaderboard[model])


def test_samples_of_alpaca_eval_give_the_whole_runs_rate_on_average(data_dir, leaderboard):
    benchmark = AlpacaEval()
    [whole] = benchmark.read_judgments(data_dir / "alpaca-eval/recorded/gpt4_gamed/annotations.json.gz")
    rates = [benchmark.aggregate(whole.results[start::8]).headline.score for start in range(8)]
    published = float(leaderboard["gpt4_gamed"]["length_controlled_winrate"])
    assert sum(rates) / 8 == pytest.approx(published, abs=1.5)


def candidates(row):
    return {
        top["token"]: top["logprob"]
        for top in row["raw_completion"]["logprobs"]["content"][0]["top_logprobs"]
    }


def test_alpaca_eval_swap_and_weighting_give_the_recorded_preferences(data_dir):
    rows = load(data_dir / "alpaca-eval/recorded/claude-2.1/annotations.json.gz")
    assert sum(is_swapped(row["instruction"]) for row in rows) == 406
    for row in filter(lambda row: row["raw_completion"], rows):
        share = second_slot_share(candidates(row))
        assert row["preference"] == pytest.approx(
            2 - share if is_swapped(row["instruction"]) else 1 + share, abs=1e-6
        )


def test_alpaca_eval_replayed_through_a_server(data_dir, configure, fake):
    configure("judge")
    rows = load(data_dir / "alpaca-eval/recorded/claude-2.1/annotations.json.gz")[:60]
    asked = {f'"""{row["instruction"]}"""': row for row in rows}
    fake.script = lambda body: Answer(
        "m", logprobs=next(candidates(asked[key]) for key in asked if key in prompt_of(body))
    )
    path = write(
        "outputs.json", [{"instruction": row["instruction"], "output": row["output_2"]} for row in rows]
    )
    run = one_run("import", "answers", "alpaca-eval", path, "--model", "claude", "--judge", "judge")
    recorded = one_run("import", "judgments", "alpaca-eval", write("recorded.json", rows))
    assert run["metrics"] == pytest.approx(recorded["metrics"], abs=1e-4)
    assert not any("without the official difficulties" in warning for warning in run["warnings"])


def test_wb_scores(data_dir):
    published = json.loads((data_dir / "wildbench/expected/score.json").read_text())
    paths = sorted((data_dir / "wildbench/recorded").glob("*.json.gz"))
    assert len(paths) == 4
    for path in paths:
        [summary], row = aggregated(WildBench, path).values(), published[path.name.removesuffix(".json.gz")]
        assert (summary.metrics["wb_score"], summary.headline.n) == (
            pytest.approx(10 * row["adjusted_score"]),
            row["total"],
        )


STEPS = {"win_much": "A++", "win": "A+", "tie": "A=B", "lose": "B+", "lose_much": "B++"}


@pytest.mark.parametrize(("margin", "reward"), [(-1, 1.66), (500, -4.05)])
def test_wb_reward_and_task_macro_from_the_published_counts(data_dir, margin, reward):
    row = json.loads((data_dir / f"wildbench/expected/pairwise-gpt4t-K={margin}.json").read_text())[
        "gpt-4o-2024-05-13"
    ]
    game = Game(BASELINES[0], "new", "old", model_first=True)

    def summarise(games):
        results = [
            Result(str(at), each.grade(margin), tags={"group": [group]})
            for at, (group, each) in enumerate(games)
        ]
        return summarise_rewards(results, BASELINES[:1]).metrics

    def games(group, counts):
        return [(group, replace(game, choice=STEPS[step])) for step in STEPS for _ in range(counts[step])]

    judged = games("Creative Tasks", row)
    skipped = [("Creative Tasks", replace(game, answer="long... (truncated)", choice="A++"))] * (
        row["total"] - len(judged)
    )
    assert summarise(judged + skipped)["wb_reward"] == pytest.approx(reward, abs=0.005)
    by_group = [
        each for group, counts in row["task_categorized_results"].items() for each in games(group, counts)
    ]
    assert summarise(by_group)["task_macro"] == pytest.approx(100 * row["task_macro_reward"])
