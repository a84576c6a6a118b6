import gzip
import json

import numpy as np

from arena_benchmarks.stats import escalation
from arena_benchmarks.stats.correction import correct
from arena_benchmarks.stats.intervals import wilson


def test_the_corrected_interval_covers_where_a_lenient_judges_does_not():
    random, raw, covered = np.random.default_rng(1), [], []
    for _ in range(2000):
        people = random.random(100) < 0.6
        judge = random.random(100) < np.where(people, 0.95, 0.4)
        passed = random.binomial(200, 0.6 * 0.95 + 0.4 * 0.4)
        low, high = wilson(passed, 200)
        found = correct(passed / 200, (low, high), people, judge, range(100))
        raw.append(low <= 0.6 <= high)
        covered.append(bool(found) and found.interval[0] <= 0.6 <= found.interval[1])
    print("coverage", np.mean(raw), np.mean(covered))
    assert np.mean(raw) < 0.5 and np.mean(covered) >= 0.94


def test_a_judge_that_ignores_the_answer_corrects_nothing():
    assert correct(0.9, (0.8, 1), [0, 1] * 20, [1] * 40, range(40)) is None
    assert correct(0.5, (0.4, 0.6), [1] * 40, [0, 1] * 20, range(40)) is None


def test_cheap_first_keeps_its_target_on_trust_or_escalate(shared_data):
    judges = {}
    for name, cost in (("mistral-7b-instruct", 1), ("gpt-3.5-turbo", 10), ("gpt-4-turbo", 100)):
        with gzip.open(shared_data / f"votes/trust-or-escalate/{name}.jsonl.gz") as file:
            rows = list(map(json.loads, file))
        shares = np.array([row["probs"] for row in rows])
        agrees = shares.argmax(1) + 1 == [row["preferences"]["human"] for row in rows]
        judges[name] = shares.max(1), agrees.astype(float), cost
    random, found = np.random.default_rng(0), []
    for _ in range(500):
        fitting, held = (
            {
                name: escalation.Record(sure[at], agrees[at], cost)
                for name, (sure, agrees, cost) in judges.items()
            }
            for at in np.split(random.permutation(500), [300])
        )
        tried = escalation.follow(escalation.fit(fitting, 0.8), held)
        met = tried.decided.any() and tried.agrees[tried.decided].mean() >= 0.8
        found.append((met, tried.decided.mean(), tried.asked.get("gpt-4-turbo", 0)))
    met, decided, asked = np.mean(found, axis=0)
    print("cascade", met, decided, asked)
    assert met >= 0.9 and decided >= 0.55 and asked <= 0.45
