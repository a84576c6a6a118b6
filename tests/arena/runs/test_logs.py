import io
import json
from datetime import datetime
from pathlib import Path

import pytest
from backports.zstd import zipfile

from arena.runs.planning.logs import import_log
from arena_benchmarks.errors import InputError
from arena_benchmarks.logs.reading import read_logs
from tests.support.judged import command, items_of, one_run, write

STAMP = "2026-03-01T10-00-00.5"


def lm_eval(task="sums", right=(1, 0, 1, 1), folder="lm"):
    rows = [
        {
            "doc_id": n,
            "doc": {"question": f"What is {n} plus {n}?"},
            "target": f"Add.\n#### {2 * n}" if n else "['zero', '0']",
            "arguments": {"gen_args_0": {"arg_0": "Q", "arg_1": {"max_gen_toks": 64}}},
            "resps": [[f"So:\n{2 * n}"]],
            "filtered_resps": ["x"],
            "filter": name,
            "metrics": ["exact_match"],
            "exact_match": verdict if name == "strict" else 1,
        }
        for name in ("strict", "loose")
        for n, verdict in enumerate(right)
    ]
    return write(f"{folder}/samples_{task}_{STAMP}.jsonl", rows)


def inspect_log(values=("C", "I", "P", None), **more):
    usage = {"input_tokens": 5, "output_tokens": 2, "input_tokens_cache_read": 3, "total_tokens": 10}
    samples = [
        {"id": n, "input": f"Say {n}.", "target": str(n)}
        | {"output": {"choices": [{"message": {"content": [{"type": "text", "text": str(n)}]}}]}}
        | {"model_usage": {"m": usage, "grader": usage}}
        | ({"error": {"message": "503"}} if value is None else {"scores": {"match": {"value": value}}})
        for n, value in enumerate(values, 1)
    ]
    about = {
        "task": "x/say",
        "model": "m",
        "created": "2026-03-01T10:00:00Z",
        "task_args": {"api_key": "sk-1"},
    }
    return {
        "status": "success",
        "eval": about,
        "plan": {"config": {"temperature": 0.5}},
        "samples": samples,
    } | more


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("file", "model", "score", "n", "tokens", "day"),
    [
        ("helm/scenario_state.json", "openai/gpt2", 10, 10, 3574, "2025-11"),
        ("helm/per_instance_stats.json", "openai/gpt2", 10, 10, 3574, "2025-11"),
        ("inspect/arc_qwen.json", "ollama/qwen2.5:0.5b", 100 / 3, 3, 359, "2025-10"),
        ("inspect/mmlu-summary-choices.eval", "openai/gpt-4o", 0, 1, 153, "2025-12"),
        ("lm-eval", "RylanSchaeffer/mem_Qwen3-93M", 0, 10, None, "2026-01"),
    ],
)
def test_real_logs_keep_their_verdicts_model_date_and_tokens(shared_data, file, model, score, n, tokens, day):
    [run] = import_log(shared_data / "peer-logs" / file)
    assert (run["status"], run["score"], run["n"]) == ("done", pytest.approx(score), n)
    assert (run["model"][: len(model)], run["tokens"]["input"]) == (model, tokens)
    assert datetime.fromtimestamp(run["created_at"]).isoformat().startswith(day)


def test_filters_are_metrics_and_the_run_is_compared_rescored_and_reported(either_database):
    a = one_run("import", "log", lm_eval(), "--model", "a")
    assert a["metrics"] == {"exact_match,strict": 75, "exact_match,loose": 100}
    assert (a["n"], a["protocol"]["max_tokens"]) == (4, 64)
    assert import_log(lm_eval(), "a") == [a]
    [b] = import_log(lm_eval(right=(0, 0, 0, 1), folder="other"), "b")
    assert command("compare", a["id"], b["id"])["difference"] == -50
    assert "lm-eval:sums" in json.dumps(command("report", "cost"))
    assert one_run("rescore", b["id"], "--rule", "tolerant")["score"] == 100
    assert import_log(lm_eval(), "a", metric="exact_match,loose")[0]["score"] == 100


def test_a_group_of_tasks_is_one_run_and_a_total_that_differs_is_named():
    lm_eval("one"), lm_eval("two", right=(0,))
    results = {"results": {"all": {"exact_match,strict": 0.375}}, "group_subtasks": {"all": ["one", "two"]}}
    config = {"configs": {}, "config": {"model_args": "model=m,api_key=sk-1"}}
    [run] = import_log(write(f"lm/results_{STAMP}.json", results | config))
    assert (run["benchmark"], run["model"], run["score"], run["n"]) == ("lm-eval:all", "m", 60, 5)
    assert any("reports 37.5" in warning for warning in run["warnings"])
    assert "sk-1" not in json.dumps(run)


def test_inspects_two_formats_are_one_run_and_its_errors_are_no_answers():
    log = inspect_log()
    [run] = import_log(write("log.json", log))
    assert (run["status"], run["score"], run["counts"]["ungraded"]) == ("done", 50, 1)
    assert (run["tokens"]["input"], run["protocol"]["temperature"]) == (32, 0.5)
    assert "sk-1" not in json.dumps(run)
    members = {f"samples/{sample['id']}.json": json.dumps(sample) for sample in log.pop("samples")[::-1]}
    Path("log.eval").write_bytes(zipped(members | {"header.json": json.dumps(log)}, zipfile.ZIP_ZSTANDARD))
    assert import_log("log.eval") == [run]
    rescored = one_run("rescore", run["id"], "--rule", "strict")
    assert (rescored["score"], rescored["n"]) == (100, 3)


def test_grades_beyond_one_keep_their_own_scale():
    [run] = import_log(write("log.json", inspect_log([8, "6", float("nan")])))
    assert (run["score"], run["n"], run["interval"][1] <= 10) == (7, 2, True)


def test_a_log_imported_again_under_another_metric_is_the_newer_run():
    file = lm_eval()
    [first], [second] = (import_log(file, "m", metric=f"exact_match,{name}") for name in ("strict", "loose"))
    assert 0 < second["created_at"] - first["created_at"] < 1
    assert import_log(file, "m")[0]["id"] == first["id"]


def test_options_keep_their_order_in_a_log_whose_keys_were_sorted():
    requests = {f"gen_args_{n}": {"arg_1": f" option {n}", "arg_0": "Which?"} for n in range(12)}
    row = {
        "doc_id": 0,
        "target": 2,
        "filtered_resps": [],
        "acc": 1,
        "arguments": dict(sorted(requests.items())),
    }
    [log] = read_logs(Path(write("samples.jsonl", [row])))
    assert log.entries[0].item.choices == [f"option {n}" for n in range(12)]


def test_helms_options_follow_their_letters_and_settings_in_text_are_numbers():
    references = [{"output": {"text": "yes"}, "tags": ["correct"]}, {"output": {"text": "no"}}]
    request = {"instance": {"id": "1", "input": {"text": "Is it?"}, "references": references}}
    request["output_mapping"] = {"B": "no", "A": "yes"}
    spec = {"temperature": "0.5", "max_tokens": "64", "top_p": "n/a", "system_message": "42"}
    write("per_instance_stats.json", "[]")
    [log] = read_logs(Path(write("scenario_state.json", {"adapter_spec": spec, "request_states": [request]})))
    assert (log.entries[0].item.choices, log.entries[0].item.answer) == (["yes", "no"], "A")
    assert json.dumps(log.generation) == '{"temperature": 0.5, "max_tokens": 64, "system": "42"}'


def test_promptfoo_gives_a_run_for_each_provider_and_tells_errors_from_failures():
    outcomes = [
        {"success": True, "response": {"output": "a"}},
        {
            "failureReason": 1,
            "error": "Expected b",
            "response": {"output": "a"},
            "gradingResult": {"pass": False},
        },
        {"failureReason": 2, "error": "API error: 500"},
        {"failureReason": 1, "response": {"output": "a"}, "gradingResult": {"reason": "API call error: 429"}},
    ]
    rows = [
        {"provider": {"id": model}, "vars": {"city": str(n)}, "testIdx": n, "success": False} | outcome
        for model in ("one", "https://me:sk-1@host/ask?key=sk-1")
        for n, outcome in enumerate(outcomes)
    ]
    file = write("out.json", {"results": {"results": rows}})
    found = [(run["model"], run["score"], run["counts"]["ungraded"]) for run in import_log(file)]
    assert found == [("one", 50, 2), ("https://host/ask", 50, 2)]
    assert [run["model"] for run in import_log(file, "one")] == ["one"]


def test_swe_bench_leaves_out_errors_and_gives_the_leaderboards_figure_too():
    kinds = ("resolved", "unresolved", "empty_patch", "error", "incomplete")
    [run] = import_log(
        write("org__m-4.1.try1.json", {f"{kind}_ids": [f"a__b-{n}"] for n, kind in enumerate(kinds)})
    )
    assert (run["model"], run["score"], run["n"]) == ("org/m-4.1", pytest.approx(100 / 3), 3)
    assert [item["correct"] for item in items_of(run)] == [True, False, False, None, None]
    assert "1 of 5, or 20.0" in run["warnings"][0]
    with pytest.raises(InputError, match="no replies"):
        one_run("rescore", run["id"], "--rule", "strict")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\na,b\n", "not a log"),
        (json.dumps(inspect_log())[:-9], "cut off"),
        ("PK\x03\x04 and no more", "damaged"),
        (inspect_log(samples=[{"id": 1}]), "sample 1: input"),
        (inspect_log(samples=None), "no samples"),
        (inspect_log([None]), "first error is: 503"),
        ({"adapter_spec": {}, "request_states": []}, "per_instance_stats.json"),
        ({"results": {}, "configs": {}}, "--log_samples"),
        ({"resolved_ids": ["a"], "unresolved_ids": ["b"]}, "--model"),
    ],
)
def test_a_bad_log_is_refused_with_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        import_log(write("log.json", content))


def test_logs_are_uploaded_alone_or_zipped_by_a_key_holder(api):
    file = lm_eval()
    alone = api.post("/api/v1/logs", files={"file": (file.name, file.read_bytes())}, data={"model": "m"})
    assert (alone.status_code, alone.json()["runs"][0]["score"]) == (201, 75)
    assert (
        api.post("/api/v1/logs?model=m", content=zipped({file.name: file.read_bytes()})).json()
        == alone.json()
    )
    assert api.post("/api/v1/logs", content=b"{}").status_code == 422
    assert api.post("/api/v1/logs", content=b"{}", headers={"Authorization": ""}).status_code == 401
