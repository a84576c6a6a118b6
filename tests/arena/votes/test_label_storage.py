import json
import re
from pathlib import Path

import pytest

from arena import InputError, agreement, import_labels, judge_pool, report_panorama
from arena.ratings.query import BoardQuery
from arena.service import Service
from arena.votes.boards import leaderboard, usual_pool
from arena.votes.labels import Answer, add_label, is_graded
from arena.votes.pools import delete_from_pool, list_pools
from tests.support.evidence import store_wins
from tests.support.fake_server import prompt_of
from tests.support.judged import command, write


def test_a_label_is_a_vote_that_no_rating_counts():
    answer = Answer("Why?", "Because.", model="new")
    with Service() as service:
        with service.store.write() as session:
            marks = [(True, "ann"), (True, "ann"), (False, "ann"), (True, "bo")]
            done = [add_label(session, "p", answer, mark, voter) for mark, voter in marks]
            assert done == ["added", "known", "replaced", "added"]
            assert (is_graded(session, "p"), is_graded(session, "other")) == (False, None)
        assert list_pools(service)["pools"][0]["votes"] == 2
        for query in (BoardQuery(pool="p"), BoardQuery(pool="p", style_control=True)):
            assert leaderboard(service, query)["models"] == []
        assert delete_from_pool(service, "p", preview=False)["battles"] == 1


def sheet(*labels, voter=""):
    rows = [f"q{n};r{n};{label};{voter}" for n, label in enumerate(labels)]
    return write("labels.csv", "\n".join(["Question;Response;Label;Voter", *rows]))


def test_a_pool_of_labels_is_not_offered_for_ratings():
    import_labels(sheet("yes", "no", "yes"), "marks")
    with Service() as service:
        store_wins(service, {("a", "b"): 1}, "pairs")
        assert usual_pool(service) == "pairs"
        (empty,), (labelled,) = (
            leaderboard(service, BoardQuery(pool))["warnings"] for pool in ("live", "marks")
        )
    assert empty.endswith("Pools with votes: pairs.") and "holds labels" in labelled
    assert report_panorama()["warnings"][0].endswith("--pool: pairs.")
    assert agreement()["warnings"][0].endswith("--pool: marks, pairs.")


def stored():
    command("export", "votes", "out.jsonl", "--pool", "p")
    return [json.loads(line)["label"] for line in Path("out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("labels", "meant"),
    [
        (("Yes", " no ", "1", "0,0", "TRUE", "false", "✔️", "✗", "✓", "x"), ["pass", "fail"] * 5),
        (("1", "", "0"), ["pass", "fail"]),
        (("1", "4/5", "3,5", "0"), [1, 4, 3.5, 0]),
    ],
)
def test_labels_as_sheets_hold_them(labels, meant):
    assert import_labels(sheet(*labels), "p")["added"] == len(meant)
    assert stored() == meant
    assert import_labels("out.jsonl", "p")["already_stored"] == len(meant)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (("yes", "maybe"), "row 3: cannot read the label 'maybe'"),
        (("yes", "4"), "row 3: '4' is a grade"),
        (("✓", ""), "only passes and blanks"),
        (("4/5", "8/10"), "row 3: '8/10' is not a grade out of 5"),
        (("x", "x"), "a tick or a cross"),
    ],
)
def test_a_doubtful_file_stores_nothing(labels, message):
    with pytest.raises(InputError, match=message):
        import_labels(sheet(*labels), "p")
    with Service() as service:
        assert list_pools(service)["pools"] == []


def test_grades_are_held_against_each_other_and_a_judge_of_another_scale(configure, fake):
    import_labels(sheet(1, 2, 4, 5, voter="ann"), "p")
    assert import_labels(sheet(1, 1, 1, 1, voter="bo"), "p")["added"] == 4
    assert import_labels(sheet(1, 2, 4, 3, voter="bo"), "p")["replaced"] == 3
    with pytest.raises(InputError, match="holds grades"):
        import_labels(sheet("yes", "no"), "p")
    fake.script = lambda body: "1" if re.search("r[01]", prompt_of(body)) else "10"
    configure("j")
    judge_pool("j", "p")
    report = agreement("p", voters="ann")
    [row] = report["judges"]
    assert (row["accuracy"], row["agreement"], row["true_positive_rate"]) == (0.875, 0.5, 1)
    assert agreement("p")["humans"]["agreement"] == 0.75


def test_low_grades_do_not_shrink_the_scale(configure, fake):
    fake.script = lambda body: "5"
    configure("j")
    import_labels(sheet("5/10", "5 out of 10"), "said")
    import_labels(sheet(5, 5, voter="harsh"), "p")
    import_labels(sheet(9, 10, voter="kind"), "p")
    for pool, voters in (("said", None), ("p", "harsh")):
        judge_pool("j", pool)
        assert agreement(pool, voters=voters)["judges"][0]["accuracy"] == 1


def test_an_answer_is_the_same_however_its_accents_and_spaces_are_written():
    rows = "question,response,label,voter\nUn café,oui,1,ann\nUn\xa0cafe\u0301,oui,0,bo"
    import_labels(write("labels.csv", rows), "p")
    assert agreement("p")["humans"]["agreement_count"] == [0, 1]


def test_a_plain_model_passes_or_fails_where_people_did(configure, fake):
    import_labels(sheet("yes", "no"), "p")
    import_labels(sheet("no", "no"), "p", judge="recorded")
    configure("j")
    judge_pool("j", "p")
    rates = {row["judge"]: row["true_negative_rate"] for row in agreement("p")["judges"]}
    assert rates == {"j": 0, "recorded": 1}
