import json

import pytest

from arena_benchmarks.ifeval import IFEval
from tests.support.command import arena_json
from tests.support.grading import grade_recording

PUBLISHED = {"gpt-4": (417, 430, 698, 713), "mistral-7b": (255, 278, 492, 529)}
TOTALS = {"prompt_strict": 541, "prompt_loose": 541, "instruction_strict": 834, "instruction_loose": 834}


@pytest.mark.parametrize("model", PUBLISHED)
def test_every_stable_reference_verdict_is_matched(data_dir, model):
    ifeval = IFEval()
    results = grade_recording(ifeval, ifeval.read_answers(data_dir / f"ifeval/recorded/{model}.jsonl"))
    ours = {result.item_id: result.grade.detail["instructions"] for result in results}
    for row in map(json.loads, (data_dir / f"ifeval/expected/{model}.jsonl").read_text().splitlines()):
        for at, found in enumerate(ours[str(row["key"])]):
            if at not in row["unstable"]:
                assert (found["strict"], found["loose"]) == (row["strict"][at], row["loose"][at]), row
    metrics = ifeval.aggregate(results).metrics
    right = [metrics[name] * total / 100 for name, total in TOTALS.items()]
    assert right == pytest.approx(PUBLISHED[model], abs=3)


def test_the_command_imports_under_the_intended_rule_and_shows_why(data_dir):
    answers = data_dir / "ifeval/recorded/gpt-4.jsonl"
    (run,) = arena_json("import", "answers", "ifeval", answers, "--model", "gpt-4", "--rule", "intended")[
        "runs"
    ]
    assert run["counts"]["scored"] == 541 and "the rule was changed" in run["departures"]
    assert any("2785" in warning for warning in run["warnings"])
    failed = arena_json("show", run["id"], "--items")["items"][0]["detail"]["instructions"][2]
    assert not failed["strict"] and failed["why"].endswith("wanted at least 300")
