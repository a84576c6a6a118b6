"""When what is behind a name changes, no score passes the old for the new."""

import gzip
import time
from importlib import import_module
from pathlib import Path

import pytest
from sqlalchemy import text

import arena
from arena.errors import InputError, NotFound
from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from arena.runs import item_sets, queries, words
from arena.service import Service
from tests.releases.tour import KEPT
from tests.support.evidence import store_battles
from tests.support.fake_server import Fault, prompt_of
from tests.support.judged import by_model, command
from tests.support.quiz import asked_number, grade, knows, write_quiz
from tests.support.surfaces import ByCommand, ByPython, ByRest

pytestmark = pytest.mark.usefixtures("service_with_models")


@pytest.fixture
def service_with_models(configure, fake):
    fake.script = knows()
    write_quiz(10)
    return configure("m", "other", "j")


@pytest.fixture(params=["command", "rest", "python"])
def by(request, open_api):
    return {"command": ByCommand(), "rest": ByRest(open_api), "python": ByPython()}[request.param]


def below(n):
    return knows(lambda number: number < n)


def test_fresh_starts_anew_after_a_fresh_run_that_failed_in_part(by, fake):
    fake.script = lambda body: Fault(400, "No.") if asked_number(body) == 3 else knows()(body)
    first = by.run("quiz.csv", "m", fresh=True, status=1)
    assert first["status"] == "incomplete" and f"arena resume {first['id']}" in first["error"]
    fake.script = below(1)
    second = by.run("quiz.csv", "m", fresh=True)
    assert (second["id"] != first["id"], second["score"], second["reused"]) == (True, 10, 0)


def test_fresh_replies_are_the_ones_reused_even_by_a_command_that_was_done(by, fake):
    fake.script = below(8)
    by.run("quiz.csv", "m")
    sample = by.run("quiz.csv", "m", limit=9)
    fake.script, began = below(0), time.time()
    fresh = by.run("quiz.csv", "m", fresh=True)
    paid = fake.count
    again = by.run("quiz.csv", "m", limit=9)
    assert sample["score"] > 70 and (again["score"], again["reused"], again["warnings"]) == (0, 9, [])
    assert began < again["reused_from"][0] <= again["reused_from"][1] < fresh["finished_at"]
    assert by.run("quiz.csv", "m", limit=9)["id"] == again["id"] != sample["id"]
    assert (by.run("quiz.csv", "m")["id"], fake.count) == (fresh["id"], paid)


def test_a_small_fresh_run_makes_the_whole_one_a_blend(fake):
    (whole,) = arena.run("quiz.csv", "m")
    fake.script = below(0)
    arena.run("quiz.csv", "m", limit=4, fresh=True)
    (again,) = arena.run("quiz.csv", "m")
    assert (whole["score"], again["score"]) == (100, 60)
    assert "may be a blend: 6 of its 10 replies are older" in again["warnings"][0]


def test_a_server_that_names_two_models_makes_a_blend(by, fake):
    def serving(name):
        return lambda body: body.update(model=name) or knows()(body)

    fake.script = serving("step-1")
    part = by.run("quiz.csv", "m", limit=4)
    fake.script = serving("step-2")
    whole = by.run("quiz.csv", "m")
    assert (part["served"], part["system_fingerprints"], part["warnings"]) == (["step-1"], ["fake"], [])
    assert (whole["served"], whole["reused"]) == (["step-1", "step-2"], 4)
    assert "step-1 (4), step-2 (6)" in whole["warnings"][0] and whole["id"] in whole["warnings"][0]
    assert dict(words.facts(whole))["Reused"].startswith("4 stored replies, from 20")


def test_a_changed_judge_is_kept_apart(configure, fake, open_api):
    def said(answer):
        return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": answer}]

    battle = {"model_a": "x", "model_b": "y", "conversation_a": said("So."), "conversation_b": said("No.")}
    store_battles(configure("j"), [battle | {"votes": [{"winner": "a"}]}], "p")
    fake.script = lambda body: '{"reason": "So.", "winner": "tie"}'
    for model, earlier in (("one", 0), ("one", 1), ("two", 0)):
        configure("j", model=model)
        assert command("judge", "--pool", "p", "--judge", "j")["counts"]["earlier"] == earlier
    configure("j", model="three")
    api = open_api()
    (job,) = api.post("/api/v1/jobs", json={"kind": "judge", "pool": "p", "judge": "j"}).json()["jobs"]
    assert arena.resume(job)["jobs"][0]["done"] == 1
    assert list(api.get("/api/v1/pools").json()["pools"][0]["judges"].values()) == [1, 1, 1]


def test_revised_verdicts_replace_the_first_and_an_import_can_go(api):
    def verdicts(winner):
        return "question_id,model_a,model_b,winner\n" + "".join(f"{n},x,y,{winner}\n" for n in range(4))

    Path("verdicts.csv").write_text(verdicts("model_a"))
    command("import", "votes", "verdicts.csv", "--pool", "p", "--judge", "g")
    api.post("/api/v1/votes?pool=p&judge=g", content=verdicts("model_b"))
    (pool,) = api.get("/api/v1/pools").json()["pools"]
    assert pool["judges"] == {"g": 4}
    assert command("leaderboard", "--pool", "p", "--judge", "g")["models"][0]["model"] == "y"
    assert command("delete", "--pool", "p", "--import", pool["imports"][-1]["id"], "--yes")["judges"] == {
        "g": 4
    }

    crowd = "model_a,model_b,winner\n" + "".join(f"m{n},m{n + 1},tie\n" for n in range(2000))
    assert api.post("/api/v1/votes?pool=crowd", content=crowd).status_code == 413
    assert api.get("/api/v1/pools").json()["pools"] == []


def test_a_corrected_key_counts_for_both(by):
    quiz = Path("quiz.csv")
    right = quiz.read_text()
    quiz.write_text(right.replace("doubled?,6,", "doubled?,7,"))
    a = by.run("quiz.csv", "m")
    quiz.write_text(right)
    b = by.run("quiz.csv", "other")
    found = by.compare(a, b)
    assert (a["score"], found["score_a"], found["score_b"]) == (90, 100, 100)
    assert any("key differs" in warning for warning in found["warnings"])
    assert b["benchmark_label"] == f"quiz.csv@{b['set_version']}" != f"quiz.csv@{a['set_version']}"
    assert [run["set_version"] for run in found["covers"]["runs"]] == [a["set_version"], b["set_version"]]
    assert arena.run(f"quiz.csv@{a['set_version']}", "other")[0]["score"] == 90


def test_another_rubric_is_named_as_the_difference(by, fake):
    fake.script = by_model(m="An answer.", j=lambda body: grade(9 if "kind" in prompt_of(body) else 2))
    runs = []
    for rubric in ("Be harsh.", "Be kind."):
        Path("open.csv").write_text("question,rubric\n" + "".join(f"Why {n}?,{rubric}\n" for n in range(6)))
        runs.append(by.run("open.csv", "m", judge="j"))
    assert by.compare(*runs)["verdict"].startswith("The rubric differs")


def test_a_revision_is_a_version_of_its_own(by, fake, service_with_models):
    old = by.run("quiz.csv", "m", revision="step-1", tags="prod", note="First.")
    assert (old["label"], old["revision"], old["tags"], old["note"]) == ("m", "step-1", ["prod"], "First.")
    fake.script = below(2)
    new = by.run("quiz.csv", "m", revision="step-2")
    assert (new["score"], new["reused"], new["label"]) == (20, 0, f"m@{new['version']}")
    repeat = by.run("quiz.csv", "m", revision="step-1", tags="kept")
    assert (repeat["id"], repeat["tags"], repeat["note"], fake.count) == (
        old["id"],
        ["prod", "kept"],
        "First.",
        20,
    )

    rescored = command("rescore", old["id"], "--rule", "math")["runs"][0]
    assert (rescored["version"], rescored["served"]) == (old["version"], ["m"])
    named = [queries.find_run(service_with_models, name).id for name in ("m", repeat["label"], "prod")]
    assert named == [new["id"], old["id"], old["id"]]
    assert arena.compare("prod", "m")["difference"] == -80


def test_an_older_version_can_be_the_baseline(fake):
    verdict = '{"reason": "So.", "winner": "tie"}'
    write_quiz(2, "open.csv", answers=False)
    for revision in ("one", "two"):
        fake.script = by_model(m=f"Answer {revision}.", j=grade(5))
        arena.run("open.csv", "m", judge="j", revision=revision)
    label = arena.list_runs()[-1]["label"]
    fake.script = by_model(other="Mine.", j=verdict)
    (run,) = arena.run("open.csv", "other", judge="j", baseline=label)
    assert (run["baselines"], run["status"]) == ([label], "done")
    assert "Answer one." in prompt_of(fake.requests[-1])


def test_an_upload_of_earlier_content_is_the_newest_again(service_with_models):
    service = service_with_models
    uploads = [item_sets.upload(service, Path(write_quiz(n)), "set") for n in (3, 4, 3)]
    assert arena.run("set", "m")[0]["n"] == 3
    assert arena.run(f"set@{uploads[1].set_id[:4]}", "m")[0]["n"] == 4


def test_reports_join_each_version_to_its_own_votes(fake, service_with_models):
    service = service_with_models
    runs = []
    for revision, right in (("1", 9), ("2", 5), ("3", 2)):
        fake.script = below(right)
        runs += arena.run("quiz.csv", "m", revision=revision)
    arena.run("quiz.csv", "other")
    labels = [f"m@{run['version']}" for run in runs]

    def rows(**query):
        report = build_report(service, "panorama", ReportQuery(**query))
        found = {row["model"]: row["scores"] for row in report.figures["models"]}
        return {
            name: (sum(map(bool, row.values())), (row["quiz.csv"] or {}).get("score"))
            for name, row in found.items()
        }, report

    assert rows()[0] == {labels[2]: (1, 20), "other": (1, 20)}
    assert labels[0] in rows(runs=[runs[0]["id"]])[0]
    votes = [{"winner": "a", "count": 6}, {"winner": "b", "count": 4}]
    battle = {"model_a": "m", "model_b": "other", "votes": votes}
    store_battles(service, [battle], "imported")
    found, report = rows(pool="imported")
    assert found[labels[2]] == (2, 20) and any("record no version of m" in one for one in report.warnings)

    first = queries.get_run(service, runs[0]["id"]).version
    with service.store.transaction() as connection:
        connection.execute(text("UPDATE pair_counts SET version_a = :first"), {"first": first})
    found, report = rows(pool="imported")
    assert found == {labels[0]: (2, 90), labels[2]: (1, 20), "other": (2, 20)}
    assert {runs[0]["version"], runs[2]["version"]} < {run["version"] for run in report.covers["runs"]}
    assert build_report(service, "cost", ReportQuery(pool="imported")).figures["contests"]


def test_history_marks_only_real_changes(fake, api):
    write_quiz(40)
    ids = []
    for revision, right, more in (
        ("first", 9, {"system": "Be brief.", "limit": 2}),
        ("a", 36, {}),
        ("b", 35, {}),
        ("trial", 35, {"limit": 2}),
        ("c", 12, {}),
    ):
        fake.script = below(right)
        ids.append(arena.run("quiz.csv", "m", revision=revision, **more)[0]["id"])
    found = command("report", "history", "--model", "m", "--html", "history.html")
    assert [run["id"] for run in found["runs"]] == ids
    assert [run["change"] and run["change"]["real"] for run in found["runs"]] == [
        None,
        None,
        False,
        False,
        True,
    ]
    assert [found["runs"][4][name]["against"] for name in ("change", "since_first")] == [ids[2], ids[1]]
    assert "1 real change from run to run, -57.5 points at c" in found["conclusion"]
    assert "system prompt" in found["warnings"][0] and ids[1] in found["warnings"][0]
    assert f"m@{found['runs'][0]['version']} on quiz.csv@" in Path("history.html").read_text()
    assert api.get("/api/v1/reports/history?model=m").json() == found
    assert [run["id"] for run in arena.report_history(f"m@{found['runs'][1]['version']}")["runs"]] == ids[1:2]
    with pytest.raises(NotFound, match="nobody"):
        arena.report_history("nobody")


def test_a_release_s_runs_get_versions(home):
    (home / "arena.db").write_bytes(gzip.decompress((KEPT / "0001.db.gz").read_bytes()))
    with Service() as service:
        runs = queries.finished_runs(service)
    asked = [run for run in runs if run.source == "asked"]
    assert asked and all(run.version == run.identities[run.model] for run in asked)
    assert any(run.set_version == run.set_id for run in asked)


def test_the_migration_links_fresh_calls_as_the_ledger_does(either_database, fake):
    arena.run("quiz.csv", "m")
    fake.script = below(1)
    arena.run("quiz.csv", "m", fresh=True)
    migration = import_module("arena.store.migrations.versions.0006_versions")
    with Service() as service, service.store.transaction() as connection:
        connection.execute(text("UPDATE calls SET replaces = NULL"))
        connection.execute(text("UPDATE runs SET version = '', set_version = ''"))
        migration._link_fresh_calls(connection)
        migration._give_versions(connection)
    (run,) = arena.run("quiz.csv", "m", limit=9)
    assert run["score"] < 20 and fake.count == 20
    assert len({(one["version"], one["set_version"]) for one in arena.list_runs()}) == 1


def test_a_decision_is_made_again_after_a_fresh_run(fake):
    write_quiz(30)
    fake.script = by_model(m=knows(), other=below(0))
    assert arena.run("quiz.csv", ["other", "m"], until_decided=True)["decision"] == "better"
    fake.script = by_model(m=below(0), other=knows())
    arena.run("quiz.csv", ["other", "m"], fresh=True)
    first, second = found = arena.run("quiz.csv", ["other", "m"], until_decided=True)
    assert found["decision"] == "worse"
    with pytest.raises(InputError, match=second["id"]):
        arena.delete(first)
    assert arena.delete(first, second)["jobs"] == [first["job"]]
