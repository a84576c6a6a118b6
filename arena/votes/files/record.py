"""The vote type under the name that the readers import."""

from arena.votes.ballot import Ballot as Record

__all__ = ["Record"]
