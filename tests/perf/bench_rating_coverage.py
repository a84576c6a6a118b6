"""Do the intervals hold, and what is a judge's help worth? python -m tests.perf.bench_rating_coverage"""

from dataclasses import replace

import numpy as np

from arena.ratings.assisted import Verdicts
from arena.ratings.methods import build_board
from arena.ratings.query import BoardQuery
from arena.votes.files.tables import read_table
from arena.votes.rating import rate
from tests.perf.harness import DATA, report, run
from tests.support.votes import SCENARIOS, simulate

ARENAS = {"sandwich": 300, "bootstrap": 30}
HUMAN_VOTES, DRAWS = 1000, 1000


def coverage():
    for name, scenario in SCENARIOS.items():
        arenas = [simulate(seed, **scenario) for seed in range(max(ARENAS.values()))]
        naive = np.mean([arena.covered(rate(arena.columns, cluster="none")) for arena in arenas])
        for intervals, many in ARENAS.items():
            held = [arena.covered(rate(arena.columns, intervals=intervals)) for arena in arenas[:many]]
            detail = f"{many} arenas; the peers' unclustered sandwich covers {naive:.1%}"
            report(f"% coverage, {name}, {intervals}", 100 * np.mean(held), at_least=93, detail=detail)


def judge_assisted():
    """The truth is the board of all 26,919 human votes. Worth is the ratio of mean squared errors."""

    def load(name):
        votes = read_table(DATA / f"votes/arena-33k/{name}.json.gz", is_judged=True)[0]
        rows = np.arange(len(votes.a))  # the files are aligned row for row
        return replace(votes, ids=rows, labels={}).trimmed()

    humans, verdicts = load("human"), load("gpt-4-0125-preview")
    verdicts = Verdicts(verdicts, dict(enumerate(verdicts.score.tolist())))
    truth = build_board(humans, BoardQuery()).estimate.ratings
    generator = np.random.default_rng(0)
    errors, held = {}, {}
    for _ in range(DRAWS):
        sample = humans.where(generator.permutation(len(humans.a)) < HUMAN_VOTES)
        for assist in (None, "corrected", "prior"):
            query = BoardQuery(judge=assist and "gpt-4", assist=assist)
            found = build_board(sample, query, assist and verdicts).estimate
            errors.setdefault(assist, []).append((found.ratings - truth) ** 2)
            held.setdefault(assist, []).append((found.low <= truth) & (truth <= found.high))
    worth = {assist: np.mean(errors[None]) / np.mean(errors[assist]) for assist in errors}
    report("% coverage, bias-corrected", 100 * np.mean(held["corrected"]), at_least=93)
    report("times the votes, bias-corrected", worth["corrected"], at_least=1.08)
    by_model = np.mean(held["prior"], axis=0)
    worst = humans.models[by_model.argmin()]
    detail = f"covers {by_model.mean():.1%} on average, {by_model.min():.1%} for {worst}"
    report("times the votes, judge as a prior", worth["prior"], at_least=3, detail=detail)


if __name__ == "__main__":
    run(coverage, judge_assisted)
