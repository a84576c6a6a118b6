import numpy as np
import pytest
from scipy.optimize import minimize

from arena_benchmarks.stats.length_control import Preference, length_controlled
from arena_benchmarks.stats.logistic import fit_logistic, sigmoid
from arena_benchmarks.stats.macro import macro_mean


def length_biased(generator, n, rate=0.4):
    """A judge who likes long answers, and a model that writes them. At equal length it would win `rate`."""
    gaps = generator.normal(-300, 400, n)
    chances = sigmoid(np.log(rate / (1 - rate)) - 2 * np.tanh(gaps / 400))
    wins = generator.random(n) < chances
    return [Preference(str(at), float(wins[at]), gaps[at]) for at in range(n)]


def test_the_fit_agrees_with_a_general_optimiser():
    generator = np.random.default_rng(0)
    features, labels, weights = generator.normal(size=(60, 3)), generator.random(60), generator.random(60)
    ridge = np.array([0.5, 0.0, 0.1])

    def loss(found):
        chance = 1 / (1 + np.exp(-features @ found))
        return ridge @ found**2 / 2 - weights @ (labels * np.log(chance) + (1 - labels) * np.log(1 - chance))

    fit = fit_logistic(features, labels, weights, ridge)
    assert fit.coefficients == pytest.approx(minimize(loss, np.zeros(3)).x, abs=1e-4)


@pytest.mark.parametrize("n", [10, 60, 900])
def test_the_interval_covers_the_rate_at_equal_length(n):
    generator = np.random.default_rng(n)
    intervals = [length_controlled(length_biased(generator, n))[1] for _ in range(150)]
    assert np.mean([low <= 0.4 <= high for low, high in intervals]) >= 0.92
    assert n < 900 or max(high - low for low, high in intervals) < 0.11


def test_length_bias_is_taken_out():
    rows = length_biased(np.random.default_rng(1), 5000)
    assert np.mean([row.win for row in rows]) > 0.58
    assert length_controlled(rows)[0] == pytest.approx(0.4, abs=0.025)


def test_more_samples_of_the_same_questions_do_not_narrow_the_interval():
    rows = length_biased(np.random.default_rng(2), 300)
    assert length_controlled(rows * 4)[1] == pytest.approx(length_controlled(rows)[1], abs=0.005)


@pytest.mark.parametrize("win", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("gaps", [[0], [7], [5, 5, 5], [0, 0, 0], [-4, 1, 900], [10_000, 10_001]])
def test_degenerate_data_gives_a_wide_finite_interval(win, gaps):
    rate, (low, high) = length_controlled([Preference(str(at), win, gap) for at, gap in enumerate(gaps)])
    assert 0 <= low <= rate <= high <= 1
    assert high - low > 0.5
    assert rate == pytest.approx(win, abs=0.02)


def test_the_macro_interval_matches_resampling_whole_questions():
    generator = np.random.default_rng(3)
    values = generator.uniform(0, 100, 400)
    member = np.column_stack([generator.random(400) < 0.2, generator.random(400) < 0.9])
    member[:, 1] |= ~member[:, 0]

    def macro(at):
        return np.average([values[at][member[at, group]].mean() for group in (0, 1)], weights=[3, 1])

    groups = {group: [(str(at), values[at]) for at in np.flatnonzero(member[:, group])] for group in (0, 1)}
    mean, interval, n = macro_mean(groups, {0: 3, 1: 1}, (0, 100))
    resampled = [macro(generator.integers(400, size=400)) for _ in range(2000)]
    assert (mean, n) == (pytest.approx(macro(np.arange(400))), 400)
    assert interval == pytest.approx(np.percentile(resampled, [2.5, 97.5]), abs=0.6)


def test_groups_of_one_do_not_look_certain():
    groups = {group: [(str(group), 100.0 * (group % 2))] for group in range(58)}
    _, interval, _ = macro_mean(groups, dict.fromkeys(groups, 1), (0, 100))
    assert interval == pytest.approx((37.5, 62.5), abs=0.1)
