from pathlib import Path

from playwright.sync_api import expect

from tests.support.quiz import asked_number, write_quiz

HOSTILE = '<img src="/fetched" onerror="document.title=1"> ${7*7} {{7*7}}'


def test_a_run_is_started_opened_and_compared(configure, fake, start_site, page, sign_in):
    configure("a", "b")
    fake.script = lambda body: HOSTILE if body["model"] == "a" else str(2 * asked_number(body))
    site = start_site()
    page.goto(f"{site.url}/runs")
    expect(page.get_by_text("This needs a key")).to_be_visible()
    expect(page.get_by_role("button", name="Start run")).to_be_hidden()

    sign_in(page, site)
    page.reload()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload your own questions").click()
    chooser.value.set_files(Path(write_quiz()).absolute())
    expect(page.get_by_label("Benchmark")).to_have_value("quiz.csv (12 questions)")
    page.get_by_label("Models").click()
    page.get_by_role("option", name="b", exact=True).click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Estimate cost").click()
    expect(page.get_by_role("columnheader", name="At most")).to_be_visible()
    assert fake.count == 0
    page.get_by_role("button", name="Start run").click()
    expect(page.get_by_role("cell", name="done")).to_have_count(2)

    page.get_by_role("link", name="a on quiz.csv").click()
    page.get_by_role("link", name="q3", exact=True).click()
    expect(page.locator(".verbatim", has_text=HOSTILE).first).to_be_visible()
    assert page.locator('img[src="/fetched"]').count() == 0

    page.goto(f"{site.url}/compare")
    expect(page.locator(".conclusion")).to_contain_text("b is better than a: it is 100.0 points ahead")
    expect(page.locator(".report details")).to_have_count(12)
    page.get_by_label("Margin").fill("2,5")
    page.keyboard.press("Enter")
    page.wait_for_url("**/compare?a=*&b=*&margin=2%2C5")
    page.reload()
    expect(page.get_by_text("margin 2.5, run")).to_be_visible()

    page.set_viewport_size({"width": 360, "height": 740})
    overflows = page.locator(".scrolls").evaluate_all("all => all.map(t => t.scrollWidth - t.clientWidth)")
    assert overflows == [0, 0, 0]
