from playwright.sync_api import expect

from arena.access import keys

PAGES = ("Battle", "Leaderboard", "Runs", "Compare", "Reports", "Judges", "Import")


def test_signing_in_and_every_page_on_a_phone_with_no_outside_fetch(configure, start_site, page):
    service = configure("a", "b")
    made = keys.create_key(service.store, "<b>alice</b>", ["run"])
    site = start_site("--no-worker")
    fetched, problems = [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
    page.set_viewport_size({"width": 375, "height": 800})
    account = page.locator(".site-header .account")

    page.goto(f"{site.url}/runs")
    account.get_by_text("Sign in").click()
    page.get_by_label("API key").fill(made["key"])
    page.get_by_role("button", name="Sign in").click()
    expect(page).to_have_url(f"{site.url}/runs")
    for name in PAGES:
        page.locator(".site-header nav").get_by_text(name).click()
        expect(page.locator(".site-header [aria-current]")).to_have_text(name)
        expect(account).to_have_text("<b>alice</b>")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, name
    assert made["key"] not in str(page.context.storage_state())
    assert [url for url in fetched if not url.startswith((site.url, "data:", "blob:"))] == problems == []

    keys.revoke_key(service.store, made["id"])
    page.reload()
    expect(account).to_have_text("Sign in")
