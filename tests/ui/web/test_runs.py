import csv
import io
import json
from pathlib import Path

import openpyxl
import pytest

from arena.access import keys
from arena.jobs.worker import Worker
from arena.runs import queries
from tests.support.fake_server import Fault
from tests.support.pages import VISITOR, address, link, text
from tests.support.quiz import asked_number, grade, write_quiz
from tests.support.waiting import wait_until

FORMULA = '=HYPERLINK("x") <script>{{7*7}}</script>'


def script(body):
    """b is always right. a is right up to q9, badly formatted up to q14, and then wrong."""
    if body["model"] == "judge":
        return grade(7)
    n = asked_number(body)
    if body["model"] == "b" or n < 10:
        return str(2 * n)
    last = f"The answer is {2 * n}." if n < 15 else f"The answer is {1000 + n}."
    return FORMULA if n == 59 else "Let me think. " * (3000 if n == 58 else 20) + f"\n{last}"


@pytest.fixture
def site(configure, fake, open_api):
    configure("a", "b", "judge")
    fake.script = script
    client = open_api(pages=True, battle=False)
    client.post("/api/v1/question-sets?name=quiz.csv", content=Path(write_quiz(60)).read_bytes())
    with Worker(client.service, "server"):
        yield client


def settled(site, reply):
    wait_until(lambda: all(job["finished_at"] for job in site.get("/api/v1/jobs").json()["jobs"]))
    return site.get(reply.url)


def send(site, **typed):
    return site.post("/runs/new", data={"action": "start", "benchmark": "quiz.csv", "models": "a"} | typed)


def test_the_form_takes_what_people_type_and_speaks_their_language(site, fake):
    typed = {"budget": "$2", "limit": "All", "reasoning": "Low", "max_tokens": "1,000", "rule": "Strict"}
    assert "It would cost about $" in text(send(site, action="estimate", **typed))
    for wrong, said in [
        ({"temperature": "9"}, "Temperature cannot be"),
        ({"reasoning": "huge"}, "Choose from: high, low"),
        ({"benchmark": "starter-chat"}, "Name one with “Judge”"),
        ({"benchmark": str(Path("quiz.csv").absolute())}, "Unknown benchmark"),
        ({"models": "openai/gpt-4o"}, "Unknown model"),
        ({"until_decided": "true"}, "“Until decided” takes two models"),
        ({"kind": "check"}, "Say what to check it against"),
    ]:
        refused = send(site, note="kept", **wrong)
        assert (refused.status_code, said in text(refused), 'value="kept"' in refused.text) == (
            422,
            True,
            True,
        )
    assert "Nothing has started. quiz.csv has answers" in text(send(site, judge="judge"))
    assert (fake.count, site.get("/api/v1/jobs").json()["total"]) == (0, 0)

    ruled = settled(site, send(site, action="by-rule", judge="judge", limit="4", system="One.\r\nTwo. "))
    assert "rule tolerant" in text(ruled) and {body["model"] for body in fake.requests} == {"a"}
    assert fake.requests[0]["messages"][0]["content"] == "One.\nTwo. "
    again = site.get(link(ruled, "Ask everything anew")).text
    assert all(
        one in again for one in (">One.\nTwo. </", 'name="limit" value="4"', '"fresh" value="true" checked')
    )
    assert "done already" in text(send(site, limit="4", system="One.\nTwo. "))
    assert "judge judge" in text(settled(site, send(site, action="by-judge", judge="judge", limit="2")))


def test_a_run_is_continued_retried_rescored_tagged_and_deleted(site, fake):
    stopped = settled(site, send(site, budget="0", limit="20"))
    page = address(stopped)
    assert "costs money Continue does only the 20 items" in text(stopped)
    assert "which has a budget of $0.00" in text(send(site, limit="20"))
    fake.script = lambda body: (
        Fault(400) if asked_number(body) == asked_number(fake.requests[0]) else script(body)
    )
    incomplete = settled(site, site.post(page, data={"action": "resume", "budget": "5,00"}))
    assert "1 item failed. Press “Retry”" in text(incomplete)
    fake.script, before = script, fake.count
    done = settled(site, site.post(page, data={"action": "resume"}))
    assert "of a budget of $5.00" in text(done) and "Scored 20 of 20" in text(done)

    strict = settled(site, site.post(page, data={"action": "rescore", "rule": "strict"}))
    assert "rule strict" in text(strict) and fake.count == before + 1
    site.post(page, data={"action": "tag", "tags": "prod, <i>", "note": "The Usual"})
    site.post(page, data={"action": "tag", "remove": "prod", "note": "The Usual"})
    assert queries.get_run(site.service, stopped.url.params["run"]).tags == ["<i>"]
    for query, n in (("search=usual+QUIZ", 1), ("search=strict", 1), ("tag=prod", 0), ("model=a", 2)):
        assert f"{n} of 2 runs" in text(site.get(f"/runs?{query}"))

    analyst = {"Authorization": f"Bearer {keys.create_key(site.service.store, 'ann', ['run'])['key']}"}
    confirmed = {"action": "delete", "confirmed": stopped.url.params["run"]}
    assert site.post(page, data=confirmed, headers=analyst).status_code == 403
    assert "This would delete 1 run" in text(site.post(page, data={"action": "delete"}))
    assert "Deleted. Runs" in text(site.post(page, data=confirmed))
    assert site.get(page).status_code == 404


def test_a_check_is_started_and_its_runs_are_deleted_together(site):
    baseline = settled(site, send(site, models="b", tags="prod"))
    check = settled(site, send(site, kind="check", against="prod", margin="2,5"))
    assert "a is worse than b by more than 2.5 points" in text(check)
    assert address(site.get(f"/compare?job={check.url.path.split('/')[-1]}")) == address(check)
    assert "This would delete 2 runs" in text(site.post(baseline.url, data={"action": "delete"}))


def test_items_comparisons_and_files_keep_their_view(site):
    compared = settled(site, send(site, models=["a", "b"]))
    a, b = compared.url.params["a"], compared.url.params["b"]
    assert "b is better than a" in text(compared) and "1 to 25 of 45" in text(compared)
    assert address(site.get("/compare?a=a&b=b&margin=1")) == f"/compare?a={a}&b={b}&margin=1"
    assert "26 to 50 of 50" in text(site.get(f"/compare?a={a}&b={b}&rule=strict&only=b&offset=25"))
    for wrong in (f"a={a}&b=gone", "a=gone", f"a={a}&b={b}&rule=strikt", f"run={a}&run={b}&run=gone"):
        refused = site.get(f"/compare?{wrong}")
        assert refused.is_client_error and "b is better than a" not in text(refused)

    strict = settled(site, site.post(f"/runs?run={a}", data={"action": "rescore", "rule": "strict"}))
    three = site.get(f"/compare?run={a}&run={b}&run={strict.url.params['run']}")
    top = json.loads(site.get(link(three, "JSON Lines")).text.splitlines()[0])
    assert (top["id"], top["score"], top["n"], top["covers"]) == (
        b,
        100,
        60,
        "The leader on quiz.csv: 3 runs",
    )

    formatted = text(site.get(f"/runs?run={a}&only=badly-formatted"))
    assert "q10 right badly formatted What is 10 doubled? 20 20" in formatted and "q15" not in formatted
    wrong = site.get(f"/runs?run={a}&only=wrong&offset=25")
    assert "q40 wrong What is 40 doubled? 80 1040" in text(wrong) and "<script>{{" not in wrong.text
    item = site.get(link(wrong, "q40"))
    assert link(item, "← a on quiz.csv: wrong") == f"{address(wrong)}#item-q40"
    assert link(item, "Previous") == f"/runs?run={a}&only=wrong&item=q39"

    table = site.get(link(wrong, "CSV"))
    rows = list(csv.DictReader(io.StringIO(table.content.decode("utf-8-sig"))))
    assert f"run-{a}-a-on-quiz.csv-only-wrong.csv" in table.headers["content-disposition"]
    assert (len(rows), rows[-1]["response"], rows[0]["covers"]) == (45, f"'{FORMULA}", "only wrong")
    header, *cells = openpyxl.load_workbook(io.BytesIO(site.get(link(compared, "Excel")).content)).active
    *_, long, last = ({name.value: one for name, one in zip(header, row, strict=True)} for row in cells)
    assert (len(cells), last["response_a"].value, last["response_a"].data_type) == (60, FORMULA, "s")
    assert "characters are not shown" in long["response_a"].value and last["run_b"].value == b
    lines = site.get(f"/api/v1/compare?a={a}&b={b}&rule=strict&only=b&format=jsonl").text.splitlines()
    assert (len(lines), json.loads(lines[0])["rule"]) == (50, "strict")
    assert len(json.loads(lines[-2])["response_a"]) > 40_000
    assert "b is better than a" in site.get(link(compared, "One-file HTML")).text

    for path in (f"/runs?run={a}", "/runs/new", address(compared), link(wrong, "CSV"), link(compared, "CSV")):
        refused = site.get(path, headers=VISITOR)
        assert refused.status_code in (401, 403) and "doubled" not in refused.text
    assert site.post("/runs/new", data={"action": "start"}, headers=VISITOR).status_code == 403
