import pytest
from playwright.sync_api import expect

from tests.support.fake_server import Answer, Fault, prompt_of
from tests.support.waiting import wait_until

NAMES = ("aspen-7b", "birch-70b")
HOSTILE = """**Look** $x^2$ ${window.hacked = 1} {{value}} @children
<img src="/beacon" onerror="window.hacked = 1"><script>window.hacked = 1</script>
![](/beacon) [link](/beacon) $\\text{<img src=/beacon>}$"""
CASES = r"""**优点：**速度快，**缺点：**价格高。 $HOME/$USER and $ x = 2 $

| f | note |
|---|---|
| $|x|$ | one<br>two |

$$f(x) = \begin{cases} 1 & x > 0 \\ 0 & x = 0 \\ -1 & x < 0 \end{cases}$$
$$g(x) = \begin{pmatrix} a & b \\ c & d \end{pmatrix} \begin{bmatrix} x \\ y \end{bmatrix}$$
\begin{align*}
x &= \sqrt{\frac12} \\
2y &= 2
\end{align*}"""


def send(page, prompt):
    page.get_by_label("Prompt").fill(prompt)
    page.get_by_label("Prompt").press("Enter")


def reach(page, state):
    page.wait_for_selector(f'.board[data-state="{state}"]', timeout=240_000)


def test_a_vote_between_the_local_models_changes_the_leaderboard(local_models, home, start_site, page):
    (home / "arena.toml").write_text("[voting]\nmax_tokens = 12\ntemperature = 0\n")
    site = start_site()
    assert site.client().get("/api/v1/leaderboard").json()["models"] == []
    page.goto(site.url)
    send(page, "Name three fruits.")
    reach(page, "ready")
    assert [bool(text.strip()) for text in page.locator(".model-text").all_inner_texts()] == [True, True]
    assert not any(name in page.content() for name in local_models)

    page.get_by_role("button", name="B is better").click()
    reach(page, "voted")
    loser, winner = page.locator("#last .name").all_inner_texts()
    assert {loser, winner} == set(local_models)
    page.get_by_role("link", name="See the leaderboard").click()
    expect(page.locator("tbody tr").first).to_contain_text(winner)
    first, second = site.client().get("/api/v1/leaderboard").json()["models"]
    assert (first["model"], first["votes"]) == (winner, 1) and first["rating"] > second["rating"]


@pytest.fixture
def site(configure, fake, start_site):
    def script(body):
        special = {"fail": Fault(404, f"No {body['model']} here"), "long": "word " * 9000, "hostile": HOSTILE}
        special |= {"cases": CASES, "hang": Answer("Late.", delay=120)}
        return special.get(prompt_of(body), "A plain answer.")

    configure(*NAMES)
    fake.script, fake.piece_delay = script, 0.01
    return start_site()


def overhear(page):
    """Every address that the page asks for, and every text that it is sent, streams included."""
    addresses, texts = [], []
    page.on("request", lambda request: addresses.append(request.url))
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.on("Network.eventSourceMessageReceived", lambda event: texts.append(event["data"]))
    page.expose_function("overheard", texts.append)
    page.add_init_script(
        """const plain = window.fetch;
        window.fetch = async (...given) => {
          const response = await plain(...given);
          response.clone().body?.pipeThrough(new TextDecoderStream())
            .pipeTo(new WritableStream({ write: window.overheard })).catch(() => {});
          return response;
        };"""
    )
    return addresses, texts


def test_a_visit_on_a_phone(site, page, fake):
    page.set_viewport_size({"width": 320, "height": 740})
    addresses, texts = overhear(page)
    texts.append(page.goto(site.url).text())

    send(page, "fail")
    reach(page, "failed")
    expect(page.get_by_label("Prompt")).to_have_value("fail")
    expect(page.get_by_role("button", name="Tie")).to_be_hidden()

    send(page, "long")
    expect(page.locator(".model-text")).to_have_count(2)
    page.reload()
    reach(page, "answering")
    page.keyboard.press("Escape")
    reach(page, "stopped")
    expect(page.get_by_label("Prompt")).to_be_empty()
    expect(page.get_by_role("button", name="Tie")).to_be_hidden()

    send(page, "hostile")
    reach(page, "ready")
    expect(page.locator(".side-a .model-text")).to_contain_text("${window.hacked = 1} {{value}} @children")
    expect(page.locator(".side-a msup")).to_be_visible()
    assert page.evaluate("window.hacked") is None
    assert all(url.startswith((site.url, "data:", "blob:")) and "beacon" not in url for url in addresses)
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.reload()  # the battle is in the database
    reach(page, "ready")
    send(page, "And then?")
    expect(page.locator("#last .model-text")).to_have_text(["A plain answer."] * 2)
    reach(page, "ready")
    spills = "buttons => buttons.filter(button => button.scrollWidth > button.clientWidth).length"
    assert page.locator("#votes button").evaluate_all(spills) == 0
    modes = page.locator("#modes label").last.bounding_box()
    assert modes["x"] + modes["width"] <= 320 - 12
    heard = "".join(texts)
    assert "A plain answer." in heard and not any(name in heard for name in NAMES)

    page.keyboard.press("Escape")
    page.keyboard.press("2")
    reach(page, "voted")
    assert sorted(page.locator("#last .name").all_inner_texts()) == list(NAMES)
    assert len(site.client().get("/api/v1/leaderboard").json()["models"]) == 2

    page.get_by_text("Side by side", exact=True).click()
    expect(page.get_by_label("Model B")).to_have_value(NAMES[1])
    page.locator('[data-mode="named"] .example').first.click()
    reach(page, "ready")
    expect(page.locator("#last .name")).to_have_text(list(NAMES))
    expect(page.get_by_role("button", name="Tie")).to_be_hidden()
    page.get_by_label("Model A").click()
    with page.expect_response("**/queue/join*"):
        page.locator(".small-print").click()
    send(page, "More")
    expect(page.locator("#earlier .turn")).to_have_count(1)
    reach(page, "ready")
    page.reload()
    expect(page.locator("#last .name")).to_have_text(list(NAMES))
    expect(page.get_by_label("Model B")).to_have_value(NAMES[1])

    page.get_by_text("Stored answers", exact=True).click()
    expect(page.get_by_text("no stored answers left")).to_be_visible()

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Your data", exact=True).click()
    page.get_by_role("button", name="Delete my data").click()
    expect(page.get_by_text("Deleted 4 battles and 1 vote.")).to_be_visible()
    assert site.client().get("/api/v1/leaderboard").json()["models"] == []
    assert "Traceback" not in site.log.read_text()


def test_a_conversation_on_a_desktop_loses_nothing(site, page, fake, sign_in):
    box, answers, script = page.get_by_label("Prompt"), page.locator("#last .model-text"), fake.script
    page.goto(site.url)
    box.fill("ni hao")
    for kind in ("keydown", "keypress"):  # as an input method sends them
        box.dispatch_event(kind, {"key": "Enter", "isComposing": True})
    send(page, "cases")
    reach(page, "ready")
    assert {prompt_of(body) for body in fake.requests} == {"cases"}
    brace, rows = (page.locator(part).first for part in ('mo:text-is("{")', "mtable"))
    wait_until(lambda: brace.bounding_box()["height"] > 0.8 * rows.bounding_box()["height"])

    page.keyboard.type("3 more examples please")
    expect(box).to_have_value("3 more examples please")
    page.keyboard.press("Enter")
    expect(answers).to_have_text(["A plain answer."] * 2)
    reach(page, "ready")

    fake.script = lambda body: Fault(500, retry_after=0)
    send(page, "Third")
    expect(page.get_by_text("press Send to try that turn again")).to_be_visible()
    expect(box).to_have_value("Third")
    fake.script = script
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#earlier .turn")).to_have_count(2)
    reach(page, "ready")
    expect(box).to_be_empty()

    fake.script = lambda body: Fault(429, retry_after=0)
    page.get_by_role("button", name="Regenerate").click()
    expect(page.get_by_text("The earlier answers are kept")).to_be_visible()
    expect(answers).to_have_text(["A plain answer."] * 2)

    fake.script = lambda body: "Another answer."
    other = page.context.browser.new_page(storage_state=page.context.storage_state())
    other.goto(site.url)
    other.get_by_role("button", name="Regenerate").click()
    other.locator('[data-state="ready"]').get_by_text("Another answer.").first.wait_for()
    other.close()
    page.get_by_role("button", name="Tie").click()
    expect(page.get_by_text("changed in another window")).to_be_visible()
    expect(answers).to_have_text(["Another answer."] * 2)
    page.get_by_role("button", name="Tie").click()
    reach(page, "voted")

    fake.script = script
    send(page, "Hello")
    reach(page, "ready")
    sign_in(page, site)
    page.reload()
    page.get_by_role("button", name="New battle").click()
    reach(page, "empty")
    page.reload()
    expect(page.locator(".account")).to_have_text("admin")

    send(page, "hang")
    expect(page.get_by_text("taking longer than usual")).to_be_visible()
    expect(page.locator(".turn")).to_have_count(1)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_text("Your data", exact=True).click()
    page.get_by_role("button", name="Delete my data").click()
    expect(page.get_by_text("Deleted 3 battles and 1 vote.")).to_be_visible()
    wait_until(lambda: not fake.in_flight)
    reach(page, "empty")
    assert "Traceback" not in site.log.read_text()


def test_a_prompt_sent_while_the_event_stream_closes_is_answered(site, page):
    page.add_init_script(
        """const plain = window.fetch;
        let release;
        const sent = new Promise((resolve) => (release = resolve));
        const transform = async (text, out) => {
          if (text.includes("close_stream")) { window.closing = true; await sent; }
          out.enqueue(text);
        };
        window.fetch = async (...given) => {
          const response = await plain(...given);
          if (response.url.includes("/queue/join") && window.closing) setTimeout(release, 500);
          if (!response.url.includes("/queue/data")) return response;
          const texts = response.body.pipeThrough(new TextDecoderStream());
          const held = texts.pipeThrough(new TransformStream({ transform }));
          return new Response(held.pipeThrough(new TextEncoderStream()), response);
        };"""
    )
    page.goto(site.url)
    while not page.evaluate("window.closing"):
        page.wait_for_timeout(50)
    send(page, "Hello")
    expect(page.locator(".board")).to_have_attribute("data-state", "ready", timeout=20_000)
