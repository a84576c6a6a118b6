"""How soon, and how often wrongly, the sequential tests decide: replays of 14 models' MMLU-Pro answers."""

import asyncio
import csv
import gzip
import json
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

from arena_benchmarks.stats import sequential
from arena_benchmarks.stats.sequential import Race, SequentialTest
from tests.perf.harness import DATA, measure, report, run
from tests.support.command import ARENA
from tests.support.fake_server import FakeServer
from tests.support.quiz import asked_number, write_quiz

TRIALS = 1000
ORDERS = 4
SLOTS, QUESTIONS = 16, 2000
PROTOTYPE = 0.64 / 2.0 ** np.arange(6)

with gzip.open(DATA / "mmlu-pro/recorded/predictions.csv.gz", "rt") as file:
    header, *rows = csv.reader(file)
SCORES = 100.0 * np.array([[given == row[2] for given in row[3:]] for row in rows]).T
N = SCORES.shape[1]
PAIRS = list(combinations(range(len(SCORES)), 2))


def replay():
    generator, asked, gaps = np.random.default_rng(0), [], []
    for a, b in PAIRS * ORDERS:
        test = SequentialTest()
        test.feed(generator.permutation(SCORES[b] - SCORES[a]))
        asked.append(test.n)
        gaps.append(abs((SCORES[b] - SCORES[a]).mean()))
    return np.median(asked), np.array(asked)[np.array(gaps) >= 5].mean()


def questions():
    ours, sequential.STAKES = sequential.STAKES, PROTOTYPE
    halving = replay()
    sequential.STAKES = ours
    median, mean = replay()
    report("median questions to a decision", median, at_most=150, detail=f"halving stakes: {halving[0]}")
    report("mean, 5 points or more apart", mean, at_most=220, detail=f"halving stakes: {halving[1]:.0f}")


def _equal(generator):
    """A real pair's gaps, each with a random sign."""
    a, b = PAIRS[generator.integers(len(PAIRS))]
    return generator.permutation(SCORES[b] - SCORES[a]) * generator.choice([-1, 1], N)


def errors():
    generator = np.random.default_rng(1)

    def at_the_margin():
        a, b = PAIRS[generator.integers(len(PAIRS))]
        gaps = (SCORES[b] - SCORES[a]) * np.sign((SCORES[a] - SCORES[b]).mean())
        return SequentialTest(margin=-gaps.mean()).feed(generator.choice(gaps, N)) != "undecided"

    def race():
        """Four equal models, of which the first is called the best."""
        field = Race("abcd")
        drawn = generator.permuted(SCORES[:4, generator.permutation(N)[:3000]], axis=0)
        field.feed(dict(zip("abcd", drawn, strict=True)))
        return "a" in field.dropped

    trials = {
        "equal models": lambda: SequentialTest().feed(_equal(generator)) != "undecided",
        "a true gap at the margin": at_the_margin,
        "a race of equals": race,
        "a suite of five": lambda: any(
            SequentialTest(alpha=0.01).feed(_equal(generator)[:3000]) != "undecided" for _ in range(5)
        ),
    }
    for name, is_wrong in trials.items():
        report(f"wrong decisions, {name}", np.mean([is_wrong() for _ in range(TRIALS)]), at_most=0.05)


def races():
    generator, kept, shares = np.random.default_rng(2), [], []
    for _ in range(100):
        models = generator.choice(len(SCORES), 8, replace=False).tolist()
        race, order = Race(models), generator.permutation(N)
        race.feed({model: SCORES[model, order] for model in models})
        kept.append(max(models, key=lambda model: SCORES[model].mean()) in race.contenders)
        shares.append(
            (sum(one.after for one in race.dropped.values()) + race.n * len(race.contenders)) / (8 * N)
        )
    report("races of eight that keep the best", np.mean(kept), at_least=0.95)
    report("median share of the calls", np.median(shares), at_most=0.03, detail=f"mean {np.mean(shares):.3f}")


def _through_the_command(fake, folder, a, b, seed):
    """Two recorded models over HTTP. B's right answers take ten times as long as its wrong ones."""

    async def script(body):
        number, model = asked_number(body), int(body["model"])
        await asyncio.sleep(0.5 if model == b and SCORES[model, number] else 0.05)
        return str(2 * number if SCORES[model, number] else -1)

    fake.script = script
    fake.reset()
    table = '[models.m{0}]\nprovider = "vllm"\nmodel = "{0}"\nbase_url = "{1}"\nconcurrency = {2}\n'
    (folder / "arena.toml").write_text("".join(table.format(model, fake.url, SLOTS) for model in (a, b)))
    flags = ["--model", f"m{a}", "--model", f"m{b}", "--until-decided", "--seed", seed, "--fresh", "--json"]
    done = measure([*ARENA, "run", "quiz.csv", *flags], {"ARENA_HOME": str(folder / "home")}, folder)
    return json.loads(done.output)


def command():
    means, late, right, peaks = SCORES[:, :QUESTIONS].mean(axis=1), [], [], []
    ranked = np.argsort(means).tolist()
    with FakeServer() as fake, tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_quiz(QUESTIONS, folder / "quiz.csv")
        for seed, (a, b) in enumerate(
            [(ranked[0], ranked[-1]), (ranked[7], ranked[-1]), (ranked[9], ranked[2])]
        ):
            found = _through_the_command(fake, folder, a, b, seed)
            late.append(fake.count - 2 * found["questions_asked"])
            right.append(found["decision"] == ("better" if means[b] > means[a] else "worse"))
            peaks.append(f"{found['questions_asked']} questions, {late[-1]} more calls, {fake.peak} at once")
    report(
        "calls after the deciding one, in concurrencies",
        max(late) / SLOTS,
        at_most=2,
        detail="; ".join(peaks),
    )
    report("right decisions where right answers come late", np.mean(right), at_least=1)


if __name__ == "__main__":
    run(questions, races, errors, command)
