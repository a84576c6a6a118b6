"""Shows two streams on one clock, so that neither's chunk size, delay or speed tells which side it is on."""

import math
from dataclasses import dataclass

CATCH_UP_SECONDS = 3.0  # the longest that a voter waits once both answers have arrived


@dataclass(slots=True)
class Arrival:
    """What has arrived of one answer, and when."""

    text: str = ""
    began: float | None = None
    ended: float | None = None

    def add(self, piece: str, now: float) -> None:
        self.text += piece
        if self.began is None:
            self.began = now

    def reach(self, now: float) -> float:
        """Characters written by now, as if a finished answer had gone on at its own speed.

        Without that, the longer answer would change pace when the shorter one ends, and show whose it is.
        """
        if self.ended is None:
            return len(self.text)
        if not self.text or self.began is None or self.ended <= self.began:
            return math.inf
        return len(self.text) * max(1.0, (now - self.began) / (self.ended - self.began))


def shown_length(a: Arrival, b: Arrival, now: float) -> int:
    """How many characters to show: the same on both sides, at the slower one's pace."""
    longest = max(len(a.text), len(b.text))
    reach = min(a.reach(now), b.reach(now), longest)
    if a.ended is not None and b.ended is not None:
        caught_up = (now - max(a.ended, b.ended)) / CATCH_UP_SECONDS
        reach = longest if caught_up >= 1 else reach + (longest - reach) * caught_up
    return int(reach)
