"""Whose battle it is: a visitor's, a member's, or that of someone whom a key relays."""

from dataclasses import replace

from arena.access.callers import Caller
from arena.battles.turns import Voter
from arena.errors import Forbidden
from arena.store.live import RELAY


def in_person(caller: Caller) -> Voter:
    """The caller as one voter, as on the pages."""
    key = caller.key if caller.can("vote") else None
    return Voter(
        caller.voter,
        caller.address,
        has_key=key is not None,
        key_id=key.id if key else None,
        one_voter=bool(key and key.one_voter),
        other_ids=caller.other_voters,
    )


def through_key(caller: Caller, name: str | None) -> Voter:
    """A program's voter. Its key relays for the person named, or for a crowd, unless it is one voter."""
    voter = in_person(caller)
    if not voter.one_voter:
        return replace(voter, id=f"{voter.id}/{name}" if name else f"{RELAY}{voter.id}", other_ids=())
    if name:
        raise Forbidden("This key is one voter, so it cannot vote for others. Leave out Arena-Voter.")
    return voter
