"""From votes and a query to a board, by whichever method the query names."""

from dataclasses import replace

import numpy as np

from arena.ratings import assisted, cautions
from arena.ratings.board import Board, Ratings, StyleEffect
from arena.ratings.bradley_terry import POINTS, Design, Fit, fit, one_thread
from arena.ratings.elo import online_elo
from arena.ratings.query import BoardQuery
from arena.ratings.selection import select
from arena.ratings.table import Floats, Votes
from arena.ratings.uncertainty import MIN_CLUSTERS, Clusters, margins
from arena.wording import count
from arena_benchmarks.errors import InputError
from arena_benchmarks.stats.intervals import Z
from arena_benchmarks.stats.style import FEATURES

_SELDOM_REPEATED = 1.05  # the size of the average vote's cluster, below which clustering changes nothing


def build_board(votes: Votes, query: BoardQuery, verdicts: assisted.Verdicts | None = None) -> Board:
    """`verdicts` are the judge's, for a judge-assisted board."""
    with one_thread():
        return _build(votes, query, verdicts)


def _build(votes: Votes, query: BoardQuery, verdicts: assisted.Verdicts | None) -> Board:
    selection = select(votes, query)
    votes, counts = selection.votes, selection.votes.collapsed()
    if not counts.total:
        return Board(query, counts, None, selection.left_out, ["No vote is left to rate."])
    fitted = fit(counts)
    clusters, notes = _clusters(votes, query)
    widths = _margins(Design.plain(votes if clusters else counts), fitted, clusters, query)
    sizes = {name: clustering.size for name, clustering in clusters.items()}
    warnings = cautions.about_votes(counts, fitted)
    board = Board(query, counts, _estimate(fitted, widths), selection.left_out, warnings, sizes, notes)
    if query.method == "elo":
        return _with_elo(board, votes)
    if query.style_control:
        return _with_style_control(_beside(board), votes, fitted)
    if verdicts is not None:
        chosen = select(verdicts.votes, replace(query, since=None, until=None, without_voters=())).votes
        return _with_judge(_beside(board), votes, fitted, replace(verdicts, votes=chosen), clusters)
    return board


def _clusters(votes: Votes, query: BoardQuery) -> tuple[dict[str, Clusters], list[str]]:
    found: dict[str, Clusters] = {}
    notes = []
    for name in ("voter", "prompt"):
        if query.cluster not in ("auto", name):
            continue
        if name not in votes.labels:
            if query.cluster == name:
                notes.append(f"These votes name no {name}, so the intervals take them as independent.")
            continue
        clusters = Clusters.from_labels(votes.labels[name])
        sizes = np.bincount(clusters.of, clusters.weights(votes))
        if clusters.size < MIN_CLUSTERS:
            notes.append(
                f"All votes come from {count(clusters.size, name)}, too few to tell how much {name}s differ. "
                f"The intervals may not hold for other {name}s."
            )
        elif query.cluster == name or sizes @ sizes > _SELDOM_REPEATED * votes.total:
            found[name] = clusters
    return found, notes


def _margins(design: Design, fitted: Fit, clusters: dict[str, Clusters], query: BoardQuery) -> Floats:
    return margins(design, fitted, list(clusters.values()), bootstrap=query.intervals == "bootstrap")


def _estimate(fitted: Fit, widths: Floats) -> Ratings:
    models, ratings = len(fitted.models), fitted.ratings
    margin, covariance = POINTS * widths[:models], POINTS**2 * fitted.covariance[:models, :models]
    return Ratings(ratings, ratings - margin, ratings + margin, covariance, fitted.groups)


def _beside(board: Board) -> Board:
    """Keep the plain standings, to show beside the ones that will replace them."""
    assert board.estimate
    return replace(board, plain=dict(zip(board.counts.models, board.estimate.standings(), strict=True)))


def _with_elo(board: Board, votes: Votes) -> Board:
    """Elo is a noisy running guess at the same strengths, so the fit's interval is stretched to hold it."""
    assert board.estimate
    elo = online_elo(votes)
    low, high = np.minimum(board.estimate.low, elo), np.maximum(board.estimate.high, elo)
    notes = [cautions.ELO, *([cautions.ELO_OF_COUNTS] if (votes.count > 1).any() else [])]
    estimate = replace(board.estimate, ratings=elo, low=low, high=high)
    return replace(board, estimate=estimate, warnings=board.warnings + notes)


def _with_style_control(board: Board, votes: Votes, plain: Fit) -> Board:
    wanted = [name for name in FEATURES if name in (board.query.style_features or FEATURES)]
    names = [name for name in wanted if name in votes.style]
    known = np.full(len(votes.a), bool(names))
    for name in names:
        known &= ~np.isnan(votes.style[name])
    if not known.any():
        raise InputError(
            "Style control needs the answers' texts or their style counts, and these votes have neither. "
            "Leave style control off, or import a file that has them."
        )
    if not known.all():
        without_texts = round(votes.count[~known].sum())
        votes = votes.where(known).trimmed()
        plain = fit(votes)
        board = replace(
            board, counts=votes.collapsed(), left_out=board.left_out | {"no_texts": without_texts}
        )
    names = [name for name in names if np.ptp(votes.style[name]) > 1e-9]
    features = _standardised(votes, names)
    fitted = fit(votes, features, np.append(plain.parameters, np.zeros(len(names))))
    clusters, notes = _clusters(votes, board.query)
    widths = _margins(Design(votes, features), fitted, clusters, board.query)
    models = len(votes.models)
    style = [
        StyleEffect(feature=name, coefficient=value, interval=[value - width, value + width])
        for name, value, width in zip(
            names, fitted.parameters[models:].tolist(), widths[models:].tolist(), strict=True
        )
    ]
    warnings = cautions.about_votes(board.counts, plain)
    warnings += cautions.about_style([name for name in wanted if name not in names], plain, fitted)
    sizes = {name: clustering.size for name, clustering in clusters.items()}
    board = replace(board, warnings=warnings, clusters=sizes, cluster_warnings=notes)
    return replace(board, estimate=_estimate(fitted, widths), style=style)


def _standardised(votes: Votes, names: list[str]) -> Floats:
    features, total = np.empty((len(names), len(votes.a))), votes.total
    for row, name in zip(features, names, strict=True):
        np.subtract(votes.style[name], np.einsum("i,i", votes.count, votes.style[name]) / total, out=row)
        row /= np.sqrt(np.einsum("i,i,i", votes.count, row, row) / total)
    return features


def _with_judge(
    board: Board, votes: Votes, plain: Fit, verdicts: assisted.Verdicts, clusters: dict[str, Clusters]
) -> Board:
    assert board.estimate
    if board.query.assist == "corrected":
        design, fitted, note = assisted.corrected(votes, plain, verdicts.votes, verdicts.on)
        widths = _margins(design, fitted, clusters, board.query)
    else:
        widening = board.estimate.widening
        fitted = assisted.with_prior(plain, plain.covariance * np.outer(widening, widening), verdicts.votes)
        widths, note = Z * np.sqrt(np.diag(fitted.covariance)), cautions.JUDGE_AS_PRIOR
    return replace(board, estimate=_estimate(fitted, widths), warnings=[note, *board.warnings])
