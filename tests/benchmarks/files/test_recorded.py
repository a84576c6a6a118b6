"""What other tools saved: whole replies, keys beside responses, several right answers, other numberings."""

import asyncio
import csv
import datetime
import json

import openpyxl
import pytest

from arena_benchmarks.errors import InputError, TooLarge
from arena_benchmarks.files import limits, table
from arena_benchmarks.files.answers import read_answers
from arena_benchmarks.files.questions import read_questions
from arena_benchmarks.own_questions import OwnQuestions
from arena_benchmarks.records import Attempt, Item
from arena_judges.chat import Reply, Usage

ITEMS = [
    Item("1", "Capital of Peru?", "Lima"),
    Item("2", "Six sevens?", "42"),
    Item("3", "Red planet?", "Mars"),
]


@pytest.fixture
def save(tmp_path):
    def write(content, name="file.txt"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)))
        return path

    return write


def chat(content="Lima", finish="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": content} | message}
    return {
        "choices": [choice | {"finish_reason": finish}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 2},
    }


def claude(*blocks, stop="end_turn"):
    usage = {"input_tokens": 9, "output_tokens": 2}
    return {
        "type": "message",
        "role": "assistant",
        "content": list(blocks),
        "stop_reason": stop,
        "usage": usage,
    }


def gemini(*parts, finish="STOP"):
    candidate = {"content": {"role": "model", "parts": list(parts)}} if parts else {}
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 2}
    return {"candidates": [candidate | {"finishReason": finish}], "usageMetadata": usage}


def responses(*content, **more):
    output = [
        {"type": "reasoning", "summary": []},
        {"type": "message", "role": "assistant", "content": list(content)},
    ]
    return {
        "output": output,
        "error": None,
        "text": {"format": {}},
        "usage": {"input_tokens": 9, "output_tokens": 2},
    } | more


TEXT, THINKING = {"type": "text", "text": "Lima"}, {"type": "thinking", "thinking": "Quito?"}
USED = {"usage": {"inputTokens": 9, "outputTokens": 2}}
WHOLE = [
    (chat(), "Lima", "stop"),
    (chat(None, "length", reasoning_content="Hm"), "", "length"),
    (chat(None, refusal="I cannot."), "I cannot.", "refusal"),
    (chat(None, "content_filter"), "", "refusal"),
    (chat('{"text": "Lima"}'), '{"text": "Lima"}', "stop"),
    ({"status_code": 200, "body": chat("Li", "length")}, "Li", "length"),
    ({"choices": [{"index": 0, "text": "Lima", "finish_reason": "stop"}]} | USED, "Lima", "stop"),
    (claude(THINKING, TEXT), "Lima", "stop"),
    (claude(THINKING, stop="max_tokens"), "", "length"),
    (claude(stop="refusal"), "", "refusal"),
    (gemini({"text": "Quito?", "thought": True}, {"text": "Li"}, {"text": "ma"}), "Lima", "stop"),
    (gemini(finish="SAFETY"), "", "refusal"),
    ({"promptFeedback": {"blockReason": "OTHER"}} | USED, "", "refusal"),
    (responses({"type": "output_text", "text": "Lima"}, status="completed"), "Lima", "stop"),
    (responses(status="incomplete", incomplete_details={"reason": "max_output_tokens"}), "", "length"),
    (responses({"type": "refusal", "refusal": "No."}), "No.", "refusal"),
    (
        {"response": "Li", "done": True, "done_reason": "length", "prompt_eval_count": 9, "eval_count": 2},
        "Li",
        "length",
    ),
    ({"output": {"message": {"role": "assistant", "content": [{"text": "Lima"}]}}} | USED, "Lima", "stop"),
    ({"text": "Lima", "finish_reason": "COMPLETE", "meta": {"billed_units": USED["usage"]}}, "Lima", "stop"),
    (
        {"type": "ai", "content": "Li", "response_metadata": {"finish_reason": "length"} | USED},
        "Li",
        "length",
    ),
]


@pytest.mark.parametrize("way", ["object", "row", json.dumps, repr])
@pytest.mark.parametrize(("sent", "text", "finish"), WHOLE)
def test_a_whole_reply_gives_its_text_finish_and_tokens(save, way, sent, text, finish):
    path = save([{"id": 1} | (sent if way == "row" else {"response": sent})])
    if callable(way):
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("id", "response"), (1, way(sent))])
    [reply] = read_answers(path, ITEMS).replies["1", 0]
    assert (reply.text, reply.finish, reply.usage) == (text, finish, Usage(9, 2))


@pytest.mark.parametrize(
    "row",
    [
        {"response": {"error": {"message": "Rate limit", "type": "rate_limit_error"}}},
        {"response": {"error": "model not found"}},
        {"response": "{'error': 'model not found'}"},
        {"response": json.dumps({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})},
        {"response": {"status_code": 500, "body": {}}},
        {"response": {"object": "error", "message": "Too long", "code": 400}},
        {"response": None, "error": {"code": "batch_expired"}},
        {"response": chat("Li", "error")},
        {"response": {"choices": []} | USED},
        {"response": responses(status="failed")},
        {"result": {"type": "errored", "error": {"type": "invalid_request"}}},
        {"result": {"type": "expired"}},
        {"error": "Timed out."},
        {"response": "", "status": "failed"},
        {"response": "Bad gateway", "status_code": 502},
        {"response": "ERROR: timed out", "error": True},
        {"response": "Error code: 429 - {'error': {}}"},
        {"messages": [{"role": "user", "content": "Capital of Peru?"}]},
    ],
)
def test_a_failed_call_is_left_out(save, row):
    found = read_answers(save([{"custom_id": "1"} | row, {"custom_id": "2", "response": "42"}]), ITEMS)
    assert list(found.replies) == [("2", 0)]


@pytest.mark.parametrize(
    "row",
    [
        {"response": "Quito", "error": "Expected Lima", "status": "failed"},
        {"result": {"type": "succeeded", "message": claude({"type": "text", "text": "Quito"})}},
        {"id": "batch_req_7", "response": {"status_code": 200, "body": chat("Quito")}, "error": None},
        {"answer": "Lima", "messages": [{"role": "assistant", "content": {"answer": "Quito"}}]},
        {"answer": "Quito", "choices": [{"text": "Lima"}, {"text": "Quito"}], "result": "fail"},
    ],
)
def test_a_wrong_answer_is_kept(save, row):
    assert read_answers(save([{"custom_id": "1"} | row]), ITEMS).replies["1", 0][0].text == "Quito"


def test_a_models_own_object_stays_its_answer(save):
    def text(response, key):
        return (
            read_answers(save([{"id": 1, "response": response}]), [Item("1", "?", key)])
            .replies["1", 0][0]
            .text
        )

    assert text({"answer": 58}, "58") == '{"answer": 58}'
    assert text({"text": "hi", "error": "x"}, '{"text": "hi"}') == '{"text": "hi", "error": "x"}'
    assert text('{"text": "Quito"}', "Lima") == '{"text": "Quito"}'
    for unknown in ({"data": {"said": "Lima"}}, "ChatCompletion(id='x', choices=[])"):
        with pytest.raises(InputError, match="object"):
            text(unknown, "Lima")


def test_costs_and_cached_tokens(save):
    cached = claude(TEXT) | {"usage": {"input_tokens": 9, "cache_read_input_tokens": 90, "output_tokens": 2}}
    rows = [
        {"id": 1, "response": cached, "cost_usd": "$0.25"},
        {"id": 2, "response": chat() | {"usage": {"cost": 0.5}}},
        {"id": 3, "response": "x", "cost_usd": "", "cost": 3},
    ]
    replies = [reply for [reply] in read_answers(save(rows), ITEMS).replies.values()]
    assert [reply.cost_usd for reply in replies] == [0.25, 0.5, None]
    assert replies[0].usage == Usage(99, 2, 90)


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": at, "response": item.answer} for at, item in enumerate(ITEMS)],
        [{"id": 1, "prompt": "Q: Six sevens?\nA:", "response": "42"}],
        [{"id": 1, "target": "42", "response": "42"}, {"id": 2, "target": "Mars", "response": "Mars"}],
        [{"doc_id": 1, "doc": {"question": "Red planet?"}, "resps": [["Mars"]], "filter": f} for f in "ab"],
        [{"doc_id": 1, "resps": [["42"]]}],
    ],
)
def test_rows_that_count_from_zero_meet_their_own_questions(save, rows):
    replies = read_answers(save(rows), ITEMS).replies
    assert replies and all(ITEMS[int(at) - 1].answer == reply.text for (at, _), [reply] in replies.items())


def test_numbers_that_may_be_off_are_never_mended_by_removing_rows(save):
    with pytest.raises(InputError, match=r"unknown id '0'.*count from the same number") as refused:
        read_answers(save("id,response\n0,Lima\n1,42\n"), ITEMS)
    assert "remove those rows" not in str(refused.value)


@pytest.mark.parametrize(
    ("content", "key"),
    [
        ("question,answer,ground_truth\nWho?,Bronte,Austen\n", ["Austen"]),
        ("question,answer,ground_truth\nWho?,Austen,\n", ["Austen"]),
        ("question,answer,solution,label\nWho?,Austen,Because,novels\n", ["Austen"]),
        ("question,context,answer,ground_truth\nWho?,A text,Bronte,Austen\n", ["Austen"]),
        ("question,answer,gt\nWho?,Bronte,Austen\n", ["Austen"]),
        ("question,Correct Answers\nWhy?,It is so; Nobody knows\n", []),
        ("question,answer,possible_answers\nWho?,Austen,Austen|Bronte\n", ["Austen"]),
        ("question,response,label\nWho?,Bronte,fail\n", []),
        ("question,answer,label\nWho?,Bronte,Fail\n", []),
        ("prompt,output,label\nWho?,Bronte,0\nWhere?,Rome,0\n", []),
        ("question,label\nDoes 40% pass?,fail\n", ["fail"]),
        ('question,response,label\nIs it?,"No, it is not.",yes\n', ["yes"]),
        ("question,answer,label\nMood?,glad,1\nAnd now?,sad,0\n", ["glad"]),
        ([{"question": "Who?", "answer": ["Jane Austen", "Austen"]}], ["Jane Austen", "Austen"]),
        ([{"question": "Who?", "answer": {"value": "JA", "aliases": ["Austen", "JA"]}}], ["JA", "Austen"]),
        ([{"question": "Who?", "answers": [{"text": "JA", "answer_start": 1}] * 2}], ["JA"]),
        ([{"question": "Who?", "answer": "JA", "aliases": ["Austen"]}], ["JA", "Austen"]),
        ("question,answer\nWho?,\"['JA' 'Austen']\"\n", ["JA", "Austen", "['JA' 'Austen']"]),
        ("question,answer\nSort b and a.,\"['a', 'b']\"\n", ["['a', 'b']"]),
        ('question,answer\nRange?,"[0, 1]"\n', ["[0, 1]"]),
        ("question,answer\nSize?,|x|\n", ["|x|"]),
        ("question,choices,accepted_answers\nEven?,one|two|four,two; four\n", ["B", "C"]),
    ],
)
def test_the_answers_that_count(save, content, key):
    assert list(read_questions(save(content))[0].accepted) == key


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prompt,output,label\nWho?,Bronte,Austen\n", "either `output` or `label`"),
        ("question,answer,reference\nWho?,Bronte,Austen\n", "both the right answer and the model's"),
        ([{"question": "Sort 2 and 1.", "answer": [1, 2], "response": "1"}], "all of them or any"),
    ],
)
def test_a_doubt_about_the_key_is_named(save, content, message):
    with pytest.raises(InputError, match=message):
        read_answers(path := save(content), read_questions(path))


def is_right(item, text):
    return asyncio.run(OwnQuestions().grade(Attempt(item, [Reply(text)]))).correct


def test_a_guessed_encoding_is_among_the_warnings(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("id,response\n1,서울\n".encode("cp949"))
    assert "was read as cp949. If '서울'" in read_answers(path, ITEMS).warnings[0]


def test_any_accepted_answer_is_right(save):
    [item] = read_questions(save([{"question": "Who?", "answer": ["Jane Austen", "Austen"]}]))
    assert [is_right(item, text) for text in ("Jane Austen", "Austen", "Bronte")] == [True, True, False]


SHOWN = [
    (1200.5, '"$"#,##0.00', "$1,200.50"),
    (-1200.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(1,200.50)"),
    (-3, "[$€-407] #,##0", "-€ 3"),
    (2.5, '0 "kg"', "3 kg"),
    (0.5, "0.0%", "50.0%"),
    (1.5, "# ?/?", "1 1/2"),
    (12345, "0.00E+00", "1.23E+04"),
    (datetime.time(9, 30), "hh:mm", "09:30"),
    (datetime.time(21, 5), "h:mm AM/PM", "9:05 PM"),
    (datetime.timedelta(hours=30), "[h]:mm:ss", "30:00:00"),
    (datetime.datetime(2024, 3, 5, 9, 30), "dd/mm/yyyy hh:mm", "05/03/2024 09:30"),
    (datetime.datetime(2024, 3, 5), "mmmm d, yyyy", "March 5, 2024"),
]


def test_a_cell_is_right_as_shown_and_as_stored(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer"])
    for at, (value, style, _) in enumerate(SHOWN, 2):
        book.active.append(["What?", value])
        book.active.cell(at, 2).number_format = style
    book.save(tmp_path / "q.xlsx")
    items = read_questions(tmp_path / "q.xlsx")
    assert [item.answer for item in items] == [shown for _, _, shown in SHOWN]
    assert is_right(items[0], "$1,200.50") and is_right(items[0], "1200.5")


def test_long_files_are_counted_before_they_are_held(save, monkeypatch):
    monkeypatch.setattr(table, "_HELD_UNCOUNTED", 2)
    monkeypatch.setattr(limits, "MAX_QUESTIONS", 3)
    assert len(read_questions(save("question\na\nb\nc\n"))) == 3
    with pytest.raises(TooLarge, match="more than 3 rows"):
        read_questions(save("question\na\nb\nc\nd\n"))
