"""Listing, tagging, deleting, exporting and importing runs."""

import csv
import io
import json
import shlex
import time
from pathlib import Path

import pytest
from sqlalchemy import text

import arena
from arena.access import keys
from arena.errors import Conflict, InputError, NotFound
from arena.runs import words
from arena.service import Service
from arena_ui.cli import run_display
from arena_ui.cli.main import build
from tests.support.evidence import store_battles
from tests.support.fake_server import Fault
from tests.support.judged import by_model, command, one_run
from tests.support.quiz import asked_number, grade, knows, write_quiz


@pytest.fixture(autouse=True)
def models(configure, fake):
    fake.script = knows(lambda number: number < 3)
    write_quiz(4)
    return configure("a", "b", "j")


def ids(runs):
    return [run["id"] for run in runs]


def printed(capsys, *arguments):
    capsys.readouterr()
    build()(list(arguments), standalone_mode=False)
    return capsys.readouterr().out


def spent():
    return command("report", "cost")["total"]["usd"]


def rows_in(*tables):
    with Service() as service, service.store.read() as session:
        return [session.scalar(text(f"SELECT count(*) FROM {table}")) for table in tables]


def test_runs_are_filtered_alike_everywhere(api, capsys):
    (old,) = arena.run("quiz.csv", "a", tags=["nightly"], note="=1+1")
    (other,) = arena.run(write_quiz(3, "small.csv"), "b")
    (new,) = arena.run("quiz.csv", "a", revision="2", system="Be brief.")
    today = time.strftime("%Y-%m-%d", time.localtime(old["created_at"]))
    for name, value, expected in [
        ("model", "a", [new, old]),
        ("model", f"a@{old['version']}", [old]),
        ("benchmark", "small.csv", [other]),
        ("tag", "nightly", [old]),
        ("status", "failed", []),
        ("since", today, [new, other, old]),
        ("since", "2999-01-01", []),
    ]:
        over_rest = api.get("/api/v1/runs", params={name: value}).json()["runs"]
        assert over_rest == command("runs", f"--{name}", value)["runs"]
        assert ids(over_rest) == ids(arena.list_runs(**{name: value})) == ids(expected)
    assert api.get("/api/v1/runs?model=a&limit=1").json()["next_offset"] == 1
    assert [api.get(f"/api/v1/runs?{bad}").status_code for bad in ("since=1/2/26", "status=ok")] == [422, 422]
    (warning,) = command("runs")["warnings"]
    assert old["id"] in warning and new["id"] in warning
    assert all(part in printed(capsys, "runs") for part in (today, "nightly", new["label"]))

    command("runs", "--csv", "runs.csv")
    assert api.get("/api/v1/runs?format=csv").content == Path("runs.csv").read_bytes()
    rows = list(csv.DictReader(io.StringIO(Path("runs.csv").read_text("utf-8-sig"))))
    assert (ids(rows), float(rows[2]["score"]), rows[2]["note"]) == (ids([new, other, old]), 75, "'=1+1")


def test_tags_and_notes(api):
    (run,) = arena.run("quiz.csv", "a")
    assert one_run("tag", run["id"], " prod ", "old", "--note", "Shipped.")["tags"] == ["prod", "old"]
    found = api.post(f"/api/v1/runs/{run['id']}/tags", json={"tags": ["prod", "x"], "remove": ["old"]}).json()
    assert (found["tags"], found["note"]) == (["prod", "x"], "Shipped.")
    assert arena.tag(run, remove="x", note="")["note"] is None
    for bad in ({"tags": [" "]}, {"remove": ["absent"]}):
        assert api.post(f"/api/v1/runs/{run['id']}/tags", json=bad).status_code == 422


@pytest.mark.parametrize("route", ["runs?limit=5&", "leaderboard?", "reports/cost?format=json&", "jobs?"])
def test_an_unknown_query_parameter_is_named(api, route):
    plain, found = (api.get(f"/api/v1/{route}{more}").json() for more in ("", "modle=a"))
    assert found["warnings"][:-1] == plain.get("warnings", [])
    assert found["warnings"][-1].startswith("Unknown query parameter 'modle'.")


def test_a_deleted_run_leaves_only_its_calls(either_database, open_api, fake):
    api = open_api()
    a, b = arena.run("quiz.csv", ["a", "b"], tags="prod", budget=1)
    before = spent()
    preview = command("delete", a["id"], status=2)
    assert not preview["deleted"] and "prod" in " ".join(preview["warnings"])
    assert api.delete(f"/api/v1/runs/{a['id']}?preview=true").json() == preview
    assert api.delete(f"/api/v1/runs/{a['id']}?dry_run=true").status_code == 422
    runner = {"Authorization": f"Bearer {keys.create_key(api.service.store, 'ci', ['run'])['key']}"}
    assert api.delete(f"/api/v1/runs/{a['id']}", headers=runner).status_code == 403
    with pytest.raises(NotFound):
        arena.delete(a, "0123456789ab")
    assert len(arena.list_runs()) == 2

    assert command("delete", a["id"], "--yes")["spent_usd"] == a["cost"]["spent_usd"]
    assert (ids(arena.list_runs()), len(arena.items(b))) == ([b["id"]], 4)
    assert api.delete(f"/api/v1/runs/{b['id']}").json()["deleted"]
    assert (rows_in("runs", "jobs", "results", "items"), spent()) == ([0, 0, 0, 0], before)
    assert (arena.run("quiz.csv", "a")[0]["reused"], fake.count) == (4, 8)


def test_a_run_that_is_going_is_cancelled_first_and_its_request_can_be_sent_again(api):
    api.post("/api/v1/question-sets?name=quiz", content=Path("quiz.csv").read_bytes())
    request = {"json": {"benchmark": "quiz", "models": "a"}, "headers": {"Idempotency-Key": "one"}}
    (run,) = api.post("/api/v1/runs", **request).json()["runs"]
    with pytest.raises(Conflict, match="arena cancel"):
        arena.delete(run)
    assert arena.cancel(run)["runs"][0]["status"] == arena.list_jobs()[0]["status"] == "cancelled"
    assert arena.resume(run)["runs"][0]["score"] == 75
    arena.delete(run)
    assert api.post("/api/v1/runs", **request).status_code == 202


def test_a_deleted_question_set_leaves_its_runs_whole(api):
    for n in (3, 4):
        api.post("/api/v1/question-sets?name=quiz", content=Path(write_quiz(n)).read_bytes())
    new, old = api.get("/api/v1/question-sets").json()["question_sets"]
    (run,) = arena.run("quiz", "a")
    found = command("delete", "--questions", "quiz", "--yes")
    assert found["question_sets"] == [new["id"]]
    assert old["label"] in found["warnings"][0] and run["id"] in found["warnings"][1]
    assert api.delete(f"/api/v1/question-sets/{old['label']}").json()["deleted"]
    assert (len(arena.items(run)), rows_in("question_sets", "items")) == (4, [0, 4])


def test_what_was_guessed_in_a_question_file_is_said(api):
    Path("odd.csv").write_bytes("question,answer\nWhat is 1 doubled? Café à côté,2\n".encode("cp1252"))
    uploaded = api.post("/api/v1/question-sets?name=odd", content=Path("odd.csv").read_bytes()).json()
    assert uploaded["warnings"] and arena.run("odd", "a")[0]["warnings"] == uploaded["warnings"]
    assert len(arena.run("odd.csv", "a")[0]["warnings"]) == len(uploaded["warnings"])


def test_a_pools_jobs_go_with_its_verdicts(models, api, fake):
    def said(answer):
        return [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": answer}]

    battle = {"model_a": "x", "model_b": "y", "conversation_a": said("So."), "conversation_b": said("No.")}
    store_battles(models, [battle | {"votes": [{"winner": "a"}]}], "my/pool")
    fake.script = lambda body: '{"reason": "So.", "winner": "tie"}'
    command("judge", "--pool", "my/pool", "--judge", "j")
    before = spent()
    assert api.delete("/api/v1/pools/my/pool?jugde=j").status_code == 422
    found = command("delete", "--pool", "my/pool", "--judge", "j", "--yes")
    assert (found["judges"], found["votes"], len(found["jobs"])) == ({"j": 1}, 0, 1)
    assert rows_in("jobs", "steps", "votes") == [0, 0, 1]
    assert arena.delete(pool="my/pool", preview=True)["votes"] == 1
    assert api.delete("/api/v1/pools/my/pool").json()["deleted"]
    assert (rows_in("votes", "battles"), spent()) == ([0, 0], before)
    with pytest.raises(InputError, match="--pool"):
        arena.delete(judge="j")


@pytest.fixture
def elsewhere(monkeypatch, tmp_path):
    return lambda: monkeypatch.setenv("ARENA_DATABASE_URL", f"sqlite:///{tmp_path}/elsewhere.db")


@pytest.mark.parametrize("judged", [False, True])
def test_an_exported_run_is_the_same_elsewhere(judged, configure, elsewhere, open_api, fake, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-secret-0123456789")
    configure("a", "j", api_key_env="MY_KEY")
    fake.script = by_model(a=lambda body: "\ud83d\0é\n" + knows(lambda n: n < 3)(body), j=grade(7))
    options = {"judge": "j"} if judged else {"samples": 2, "temperature": 0.0}
    (run,) = arena.run(
        "quiz.csv", "a", limit=3, seed=5, system="Don't ramble.", revision="r", tags="t", **options
    )
    items = arena.items(run)
    command("export", "run", run["id"], "run.json.gz")
    content = open_api().get(f"/api/v1/runs/{run['id']}/export").content
    file = json.loads(content)
    assert (file["host"], file["seed"], b"sk-secret" in content) == ("127.0.0.1", 5, False)
    assert ids(arena.import_run("run.json.gz")["runs"]) == ids(arena.list_runs()) == [run["id"]]

    elsewhere()
    Path("quiz.csv").unlink()
    assert not arena.list_runs()
    found = command("import", "run", "run.json.gz")
    same = {"finished_at": None, "cost": run["cost"] | {"spent_usd": 0}}
    assert json.loads(json.dumps(run)) | same == found["runs"][0] | {"finished_at": None}
    assert (arena.items(run), spent()) == (items, 0)
    assert open_api().post("/api/v1/runs/import", content=content).json() == found
    again = one_run(*shlex.split(found["command"])[1:])
    assert again["id"] != run["id"] and again["reused"] == 0
    assert [again[name] for name in ("score", "protocol", "version")] == [
        run[name] for name in ("score", "protocol", "version")
    ]


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda file: file["questions"][0].update(answer="9"), "do not match their hash"),
        (lambda file: file["results"][3].update(score=100, correct=True), "so it was edited"),
        (lambda file: file["results"][0].update(position=99), "do not fit"),
        (lambda file: file["results"][0].update(outcome="fine"), "results.0.outcome"),
        (lambda file: file["run"].update(kind="unheard-of"), "unheard-of"),
        (lambda file: file["run"].update(protocol={}), "do not fit"),
        (lambda file: file["run"].update(options={}), "do not fit"),
        (lambda file: file.update(format="arena-run-9"), "newer version"),
        (lambda file: file.clear(), "no file of"),
    ],
)
def test_a_bad_file_stores_nothing(edit, said, elsewhere):
    Path("run.json").write_text(RUN_FILE[0] if RUN_FILE else _export())
    file = json.loads(Path("run.json").read_text())
    edit(file)
    Path("run.json").write_text(json.dumps(file))
    elsewhere()
    with pytest.raises(InputError, match=f"run.json.*{said}"):
        arena.import_run("run.json")
    assert rows_in("runs", "jobs", "items") == [0, 0, 0]


RUN_FILE = []  # made once


def _export():
    arena.export_run(arena.run("quiz.csv", "a")[0], "run.json")
    RUN_FILE.append(Path("run.json").read_text())
    return RUN_FILE[0]


def test_a_whole_run_is_not_written_under_the_name_of_a_table():
    (run,) = arena.run("quiz.csv", "a")
    for name in ("run.CSV", "run.xlsx", "run.jsonl.gz"):
        with pytest.raises(InputError, match="arena export items"):
            arena.export_run(run, name)
        assert not Path(name).exists()


def test_a_repeat_says_that_it_spent_nothing(capsys, monkeypatch):
    assert "spent by this run $0.0" in printed(capsys, "run", "quiz.csv", "--model", "a")
    monkeypatch.setattr(run_display, "BEGAN", time.time())
    said = printed(capsys, "run", "quiz.csv", "--model", "a")
    assert "nothing spent now" in said and "spent by this run" not in said


def test_a_run_that_stopped_short_is_listed_at_what_it_paid(fake):
    def script(body):
        if "doubled" not in str(body):
            return "OK"
        return (
            "An answer."
            if body["model"] == "a"
            else grade(5)
            if asked_number(body) < 1
            else Fault(401, "No.")
        )

    fake.script = script
    (run,) = arena.run("quiz.csv", "a", judge="j")
    cost = run["cost"]
    assert run["status"] != "done"
    assert words.total_usd(run) == cost["spent_usd"] == pytest.approx(spent())
    assert cost["spent_usd"] > cost["model_usd"] + cost["judge_usd"]
