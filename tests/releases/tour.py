"""A user's day with Arena, through the public interface alone. Each release keeps what it gave and stored.

At a release: python -m tests.releases.tour NAME. Never change or regenerate an older one's files.
"""

import gzip
import inspect
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from pathlib import Path

import typer.main
from fastapi.testclient import TestClient

import arena
from arena.service import Service
from arena.settings import Settings
from arena_ui.cli.main import build
from arena_ui.server import create_app
from tests.support.fake_server import FakeServer, default_script, prompt_of, tokens
from tests.support.fake_wire import Answer

KEPT = Path(__file__).parent
KEY = "test-admin-key-0123456789"
MODEL = '[models.{0}]\nprovider = "vllm"\nmodel = "{0}"\nbase_url = "{1}"\nconcurrency = 4\n{2}\n'
JUDGE = '[judges.own]\nmodel = "j"\nrubric = "The answer is polite."\nscale = "pass-fail"\n'
PAID = [
    "run sums.csv --model a --model b --budget 1",
    "run open.csv --model a --judge j",
    "import answers sums.csv answers.csv --model elsewhere",
    "import votes votes.jsonl --pool old",
    "judge --judge j --pool old",
    "judge --judge j",
    "report judge --judge j --limit 2",
    "contamination sums.csv --model j",
]
FIRST_PAID = PAID.copy()  # the first release's file does not list its own
PAID += [
    "run sums.csv --model a --model b --rule strict --until-decided --margin 5",
    "run sums.csv --model j --revision one --tag prod",
    "run sums.csv --model j --revision two",
    "import labels labels.csv --pool marks",
    "judge --judge own --pool marks",
    "run open.csv --model b --judge own",
    "study create tone open.csv --model a --model b --raters 1",
]
UNFINISHED = "run sums.csv --model b --samples 2"
READS = [
    "runs",
    "show {a} --items",
    "show {a} --item q1",
    "compare {a} {b}",
    "leaderboard --pool old",
    "leaderboard --pool old --judge j",
    "leaderboard",
    "report agreement --pool old",
    "report judge --stored",
    "report cost",
    "keys list",
    "report agreement --pool marks",
    "report history --model j",
    "report study tone",
    "study status tone",
    "study list",
]
OTHERS = [
    "benchmarks",
    "models",
    "run sums.csv --model j --dry-run",
    "rescore {a} --rule strict",
    "cancel {a}",
    "export items {a} items.jsonl",
    "export votes out.jsonl --pool old",
    "report correlation --scores scores.csv --reference one",
    "report panorama",
    "report soundness",
    "contamination sums.csv --corpus corpus.txt",
    "check sums.csv --model a --against {b} --margin 20",
    "report cascade",
    "tag {b} old",
    "jobs",
    "export run {a} run.json",
    "import run run.json",
    "study invite tone Ann",
    "study close tone",
    "backup backup.db",
]
GETS = """benchmarks runs runs/{a} runs/{a}/items compare?a={a}&b={b} leaderboard?pool=old pools
battles/shares reports/agreement?pool=old reports/judge reports/cost reports/panorama reports/soundness
jobs models question-sets reports/cascade reports/history reports/study?name=tone studies studies/tone"""


def script(body):
    prompt = prompt_of(body)
    if "messages" not in body:
        return Answer(token_logprobs=[None] + [-1.0] * (len(tokens(prompt)) - 1))
    asked = re.search(r"What is (\d+) \+ 100", prompt)
    if not asked or "response_format" in body:
        return default_script(body)
    return str(int(asked[1]) + (100 if body["model"] != "b" or int(asked[1]) % 2 else 7))


def write_files(home, fake):
    fake.script = script
    price = "price = { input = 1, output = 2 }"
    (home / "arena.toml").write_text("".join(MODEL.format(name, fake.url, price) for name in "abj") + JUDGE)
    sums = "".join(f"q{n},What is {n} + 100?,{n + 100}\n" for n in range(12))
    battles = (
        {
            "model_a": "xyz"[n % 3],
            "model_b": "yzx"[n % 3],
            "winner": "ab"[n % 4 == 0],
        }
        | {
            "prompt": f"Say {n}.",
            "response_a": "one " * n + "more",
            "response_b": "two",
            "voter": f"v{n % 2}",
        }
        for n in range(9)
    )
    files = {
        "sums.csv": "id,question,answer\n" + sums,
        "open.csv": "question\nName a river.\nName a hill.\n",
        "answers.csv": "id,response\n" + "".join(f"q{n},{n + 100 + n // 9}\n" for n in range(12)),
        "votes.jsonl": "".join(json.dumps(battle) + "\n" for battle in battles),
        "scores.csv": "model,one,two\n" + "".join(f"m{n},{n},{n * n % 7}\n" for n in range(7)),
        "labels.csv": "question,response,label\n" + "".join(f"Q{n}?,A{n}.,{n % 2}\n" for n in range(8)),
        "corpus.txt": "What is 3 + 100? " * 20,
    }
    for name, text in files.items():
        Path(name).write_text(text)


def command(line):
    with redirect_stdout(io.StringIO()) as printed:
        status = build()([*line.split(), "--json"], standalone_mode=False)
    assert not status, (line, printed.getvalue())
    return json.loads(printed.getvalue())


def client_of(service):
    headers = {"Authorization": f"Bearer {KEY}"}
    return TestClient(create_app(service, pages=False), "http://localhost/api/v1/", headers=headers)


def work(client):
    """Gives what each command and route answered, and the ids of the first two runs."""

    def post(path, **body):
        answers[f"POST {re.sub('[0-9a-f]{12,}', 'ID', path)}"] = found = (
            client.post(path, json=body).raise_for_status().json()
        )
        return found

    answers = {"keys create": command("keys create test --scope run")}
    for number, winner in enumerate(("a", "tie", "b")):
        battle = post("battles", prompt=f"Greet me {number} times.")
        post(f"battles/{battle['id']}/vote", winner=winner)
    post("judge/single", judge="j", prompt="Why?", answer="So.")
    post("judge/pairwise", judge="j", prompt="Why?", a="So.", b="No.")
    post("runs/estimate", benchmark="starter", models=["a"])
    answers |= {line: command(line) for line in PAID}
    post(f"battles/{post('studies/tone/next')['id']}/vote", winner="tie", comment="Alike.")
    return answers, dict(zip("ab", (run["id"] for run in answers[PAID[0]]["runs"]), strict=True))


def look(client, ids):
    answers = {line: command(line.format(**ids)) for line in OTHERS}
    for path in GETS.split():
        answers[f"GET {path}"] = client.get(path.format(**ids)).raise_for_status().json()
    return answers


def read(ids, lines=READS):
    return {line: command(line.format(**ids)) for line in lines}


def fields(value, path):
    """The paths of all its JSON fields."""
    if isinstance(value, list):
        return {path}.union(*(fields(each, f"{path}[]") for each in value))
    inner = value.items() if isinstance(value, dict) else ()
    return {path}.union(*(fields(each, f"{path}.{name}") for name, each in inner))


def interface(client, answers):
    """One line for each thing that a program may rely on."""
    api = client.app.openapi()
    found = {path for name, answer in answers.items() for path in fields(answer, f"{name}: ")}
    found |= set(flags(typer.main.get_command(build()), "arena"))
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            body = (
                route.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
            )
            schemas = api["components"]["schemas"]
            refs = re.findall(r"schemas/([\w-]+)", json.dumps(body))
            inputs = [each["name"] for each in route.get("parameters", ())]
            inputs += [name for ref in refs for name in schemas[ref].get("properties", ())]
            statuses = [status for status in route["responses"] if status.startswith("2")]
            found |= {f"{method} {path} {name}" for name in ("", *inputs, *statuses)}
    for name in arena.__all__:
        thing = getattr(arena, name)
        is_error = inspect.isclass(thing) and issubclass(thing, Exception)
        found.add(f"arena.{name}")
        for at, given in enumerate(() if is_error else inspect.signature(thing).parameters.values()):
            found.add(
                f"arena.{name}({given.name}{f' at {at}' * (given.kind <= given.POSITIONAL_OR_KEYWORD)})"
            )
        if inspect.isclass(thing):
            found |= {f"arena.{name}.{member}" for member in dir(thing) if not member.startswith("_")}
    for table, schema in (Settings.model_json_schema()["$defs"] | {"": Settings.model_json_schema()}).items():
        found |= {f"arena.toml {table} {key}" for key in schema.get("properties", ())}
    return sorted(found)


def flags(group, name):
    yield name
    for at, given in enumerate(group.params):
        is_option = given.param_type_name == "option"
        yield from (
            f"{name} {flag}" for flag in ([*given.opts, *given.secondary_opts] if is_option else [at])
        )
    for inner_name, inner in getattr(group, "commands", {}).items():
        yield from flags(inner, f"{name} {inner_name}")


def keep(name):
    with tempfile.TemporaryDirectory() as folder, FakeServer() as fake:
        os.chdir(folder)
        os.environ.update(ARENA_HOME=folder, ARENA_API_KEY=KEY)
        write_files(Path(folder), fake)
        with Service() as service, client_of(service) as client:
            answers, ids = work(client)
            offered = interface(client, answers | look(client, ids) | read(ids))
        fake.reset()
        fake.latency = 0.3
        with subprocess.Popen([sys.executable, "-m", build.__module__, *UNFINISHED.split()]) as killed:
            while fake.count < 12:
                time.sleep(0.01)
            killed.kill()
        kept = {"ids": ids, "interface": offered, "paid": PAID, "reads": read(ids)}
        with closing(sqlite3.connect("arena.db")) as database:
            database.execute("UPDATE workers SET host = 'elsewhere'")
            database.commit()
            database.execute("VACUUM INTO 'kept.db'")
        (KEPT / f"{name}.db.gz").write_bytes(gzip.compress(Path("kept.db").read_bytes()))
        (KEPT / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(kept).encode()))


if __name__ == "__main__":
    keep(sys.argv[1])
