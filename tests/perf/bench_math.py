"""Pairs checked per CPU-second on the 1,500 recorded MATH-500 answers, against math-verify.

Each contender is a fresh process, so imports and our worker process are counted.
"""

import json
import sys

from tests.perf.harness import DATA, PEERS, measure, report, run


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def ours(response, answer):
    from arena_judges.rules.math import check

    return check(response, answer).correct


def peer(response, answer):
    from math_verify import parse, verify

    return verify(parse(f"${answer}$"), parse(response))


def contend(check):
    answers = {row["unique_id"]: row["answer"] for row in rows(DATA / "math-500/test.jsonl")}
    recorded = [row for path in sorted((DATA / "math-500/recorded").glob("*.jsonl")) for row in rows(path)]
    errors = sum(check(row["response"], answers[row["id"]]) != row["expected_correct"] for row in recorded)
    print(len(recorded), errors)


def main():
    rates = {}
    for name, python in (("ours", sys.executable), ("peer", PEERS / "python")):
        run = measure([python, "-m", "tests.perf.bench_math", name])
        pairs, errors = map(int, run.output.split()[-2:])
        rates[name] = pairs / run.cpu_seconds
        print(f"{name}: {rates[name]:,.0f} pairs per CPU-second, {errors} of {pairs:,} unlike their labels")
    report("math checker against math-verify, times as fast", rates["ours"] / rates["peer"], at_least=15)


if __name__ == "__main__":
    contend({"ours": ours, "peer": peer}[sys.argv[1]]) if sys.argv[1:] else run(main)
