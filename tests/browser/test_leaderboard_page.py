from playwright.sync_api import expect

from arena.votes.importing import Target, import_votes
from tests.support.votes import cast, simulate, write_jsonl

MARKED_UP = "<a href='/x'>$1%{y}$</a>"


def test_from_empty_to_style_control(service, start_site, page):
    site = start_site()
    board = page.locator("#board")
    page.goto(f"{site.url}/leaderboard")
    expect(board).to_contain_text("arena demo")

    cast(service, MARKED_UP, "plain", "a")
    rows = [
        row | {"category": "xy"[at % 2]} for at, row in enumerate(simulate(0, 400, 4, style=(0.5,)).rows())
    ]
    import_votes(service, write_jsonl("votes.jsonl", rows), Target("styled"))
    page.reload()
    expect(board.get_by_role("cell", name=MARKED_UP)).to_be_visible()
    expect(page.locator(".board-plot .ytick text").first).to_have_text(MARKED_UP)
    assert page.locator("#board a, .board-plot svg a").count() == 0

    def choose(menu, option):
        page.get_by_label(menu, exact=True).click()
        page.get_by_role("option", name=option, exact=True).click()

    choose("Pool", "styled")
    expect(board).to_contain_text("from 400 human votes")
    choose("Board", "Bradley-Terry with style control")
    expect(board).to_contain_text("What style is worth")
    expect(board).to_contain_text("Plain rating")
    page.get_by_text("Filters and intervals").click()
    choose("Category", "x")
    expect(board).to_contain_text("with style control from 200 human votes")
    choose("Board", "Judge-assisted: bias-corrected")
    expect(board).to_contain_text("needs a judge")
