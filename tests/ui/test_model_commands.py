import json

import pytest
from typer.testing import CliRunner

from arena.errors import InputError
from arena_ui.cli.main import build
from tests.support.fake_server import Fault


def arena(*arguments, status=0):
    result = CliRunner().invoke(build(), arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout


def checks(status):
    return {check["check"]: check for check in json.loads(arena("doctor", "--json", status=status))["checks"]}


def test_models_lists_prices_without_a_call(configure, fake):
    configure('judge = "b"', "a", "b")
    listed = json.loads(arena("models", "--json"))
    assert [(model["name"], model["price"]) for model in listed["models"]] == [
        (name, {"input": 1, "output": 2}) for name in "ab"
    ]
    assert "$1 in, $2 out" in arena("models")
    assert (listed["default_judge"], fake.count) == ("b", 0)


def test_doctor_checks_each_model_and_stores_what_it_paid_for(configure, fake):
    configure('[models.unpriced]\nprovider = "vllm"\nmodel = "x"\nbase_url = "{url}"', "good", "wrong")
    fake.script = lambda body: Fault(404, "No such model.") if body["model"] == "wrong" else "Hello."
    found = checks(status=1)
    assert [found[f"model {name}"]["status"] for name in ("good", "unpriced", "wrong")] == [
        "ok",
        "warning",
        "failed",
    ]
    assert "Check model and base_url" in found["model wrong"]["detail"]
    assert "2 stored calls" in arena("doctor", status=1)


def test_doctor_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MODEL_CACHE", str(tmp_path / "cache"))
    assert "Not fetched yet" in checks(status=0)["model smollm2-135m"]["detail"]
    assert not (tmp_path / "cache").exists()


def test_doctor_reports_every_failure_at_once(home, monkeypatch):
    (home / "arena.toml").write_text("modles = 1")
    (home / "arena.db").write_text("This is not a database. " * 10)
    monkeypatch.setenv("ARENA_DATA_DIR", "nowhere")
    failed = [name for name, check in checks(status=2).items() if check["status"] == "failed"]
    assert failed == ["settings", "database", "data"]


def test_doctor_notices_altered_data(configure, tmp_path, monkeypatch):
    from arena_benchmarks import catalogue

    configure("a")
    file = tmp_path / catalogue.find("math-500").files[0].path
    file.parent.mkdir(parents=True)
    file.write_text("{}")
    monkeypatch.setenv("ARENA_DATA_DIR", str(tmp_path))
    assert "differ from the published" in checks(status=0)["data"]["detail"]


def test_vllm_refuses_a_model_that_has_a_server(configure):
    configure("remote")
    with pytest.raises(InputError, match="no base_url"):
        arena("vllm", "remote")
