"""The two layouts that are not a row for each battle: FastChat's raw log, and counts per pair."""

import re
from collections.abc import Iterator
from typing import Any

from arena.ratings.winner import Winner
from arena.votes.ballot import Ballot
from arena.votes.files.labels import LONGEST_NAME, read_nested, side_named
from arena.votes.files.texts import alternating
from arena_benchmarks.files.table import Row

LOG_VOTES = ("leftvote", "rightvote", "tievote", "bothbad_vote")
_HIDDEN_NAME = re.compile(r"(<h3>|#+ )?\s*(Model [AB])?\s*(</h3>)?\s*")
_SHOWN_NAME = re.compile(r"^(<h3>|#+ )Model [AB]: |</h3>\s*$")
_TALLIED: tuple[Winner, ...] = ("a", "b", "tie", "both_bad")
_MAX_COUNT = 2**31 - 1


def read_logged(row: Row) -> Ballot:
    """A vote in FastChat's raw log. In a blind battle the page showed no names, and the states hold them."""
    try:
        states, shown = read_nested(row, "states"), [name or "" for name in read_nested(row, "models")]
        names = [
            (state.get("model_name") or _SHOWN_NAME.sub("", name)).strip()
            for state, name in zip(states, shown, strict=True)
        ]
        sides = [
            [text for _, text in state.get("messages", [])[state.get("offset", 0) :]] for state in states
        ]
        model_a, model_b = names
        is_blind = all(_HIDDEN_NAME.fullmatch(name) for name in shown)
    except (TypeError, ValueError, AttributeError):
        raise row.error("a logged vote needs two `models` and two `states`. Remove this line.") from None
    if not all(names) or max(map(len, names)) > LONGEST_NAME:
        raise row.error("this logged vote does not name its two models. Remove this line.")
    ballot = Ballot(model_a, model_b, side_named(row.trimmed("type") or "") or "tie")
    ballot.question = str(states[0].get("conv_id") or "") or None
    ballot.voter = row.trimmed("ip")
    ballot.turn, ballot.excluded = max(1, len(sides[0]) // 2), None if is_blind else "not_blind"
    ballot.set_texts(alternating(sides[0]), alternating(sides[1]))
    return ballot


def read_counts(row: Row) -> Iterator[Ballot]:
    """Leaderbot's layout: X holds pairs of positions in `models`, and Y each pair's counts by outcome."""
    models, pairs, tallies = (row.values[name] for name in ("models", "x", "y"))
    if not all(isinstance(part, list) for part in (models, pairs, tallies)) or len(pairs) != len(tallies):
        raise row.error("models, X and Y must be lists, and X as long as Y.")
    for position, (pair, tally) in enumerate(zip(pairs, tallies, strict=True)):
        if not (_are_whole(pair, (2,), len(models) - 1) and _are_whole(tally, (3, 4), _MAX_COUNT)):
            raise row.error(
                f"X[{position}] must be two positions in models, and Y[{position}] the counts of wins, "
                "losses, ties and both bad."
            )
        model_a, model_b = (str(models[index])[:LONGEST_NAME] for index in pair)
        for winner, votes in zip(_TALLIED, tally, strict=False):
            if votes:
                yield Ballot(model_a, model_b, winner, votes)


def _are_whole(numbers: Any, lengths: tuple[int, ...], most: int) -> bool:
    is_listed = isinstance(numbers, list) and len(numbers) in lengths
    return is_listed and all(type(number) is int and 0 <= number <= most for number in numbers)
