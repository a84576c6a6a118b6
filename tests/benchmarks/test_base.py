import contextlib
import hashlib
import io
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from arena_benchmarks.base import Benchmark
from arena_benchmarks.data import DataCache, DataFile, hub_url
from arena_benchmarks.errors import InputError
from arena_benchmarks.records import Grade, Item, Options, Result
from arena_benchmarks.scoring import estimate, majority
from arena_benchmarks.starter import Starter
from arena_judges.rules.verdict import Verdict
from arena_judges.thinking import split_thinking


def test_a_limit_samples_across_subjects_and_a_larger_one_keeps_it():
    items = [Item(f"{subject}{n}", "?", tags={"subject": subject}) for subject in "abcd" for n in range(50)]
    few, more = (Benchmark(Options(limit=limit)).select(items) for limit in (8, 40))
    assert Counter(item.tags["subject"] for item in few) == dict.fromkeys("abcd", 2)
    assert {item.id for item in few} < {item.id for item in more}
    assert few != Benchmark(Options(limit=8, seed=1)).select(items)


def test_asking_again_makes_no_more_questions():
    def of(samples):
        return estimate(Result(str(n), Grade(100 * (n % 2)), at) for n in range(20) for at in range(samples))

    once, often = of(1), of(16)
    assert (often.score, often.n) == (50, 20)
    assert often.interval == pytest.approx(once.interval, abs=3)


def test_equivalent_answers_vote_together():
    wrong = [Verdict(False, text) for text in ("1/2", "0.5", "\\frac{2}{4}")]
    right, silent = [Verdict(True, "3")] * 2, [Verdict(False, None)] * 4
    assert not majority(right + wrong, "math").correct
    assert majority(silent + wrong + right, "strict").correct


def test_starter_has_48_questions_whose_programs_print_their_answers():
    items = Starter().load()
    assert (len({item.question for item in items}), items) == (48, Starter().load())
    programs = [item for item in items if "```" in item.question]
    for item in programs:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(item.question.split("```")[1].removeprefix("python"), {})
        assert printed.getvalue().strip() == item.answer
    assert len(programs) == 12


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<think>hm</think>\n\n4", ("4", "hm")),
        ("<think>never ends", ("", "never ends")),
        ("hm\n</think>\n4", ("4", "hm")),
        ("Wrap it in <think> and </think>.", ("Wrap it in <think> and </think>.", "")),
    ],
)
def test_thinking_is_split_off(text, expected):
    assert split_thinking(text) == expected


@pytest.fixture
def origin(tmp_path):
    (tmp_path / "set.txt").write_text("real")
    (tmp_path / "other.txt").write_text("changed")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


PIN = hashlib.sha256(b"real").hexdigest()


def test_a_download_tries_each_source_until_one_matches_its_pin(origin, tmp_path):
    file = DataFile("x/set.txt", tuple(f"{origin}/{name}.txt" for name in ("gone", "other", "set")), PIN)
    assert DataCache("MIT").text(file) == "real"
    (tmp_path / "set.txt").unlink()
    assert DataCache("MIT").text(file) == "real"
    with pytest.raises(InputError, match=r"404.*SHA-256.*ARENA_DATA_DIR"):
        DataCache("MIT").path(DataFile("x/again.txt", file.urls, PIN))


def test_a_download_from_the_hub_goes_to_hf_endpoint(origin, tmp_path, monkeypatch):
    (tmp_path / "datasets/a/b/resolve/1").mkdir(parents=True)
    (tmp_path / "datasets/a/b/resolve/1/set.txt").write_text("real")
    monkeypatch.setenv("HF_ENDPOINT", origin + "/")
    assert DataCache("MIT").text(DataFile("x/set.txt", (hub_url("a/b", "1", "set.txt"),), PIN)) == "real"


def test_a_file_with_no_pin_is_pinned_by_its_first_download(origin, tmp_path, monkeypatch):
    file = DataFile("other.txt", (f"{origin}/set.txt",))
    DataCache("MIT").path(file)
    monkeypatch.setenv("ARENA_DATA_DIR", str(tmp_path))
    cache = DataCache("MIT")
    assert (cache.text(file), cache.altered) == ("changed", ["other.txt"])
