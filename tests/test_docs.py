"""The commands and the code that the docs show are run, with a model server on loopback."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

from arena.settings import load_settings
from arena_ui.cli.main import build
from tests.support.command import arena_json
from tests.support.fake_server import Answer, default_script
from tests.support.needs import need
from tests.support.quiz import write_quiz

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)(?: title=(\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def write_titled_files(page):
    for _, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")


MODELS = ("cheap", "strong", "weak", "new", "old", "smollm2-135m", "smollm2-360m")
# What each name of a user's file stands for, in the public data.
USERS_FILES = {
    "model_outputs.json": "alpaca-eval/recorded/gpt4_gamed/model_outputs.json.gz",
    "gpt-4o.json": "wildbench/recorded/gemma-2b-it.json.gz",
    "answers.jsonl": "math-500/recorded/qwen3-0.6b.jsonl",
    "table.csv": "scores/alpaca-eval-2024-03.csv",
}
# These start a server and do not end, or need data that is not at hand. Their own tests run them.
ONLY_PARSED = ("arena vllm", "arena run longbench")


def script(body):
    """Enough of a model for every page: it grades, keeps to constraints, and `strong` knows some math."""
    if "prompt" in body:
        return Answer()
    if body["model"] == "strong" and "response_format" not in body and "structured_outputs" not in body:
        return Answer("Rating: [[7]]. \\boxed{2}", logprobs={"M": -0.5, "m": -1.0})
    return default_script(body)


@pytest.fixture
def reader(data_dir, configure, fake):
    """A user who has models, files and two pools of votes."""
    configure(*MODELS, concurrency=64)
    fake.script, fake.context = script, 10**6
    write_quiz(name="questions.csv")
    for name, source in USERS_FILES.items():
        shutil.copy(data_dir / source, name)


def run_command(line):
    arguments = shlex.split(line, comments=True)[1:]
    if "RUN" in arguments:
        arguments[arguments.index("RUN")] = json.loads(run_command("arena runs --json"))["runs"][0]["id"]
    result = CliRunner().invoke(
        build(), [*arguments, *["--help"] * line.startswith(ONLY_PARSED)], catch_exceptions=False
    )
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.stdout


def cast_votes(client):
    for number in range(6):
        battle = client.post("/api/v1/battles", json={"prompt": f"Name {number} rivers."}).json()
        client.post(f"/api/v1/battles/{battle['id']}/vote", json={"winner": "a"}).raise_for_status()
    return battle["id"]


def pages_with(*languages):
    chosen = [page for page in PAGES if any(kind in languages for kind, _, _ in blocks(page))]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


@pages_with("sh", "python")
def test_the_examples_run(page, reader, data_dir, request):
    write_titled_files(page)
    text = "\n".join(code for _, _, code in blocks(page))
    for pool in set(re.findall(r"--pool (mt-bench|old-votes)", text)):
        for name, judge in (("human", ""), ("gpt4_pair", "--judge gpt-4")):
            run_command(f"arena import votes {data_dir}/votes/mt-bench/{name}.jsonl --pool {pool} {judge}")
    if "curl" in text:
        need(shutil.which("curl") and shutil.which("jq"), "curl and jq")
        site = request.getfixturevalue("start_site")()
        cast_votes(site.client())
    for kind, _, code in blocks(page):
        if kind == "python" and code.startswith(">>>"):
            assert (
                not doctest.DocTestRunner()
                .run(doctest.DocTestParser().get_doctest(code, {}, "", "", 0))
                .failed
            )
        elif kind == "python":
            exec(code, {})
        elif kind == "sh":
            lines = code.splitlines()
            for line in lines:
                if line.startswith("arena "):
                    run_command(line)
            if "curl" in code:
                run_shell("\n".join(line for line in lines if not line.startswith("arena ")), site)


def run_shell(code, site):
    code = re.sub(r"(http://)?(127.0.0.1|localhost):7860", site.url, code)
    if "/ID/" in code:
        code = code.replace(
            "/ID/", f"/{site.client().post('/api/v1/battles', json={'prompt': 'Hi'}).json()['id']}/"
        )
    strict = 'set -eo pipefail; curl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'
    known = {"SITE": site.url, "KEY": site.key, "ARENA_API_KEY": site.key}
    done = subprocess.run(
        ["bash", "-c", strict + code], env=os.environ | known, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pages_with("toml")
def test_the_settings_shown_are_valid(page):
    for kind, title, text in blocks(page):
        if kind == "toml" and not title:
            shown = tomllib.loads(text)
            named = [
                *shown.get("voting", {}).get("models", ()),
                shown.get("voting", {}).get("moderation_model"),
            ]
            tables = (f'[models.{name}]\nprovider = "openai"\nmodel = "x"\n' for name in filter(None, named))
            Path("shown.toml").write_text(text + "".join(tables))
            assert load_settings(Path("shown.toml")).model_fields_set >= shown.keys()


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


def test_the_example_benchmark_installs_and_runs(configure, fake, monkeypatch):
    configure("cheap")
    write_titled_files(ROOT / "docs" / "python.md")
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
    monkeypatch.setenv("PYTHONPATH", os.getcwd())
    fake.script = lambda body: "The word is **Guitar**."
    (run,) = arena_json("run", "anagrams", "--model", "cheap")["runs"]
    assert (run["score"], run["breakdowns"]["letters"]["6"]["n"]) == (12.5, 3)
