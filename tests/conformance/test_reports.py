"""The published agreement and correlation figures, through the commands."""

import json

import pytest
from typer.testing import CliRunner

from arena_ui.cli.main import build


def arena(*arguments):
    """In this process, which spares each command its start-up."""
    done = CliRunner().invoke(build(), [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def by_name(report, kind, name):
    return {row[name]: row for row in report[kind]}


def test_mt_bench_study(shared_data):
    votes = shared_data / "votes/mt-bench"
    arena("import", "votes", votes / "human.jsonl", "--pool", "study")
    arena("import", "votes", votes / "gpt4_pair.jsonl", "--pool", "study", "--judge", "gpt-4")
    for turn, judge, people in ((1, [727, 859], [388, 479]), (2, [731, 864], [388, 474])):
        report = arena("report", "agreement", "--pool", "study", "--voters", "expert_*", "--turn", turn)
        assert report["judges"][0]["agreement_no_ties_count"] == judge
        assert report["humans"]["agreement_no_ties_count"] == people
        assert report["warnings"] == []  # the file's fixed order of models is no position bias


def test_arena_33k_judges(shared_data):
    votes = shared_data / "votes/arena-33k"
    published = {
        "gpt-4-0125-preview": (0.555, 0.833),
        "claude-3-opus-20240229": (0.475, 0.723),
        "gpt-3.5-turbo": (0.400, 0.570),
    }
    arena("import", "votes", votes / "human.json.gz", "--pool", "33k")
    for judge in published:
        arena("import", "votes", votes / f"{judge}.json.gz", "--pool", "33k", "--judge", judge)
    report = arena("report", "agreement", "--pool", "33k")
    judges = by_name(report, "judges", "judge")
    assert list(judges) == list(published)
    for name, found in judges.items():
        assert (found["agreement"], found["agreement_no_ties"]) == pytest.approx(published[name], abs=0.0005)
        assert found["n"] == 26_919
    assert judges["gpt-3.5-turbo"]["first_position_rate"] == pytest.approx(0.86, abs=0.005)
    ties, *biased = (warning.split(":")[0] for warning in report["warnings"])
    assert ties.startswith("claude-3-opus-20240229 calls a tie on 27%")
    assert biased == ["claude-3-opus-20240229 shows a position bias", "gpt-3.5-turbo shows a position bias"]


def correlate(path, *flags):
    return by_name(arena("report", "correlation", "--scores", path, *flags), "benchmarks", "benchmark")


def test_alpaca_eval_table(shared_data):
    found = correlate(
        shared_data / "scores/alpaca-eval-2024-03.csv", "--reference", "Arena Elo\n[Feb 2, 2024]"
    )
    published = {
        "LC AlpacaEval 2.0": (0.9766, 38),
        "AlpacaEval 2.0": (0.9359, 38),
        "MT-bench (multi-turn)": (0.9389, 34),
    }
    assert {name: (round(found[name]["spearman"], 4), found[name]["n"]) for name in published} == published


@pytest.mark.parametrize(
    ("flags", "published"), [((), (14, 0.973, 0.940)), (("--top", 6), (6, 0.985, 0.955))]
)
def test_wildbench_table(shared_data, flags, published):
    path = shared_data / "scores/wildbench-paper.csv"
    found = correlate(path, "--reference", "arena_elo_hard_en_20240520", "--complete-rows", *flags)
    mix, score = found["wb_reward_mix"], found["wb_score"]
    assert (mix["n"], round(mix["pearson"], 3), round(score["pearson"], 3)) == published
