from typing import Annotated

import pytest
from fastapi import Depends, Query, Request
from fastapi.testclient import TestClient
from jinja2 import ChoiceLoader, DictLoader

from arena.access import keys
from arena.findings.document import Chart, Finding, Point, Table
from arena_ui.api.deps import needs
from arena_ui.server import create_app
from arena_ui.web import frame

SAMPLE = """{% extends "frame.html" %}{% block main %}
{{ ui.field("name", "Name", required=true) }}{{ ui.select("size", "Size", {1: "One", 2: "Two"}) }}
{{ ui.checkboxes("pick", "Pick", ["a", "b"]) }}{{ ui.checkbox("all", "All") }}
{{ ui.textarea("text", "Text") }}
{{ ui.table(["Run"], [[ui.a("<r>", here(size=none))]]) }}{{ ui.pager(20, 20, 50) }}{{ ui.keep("pick") }}
{% call ui.live(true) %}{{ ui.badge("running") }}{% endcall %}{{ ui.tabs({"A": "/a"}, "A") }}
{% call ui.finding(report) %}{{ ui.downloads("/file", ["csv"], query) }}{% endcall %}{{ ui.finding(report) }}
{% endblock %}"""


@pytest.fixture
def site(service, monkeypatch):
    loader = ChoiceLoader([frame.TEMPLATES.loader, DictLoader({"sample.html": SAMPLE})])
    monkeypatch.setattr(frame.TEMPLATES, "loader", loader)
    router = frame.page_router()

    @router.get("/sample", dependencies=[Depends(needs("run"))])
    def sample(request: Request, name: str = "", size: int = 1, pick: Annotated[list[str], Query()] = ()):
        parts = [Table("Figures", ["x"], [["1"]]), Chart("Picture", [Point("p", 1)], "x")]
        return frame.page(request, "sample.html", report=Finding("sample", "Sample", "Answer", {}, parts))

    app = create_app(service, battle=False)
    app.include_router(router)
    key = keys.create_key(service.store, "ann", ["run"])["key"]
    return TestClient(app, base_url="http://localhost", headers={"Authorization": f"Bearer {key}"})


def test_a_page_shows_its_address_as_text_and_in_order(site):
    reply = site.get("/sample?name=<b>&size=2&pick=a&pick=b&empty=&utm_source=mail")
    assert reply.url.query == b"name=%3Cb%3E&size=2&pick=a&pick=b"
    text = reply.text.partition("<main>")[2]
    assert 'value="&lt;b&gt;" required' in text and 'value="2" selected' in text and 'b" checked' in text
    assert '<a href="/sample?name=%3Cb%3E&amp;pick=a&amp;pick=b">&lt;r&gt;</a>' in text
    assert "offset=40" in text and "21 to 40 of 50" in text
    places = [text.index(word) for word in ("Answer", "format=csv", 'class="plot"', "Figures")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("query", "key", "status", "said"),
    [
        ("nmae=x", True, 422, "This page does not know &#39;nmae&#39;"),
        ("size=big", True, 422, "Size cannot be &#39;big&#39;: it should be a whole number."),
        ("size=2", False, 403, '<a href="/sign-in?next=%2Fsample%3Fsize%3D2">Sign in</a>'),
    ],
)
def test_what_goes_wrong_is_a_page(site, query, key, status, said):
    reply = site.get(f"/sample?{query}", headers={} if key else {"Authorization": ""})
    assert (reply.status_code, said in reply.text, "Answer" in reply.text) == (status, True, False)
    assert (">Jobs</a>" in reply.text) == key


def test_the_plots_script_is_fetched_once(site):
    first = site.get("/plots.js")
    assert "Plotly.newPlot" in first.text
    assert site.get("/plots.js", headers={"If-None-Match": first.headers["etag"]}).status_code == 304


def test_a_stray_address_is_a_page_and_a_final_slash_is_forgiven(pages):
    browser = {"Accept": "text/html"}
    assert pages.get("/leaderboard/?pool=live", headers=browser).url.path == "/leaderboard"
    lost = pages.get("/nowhere", headers=browser)
    assert (lost.status_code, "no page at this address" in lost.text) == (404, True)
    assert pages.get("/api/v1/nowhere", headers=browser).json() == {"detail": "Not Found"}
