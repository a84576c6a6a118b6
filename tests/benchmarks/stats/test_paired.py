import numpy as np
import pytest
from scipy import stats

from arena_benchmarks.stats.intervals import mean_interval
from arena_benchmarks.stats.paired import compare_aligned, compare_scores, decide, mcnemar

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
    assert (found.p_value, found.interval) == (1, pytest.approx((-16.8, 16.8), abs=0.15))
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
    widest = np.abs(b - a).max()
    means = stats.dirichlet.rvs(np.ones(61), 100_000, 0) @ np.append(b - a, -widest)
    assert found.p_value == pytest.approx(2 * (means <= 0).mean(), abs=0.01)


def test_the_interval_and_the_p_value_never_disagree():
    generator = np.random.default_rng(0)
    binary = [right_or_wrong(a, b, 50) for a in range(12) for b in range(a, 22)]
    graded = [
        compare_aligned(generator.uniform(1, 8, n).round(), generator.uniform(2, 10, n).round(), (1, 10))
        for n in generator.integers(1, 40, 150)
    ]
    for found in binary + graded:
        assert (decide(found.interval) != "undecided") == (found.p_value < 0.05)
        assert found.interval[0] <= found.difference <= found.interval[1]


@pytest.mark.parametrize("n", [10, 60])
@pytest.mark.parametrize(
    ("gaps", "chances"), [([-9, 0, 9], [0.08, 0.9, 0.02]), ([-8, -1, 0, 1], [0.05, 0.2, 0.5, 0.25])]
)
def test_a_true_loss_of_just_the_margin_seldom_passes(n, gaps, chances):
    drawn = np.random.default_rng(n).choice(gaps, (150, n), p=chances)
    found = [compare_aligned(1.0 - row.clip(max=0), 1.0 + row.clip(min=0), (1, 10)) for row in drawn]
    assert np.mean([decide(one.interval, -np.dot(gaps, chances)) != "undecided" for one in found]) <= 0.05


def test_the_questions_said_to_be_needed_settle_it_four_times_in_five():
    n = 50 + right_or_wrong(7, 1, 50).more_needed()
    draws = np.random.default_rng(0).multinomial(n, [0.14, 0.02, 0.84], 2000)
    assert np.mean([mcnemar(a, b) < 0.05 for a, b, _ in draws]) == pytest.approx(0.8, abs=0.06)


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
