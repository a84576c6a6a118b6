"""From a file of votes to a judge's disagreements, and from a table of scores to a link."""

import re

from playwright.sync_api import expect

from tests.support.judged import write

MARKED_UP = "<img src=x onerror=alert(1)>"


def test_an_analyst_imports_judges_and_correlates_on_a_phone(configure, fake, start_site, page, sign_in):
    configure('judge = "j"', "j")
    fake.script = lambda body: '{"reason": "The first is fine.", "winner": "A"}'
    rows = [f"{MARKED_UP}{n},m{n % 4},m{(n + 1) % 4},Yes.,No.,{'ab'[n % 3 == 0]}" for n in range(12)]
    votes = write("v.csv", "\n".join(["prompt,model_a,model_b,response_a,response_b,winner", *rows]))
    site = start_site()
    sign_in(page, site)
    page.set_viewport_size({"width": 375, "height": 800})
    answer, confirm = page.locator(".verdict, .conclusion"), page.get_by_role("button", name="Import")

    page.goto(f"{site.url}/import")
    page.get_by_label("File", exact=True).set_input_files(votes)
    for pool in ("teem", "team"):
        page.get_by_label("Pool", exact=True).fill(pool)
        expect(confirm).to_have_count(0)  # what was shown for another pool is gone
        page.get_by_role("button", name="Show what it holds").click()
        expect(answer).to_have_text(f"This would add 12 human votes to the pool {pool}.")
    confirm.click()
    page.get_by_role("link", name="Does a judge agree").click()
    page.get_by_role("link", name="Have a judge decide").click()
    page.get_by_role("button", name="Show what it takes").click()
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".tag.good").first).to_have_text("done")
    page.goto(f"{site.url}/judges")
    expect(page.locator(".item summary").first).to_contain_text(MARKED_UP)
    expect(page.locator(".item summary").first).to_contain_text("The first is fine.")
    assert not page.query_selector("img") and page.evaluate("document.documentElement.scrollWidth") <= 375

    page.goto(f"{site.url}/reports?report=correlation")
    for table in ("model,mine\nm0,1\nm0,2\n", "model,mine\nM0,1\nM1,2\nM2,3\nlast,4\n"):
        page.get_by_label("Table", exact=True).set_input_files(write(f"{len(table)}.csv", table))
        page.get_by_role("button", name="Correlate it").click()
        expect(page.locator("main")).to_contain_text("last is" if "last" in table else "is also in row 2")
    page.get_by_label("last is").select_option("last=m3")
    page.get_by_role("button", name="Join them").click()
    expect(page).to_have_url(re.compile("alias=last%3Dm3"))
    expect(answer).to_contain_text("4 models")
    page.go_back()
    expect(answer).to_contain_text("3 models")
