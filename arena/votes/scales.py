"""Puts labels and verdicts on one scale, from 0 to 1, so that a pass can be held against a grade."""

from collections.abc import Iterable, Sequence

from arena.votes.ballot import Ballot
from arena_benchmarks.records import Interval

PASS_FAIL = (0.0, 1.0)
_USUAL_TOPS = (1.0, 5.0, 10.0, 100.0)


def bounds_of(labels: Sequence[Ballot], judges: Iterable[Interval] = ()) -> Interval:
    """The scale that a judge was asked for. Of a file it is the least usual one that fits its grades.

    A range of one of the `judges` that is no wider and holds all the grades, such as 1 to 7, is the likelier.
    """
    if not labels or labels[0].winner != "tie":
        return PASS_FAIL
    if stated := (labels[0].detail or {}).get("bounds"):
        return stated[0], stated[1]
    least, most = (pick(label.score or 0.0 for label in labels) for pick in (min, max))
    most = max(most, *((label.detail or {}).get("out_of", 0) for label in labels))
    top = next(top for top in _USUAL_TOPS if most <= top)
    fitting = [(low, high) for low, high in judges if low <= least and most <= high <= top]
    return min(fitting, key=lambda found: found[1], default=(float(least >= 1 and top in (5, 10)), top))


def share_of(label: Ballot, bounds: Interval) -> float:
    return ((label.score or 0.0) - bounds[0]) / (bounds[1] - bounds[0])
