import pytest

from arena.errors import InputError
from arena.votes.counts import pools
from arena.votes.importing import Target, import_votes
from arena.votes.label_import import store_labels
from arena.votes.preview import preview_labels, preview_votes

COUNTS = ("votes", "added", "already_stored", "replaced", "human", "judges", "excluded", "warnings")


@pytest.mark.parametrize(
    ("preview", "store", "judge", "first", "second"),
    [
        (
            preview_votes,
            import_votes,
            None,
            "question_id,left,right,winner,anony\n1,x,y,left,1\n",
            "2,x,y,tie,0\n",
        ),
        (preview_votes, import_votes, "j", "question_id,left,right,winner\n2,x,y,tie\n", "1,x,y,right\n"),
        (preview_labels, store_labels, None, "question,response,label\nq,r,pass\n", "q2,r,fail\nq3,r,\n"),
    ],
)
def test_a_preview_stores_nothing_and_counts_as_the_import_does(
    service, tmp_path, preview, store, judge, first, second
):
    path, target = tmp_path / "file.csv", Target("p", judge)
    revised = (first + second).replace("right\n", "left\n").replace("q2,r,fail", "q2,r,pass\nq4,r,fail")
    for text in (first, first + second, revised):
        path.write_text(text)
        before = pools(service)
        seen = preview(service, path, target)
        assert pools(service) == before and seen["import_id"] is None
        assert seen["conclusion"].startswith("This would add")
        done = store(service, path, target)
        assert [seen[name] for name in COUNTS] == [done[name] for name in COUNTS]


def test_a_preview_shows_how_columns_and_rows_are_read(service, tmp_path):
    path = tmp_path / "file.csv"
    path.write_text("Left;Right;Outcome;Rater;Date;Mood\nx;y;right;ann;15/04/2024;fine\n")
    seen = preview_votes(service, path, Target("p"))
    read_as = ["model A", "model B", "winner", "voter", "time", None]
    assert [column["read_as"] for column in seen["columns"]] == read_as
    assert seen["columns"][0]["header"] == "Left"
    assert seen["rows"] == [
        {"model A": "x", "model B": "y", "winner": "y", "voter": "ann", "time (UTC)": "2024-04-15 00:00"}
    ]
    path.write_text("prompt,output,answer,Passed,Mood\nq,r,key,ja,fine\n")
    seen = preview_labels(service, path, Target("p"))
    read_as = ["question", "response", "reference", "label", None]
    assert [column["read_as"] for column in seen["columns"]] == read_as
    assert seen["rows"] == [{"question": "q", "response": "r", "label": "pass", "reference": "key"}]
    with pytest.raises(InputError, match="no model_a column"):
        preview_votes(service, path, Target("p"))
