import numpy as np
import pytest

from arena_benchmarks.stats.agreement import clustered_mean, kappa


def test_kappa_of_a_table_worked_out_on_paper():
    # Agreement is 0.7, and chance gives 0.5.
    first, second = [0] * 25 + [1] * 25, [0] * 20 + [1] * 5 + [0] * 10 + [1] * 15
    assert kappa(first, second, range(50))[0] == pytest.approx(0.4)
    assert kappa([1, 1], [1, 1], "ab") is None
    assert kappa([0, 1], [0, 1], "ab")[1][0] < 0


def test_kappa_intervals_cover_when_votes_on_a_question_repeat_each_other():
    draw, covered = np.random.default_rng(0), []
    for _ in range(400):
        first = draw.integers(3, size=150)
        second = np.where(draw.random(150) < 0.5, first, draw.integers(3, size=150))  # kappa is 0.5
        low, high = kappa(*(np.repeat(side, 4).tolist() for side in (first, second, range(150))))[1]
        covered.append(low <= 0.5 <= high)
    assert 0.92 <= np.mean(covered) <= 0.98


def test_more_votes_on_the_same_questions_do_not_narrow_a_share():
    once = [(question, question % 2) for question in range(100)]
    single, repeated = clustered_mean(once), clustered_mean(once * 10)
    assert (repeated.value, repeated.total, repeated.n) == (0.5, 500, 1000)
    assert repeated.interval == pytest.approx(single.interval, abs=0.015)
    assert clustered_mean([]) is None
