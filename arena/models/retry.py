"""The one retry policy: bounded, jittered, and never sooner than the server asked."""

import random
from collections import Counter
from dataclasses import dataclass, field

from arena.models.faults import Fault, Kind

FIRST_DELAY = 0.25
LONGEST_WAIT = 600  # for all of a call's retries together
LIVE_TRIES, LIVE_WAIT = 3, 15  # a visitor is watching
HOPELESS_TRIES = 3

# The most tries that may end in each kind of fault, and the longest pause between two.
_LIMITS = {
    Kind.BROKEN: (8, 4),
    Kind.OVERLOADED: (8, 8),
    Kind.UNREACHABLE: (10, 8),
    Kind.THROTTLED: (12, 20),
    Kind.TIMEOUT: (3, 4),
}


@dataclass(slots=True)
class Retries:
    """One call's history."""

    live: bool
    faults: Counter[Kind] = field(default_factory=Counter)
    waited: float = 0.0

    def delay(self, fault: Fault, *, hopeless: bool) -> float | None:
        """Seconds until the next try, or None to give up. `hopeless`: the server never worked."""
        self.faults[fault.kind] += 1
        tries, longest = (1, 0) if fault.is_final else _LIMITS.get(fault.kind, (1, 0))
        if hopeless:
            tries = min(tries, HOPELESS_TRIES)
        if self.faults[fault.kind] >= tries or (self.live and self.faults.total() >= LIVE_TRIES):
            return None
        backoff = min(longest, FIRST_DELAY * 2 ** (self.faults[fault.kind] - 1)) * random.uniform(0.5, 1)
        delay = max(backoff, (fault.wait or 0) + FIRST_DELAY * random.random())
        self.waited += delay
        return delay if self.waited <= (LIVE_WAIT if self.live else LONGEST_WAIT) else None
