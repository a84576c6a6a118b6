"""Errors that the user can mend. Their messages say what is wrong, where, and what to do next."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage: exit status 2, HTTP 422."""


class TooLarge(InputError):
    """Input beyond a stated limit: HTTP 413."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones, with the nearest as a hint."""
    names = sorted(known)
    close = get_close_matches(name, names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {kind} {name!r}.{hint} Choose from: {first_few(names, 30) or 'none available'}."


def first_few(names: Iterable[object], most: int = 5) -> str:
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest
