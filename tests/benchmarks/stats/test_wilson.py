import pytest

from arena_benchmarks.stats.intervals import wilson


@pytest.mark.parametrize(
    ("successes", "n", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (20, 20, (0.8389, 1)), (1, 29, (0.0061, 0.1718))],
)
def test_whole_counts(successes, n, interval):
    assert wilson(successes, n) == pytest.approx(interval, abs=1e-4)


def test_effective_counts_lie_between_whole_ones():
    for below, between, above in zip(wilson(3, 10), wilson(3.5, 10.2), wilson(4, 10), strict=True):
        assert below < between < above
