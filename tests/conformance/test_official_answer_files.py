from arena_benchmarks.files.answers import read_answers
from arena_benchmarks.files.questions import read_questions


def test_ifeval_joins_by_prompt_with_one_leftover(shared_data):
    items = read_questions(shared_data / "ifeval/input_data.jsonl")
    recording = read_answers(shared_data / "ifeval/recorded/gpt-4.jsonl", items)
    assert list(recording.replies) == [(item.id, 0) for item in items]
    (warning,) = recording.warnings
    assert "by position to question 2785" in warning


def test_math_500_joins_by_id(shared_data):
    items = read_questions(shared_data / "math-500/math500_test.json")
    recording = read_answers(shared_data / "math-500/recorded/qwen3-0.6b.jsonl", items)
    assert (len(recording.replies), recording.warnings) == (500, [])
    assert recording.replies["test/intermediate_algebra/1994.json", 0][0].text == r"\boxed{p - q}"
