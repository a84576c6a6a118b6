"""The Import page."""

import json
from pathlib import Path

from arena.access import keys
from tests.support.evidence import do_sums, run, write_sums
from tests.support.pages import VISITOR, link, text

VOTES = "left;right;winner;remark\n<b>x</b>;y;left;-\ny;z;tie;-\n"
LABELS = "question,response,label\nq,r,yes\nq,s,no\n"


def send(site, kind, files, headers=None, **fields):
    parts = [("file", file) for file in files.items()]
    return site.post(f"/import?kind={kind}", data=fields, files=parts, headers=headers)


def stored(site, what):
    return site.get(f"/api/v1/{what}").json()[what]


def test_votes_and_labels_are_shown_before_they_are_stored(pages):
    shown = send(pages, "votes", {"v.csv": VOTES}, pool="team")
    assert "This would add 2 human votes" in text(shown) and "remark is ignored" in text(shown)
    assert "<b>x</b> y <b>x</b>" in text(shown) and "<b>x" not in shown.text
    assert "q r pass" in text(send(pages, "labels", {"l.csv": LABELS}, pool="marks"))
    assert stored(pages, "pools") == []

    done = send(pages, "votes", {"v.csv": VOTES}, pool="team", action="confirm")
    assert link(done, "See the leaderboard") == "/leaderboard?pool=team"
    send(pages, "labels", {"l.csv": LABELS}, pool="marks", action="confirm")
    assert {one["name"]: one["votes"] for one in stored(pages, "pools")} == {"team": 2, "marks": 2}
    again = send(pages, "votes", {"v.csv": VOTES}, pool="team")
    assert "2 are there already" in text(again) and 'value="confirm"' not in again.text


def test_questions_are_shown_before_they_are_stored(pages):
    file = {"q.csv": "question,answer,topic\nOne?,1,counting\nTwo?,2,counting\n"}
    shown = text(send(pages, "questions", file))
    assert "2 questions, 2 with an expected answer" in shown and "One? 1 counting" in shown
    assert "q.csv" not in text(pages.get("/data"))
    form = send(pages, "questions", file, action="confirm")
    assert " selected>q.csv (2 questions)" in form.text


def test_a_bad_file_or_a_lesser_key_stores_nothing(pages):
    analyst = {"Authorization": f"Bearer {keys.create_key(pages.service.store, 'a', ['run'])['key']}"}
    for kind, files, headers, pool, status, said in [
        ("votes", {"v.csv": VOTES + "y;z;maybe;-\n"}, None, "p", 422, "v.csv, row 4"),
        ("votes", {"v.csv": VOTES}, None, " ", 422, "Fill in the pool"),
        ("votes", {"v.csv": VOTES, "w.csv": VOTES}, None, "p", 422, "Choose one file"),
        ("votes", {"v.csv": VOTES}, analyst, "live", 403, "admin key"),
        ("labels", {"l.csv": LABELS}, VISITOR, "p", 403, "needs a key"),
        ("run", {"v.csv": VOTES}, None, "", 422, "is no exported run"),
    ]:
        refused = send(pages, kind, files, headers, pool=pool, action="confirm")
        assert (refused.status_code, said in text(refused)) == (status, True), text(refused)
    assert stored(pages, "pools") == stored(pages, "runs") == []


def test_an_exported_run_and_recorded_answers(configure, fake, open_api):
    service, fake.script = configure("knows-3"), do_sums
    (made,) = run(service, write_sums(4), ["knows-3"])
    site = open_api(pages=True, battle=False)
    file = {"run.json": site.get(f"/api/v1/runs/{made['id']}/export").content}
    assert "1 run in it is here already" in text(send(site, "run", file))

    site.post("/api/v1/question-sets", files={"file": ("sums.csv", Path("sums.csv").read_bytes())})
    answers, whose = {"a.csv": "id,response\nq0,100\n"}, {"benchmark": "sums.csv", "model": "other"}
    assert "No model is called" in text(send(site, "answers", answers, **whose))
    assert "costs money" in text(send(site, "answers", answers, judge="knows-3", **whose))
    assert (len(stored(site, "runs")), fake.count) == (1, 4)

    site.delete(f"/api/v1/runs/{made['id']}")
    assert "accuracy 75.00" in text(send(site, "run", file)) and stored(site, "runs") == []
    done = send(site, "run", file, action="confirm")
    assert link(done, "knows-3 on sums.csv") == f"/runs?run={made['id']}"


def test_a_log_of_several_files_and_recorded_judgments(pages):
    logs = {
        f"{model}.run.json": json.dumps({"resolved_ids": ["a"], "unresolved_ids": rest})
        for model, rest in (("one", ["b"]), ("two", ["b", "c", "d"]))
    }
    assert "This would add 2 runs" in text(send(pages, "log", logs)) and stored(pages, "runs") == []
    send(pages, "log", logs, action="confirm")
    assert {one["model"]: one["score"] for one in stored(pages, "runs")} == {"one": 50, "two": 25}

    pair = {"session_id": "t", "model_A": "x", "model_B": "y", "winner": "x", "extent": 2}
    file = {"r.json": json.dumps([pair | {"model_outputs": {"x": "a", "y": "b"}}])}
    assert "Name it with “Baseline”" in text(send(pages, "judgments", file, benchmark="wildbench"))
    send(pages, "judgments", file, benchmark="wildbench", baseline="x", action="confirm")
    assert stored(pages, "runs")[0]["score"] == -100
