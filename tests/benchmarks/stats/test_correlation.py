import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from arena_benchmarks.stats.correlation import METHODS, correlate, separations
from arena_benchmarks.stats.win_rates import mean_win_rates, win_rates

ORACLES = {"spearman": stats.spearmanr, "pearson": stats.pearsonr, "kendall": stats.kendalltau}


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=3, max_size=15))
def test_coefficients_match_scipy_with_ties_and_lie_in_their_intervals(pairs):
    x, y = zip(*pairs, strict=True)
    for method, oracle in ORACLES.items():
        found = correlate(method, x, y)
        if len(set(x)) == 1 or len(set(y)) == 1:
            assert found is None
        else:
            assert found.value == pytest.approx(oracle(x, y).statistic)
            assert -1 <= found.interval[0] <= found.value <= found.interval[1] <= 1


@pytest.mark.parametrize("method", METHODS)
def test_intervals_cover_the_true_coefficient(method):
    rho, draw = 0.8, np.random.default_rng(1)
    truth = {
        "pearson": rho,
        "spearman": 6 / np.pi * np.arcsin(rho / 2),
        "kendall": 2 / np.pi * np.arcsin(rho),
    }
    samples = draw.multivariate_normal([0, 0], [[1, rho], [rho, 1]], (600, 15))
    intervals = [correlate(method, *sample.T).interval for sample in samples]
    assert 0.925 <= np.mean([low <= truth[method] <= high for low, high in intervals]) <= 0.985


def test_a_perfect_order_of_few_models_is_not_certain():
    assert correlate("spearman", range(5), range(5)).interval[0] < 0.5
    assert correlate("pearson", [1, 2, 3], [1, 2, 4]).interval == (-1, 1)
    assert correlate("pearson", [1, 2], [1, 2]) is None


@pytest.mark.parametrize("side", ["x_error", "y_error"])
def test_noise_on_either_side_widens_the_interval(side):
    x = np.arange(20.0)
    y = x + np.random.default_rng(0).normal(0, 3, 20)
    exact, noisy = correlate("spearman", x, y), correlate("spearman", x, y, **{side: 3.0})
    assert noisy.value == exact.value
    assert noisy.interval[0] < exact.interval[0] and noisy.interval[1] > exact.interval[1]


def test_pairs_are_told_apart_only_where_intervals_do_not_overlap():
    assert separations([(0, 1), (2, 4), (3, 5), (-2, -1)]).tolist() == [-1, -1, 1, 0, 1, 1]


def test_a_missing_score_neither_wins_nor_loses():
    nan = np.nan
    scores = np.array([[3, 2, 2, nan], [nan, 5, 1, nan], [nan, nan, nan, 9]])
    expected = [[1, 0.25, 0.25, nan], [nan, 1, 0, nan], [nan] * 4]
    np.testing.assert_array_equal(win_rates(scores), expected)
    assert mean_win_rates(scores, 0 * scores)[1] == (0.625, (0.625, 0.625))
    first, _, _, alone = mean_win_rates(scores, 0 * scores + 5)
    assert first == (1, (0, 1)) and alone is None
