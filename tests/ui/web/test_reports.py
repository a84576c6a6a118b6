"""The Reports page."""

import re
from html import unescape

import pytest

from arena_ui.web.reports import VIEWS
from tests.support.evidence import do_sums, run, store_wins, write_sums
from tests.support.pages import VISITOR, address, link, text

MODELS = ["knows-8", "knows-4"]


@pytest.fixture
def runs(configure, fake):
    """The ids of a trial and of the full runs."""
    service, fake.script = configure(*MODELS), do_sums
    store_wins(service, {tuple(MODELS): 9, tuple(MODELS[::-1]): 2}, "team")
    full, trial = run(service, write_sums(8), MODELS), run(service, "sums.csv", MODELS, limit=3)
    return [one["id"] for one in trial], [one["id"] for one in full]


def ticked(reply):
    return set(re.findall(r'name="only_run" value="(\w+)" checked', reply.text))


def test_every_view_answers_with_nothing_stored_and_old_addresses_lead_to_it(pages):
    for view in VIEWS:
        shown = pages.get("/reports", params=view.address | {"pool": "live"}, headers=VISITOR)
        assert (shown.status_code, shown.url.path) == (200, view.path)
        assert view.question in text(shown) and 'class="conclusion"' in shown.text
    assert address(pages.get("/reports?pool=live")) == "/judges?report=agreement&pool=live"


def test_the_address_holds_the_view_and_a_wrong_one_shows_no_report(runs, pages):
    assert address(pages.get("/reports")) == "/reports?report=panorama&pool=team"
    assert address(pages.get("/reports?report=history")).startswith("/reports?report=history&model=knows-")
    typed = pages.get("/reports?report=cost&margin=2,5")
    assert address(typed) == "/reports?report=cost&margin=2.5&pool=team"
    saved = pages.get(link(typed, "One-file HTML")).headers["content-disposition"]
    assert "cost-pool-team-margin-2.5-run-" in saved
    for query, status, said in [
        ("report=costs", 404, "'cost'"),
        ("report=cost&pool=teem", 404, "'team'"),
        ("report=history&pool=teem", 404, "'team'"),
        ("report=cost&run=nope", 404, "'nope'"),
        ("report=cascade&only_run=nope", 404, "'nope'"),
        ("report=cost&category=coding", 422, "does not go by category"),
        ("report=cost&margin=lots", 422, "Write the margin as a number"),
        ("report=history&model=knows-9", 404, "'knows-9'"),
    ]:
        refused = pages.get(f"/reports?{query}")
        assert (refused.status_code, said in text(refused)) == (status, True), text(refused)
        assert 'class="conclusion"' not in refused.text


def test_the_full_runs_count_until_the_reader_chooses_others(runs, pages):
    trial, full = runs
    for report in ("panorama", "cost", "correlation", "cascade"):
        assert ticked(pages.get("/reports", params={"report": report})) == set(full)
        chosen = pages.get("/reports", params={"report": report, "only_run": trial})
        assert ticked(chosen) == set(trial)
        assert {one["id"] for one in pages.get(link(chosen, "JSON")).json()["covers"]["runs"]} == set(trial)
        assert ticked(pages.get(link(chosen, "Choose for me"))) == set(full)
    one = pages.get("/reports", params={"report": "history", "model": MODELS[0], "only_run": full[0]})
    assert ticked(one) == {full[0]} and trial[0] in one.text

    visited = pages.get("/reports?report=cost", headers=VISITOR)
    assert trial[0] not in visited.text and "Spent on" not in text(visited)


def test_an_uploaded_table_gets_an_address_and_its_names_are_joined(pages):
    names = [f"gpt-{n}" for n in range(8)]
    store_wins(pages.service, {(a, b): 30 if a > b else 10 for a in names for b in names if a != b}, "team")
    rows = [f"{'<i>Old</i>' if n == 0 else f'GPT-{n}'},{100 - n},{n * 5 % 8}" for n in range(8)]
    table = {"file": ("mine.csv", "\n".join(["model,errors,luck", *rows]))}
    assert pages.post("/reports", files=table, headers=VISITOR).status_code == 403
    shown = pages.post("/reports", files=table, data={"pool": "team"})
    assert re.search(r"errors follows .* if lower is better: Spearman -1.000 .* over 7 models", text(shown))
    assert "<i>Old</i> is" in text(shown) and "<i>" not in shown.text

    (pair,) = map(unescape, re.findall(r'<option value="([^"]*=[^"]*)"', shown.text))
    joined = pages.get(shown.url.copy_add_param("alias", pair))
    assert "over 8 models" in text(joined)
    file = pages.get(link(joined, "One-file HTML"))
    assert "own-table-mine.csv@" in file.headers["content-disposition"] and "over 8 models" in file.text
    for view in (address(joined), link(joined, "JSON")):
        assert pages.get(view, headers=VISITOR).status_code == 403

    pages.post("/reports", data={"action": "delete", "table": shown.url.params["table"]})
    gone = pages.get(address(joined))
    assert gone.status_code == 404 and 'class="conclusion"' not in gone.text
    again = pages.post("/api/v1/score-tables", files=table).json()["id"]
    assert pages.get(address(joined)).status_code == 200
    assert pages.delete(f"/api/v1/score-tables/{again}").status_code == 204
    assert pages.get("/api/v1/score-tables").json() == {"tables": []}
