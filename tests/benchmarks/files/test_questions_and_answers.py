import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_benchmarks.errors import InputError
from arena_benchmarks.files.answers import read_answers
from arena_benchmarks.files.questions import read_questions
from arena_benchmarks.records import Item
from arena_judges.chat import Usage

ITEMS = [Item("007", "Name the first of the planets."), Item("q2", "Second?"), Item("q3", "Third?")]


@pytest.fixture
def save(tmp_path):
    def write(content):
        path = tmp_path / "file.csv"
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    return write


def responses(recording):
    return {key: replies[0].text for key, replies in recording.replies.items()}


@pytest.mark.parametrize(
    "header",
    [
        *("question,answer", "Prompt,Target", "input,gold", "Input,Output", "问题,答案", "題目,標準答案"),
        *("Question:,Correct answer*", "questionText,groundTruth", "problem,solution"),
    ],
)
def test_usual_column_names(save, header):
    assert read_questions(save(f"{header}\n Who? ,NA\n")) == [Item("1", "Who?", "NA")]


@pytest.mark.parametrize(
    "response",
    [
        {"choices": [{"message": {"role": "assistant", "content": "Mercury"}}]},
        {"content": [{"type": "thinking", "thinking": "Venus?"}, {"type": "text", "text": "Mercury"}]},
        [{"type": "text", "text": "Mer"}, {"type": "text", "text": "cury"}],
    ],
)
def test_a_providers_reply_is_unwrapped(save, response):
    row = {"id": "007", "response": response, "usage": {"prompt_tokens": 5, "completion_tokens": 3}}
    [reply] = read_answers(save([row]), ITEMS).replies["007", 0]
    assert (reply.text, reply.usage) == ("Mercury", Usage(5, 3))


def test_a_failed_call_is_not_an_empty_answer(save):
    recording = read_answers(save("id,response,error\n007,,timeout\nq2,,\nq3,,False\n"), ITEMS)
    assert responses(recording) == {("q2", 0): "", ("q3", 0): ""}


def test_the_gold_answer_beside_a_prediction_is_not_the_response(save):
    assert responses(read_answers(save("id,answer,pred\nq2,right,wrong\n"), ITEMS)) == {("q2", 0): "wrong"}


def test_answers_to_other_questions_with_the_same_ids_get_a_warning(save):
    def warnings(prompt):
        return read_answers(save(f"id,prompt,response\nq2,{prompt},x\n"), ITEMS[1:2]).warnings

    assert "none of their texts" in warnings("Capital of Peru?")[0]
    assert not warnings("Be brief. Second? Answer:")


def test_optional_columns(save):
    content = (
        "ID,Question,Category,Context,Rubric,Checklist,Reference Answer,Notes\na,Why?,Math,c,r,x|y,ref,n\n"
    )
    first, second = read_questions(save(content + "b,How?,math.,,,,,\n"))
    assert first.data == {"context": "c", "rubric": "r", "checklist": ["x", "y"], "reference": "ref"}
    assert second == Item("b", "How?", tags={"category": "Math"})


def test_an_instruction_keeps_its_input(save):
    (item,) = read_questions(save([{"instruction": "Translate.", "input": "chat", "output": "cat"}]))
    assert (item.question, item.answer) == ("Translate.\n\nchat", "cat")


@pytest.mark.parametrize(
    "columns",
    [
        {"choices": ["red", "None", "1.10"]},
        {"choices": '["red", "None", 1.10]'},
        {"choices": "['red' 'None' '1.10']"},
        {"choices": "red | None | 1.10"},
        {"options": "A) red\nB) None\nC) 1.10"},
        {"choices": {"label": ["A", "B", "C"], "text": ["red", "None", "1.10"]}},
        {"A": "red", "B": "None", "C": "1.10", "D": ""},
        {"Option 1": "red", "Option 2": "None", "Option 3": "1.10"},
    ],
)
def test_ways_to_list_choices(save, columns):
    (item,) = read_questions(save([{"question": "Which?", "answer": "b"} | columns]))
    assert (item.choices, item.answer) == (("red", "None", "1.10"), "B")


def with_choices(*answers):
    return [{"question": "Which?", "choices": ["x", "y", "z"], "answer": answer} for answer in answers]


@pytest.mark.parametrize("answers", [("(A)", "c."), ("x", "Z"), (0, 2), (1, 3), ("A) x", "z")])
def test_ways_to_name_the_right_choice(save, answers):
    assert [item.answer for item in read_questions(save(with_choices(*answers)))] == ["A", "C"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,question\na,One?\n\na,Two?\n", "row 4: duplicate id 'a', which row 2"),
        ("id,question\na,One?\n,Two?\n", "row 3: the id is empty"),
        ("id,question\na, \n", "row 2: the question is empty"),
        ("id,Frage\na,Eins?\n", "no question column among 'id', 'Frage'"),
        (with_choices(1, 2), "row 1: the answer '1' could name either"),
        (with_choices("A", "E"), "row 2: the answer 'E' is none of the choices"),
        ([{"turns": ["One?", "Two?"]}], "'turns' holds a list of 2"),
    ],
)
def test_doubtful_questions_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_questions(save(content))


def test_answers_keep_usage_and_lose_thinking(save):
    content = (
        "ID;Model Output;Prompt Tokens;Output Tokens;finish_reason\n7;<think>hm</think>1.10;1.400;3;length\n"
    )
    recording = read_answers(save(content + "Q2;;;;\n"), ITEMS)
    (reply,) = recording.replies["007", 0]
    assert (reply.text, reply.reasoning, reply.usage, reply.finish) == (
        "1.10",
        "hm",
        Usage(1400, 3),
        "length",
    )
    assert responses(recording)["q2", 0] == ""
    assert recording.warnings == [
        "file.csv has no response for 1 of 3 questions (q3). They are left out of the score."
    ]


def test_a_null_response_is_missing_and_never_the_gold_answer(save):
    rows = [{"id": "q2", "response": None, "answer": "gold"}, {"id": "q3", "response": "x", "answer": "gold"}]
    assert responses(read_answers(save(rows), ITEMS)) == {("q3", 0): "x"}


def test_samples_may_count_from_one(save):
    recording = read_answers(save("id,sample,response\nq2,1,a\nq2,2,b\n"), ITEMS)
    assert responses(recording) == {("q2", 0): "a", ("q2", 1): "b"}


def test_rows_without_ids_join_by_prompt_in_any_order(save):
    prompts = ["Third?\n", "Name the first of the planets!", " Second?"]
    recording = read_answers(save([{"prompt": prompt, "output": prompt[1]} for prompt in prompts]), ITEMS)
    assert responses(recording) == {("q3", 0): "h", ("007", 0): "a", ("q2", 0): "S"}
    assert "row 2: its prompt matches no question" in recording.warnings[0]


def test_a_lone_leftover_joins_by_position(save):
    recording = read_answers(save("prompt,response\nReworded,a\nSecond?,b\nThird?,c\n"), ITEMS)
    assert responses(recording)["007", 0] == "a"
    assert "joined by position to question 007" in recording.warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,response\nq2,a\nq2,b\n", "row 3: duplicate id 'q2', which row 2"),
        ("id,response\nq2,a\nq8,b\nq9,c\n", "row 3: unknown id 'q8', 'q9'"),
        ("id,prompt,response\nq2,Third?,a\n", "row 2: its id is 'q2', but its prompt is that of 'q3'"),
        (
            "prompt,response\nOne,a\nTwo,b\nThird?,c\n",
            "row 2: the prompt 'One' matches no question. Nor .* 3",
        ),
        ("prompt,response\nThird?,c\nSecond?,b\nUnrelated,a\n", "row 4: the prompt 'Unrelated'"),
        ("response,notes\na,b\n", "no id column"),
        ("id,notes\nq2,b\n", "no response column"),
        ("id,response,model\nq2,a,x\nq3,b,y\n", "answers of 2 models"),
        ("id,response,output_tokens\nq2,a,-1\n", "row 2: '-1' under 'output_tokens' is not a count"),
    ],
)
def test_doubtful_answers_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_answers(save(content), ITEMS)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=4)
    | st.sampled_from(["q2", "A", "['"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["text", "content"]), inner),
    max_leaves=4,
)
OPTIONAL = dict.fromkeys(["id", "answer", "choices", "a", "b", "checklist", "sample", "input_tokens"], VALUES)


@given(
    st.lists(st.fixed_dictionaries({"question": VALUES, "response": VALUES}, optional=OPTIONAL), max_size=3)
)
def test_any_values_give_text_or_an_input_error(save, rows):
    with suppress(InputError):
        assert all(item.id and item.question for item in read_questions(save(rows)))
    with suppress(InputError):
        assert all(isinstance(text, str) for text in responses(read_answers(save(rows), ITEMS)).values())
