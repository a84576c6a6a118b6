"""The manual is followed page by page, with a model server on loopback for every model."""

import csv
import json
import re
import shutil
import tomllib
from pathlib import Path

import pytest

import arena
from arena.settings import load_settings
from tests.support import vllm_stand_in
from tests.support.fake_server import Answer, default_script, prompt_of
from tests.support.quiz import asked_number, write_quiz
from tests.support.reader import ROOT, Reader, blocks, save_titled

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = ROOT / "docs" / "guides"
# The real built-in models would take minutes of CPU, so their mistakes are replayed: the smaller one's sums
# in the tutorial, and the rows of labels.csv on which the larger one erred as the mended judge.
MISJUDGED = {0, 2, 3, 5, 9, 12, 18, 19, 23, 26, 29, 36, 46}
SLIPS = {"53 + 88": 131, "27 + 39": 76, "19 + 22": 31, "61 + 17": 18, "37 + 54": 109, "65 + 23": 98}
SLIPS |= {"42 + 59": 91, "63 + 15": 88, "23 + 23": 56}
# How many of the quiz's questions each model gets right, if not all.
KNOWS = {"weak": 4, "old": 7, "new": 9}
# What a reader's files stand for, in the public data.
PUBLIC = {
    "table.csv": "scores/alpaca-eval-2024-03.csv",
    "arc.json": "peer-logs/inspect/arc_qwen.json",
    "lm-eval-output": "peer-logs/lm-eval",
}


def pages_with(*languages):
    return [page for page in PAGES if any(kind in languages for kind, _, _ in blocks(page))]


def script(body):
    if "prompt" in body:
        return Answer()
    if "response_format" not in body and "structured_outputs" not in body:
        if "doubled" in prompt_of(body):
            return str(2 * asked_number(body) if asked_number(body) < KNOWS.get(body["model"], 10**6) else -1)
        if asked := re.search(r"What is ((\d+) \+ (\d+))\?", prompt_of(body)):
            slips = SLIPS if body["model"] == "smollm2-135m" else {}
            return f"{asked[1]} = {slips.get(asked[1], int(asked[2]) + int(asked[3]))}"
    return default_script(body)


@pytest.fixture
def reader(fake, start_site, spawn, monkeypatch):
    fake.script = script
    for provider, url in (("OPENAI", fake.url), ("ANTHROPIC", fake.url.removesuffix("/v1"))):
        monkeypatch.setenv(f"{provider}_BASE_URL", url)
        monkeypatch.setenv(f"{provider}_API_KEY", "a-key")
    Path("docs").symlink_to(ROOT / "docs")
    write_quiz(12, "questions.csv")
    write_quiz(3, "prompts.csv", answers=False)
    return Reader(fake, start_site, spawn)


def name_models(reader, *names, usd=1):
    for name in names:
        reader.fake.models.append(name)
        reader.add_settings(
            f'[models.{name}]\nprovider = "vllm"\nmodel = "{name}"\nbase_url = "{reader.fake.url}"\n'
            f"price = {{ input = {usd}, output = {usd} }}"
        )


def copy_public(data_dir, *names):
    for name in names:
        source = data_dir / PUBLIC[name]
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, name)


def test_readme(reader):
    name_models(reader, "smollm2-135m", "smollm2-360m", usd=0)
    reader.follow(ROOT / "README.md")
    assert [run["status"] for run in arena.list_runs()] == ["partial", "partial"]


def test_tutorial(reader, data_dir):
    name_models(reader, "smollm2-135m", "smollm2-360m", usd=0)
    reader.follow(ROOT / "docs" / "tutorial.md")
    assert "ranks first" in Path("agreement.html").read_text(encoding="utf-8")


def test_choose_a_model(reader):
    reader.follow(GUIDES / "choose-a-model.md")
    assert {run["model"] for run in arena.list_runs(status="done")} == {"strong", "cheap", "terse"}


def test_gate_a_checkpoint(reader, monkeypatch):
    write_quiz(210, "questions.csv")
    reader.fake.models.append("my-org/my-model")
    monkeypatch.setenv("GITHUB_SHA", "0a1b2c3")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")
    reader.follow(GUIDES / "gate-a-checkpoint.md")
    assert "| questions.csv | not" in Path("summary.md").read_text()
    assert 'failures="0"' in Path("check.xml").read_text()


def test_build_a_judge(reader):
    with open("docs/examples/labels.csv", encoding="utf-8") as file:
        rows = enumerate(csv.DictReader(file))
        failed = [row["response"] for n, row in rows if (row["label"] == "no") != (n in MISJUDGED)]

    def judge(body):
        if "structured_outputs" not in body:
            return '{"verdict": "pass"}' if "response_format" in body else "We are on it."
        verdict = "fail" if any(answer in prompt_of(body) for answer in failed) else "pass"
        return Answer(verdict, logprobs={verdict: -0.5})

    name_models(reader, "smollm2-135m", "smollm2-360m", usd=0)
    reader.fake.script = judge
    reader.follow(GUIDES / "build-a-judge.md")
    page = Path("judge.html").read_text(encoding="utf-8")
    assert any(answer in page for answer in failed)


def test_run_a_study(reader):
    def rate():
        for key in re.findall(r"sign-in\S+#(\S+)", reader.transcript):
            reader.site.key = key
            with reader.site.client() as rater:
                while (pair := rater.post("/api/v1/studies/tone/next")).is_success:
                    rater.post(f"/api/v1/battles/{pair.json()['id']}/vote", json={"winner": "a"})

    name_models(reader, "strong", "cheap", "weak")
    reader.once_serving = rate
    reader.follow(GUIDES / "run-a-study.md")
    assert arena.study_status("tone")["votes"] == 3 * 3 * 2


def test_run_an_arena(reader):
    name_models(reader, "strong", "cheap", "weak", "guard")
    reader.follow(GUIDES / "run-an-arena.md")
    assert json.loads(Path("pairs.jsonl").read_text())["prompt"] == "Why is the sky blue?"


def test_validate_a_benchmark(reader, data_dir):
    order = ["weak", "old", "new", "cheap", "strong"]
    name_models(reader, *order)
    wins = (f"{a},{b},model_b,9\n{a},{b},model_a,3" for n, a in enumerate(order) for b in order[n + 1 :])
    Path("votes.csv").write_text("\n".join(["model_a,model_b,winner,count", *wins]))
    Path("corpus.txt").write_text("Nothing that a benchmark asks.")
    copy_public(data_dir, "table.csv")
    reader.follow(GUIDES / "validate-a-benchmark.md")
    assert "Spearman" in reader.printed


def test_host_judges(reader, home, monkeypatch):
    name_models(reader, "cheap")
    reader.fake.models.append("Qwen/Qwen3-32B")
    monkeypatch.setenv("VLLM_API_KEY", "a-key")
    monkeypatch.setenv("ARENA_VLLM", str(vllm_stand_in.install(home)))
    reader.follow(GUIDES / "host-judges.md")
    assert "--reasoning-parser" in vllm_stand_in.launches(home)[0]["arguments"]


def test_move_from_lm_eval(reader, data_dir):
    name_models(reader, "cheap")
    copy_public(data_dir, "arc.json", "lm-eval-output")
    reader.follow(GUIDES / "move-from-lm-eval.md")
    assert {"inspect:arc_easy", "math-500"} < {run["benchmark"] for run in arena.list_runs()}


def test_python(reader, capsys):
    name_models(reader, "strong", "cheap")
    reader.follow(ROOT / "docs" / "python.md")
    assert "whether cheap is better or worse than strong" in capsys.readouterr().out


def test_judges(reader, data_dir):
    name_models(reader, "strong", "weak")
    reader.fake.script = lambda body: "Rating: [[7]]" if "[[rating]]" in prompt_of(body) else script(body)
    reader.follow(ROOT / "docs" / "judges.md")
    assert "agrees with gpt-4" in reader.transcript and "picks the right answer" in reader.printed


def test_no_page_with_commands_is_left_out():
    followed = {f"test_{page.stem.lower().replace('-', '_')}" for page in pages_with("sh", "python")}
    assert followed <= globals().keys()


def test_the_python_page_names_all_that_is_exported():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert [name for name in arena.__all__ if not re.search(rf"\b{name}\b", page)] == []


def test_the_settings_shown_are_valid():
    for kind, _, text in blocks(ROOT / "docs" / "settings.md"):
        if kind == "toml":
            Path("shown.toml").write_text(text)
            assert load_settings(Path("shown.toml")).model_fields_set >= tomllib.loads(text).keys()


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_example_benchmark_installs_and_runs(configure, fake, spawn):
    configure("cheap")
    save_titled(ROOT / "docs" / "python.md")
    entry_points = tomllib.loads(Path("pyproject.toml").read_text())["project"]["entry-points"]
    installed = Path("anagrams-1.0.dist-info")
    installed.mkdir()
    (installed / "METADATA").write_text("Name: anagrams\nVersion: 1.0\n")
    lines = [
        f"[{group}]\n{name} = {target}"
        for group, named in entry_points.items()
        for name, target in named.items()
    ]
    (installed / "entry_points.txt").write_text("\n".join(lines))
    fake.script = lambda body: "The word is **Guitar**."
    process = spawn("run", "anagrams", "--model", "cheap", "--json", setup="import sys; sys.path.append('.')")
    (run,) = json.loads(process.communicate(timeout=120)[0])["runs"]
    assert (run["score"], run["breakdowns"]["letters"]["6"]["n"]) == (12.5, 3)
