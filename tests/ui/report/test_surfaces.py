"""The reports over REST, as files and in the terminal."""

import pytest
from pydantic import TypeAdapter

from arena.decisions.compare import Comparison
from arena.reports.build import REPORTS
from arena_ui.api.reports import SCHEMAS
from tests.support.command import arena
from tests.support.evidence import do_sums, run, scripted_judge, store_battles, store_wins, write_sums

HOSTILE = '<img src="/planted" onerror="document.title=1"></script><a href="/planted">[red]x</a>'
VISITOR = {"Authorization": ""}
TABLE = "model,mine\nknows-6,3\nknows-2,2\nthird,1\n"


@pytest.fixture
def evidence(configure, fake):
    service, fake.script = configure('judge = "grader"', "knows-6", "knows-2", "grader"), do_sums
    run(service, write_sums(6), ["knows-6", "knows-2"])
    store_wins(service, {("knows-6", "knows-2"): 9, ("knows-2", HOSTILE): 9, (HOSTILE, "knows-6"): 1})
    said = [
        {"role": "user", "content": f"my diary \ud800 {HOSTILE}"},
        {"role": "assistant", "content": "Noted."},
    ]
    votes = [{"winner": "a"}, {"judge": HOSTILE, "winner": "b"}]
    battle = {"model_a": "knows-6", "model_b": "knows-2", "conversation_a": said, "conversation_b": said}
    store_battles(service, [battle | {"votes": votes}])
    fake.script = scripted_judge("pad")
    fake.reset()


def test_every_report_answers_with_nothing_stored(api):
    for name in REPORTS:
        assert api.get(f"/api/v1/reports/{name}").json()["conclusion"]
        assert "<h1>" in api.get(f"/api/v1/reports/{name}?format=html").text
    assert "CostReport" in api.get("/openapi.json").text
    assert "<code>arena demo</code>" in api.get("/api/v1/reports/agreement?format=html").text
    assert api.get("/api/v1/reports/nope").status_code == 404
    assert api.get("/api/v1/reports/cost?pool=nope").status_code == 404
    assert api.get("/api/v1/reports/correlation?alias=half").status_code == 422


def test_only_a_post_with_a_key_spends_and_only_a_key_sees_items(evidence, api, fake):
    assert api.post("/api/v1/reports/judge", json={}, headers=VISITOR).status_code == 401
    assert api.get("/api/v1/reports/judge?judge=grader").json()["judges"] == [] and not fake.count
    audited = api.post("/api/v1/reports/judge", json={"limit": 2}).json()
    assert (audited["judges"][0]["n"], fake.count) == (2, 20)
    for name in ("agreement", "judge", "panorama"):
        assert api.get(f"/api/v1/reports/{name}").json()["examples"]
        assert api.get(f"/api/v1/reports/{name}", headers=VISITOR).json()["examples"] == []
    assert "my diary" not in api.get("/api/v1/reports/agreement?format=html", headers=VISITOR).text
    assert fake.count == 20


def test_each_report_is_as_its_schema_says_and_names_what_it_covers(evidence, api):
    api.post("/api/v1/reports/judge", json={"limit": 1})
    for name, schema in SCHEMAS.items():
        given = api.get(f"/api/v1/reports/{name}").json()
        assert (
            TypeAdapter(schema).dump_python(TypeAdapter(schema).validate_python(given)).keys() == given.keys()
        )
        assert name == "agreement" or all(
            f"run {one['id']}" in given["title"] for one in given["covers"]["runs"]
        )
        assert (
            len(given["covers"]["runs"]) == (1 if name == "history" else 2)
            or given["covers"]["pool"] == "live"
        )
    a, b = (one["id"] for one in api.get("/api/v1/reports/cost").json()["covers"]["runs"])
    compared = api.get("/api/v1/compare", params={"a": a, "b": b, "margin": 1}).json()
    assert TypeAdapter(Comparison).validate_python(compared) == compared
    assert "<h1>" in api.get("/api/v1/compare", params={"a": a, "b": b, "format": "html"}).text
    assert api.get("/api/v1/compare", params={"a": a, "b": b, "margin": -1}).status_code == 422


def test_a_score_table_is_posted_and_never_named(evidence, api, tmp_path):
    route, alias = "/api/v1/reports/correlation", {"alias": f"third={HOSTILE}"}
    (tmp_path / "table.csv").write_text(TABLE)
    assert api.get(route, params={"scores": "table.csv"}).status_code == 422
    assert api.post(route, content=TABLE, headers=VISITOR).status_code == 401
    (found,) = api.post(route, params=alias, files={"file": ("table.csv", TABLE)}).json()["benchmarks"]
    assert (found["benchmark"], found["n"], found["kendall"]) == ("mine", 3, pytest.approx(1))


def test_the_file_draws_its_plots_fetches_nothing_and_keeps_text_as_text(evidence, page, tmp_path):
    shown = arena("report", "agreement", "--html", "report.html").stdout
    assert shown.startswith(f"{HOSTILE} agrees with people")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    page.wait_for_selector(".js-plotly-plot .point")
    assert HOSTILE in page.text_content("details") and not page.query_selector("img, svg a")
    assert page.title().startswith("Judges against people") and requests == [page.url]


def test_an_unfinished_audit_exits_with_1_and_a_bad_path_with_2(evidence):
    assert "budget" in arena("report", "judge", "--budget", 0, status=1).stderr
    assert "Cannot write" in arena("report", "cost", "--html", "no/folder.html", status=2).stderr
