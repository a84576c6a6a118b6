"""The service's errors. Every message is fit to show to the user, and says what to do next."""

from arena_benchmarks.errors import InputError, TooLarge
from arena_judges.chat import ModelError

__all__ = [
    "EXPECTED",
    "Conflict",
    "Forbidden",
    "InputError",
    "ModelError",
    "NotFound",
    "RateLimited",
    "StoreUnavailable",
    "TooLarge",
]


class NotFound(InputError):
    """No such run, battle or pool: HTTP 404."""


class Conflict(InputError):
    """Already done, or not possible in this state: HTTP 409."""


class Forbidden(InputError):
    """Not this caller's to do: HTTP 403."""


class RateLimited(InputError):
    """Too much for now: HTTP 429."""

    def __init__(self, message: str, retry_after: float = 10) -> None:
        super().__init__(message)
        self.retry_after = retry_after  # in seconds


class StoreUnavailable(Exception):
    """The database cannot be reached or written: exit status 1, HTTP 503."""


EXPECTED = (InputError, ModelError, StoreUnavailable)
