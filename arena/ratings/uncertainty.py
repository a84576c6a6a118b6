"""95% intervals for a fit, allowing for votes that share a voter or a prompt."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtrit

from arena.ratings.bradley_terry import Design, Fit, fit
from arena.ratings.table import Floats, Indexes, Labels, Votes
from arena_benchmarks.stats.intervals import Z

MIN_CLUSTERS = 5
BOOTSTRAP_ROUNDS = 200
_MIN_DEGREES = 3
_DOMINANT_SHARE = 0.05  # of a model's votes: such a cluster is left out exactly, not to first order
_MAX_DOMINANT = 500


@dataclass(frozen=True)
class Clusters:
    of: Indexes  # each row's cluster
    size: int
    unlabelled: NDArray[np.bool_]

    @classmethod
    def from_labels(cls, labels: Labels) -> "Clusters":
        """A row with no label is a cluster by itself."""
        codes = labels.codes.astype(np.intp)
        unknown = codes < 0
        codes[unknown] = len(labels.names) + np.arange(unknown.sum())
        position = np.cumsum(np.bincount(codes) > 0) - 1
        return cls(position[codes], int(position[-1]) + 1, unknown)

    def weights(self, votes: Votes) -> Floats:
        """An unlabelled row that counts n votes is n independent ones, whose sum varies as the root of n."""
        return np.where(self.unlabelled, np.sqrt(votes.count), votes.count)

    def by_model(self, votes: Votes, for_a: Floats, for_b: Floats) -> sparse.csr_array:
        """[cluster, model]: the sum of the values of the votes that the model took part in."""
        shape = (self.size, len(votes.models))
        first = sparse.csr_array((for_a, (self.of, votes.a)), shape)
        return first + sparse.csr_array((for_b, (self.of, votes.b)), shape)


def margins(design: Design, fitted: Fit, clusterings: list[Clusters], bootstrap: bool = False) -> Floats:
    """Half the width of each parameter's interval.

    Each clustering adds its excess over independent votes (Cameron, Gelbach and Miller 2011), and never
    narrows: with few clusters a small estimate is more often luck than truth.
    The bootstrap never narrows either. It cannot draw an outcome that never occurred, as with all ties,
    and it understates a dominant cluster.
    """
    independent = np.diag(fitted.covariance)
    if bootstrap and not clusterings:
        return Z * np.sqrt(np.maximum(_bootstrap(design, fitted, None), independent))
    squared = Z**2 * independent
    for clusters in clusterings:
        shares = _shares(design.votes, clusters)
        variance = _leave_one_out(design, fitted, clusters, shares)
        if bootstrap:
            variance = np.maximum(variance, _bootstrap(design, fitted, clusters))
        squared += np.maximum(_quantiles(design, clusters, shares) ** 2 * variance - Z**2 * independent, 0)
    return np.sqrt(squared)


def _shares(votes: Votes, clusters: Clusters) -> sparse.csr_array:
    """[cluster, model]: the cluster's share of the model's votes."""
    totals, weights = votes.per_model(votes.count), clusters.weights(votes)
    return clusters.by_model(votes, weights / totals[votes.a], weights / totals[votes.b])


def _quantiles(design: Design, clusters: Clusters, shares: sparse.csr_array) -> Floats:
    """Student's t, with as many degrees of freedom as there are clusters in effect, less one."""
    overall = np.bincount(clusters.of, clusters.weights(design.votes)) / design.votes.count.sum()
    concentration = np.append(shares.power(2).sum(axis=0), [overall @ overall] * len(design.features))
    return stdtrit(np.maximum(1 / concentration - 1, _MIN_DEGREES), 0.975)


def _leave_one_out(design: Design, fitted: Fit, clusters: Clusters, shares: sparse.csr_array) -> Floats:
    """The jackknife variance, from one Newton step without each cluster (MacKinnon and others 2023)."""
    votes, models = design.votes, len(design.votes.models)
    chances = design.chances(fitted.parameters)
    residuals = clusters.weights(votes) * (votes.score - chances)
    pulls = clusters.by_model(votes, residuals, -residuals)
    by_feature = [np.bincount(clusters.of, residuals * feature) for feature in design.features]
    feature_pulls = sparse.csr_array(np.reshape(by_feature, (-1, clusters.size)).T)

    largest = shares.max(axis=1).toarray()
    dominant = np.argsort(-largest, kind="stable")[:_MAX_DOMINANT]
    dominant = dominant[largest[dominant] > _DOMINANT_SHARE]
    small = np.ones(clusters.size, bool)
    small[dominant] = False
    # A small cluster hides about its own share of its pull, since the fit has bent towards it.
    unbent = pulls + pulls * shares
    rest = sparse.hstack([unbent, feature_pulls], format="csr")[small]
    bread = np.linalg.inv(fitted.information)
    covariance = bread @ _squares(rest) @ bread

    order = np.flatnonzero(~small[clusters.of])
    order = order[np.argsort(clusters.of[order], kind="stable")]
    bounds = np.searchsorted(clusters.of[order], [dominant, dominant + 1]).T
    weights = votes.count * chances * (1 - chances)
    for start, end in bounds:
        rows = order[start:end]
        own = Design(replace(votes, a=votes.a[rows], b=votes.b[rows]), design.features[:, rows])
        # The small ridge keeps a model that only this cluster saw from making the matrix singular.
        without = fitted.information - own.squares(weights[rows]) + 0.01 * np.eye(design.size)
        shift = np.linalg.solve(without, own.sums(residuals[rows]))
        shift[:models] -= shift[:models].mean()
        covariance += np.outer(shift, shift)
    return np.diag(fitted.centred(covariance)) * (clusters.size - 1) / clusters.size


def _squares(pulls: sparse.csr_array) -> Floats:
    """Its transpose times itself. Where clusters meet many of the models, dense blocks are far quicker."""
    clusters, size = pulls.shape
    if pulls.nnz <= 0.1 * clusters * size:
        return (pulls.T @ pulls).toarray()
    blocks = (pulls[start : start + 2000].toarray() for start in range(0, clusters, 2000))
    return sum((block.T @ block for block in blocks), np.zeros((size, size)))


def _bootstrap(design: Design, fitted: Fit, clusters: Clusters | None) -> Floats:
    """The variance over refits to votes, or whole clusters, drawn with replacement."""
    votes, generator = design.votes, np.random.default_rng(0)
    refits = []
    for _ in range(BOOTSTRAP_ROUNDS):
        if clusters:
            drawn = np.bincount(
                generator.integers(clusters.size, size=clusters.size), minlength=clusters.size
            )
            count = votes.count * drawn[clusters.of]
            count[clusters.unlabelled] = generator.poisson(votes.count[clusters.unlabelled])
        else:
            count = generator.multinomial(votes.total, votes.count / votes.count.sum()).astype(float)
        resampled = replace(votes, count=count)
        refits.append(fit(resampled, design.features, fitted.parameters).parameters)
    variance = np.var(refits, axis=0, ddof=1)
    return variance * clusters.size / (clusters.size - 1) if clusters else variance
