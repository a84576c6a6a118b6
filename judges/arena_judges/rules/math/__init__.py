"""Decides whether a response's final answer equals a reference. See docs/benchmarks.md.

Our own parser turns both into trees, so no text reaches `eval`, `sympify` or `parse_expr`. The calling thread
settles fractions, square roots, complex numbers and rational functions exactly, and other values where error
bounds show that they differ. SymPy settles the rest in a worker process: the difference must vanish to 150
digits, at up to 24 seeded points if there are variables. The worker starts on first need, is replaced at a
limit and ends with its parent, so `check` is safe in threads, notebooks and scripts with no `__main__` guard.
"""

from functools import lru_cache

from arena_judges.rules.math.exact import Exact, TooHard
from arena_judges.rules.math.extract import LONGEST, boxed, extract
from arena_judges.rules.math.nodes import Unsettled
from arena_judges.rules.math.readings import same_answer
from arena_judges.rules.verdict import Verdict

__all__ = ["check", "equivalent", "extract"]


def check(response: str, answer: str) -> Verdict:
    """`answer` may be a worked solution that ends in a box, or in "#### 42"."""
    given = extract(response)
    if given is None:
        return Verdict(False, None, parsed=False)
    wanted = boxed(answer) or answer.rpartition("####")[2].strip()
    if given.endswith("!") and not boxed(response) and _settle(given.rstrip("!"), wanted):
        given = given.rstrip("!")  # outside a box it may be an exclamation as well as a factorial
    correct = _settle(given, wanted)
    return Verdict(bool(correct), given[:LONGEST], parsed=correct is not None)


def equivalent(first: str, second: str) -> bool:
    """Whether two bare answers are the same. Neither is the reference, so their order does not matter."""
    return bool(_settle(first, second) or _settle(second, first))


def _settle(given: str, wanted: str) -> bool | None:
    if max(len(given), len(wanted)) > LONGEST:
        return given == wanted or None
    return _compare(given, wanted)


@lru_cache(maxsize=4096)
def _compare(given: str, wanted: str) -> bool | None:
    try:
        return same_answer(given, wanted, Exact())
    except (Unsettled, RecursionError):
        return None
    except TooHard:
        from arena_judges.rules.math.worker import WORKER

        return WORKER.compare(given, wanted)
