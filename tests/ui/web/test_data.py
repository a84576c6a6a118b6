"""The Data page, a pool's file, and what a study's pages do besides rating."""

import json

from arena.access import keys
from tests.support.pages import VISITOR, address, link, text
from tests.support.studies import make_study
from tests.support.votes import cast

HEADER = "model_a,model_b,winner\n"


def analyst(site):
    return {"Authorization": f"Bearer {keys.create_key(site.service.store, 'ann', ['run'])['key']}"}


def test_a_pools_file_holds_its_votes_and_needs_a_key(pages):
    pages.post("/api/v1/votes?pool=team", content=HEADER + "x,y,model_a\ny,z,tie\n")
    pages.post("/api/v1/votes?pool=team&judge=j", content=HEADER + "x,y,model_b\n")
    cast(pages.service, "x", "y", "a")
    ann, route = analyst(pages), "/api/v1/votes?pool=team"
    assert f'href="{route}&amp;judge=j&amp;format=csv"' in pages.get("/data", headers=ann).text
    for more, name, winners in (("", "team", ["model_a", "tie"]), ("&judge=j", "team-judge-j", ["model_b"])):
        file = pages.get(route + more, headers=ann)
        assert f'"votes-pool-{name}.jsonl"' in file.headers["content-disposition"]
        assert [json.loads(line)["winner"] for line in file.text.splitlines()] == winners
    again = pages.post("/api/v1/votes?pool=copy", content=pages.get(f"{route}&format=csv").content)
    assert "Added 2 human votes" in again.json()["conclusion"]

    asked = [("team", VISITOR), ("live", ann), ("live", None), ("teem", ann)]
    statuses = [pages.get(f"/api/v1/votes?pool={pool}", headers=key).status_code for pool, key in asked]
    assert statuses == [401, 403, 200, 404]


def test_an_admin_sees_what_would_go_and_then_undoes_an_import(pages):
    for rows in ("x,y,model_a\n", "y,z,tie\nx,z,tie\n"):
        pages.post("/api/v1/votes?pool=team", content=HEADER + rows)
    undo, ann = link(pages.get("/data"), "Undo…"), analyst(pages)
    assert "This would delete 2 human votes" in text(pages.get(undo))
    assert "Undo" not in text(pages.get("/data", headers=ann))
    refused = pages.post(undo, headers=ann)
    assert (refused.status_code, "'admin'" in text(refused)) == (403, True)
    for unclear in ("", "pool=team&study=team", "pool=team&judge=", "pool=team&import=", "judge=j"):
        assert pages.post(f"/data/delete?{unclear}").status_code == 422
    assert "1 pool with 3 human votes" in text(pages.get("/data"))
    assert "1 pool with 1 human vote," in text(pages.post(undo))


def test_a_study_is_deleted_from_its_page(pages):
    make_study(pages.service)
    delete = link(pages.get(link(pages.get("/studies"), "tone")), "Delete…")
    assert "This would delete the study tone" in text(pages.get(delete))
    gone = pages.post(delete)
    assert address(gone) == "/studies" and "No studies yet" in text(gone)
    assert pages.get("/studies?name=tone").status_code == 404
