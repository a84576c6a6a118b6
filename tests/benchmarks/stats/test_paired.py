import numpy as np
import pytest
from scipy import stats

from arena_benchmarks.stats.intervals import mean_interval
from arena_benchmarks.stats.paired import compare_scores

PERCENT = (0, 100)


def right_or_wrong(only_a, only_b, n):
    a = {str(i): 100.0 * (not only_a <= i < only_a + only_b) for i in range(n)}
    return compare_scores(a, {str(i): 100.0 * (i >= only_a) for i in range(n)}, PERCENT)


@pytest.mark.parametrize(("only_a", "only_b"), [(1, 8), (0, 2), (30, 12), (5, 5)])
def test_mcnemar_is_the_exact_binomial_test(only_a, only_b):
    exact = stats.binomtest(only_a, only_a + only_b).pvalue
    assert right_or_wrong(only_a, only_b, 48).p_value == pytest.approx(exact)


def test_runs_that_never_differ_still_leave_room():
    found = right_or_wrong(0, 0, 20)
    assert (found.p_value, found.interval) == (1, pytest.approx((-16.1, 16.1), abs=0.1))
    assert right_or_wrong(0, 0, 5).detectable is None


def test_the_detectable_difference_is_found_four_times_in_five():
    n, differing = 200, 0.2
    gap = right_or_wrong(20, 20, n).detectable / 100
    draws = np.random.default_rng(0).multinomial(n, [(differing - gap) / 2, (differing + gap) / 2, 0.8], 2000)
    p_values = 2 * stats.binom.cdf(draws[:, 0], draws[:, :2].sum(axis=1), 0.5)
    assert (p_values < 0.05).mean() == pytest.approx(0.8, abs=0.03)


def test_paired_resampling_agrees_with_scipy():
    generator = np.random.default_rng(1)
    a = generator.integers(1, 9, 60)
    b = a + generator.choice([-1, 0, 1, 2], 60, p=[0.3, 0.3, 0.3, 0.1]).clip(1 - a)
    found = compare_scores(dict(enumerate(a)), dict(enumerate(b)), (1, 10))
    exact = stats.permutation_test([b - a], np.mean, permutation_type="samples", rng=0).pvalue
    assert found.p_value == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("n", [5, 20, 80])
def test_intervals_cover_skewed_grades(n):
    generator, grades, chances = np.random.default_rng(n), [1, 6, 9, 10], [0.1, 0.1, 0.3, 0.5]
    truth = np.dot(grades, chances)
    intervals = [
        mean_interval(generator.choice(grades, (n, 1), p=chances).tolist(), (1, 10)) for _ in range(200)
    ]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93


def test_the_question_is_resampled_not_its_samples():
    once = [[float(grade)] for grade in range(1, 11)] * 4
    assert mean_interval([group * 9 for group in once], (1, 10)) == pytest.approx(
        mean_interval(once, (1, 10))
    )
