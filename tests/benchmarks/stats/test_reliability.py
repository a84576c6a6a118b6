import pytest

from arena_benchmarks.stats.reliability import krippendorff_alpha

# Krippendorff (2011), "Computing Krippendorff's Alpha-Reliability": four observers of twelve units.
OBSERVERS = ("123321412...", "1233224125.3", ".3332342251.", "12332441251.")
UNITS = list(
    enumerate([int(value) for value in unit if value != "."] for unit in zip(*OBSERVERS, strict=True))
)


@pytest.mark.parametrize(("numeric", "published"), [(False, 0.743), (True, 0.849)])
def test_the_published_example(numeric, published):
    value, (low, high) = krippendorff_alpha(UNITS, numeric=numeric)
    assert round(value, 3) == published and low < value < high <= 1


def test_what_cannot_be_known_is_none_and_a_few_units_are_not_certain():
    assert krippendorff_alpha([(1, [0]), (2, [1])]) is None
    assert krippendorff_alpha([(1, [1, 1]), (2, [1, 1])]) is None
    value, (low, _) = krippendorff_alpha([(1, [0, 0]), (2, [1, 1]), (3, [1, 1])])
    assert value == 1 and low < 0
