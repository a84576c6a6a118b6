"""Reading a million votes in each format: CPU beside pandas, and memory beside a tenth of the rows."""

import random
import sys
import tempfile
from pathlib import Path

from tests.perf.harness import measure, report, run

ROWS = 1_000_000
OURS = "import sys, arena_benchmarks.files.table as t; print(sum(1 for _ in t.read_rows(sys.argv[1])))"
QUESTIONS = """
import sys, pathlib, arena_benchmarks.files.questions as q
try: q.read_questions(pathlib.Path(sys.argv[1]))
except ValueError as error: print(error)
"""
PANDAS = {"csv": "read_csv(p)", "jsonl": "read_json(p, lines=True)", "parquet": "read_parquet(p)"}


def write(votes, path):
    if path.suffix == ".csv":
        votes.to_csv(path, index=False)
    elif path.suffix == ".jsonl":
        votes.to_json(path, orient="records", lines=True)
    else:
        votes.to_parquet(path, row_group_size=50_000)


def main():
    with tempfile.TemporaryDirectory() as folder:
        # In a process of its own, since a child's peak memory starts at its parent's.
        measure([sys.executable, "-m", "tests.perf.bench_files", folder])
        for kind, call in PANDAS.items():
            small, large = (Path(folder) / f"{size}.{kind}" for size in ("small", "large"))
            tenth, ours = (measure([sys.executable, "-c", OURS, path]) for path in (small, large))
            peer = measure(
                [sys.executable, "-c", f"import sys, pandas; p = sys.argv[1]; pandas.{call}", large]
            )
            assert int(ours.output) == ROWS
            detail = (
                f"ours {ours.cpu_seconds:.1f} CPU s and {ours.peak_mb:.0f} MB, "
                f"pandas {peer.cpu_seconds:.1f} CPU s and {peer.peak_mb:.0f} MB"
            )
            growth = ours.peak_mb / tenth.peak_mb
            report(f"{kind}: peak memory at ten times the rows", growth, at_most=1.5, detail=detail)
        refuse_questions(Path(folder) / "questions.csv")


def refuse_questions(path):
    costs = []
    for millions in (2, 20):
        with path.open("w") as file:
            file.write("question,answer\n")
            file.writelines("What is 6 * 7?,42\n" * 10_000 for _ in range(100 * millions))
        costs.append(measure([sys.executable, "-c", QUESTIONS, path]))
        assert "more than 1,000,000 rows" in costs[-1].output
    few, many = costs
    detail = f"{many.cpu_seconds:.1f} CPU s and {many.peak_mb:.0f} MB"
    ratio = many.cpu_seconds / few.cpu_seconds
    report("refusing 20 million questions: CPU beside 2 million", ratio, at_most=2, detail=detail)


def make_files(folder):
    import pandas

    pick = random.Random(0).choices
    models = [f"model-{number}" for number in range(100)]
    votes = pandas.DataFrame(
        {
            "question_id": [f"{number:032x}" for number in range(ROWS)],
            "model_a": pick(models, k=ROWS),
            "model_b": pick(models, k=ROWS),
            "winner": pick(["model_a", "model_b", "tie"], k=ROWS),
        }
    )
    for kind in PANDAS:
        write(votes[: ROWS // 10], folder / f"small.{kind}")
        write(votes, folder / f"large.{kind}")


if __name__ == "__main__":
    make_files(Path(sys.argv[1])) if sys.argv[1:] else run(main)
