import re
from collections import Counter

import pytest

import arena
from arena_benchmarks.common.haystack import ROOM
from arena_benchmarks.errors import InputError
from arena_benchmarks.needle import Needle
from arena_benchmarks.records import Options
from arena_benchmarks.ruler import TASKS, Ruler
from tests.support.fake_server import Answer, prompt_of


def solve(prompt):
    """Answers from the prompt alone, so that every task is shown to be solvable."""
    _, text, question = prompt.split("\n\n")
    if "secret code" in question:
        found = re.findall(r"code for (\w+) is (\d+)", text)
        return ", ".join(code for key, code in found if key in question) or "It does not say."
    if "variables" in question:
        holders = re.findall(r"\d+", question)
        for name, source in re.findall(r"Set (\w+) = (\w+)", text):
            holders += [name] * (source in holders)
        return " ".join(holders[1:])
    count = int(re.search(r"\d+", question)[0])
    return " ".join(word for word, _ in Counter(re.findall("[a-z]+", text)).most_common(count))


def forgets_the_middle(body):
    """Keeps the first and the last 600 words."""
    words = prompt_of(body).split(" ")
    return solve(" ".join(words[:600] + words[600:][-600:]))


def scores(run, tag):
    return {name: group["score"] for name, group in run["breakdowns"][tag].items()}


def test_the_heat_map_shows_a_forgotten_middle_and_the_context_limit(configure, fake):
    configure("a")
    fake.script, fake.context = forgets_the_middle, 5000
    settings = {"lengths": "12000,4000,1000", "depths": "100,50,5,0", "repeats": "1"}
    [run] = arena.run("needle", "a", settings=settings)
    rows = {1000: [100, 100, 100, 100], 4000: [100, 100, 0, 100], 12000: [None] * 4}
    assert list(scores(run, "length × depth").items()) == [
        (f"{length} × {depth}%", score)
        for length, row in rows.items()
        for depth, score in zip((0, 5, 50, 100), row, strict=True)
    ]
    assert (run["status"], run["score"], run["counts"]["ungraded"], len(fake.requests)) == (
        "done",
        87.5,
        4,
        8,
    )
    assert any("Over the context limit at 12000 tokens" in warning for warning in run["warnings"])
    assert 0.99 * (4000 - ROOM) <= run["metrics"]["input_tokens_at_4000"] <= 4000 - ROOM


def test_a_server_with_no_tokenizer_route_is_sized_by_one_small_call(configure, fake):
    configure("a", provider="openai")
    fake.script = lambda body: Answer(solve(prompt_of(body)), input_tokens=len(prompt_of(body)) // 2)
    fake.context = 3000
    settings = {"lengths": "6000,20000", "depths": "0,50", "repeats": "2"}
    [run] = arena.run("needle", "a", settings=settings)
    assert scores(run, "length") == {"6000": 100, "20000": None}
    assert 5600 < run["metrics"]["input_tokens_at_6000"] <= 6000 - ROOM
    assert len(fake.requests) == 1 + 8
    assert any("Over the context limit at 20000 tokens" in warning for warning in run["warnings"])


def test_a_prompt_that_the_server_cut_silently_is_no_miss(configure, fake):
    configure("a")
    fake.script = lambda body: Answer("No idea.", input_tokens=min(2048, len(prompt_of(body).split())))
    [run] = arena.run("needle", "a", settings={"lengths": "1000,8000", "depths": "0", "repeats": "1"})
    assert scores(run, "length") == {"1000": 0, "8000": None}


def test_a_perfect_reader_solves_every_ruler_task_at_the_lengths_asked_for(configure, fake):
    configure("a")
    fake.script = lambda body: solve(prompt_of(body))
    [run] = arena.run("ruler", "a", settings={"lengths": "1000,4096", "repeats": "1"})
    assert scores(run, "task") == dict.fromkeys(TASKS, 100)
    assert run["metrics"]["effective_length"] == 4096
    sizes = sorted(len(prompt_of(body).split()) for body in fake.requests)
    assert 770 < sizes[0] <= sizes[7] <= 1000 - ROOM
    assert 3850 < sizes[8] <= sizes[-1] <= 4096 - ROOM


def test_the_effective_length_ends_where_the_model_starts_to_forget(configure, fake):
    configure("a")
    fake.script = forgets_the_middle
    settings = {"lengths": "600,1200,6000", "tasks": "multi-value,variable-tracking", "repeats": "2"}
    [run] = arena.run("ruler", "a", settings=settings)
    assert run["metrics"]["effective_length"] == 1200
    assert 0 < scores(run, "length")["6000"] < 50


@pytest.mark.parametrize("benchmark", [Needle, Ruler])
def test_items_are_small_and_follow_the_seed(benchmark):
    items = benchmark().load()
    assert items == benchmark().load() != benchmark(Options(seed=1)).load()
    assert max(len(repr(item)) for item in items) < 1000
    assert len({item.answer for item in items}) == len(items)


@pytest.mark.parametrize(
    "settings", [{"lengths": "4k"}, {"lengths": "10"}, {"lengths": ""}, {"depths": "101"}]
)
def test_bad_settings_are_explained(settings):
    with pytest.raises(InputError, match="takes whole numbers"):
        Needle(Options(settings=settings)).load()
