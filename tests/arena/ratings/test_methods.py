import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.errors import InputError
from arena.votes.rating import rate
from tests.support.votes import POINTS, SCENARIOS, simulate


def votes(*rows, **more):
    return [{"model_a": a, "model_b": b, "winner": winner, **more} for a, b, winner in rows]


def by_model(board, field="rating"):
    return {row["model"]: row[field] for row in board["models"]}


def widths(board):
    return np.array([high - low for _, (low, high) in sorted(by_model(board, "interval").items())])


def test_two_models_match_the_closed_form():
    board = rate(votes(*[("x", "y", "model_a")] * 75, *[("y", "x", "model_a")] * 25))
    gap, error = POINTS * np.log(3), POINTS / np.sqrt(100 * 0.75 * 0.25)
    assert by_model(board) == pytest.approx({"x": 1000 + gap / 2, "y": 1000 - gap / 2})
    assert widths(board) == pytest.approx(1.959964 * error, rel=1e-4)
    assert by_model(board, "rank") == {"x": [1, 1], "y": [2, 2]}
    assert by_model(board, "win_rate") == {"x": 0.75, "y": 0.25}
    assert board["warnings"] == []


@pytest.mark.parametrize("options", [{}, {"method": "elo"}, {"intervals": "bootstrap"}])
@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ([("x", "y", "model_a")], "Undefeated"),
        ([("x", "y", "model_a")] * 5, "Undefeated"),
        ([("x", "y", "tie")] * 20, "Every vote is a tie"),
        ([("x", "y", "model_a"), ("x", "y", "model_b"), ("v", "w", "tie")] * 40, "disconnected"),
    ],
)
def test_odd_votes_give_wide_intervals_and_a_warning(rows, warning, options):
    board = rate(votes(*rows), **options)
    assert (widths(board) > 120).all() and (widths(board) < 2000).all()
    assert all(rank == [1, len(board["models"])] for rank in by_model(board, "rank").values())
    assert any(warning in text for text in board["warnings"])


def test_unlinked_groups_are_never_ranked_against_each_other():
    rows = [("x", "y", "model_a")] * 5000 + [("x", "y", "model_b"), *[("v", "w", "tie")] * 500]
    assert by_model(rate(votes(*rows)), "rank")["v"] == [1, 4]


def test_an_undefeated_newcomer_leaves_the_others_where_they_were():
    rows = simulate(0, models=5).rows()
    before, after = by_model(rate(rows)), by_model(rate(rows + votes(("new", "model-000", "a"))))
    assert np.ptp([after[model] - before[model] for model in before]) < 1


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            *[st.sampled_from("pqrst")] * 2, st.sampled_from(["a", "b", "tie"]), *[st.integers(0, 6)] * 3
        ),
        min_size=1,
        max_size=25,
    ),
    st.sampled_from([1, 1000, 10**7]),
    st.booleans(),
)
def test_any_votes_give_finite_ratings_inside_their_intervals(rows, count, style):
    names = ("model_a", "model_b", "winner", "voter", "length_a", "length_b")
    board = rate([dict(zip(names, row, strict=True), count=count) for row in rows], style_control=style)
    assert board["votes"] + board["left_out"].get("self_battle", 0) == count * len(rows)
    for place, row in enumerate(board["models"], 1):
        assert -1e6 < row["interval"][0] < row["rating"] < row["interval"][1] < 1e6
        assert row["rank"][0] <= place <= row["rank"][1]


@pytest.mark.parametrize("name", SCENARIOS)
def test_intervals_cover_the_truth(name):
    arenas = [simulate(seed, **SCENARIOS[name]) for seed in range(40)]
    assert 0.93 <= np.mean([arena.covered(rate(arena.columns)) for arena in arenas]) <= 0.98
    if SCENARIOS[name]:
        assert np.mean([arena.covered(rate(arena.columns, cluster="none")) for arena in arenas]) < 0.89


def test_too_few_voters_are_not_clustered():
    columns = simulate(0, 500, 4, "voter", 2, 0.5).columns
    board = rate(columns)
    assert board["clusters"] == {} and "2 voters" in board["warnings"][0]
    assert widths(board) == pytest.approx(widths(rate(columns, cluster="none")))


def test_counts_without_voters_stay_independent_beside_clustered_votes():
    counted = votes(("model-000", "model-001", "a"), ("model-000", "model-001", "b"), count=5000)
    rows = simulate(0, 100, 2, "voter", 10).rows() + counted
    assert widths(rate(rows)) == pytest.approx(widths(rate(rows, cluster="none")), rel=0.1)


def test_the_bootstrap_agrees_with_the_sandwich():
    columns = simulate(1, 2000, 5).columns
    ratio = widths(rate(columns, intervals="bootstrap")) / widths(rate(columns))
    assert 1 < ratio.max() < 1.15


def test_style_control_recovers_the_coefficients_and_the_ratings():
    coefficients = (0.6, 0.0, -0.2, 0.1)
    arena = simulate(0, 30_000, 10, style=coefficients)
    board = rate(arena.columns, style_control=True)
    assert [effect["coefficient"] for effect in board["style"]] == pytest.approx(coefficients, abs=0.06)
    assert by_model(board) == pytest.approx(arena.truth, abs=20)
    plain = {model: standing["rating"] for model, standing in by_model(board, "plain").items()}
    assert plain == by_model(rate(arena.columns)) != pytest.approx(arena.truth, abs=40)


def test_a_style_that_only_restates_the_model_is_flagged():
    rows = votes(("x", "y", "a"), ("x", "y", "a"), ("x", "y", "b"), length_a=90, length_b=10)
    rows += votes(("y", "x", "b"), ("y", "x", "b"), ("y", "x", "a"), length_a=10, length_b=90)
    board = rate(rows * 100, style_control="length")
    assert "cannot tell the effect of style" in " ".join(board["warnings"])
    assert by_model(board, "rank")["x"] == [1, 2]


def test_elo_takes_votes_in_order_of_time():
    late, early = votes(("x", "y", "b"), tstamp=2), votes(("x", "y", "a"), tstamp=1)
    assert by_model(rate(late + early, method="elo"))["x"] == pytest.approx(1002 - 4 / (1 + 10 ** (-4 / 400)))


def test_filters_choose_the_votes():
    rows = votes(("x", "y", "a"), category="Math|hard", language="German", date="2024-01-31 23:00", voter="p")
    rows += votes(*[("x", "y", "b")] * 2, category="poems", language="English", date="2024-02-01", voter="q")
    rows += votes(*[("x", "y", "b")] * 4)
    filters = [
        {"category": "math"},
        {"language": "english"},
        {"until": "2024-01-31"},
        {"since": "2024-02-01"},
    ]
    assert [rate(rows, **chosen)["votes"] for chosen in filters] == [1, 2, 1, 2]
    assert rate(rows, since="2024-01-01")["left_out"] == {"no_date": 4}
    assert rate(rows, without_voters=["q"])["left_out"] == {"voter_left_out": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"style_control": True}, "needs the answers' texts"),
        ({"category": "maths"}, "Did you mean 'math'"),
        ({"since": "2024-01-01"}, "no dates"),
        ({"since": "01/02/2024"}, "Cannot read the date"),
        ({"without_voters": "nobody"}, "No vote here is by 'nobody'"),
        ({"method": "glicko"}, "Unknown method"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        rate(votes(("x", "y", "a"), category="math"), **options)
