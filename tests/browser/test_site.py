from itertools import combinations

from playwright.sync_api import expect

from arena.access import keys
from arena_ui.web.frame import PAGES
from tests.support.evidence import store_battles, store_wins

NAMES = [f"mistralai/Mixtral-8x{size}B-Instruct-v0.1" for size in (7, 22, 44)] + ["free"]
BOXES = "labels => labels.map(label => label.getBoundingClientRect().toJSON())"


def test_every_page_on_a_dark_phone_keeps_its_view_and_fetches_nothing_else(configure, start_site, page):
    service = configure("a", "b")
    wins = {pair: 5 for a, b in combinations(NAMES, 2) for pair in ((a, b), (b, a))}
    store_wins(service, wins, "team", dict(zip(NAMES, (0.001, 0.0011, 0.1, 0), strict=True)))
    votes = [{"winner": "a", "count": 3}, {"winner": "b"}]
    store_battles(service, [{"model_a": "x", "model_b": "y", "category": "code", "votes": votes}], "other")
    made = keys.create_key(service.store, "<b>alice</b>", ["run"])
    site = start_site("--no-worker")
    fetched, problems = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    page.set_viewport_size({"width": 375, "height": 800})
    page.emulate_media(color_scheme="dark")
    account, covers = page.locator("#top .account"), page.locator(".report .note").first
    pool, category = page.locator("select[name=pool]"), page.locator("select[name=category]")

    page.goto(f"{site.url}/leaderboard?pool=other")
    category.select_option("code")
    expect(covers).to_contain_text("pool other, category code")
    filtered = page.url
    pool.select_option("team")
    expect(covers).to_have_text("Bradley-Terry ratings from 60 human votes: pool team")
    page.go_back()
    expect(pool).to_have_value("other")
    expect(category).to_have_value("code")
    account.get_by_text("Sign in").click()
    page.get_by_label("API key").fill(made["key"])
    page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(filtered)

    page.goto(f"{site.url}/reports?report=cost&pool=team")
    labels = page.locator(".plot .annotation-text")
    expect(labels).to_have_count(4)
    assert len(set(labels.all_text_contents())) == 4
    expect(labels.first).to_have_css("fill", "rgb(241, 245, 249)")
    for a, b in combinations(labels.evaluate_all(BOXES), 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or abs(a["top"] - b["top"]) >= a["height"]
    assert page.locator(".plot").evaluate("plot => plot.layout.xaxis.type") == "log"

    for name, _ in PAGES.values():
        page.locator("#top nav").get_by_text(name).click()
        expect(page.locator("#top [aria-current]")).to_have_text(name)
        expect(account).to_have_text("<b>alice</b>")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    assert made["key"] not in str(page.context.storage_state())
    assert [url for url in fetched if not url.startswith((site.url, "data:", "blob:"))] == problems == []

    keys.revoke_key(service.store, made["id"])
    page.reload()
    expect(account).to_have_text("Sign in")
