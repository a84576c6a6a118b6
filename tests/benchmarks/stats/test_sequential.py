import numpy as np
import pytest

from arena_benchmarks.stats.paired import decide
from arena_benchmarks.stats.sequential import Race, SequentialTest


def gaps(seed, n, wins, losses):
    return np.random.default_rng(seed).choice([100, -100, 0], n, p=[wins, losses, 1 - wins - losses])


@pytest.mark.parametrize(
    ("wins", "losses", "margin", "decision"),
    [(0.3, 0.1, 0, "better"), (0.1, 0.3, 5, "worse"), (0, 0, 5, "not_worse"), (0, 0, 0, "undecided")],
)
def test_it_decides_as_its_interval_does_however_it_is_fed(wins, losses, margin, decision):
    whole, single = SequentialTest(margin=margin), SequentialTest(margin=margin)
    drawn = gaps(0, 600, wins, losses)
    for gap in drawn:
        single.feed([gap])
    assert whole.feed(drawn) == single.decision == decide(whole.interval, margin) == decision
    assert whole.n == single.n and whole.interval[0] < 100 * (wins - losses) < whole.interval[1]


def test_a_gap_just_at_the_margin_is_seldom_decided():
    decisions = [SequentialTest(margin=4).feed(gaps(seed, 500, 0.08, 0.12)) for seed in range(200)]
    assert decisions.count("undecided") >= 190


def test_a_gap_beyond_the_scale_is_refused():
    with pytest.raises(ValueError, match="within 9"):
        SequentialTest(span=9).feed([10])


def test_a_race_drops_the_weak_and_finds_who_is_good_enough():
    generator = np.random.default_rng(0)
    skills = {"weak": 0.3, "best": 0.8, "near": 0.79}
    scores = {model: 100.0 * (generator.random(3000) < skill) for model, skill in skills.items()}
    plain, lenient = Race(list(skills)), Race(list(skills), margin=10)
    for race in (plain, lenient):
        race.feed(scores)
        assert race.contenders == ["best", "near"] and race.dropped["weak"].after < 100
    assert (plain.winner, plain.n, plain.is_over) == (None, 3000, False)
    assert sorted(lenient.good_enough) == ["best", "near"] and lenient.n < 3000
