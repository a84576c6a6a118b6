from playwright.sync_api import expect

from tests.support.studies import write_questions

NAMES = ("aspen-7b", "birch-70b")


def test_an_owner_creates_a_study_and_a_rater_goes_through_it_on_a_phone(
    configure, fake, start_site, page, browser, sign_in
):
    configure("[server]\nprivate = true", *NAMES)
    fake.script = lambda body: (
        f"**Dear you**, <b>{len(body['model'])}</b>\n\n```python\nprint({'1 + ' * 30}1)\n```\n- $x^2$"
    )
    site = start_site()
    sign_in(page, site)
    page.goto(f"{site.url}/studies/new")
    page.get_by_label("Name", exact=True).fill("reply tone")
    page.get_by_label("Question file").set_input_files(write_questions(3))
    page.get_by_label("What the raters are asked").fill("Which reply would you send?")
    for name in NAMES:
        page.get_by_label(name).check()
    page.get_by_role("button", name="Show what it takes").click()
    expect(page.locator(".verdict")).to_contain_text("Making 6 answers costs about $")
    assert not fake.requests
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("is open, with 0 of 6 votes")).to_be_visible()
    page.get_by_label("Names to invite").fill("Ann\nBob")
    page.get_by_role("button", name="Make their links").click()
    link = page.get_by_label("Ann").input_value()

    phone = browser.new_page(viewport={"width": 360, "height": 740}, has_touch=True)
    phone.goto(link)
    expect(phone.get_by_role("heading", name="Which reply would you send?")).to_be_visible()
    first = phone.locator(".asked").inner_text()
    phone.get_by_label("Comment").fill("A is <warmer>")
    phone.get_by_role("button", name="A is better").click()
    expect(phone.locator("#done")).to_contain_text("You have rated 1")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
    assert not any(name in phone.content() for name in NAMES)
    phone.get_by_role("button", name="Undo my last vote").click()
    expect(phone.locator(".asked")).to_have_text(first)
    expect(phone.get_by_label("Comment")).to_have_value("A is <warmer>")
    phone.get_by_role("button", name="B is better").click()
    expect(phone.locator("#done")).to_contain_text("You have rated 1")
    skipped = phone.locator(".asked").inner_text()
    phone.get_by_role("button", name="Skip this pair").click()
    expect(phone.locator(".asked")).not_to_have_text(skipped)

    phone.context.clear_cookies()  # another day, on another device
    phone.goto(link)
    phone.get_by_role("button", name="Tie").click()
    phone.get_by_role("link", name="Look again at the 1 that you skipped").click()
    expect(phone.locator(".asked")).to_have_text(skipped)

    page.get_by_role("button", name="Revoke").first.click()
    expect(page.get_by_role("cell", name="A is <warmer>")).to_be_visible()
    phone.goto(link)
    expect(phone.get_by_role("alert")).to_contain_text("revoked")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Close the study").click()
    expect(page.get_by_text("is closed, with 2 of 6 votes")).to_be_visible()
    assert link.partition("#")[2] not in site.log.read_text()
