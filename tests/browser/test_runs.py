from pathlib import Path

from playwright.sync_api import expect

from tests.support.quiz import asked_number, write_quiz

HOSTILE = '<img src="/fetched" onerror="document.title=1"> ${7*7} {{7*7}}'


def test_runs_are_started_continued_compared_and_opened(configure, fake, start_site, page, sign_in):
    configure("a", "b")
    fake.script = lambda body: HOSTILE if body["model"] == "a" else str(2 * asked_number(body))
    site = start_site()
    sign_in(page, site)
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{site.url}/runs/new")
    page.get_by_role("group", name="Models").get_by_label("a", exact=True).check()
    page.get_by_role("group", name="Models").get_by_label("b", exact=True).check()
    page.reload()
    page.get_by_label("Or your own questions").set_input_files(Path(write_quiz()).absolute())
    page.get_by_role("button", name="Estimate").click()
    expect(page.get_by_text("b on quiz.csv")).to_be_visible()
    page.get_by_label("Budget").fill("$0")
    expect(page.get_by_text("It would cost")).to_be_hidden()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator(".rows .tag", has_text="stopped")).to_have_count(2)
    assert fake.count == 0

    comparison = page.url
    page.get_by_role("link", name="a", exact=True).click()
    page.get_by_label("Budget in USD, in all").fill("2,50")
    page.get_by_label("Also b on quiz.csv").check()
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("link", name="Compare", exact=True)).to_have_count(2)
    page.get_by_role("link", name="q3", exact=True).click()
    expect(page.locator(".verbatim", has_text=HOSTILE).first).to_be_visible()
    assert page.locator('img[src="/fetched"]').count() == 0

    page.goto(comparison)
    expect(page.locator(".conclusion")).to_contain_text("b is better than a: it is 100.0 points ahead")
    page.get_by_label("Margin").fill("2,5")
    page.keyboard.press("Enter")
    expect(page.get_by_text("margin 2.5, run")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Margin")).to_have_value("")
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    assert download.value.suggested_filename.endswith("b-against-a-on-quiz.csv.xlsx")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
