import gzip
import json
import random
import tracemalloc
import zlib
from itertools import pairwise
from pathlib import Path

import pytest

import arena
from arena.contamination.order import OPENING, OrderRequest, order_finding, plan_order_test
from arena.contamination.overlap import overlap_report
from arena.contamination.questions import load_questions
from arena.errors import InputError
from arena.jobs.follow import do_jobs
from arena_benchmarks.files import corpus
from arena_benchmarks.stats.ngrams import Scanner
from tests.support.command import arena_json
from tests.support.fake_server import Answer, prompt_of, tokens
from tests.support.quiz import write_quiz

LONG = "A farmer has seventeen sheep and all but nine run away, so how many sheep are left on the farm?"
SHORT = "Which planet of our solar system has most moons?"
CHINESE = "下列关于我国古代四大发明的说法中，哪一项是正确的？"
QUESTIONS = {"long": LONG, "short": SHORT, "zh": CHINESE, "tiny": "Why?", "absent": LONG[::-1]}


def quiet(_):
    pass


@pytest.fixture
def questions():
    rows = (json.dumps({"id": name, "question": text, "answer": "9"}) for name, text in QUESTIONS.items())
    Path("own.jsonl").write_text("\n".join(rows))
    return "own.jsonl"


def test_an_empty_corpus_clears_no_benchmark(service, questions):
    Path("web.txt").touch()
    with pytest.raises(arena.InputError, match="holds no text"):
        overlap_report(service, load_questions(service, questions, {}), Path("web.txt"), quiet)


@pytest.mark.parametrize("name", ["web.txt", "web.txt.gz", "web.jsonl", "shard-0001.gz"])
def test_overlap_is_found_in_any_form_and_across_pieces(service, questions, monkeypatch, name):
    monkeypatch.setattr(corpus, "PIECE", 7)
    documents = [
        f"Riddle: {LONG.upper().replace(',', ' ;')[:75]}",
        f"考题{CHINESE}答案",
        "Why? " + SHORT[:-1],
    ]
    lines = (
        documents if ".txt" in name else [json.dumps({"messages": [{"content": text}]}) for text in documents]
    )
    data = "\r\n".join(lines).encode()
    Path(name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    report = overlap_report(service, load_questions(service, questions, {}), Path(name), quiet)
    assert [item["id"] for item in report.figures["items"]] == ["long", "short", "zh"]
    assert (report.figures["checked"], report.figures["items"][1]["share"]) == (4, 1)
    assert "1 of 5 questions cannot be checked" in report.warnings[0]


def test_a_question_that_only_shares_its_stem_stays_in_the_clean_score(configure):
    service = configure("a")
    rows = ({"question": "Which is true?", "choices": [text, "No."], "answer": "A"} for text in (LONG, SHORT))
    Path("own.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("web.txt").write_text(LONG)
    arena.run("own.jsonl", "a")
    report = overlap_report(service, load_questions(service, "own.jsonl", {}), Path("web.txt"), quiet)
    assert (report.figures["contaminated"], report.figures["runs"][0]["clean"]["n"]) == (1, 1)


def test_a_question_that_has_left_the_file_is_not_called_clean(configure, questions):
    service = configure("a")
    Path("web.txt").write_text(LONG)
    arena.run(questions, "a")
    Path(questions).write_text(Path(questions).read_text().partition("\n")[2])
    report = overlap_report(service, load_questions(service, questions, {}), Path("web.txt"), quiet)
    assert (report.figures["runs"][0]["n"], report.figures["runs"][0]["clean"]["n"]) == (5, 4)
    assert "not searched for" in report.warnings[-1]


def test_twelve_words_or_two_documents_are_no_match():
    scanner, words = Scanner({"long": LONG}), LONG.split()
    scanner.feed(" ".join(words[:12]), "one")
    scanner.feed(" ".join(words[12:]), "two")
    scanner.finish()
    assert not scanner.matches


def test_wording_that_many_questions_share_is_no_match():
    scanner = Scanner({str(n): f"{LONG} Case {n}." for n in range(20)})
    scanner.feed(f"{LONG} Case 7.", "web")
    assert list(scanner.matches) == ["7"]


def test_memory_does_not_grow_with_the_corpus(service, questions):
    loaded, peaks = load_questions(service, questions, {}), []
    for size in (1, 4):
        Path("big.txt").write_text("".join(f"word{n:012} " for n in range(size * 50_000)) + LONG)
        tracemalloc.start()
        assert overlap_report(service, loaded, Path("big.txt"), quiet).figures["contaminated"] == 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("cut.jsonl", b'{"text": "a"}\n{"text": "b', "line 2"),
        ("cut.gz", gzip.compress(b"some words " * 99)[:-9], "to its end"),
        ("data.parquet", b"PAR1....", "parquet"),
    ],
    ids=["jsonl", "gzip", "parquet"],
)
def test_a_corpus_that_cannot_be_read_is_never_called_clean(name, data, message):
    Path(name).write_bytes(data)
    with pytest.raises(arena.InputError, match=message):
        list(corpus.read_corpus(Path(name)))


def test_runs_are_rescored_without_the_questions_found(configure, fake, questions):
    configure("a")
    fake.script = lambda body: "9" if LONG in prompt_of(body) or SHORT in prompt_of(body) else "0"
    arena.run(questions, "a")
    Path("web.txt").write_text(LONG)
    (run,) = arena_json("contamination", questions, "--corpus", "web.txt")["runs"]
    assert (run["score"], run["clean"]["score"], run["clean"]["n"]) == (40, 25, 4)


def likelihoods(memory, salt=0):
    """A model with its own taste for each pair of neighbours, and `memory` more for the published pairs."""

    def script(body):
        numbers = [int(text.split()[2]) for text in body["prompt"].removeprefix(OPENING).split("\n\n")]
        pairs = list(pairwise(numbers))
        tastes = (random.Random(zlib.crc32(repr((pair, salt)).encode())).gauss() for pair in pairs)
        total = sum(tastes) + memory * sum(second == first + 1 for first, second in pairs) - 100
        return Answer(token_logprobs=[None, total] + [0.0] * (len(tokens(body["prompt"])) - 2))

    return script


def order_tests(service, *models):
    requests = [
        OrderRequest(benchmark="quiz.csv", model=model, seed=seed) for seed, model in enumerate(models)
    ]
    jobs = do_jobs(service, [plan_order_test(service, request, local=True) for request in requests])
    return [order_finding(service, job).figures for job in jobs]


def test_the_order_test_fires_on_a_model_that_knows_the_order(configure, fake):
    service = configure("a")
    fake.script = likelihoods(memory=2)
    found = arena_json("contamination", write_quiz(150), "--model", "a")
    assert (found["detected"], found["p_value"] < 0.001, found["n"]) == (True, True, 150)
    calls = fake.count
    assert order_tests(service, "a")[0]["detected"]
    assert fake.count == calls


def test_the_order_test_holds_its_false_alarm_rate(configure, fake):
    models = [f"m{n}" for n in range(60)]
    service = configure(*models)
    fake.script = lambda body: likelihoods(memory=0, salt=body["model"])(body)
    write_quiz(20)
    p_values = [found["p_value"] for found in order_tests(service, *models)]
    assert sum(p < 0.05 for p in p_values) <= 6
    assert 20 <= sum(p < 0.5 for p in p_values) <= 40


def test_a_server_without_prompt_logprobs_says_so(configure):
    service = configure("a", provider="anthropic")
    write_quiz(20)
    with pytest.raises(InputError, match="vLLM"):
        order_tests(service, "a")
