"""What a rule says about one response."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Verdict:
    correct: bool
    extracted: str | None  # the answer that the response gives, if it gives one
    parsed: bool = True  # False when no answer was found, or it could not be settled within the limits
