"""Rules that score a response against a known answer, with no model."""

from collections.abc import Sequence

from arena_judges.rules.verdict import Verdict

RULES = ("tolerant", "strict", "math", "choice")


def check(rule: str, response: str, answer: str, choices: Sequence[str] = ()) -> Verdict:
    """Apply a rule by name. Each is imported on first use, so that a run pays only for its own."""
    if rule == "math":
        from arena_judges.rules import math

        return math.check(response, answer)
    if rule == "choice":
        from arena_judges.rules import choice

        return choice.check(response, answer, choices)
    from arena_judges.rules import match

    return {"strict": match.strict, "tolerant": match.tolerant}[rule](response, answer)


def same_answer(rule: str, first: str, second: str) -> bool:
    """Whether two extracted answers count as one in a majority vote."""
    if first == second:
        return True
    if rule == "math":
        from arena_judges.rules import math

        return math.equivalent(first, second)
    if rule == "tolerant":
        from arena_judges.rules import match

        return match.canonical(match.fold(first)) == match.canonical(match.fold(second))
    return False
