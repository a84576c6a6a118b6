"""The peak memory of commands on a run of 640 replies of 200 kB, beside one of 64."""

import json
import tempfile
from pathlib import Path

from tests.perf.harness import measure, report, run
from tests.support.command import ARENA

WORKING = "Let me think about this once more, step by step.\n" * 4082  # 200 kB


def peaks(folder, size):
    def arena(*arguments):
        return measure([*ARENA, *arguments], {"ARENA_HOME": str(folder), "ARENA_DATABASE_URL": ""}, folder)

    def imported(model, wrong_every):
        with (folder / "answers.jsonl").open("w") as file:
            for n in range(size):
                reply = f"{n}. {WORKING}The answer is {n if n % wrong_every else -1}."
                print(json.dumps({"id": f"q{n}", "response": reply}), file=file)
        done = arena("import", "answers", "sums.csv", "answers.jsonl", "--model", model, "--json")
        return json.loads(done.output)["runs"][0]["id"]

    folder.mkdir()
    questions = "".join(f"q{n},What is {n} + 0?,{n}\n" for n in range(size))
    (folder / "sums.csv").write_text("id,question,answer\n" + questions)
    a, b = imported("a", 2), imported("b", 4)
    commands = {
        "rescore": ["rescore", a, "--rule", "strict"],
        "compare": ["compare", a, b],
        "export items": ["export", "items", a, "items.jsonl"],
        "export answers": ["export", "answers", a, "replies.csv"],
        "export run": ["export", "run", a, "run.json"],
    }
    found = {name: arena(*command).peak_mb for name, command in commands.items()}
    for name in ("items.jsonl", "replies.csv", "run.json"):
        assert (folder / name).stat().st_size > size * len(WORKING)
    return found


def main():
    with tempfile.TemporaryDirectory() as folder:
        few, many = (peaks(Path(folder) / str(size), size) for size in (64, 640))
    for name, peak in many.items():
        detail = f"{peak:.0f} against {few[name]:.0f} MB"
        report(f"{name}: memory at ten times the replies", peak / few[name], at_most=1.3, detail=detail)


if __name__ == "__main__":
    run(main)
