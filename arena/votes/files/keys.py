"""How an imported vote is known again, so that importing a file twice adds nothing."""

import hashlib
import secrets
from typing import NamedTuple

from sqlmodel import select

from arena.service import Service
from arena.store.battle_key import battle_key
from arena.store.votes import Fingerprint
from arena.votes.ballot import Ballot
from arena.wording import count

SALT_LENGTH = 16  # of an unnamed vote's key, which goes on with its place in the file
_BLANK = [None] * 4
_NOTHING = ascii(_BLANK)


class Keys(NamedTuple):
    key: str  # the vote's
    battle_id: str
    battle_key: str
    revises: str | None  # the key of the battle on which it replaces the judge's earlier verdicts
    unnamed: int | None  # its place among the rows with no id


class VoteKeys:
    """Names each battle and vote after its content, so that the same row gets the same name in any file.

    A row with no id, question or time is unnamed: another file may well hold an equal row that is another
    vote. Those are known again only as a whole earlier import, which this file equals or begins with.
    """

    def __init__(self, service: Service, pool: str) -> None:
        self._pool = pool
        with service.store.read() as session:
            self._fingerprints = {known.fingerprint: known for known in session.exec(select(Fingerprint))}
        self._seen: dict[bytes, int] = {}
        self._salt = secrets.token_hex(SALT_LENGTH // 2)
        self._chain = _digest(pool)
        self._unnamed = self.unnamed_known = 0
        self.earlier: Fingerprint | None = None  # of the import that had those known rows

    def of(self, ballot: Ballot) -> Keys:
        """From here on the ballot has Arena's id for its battle, not the source's."""
        # Rows with ids of their own and no texts may be several battles on one question.
        revises = ballot.judge and (ballot.conversation_a or not ballot.id)
        unnamed = None
        if ballot.id or ballot.question or ballot.time is not None:
            ballot.id, key = self._named(ballot)
        else:
            ballot.id = key = self._next_unnamed(ballot)
            unnamed = self._unnamed
        same = battle_key(ballot)
        return Keys(key, ballot.id, same, same if revises else None, unnamed)

    def _named(self, ballot: Ballot) -> tuple[str, str]:
        # As _digest would write these parts, in half the time.
        which = ballot.id or [ballot.style_a, ballot.style_b, ballot.conversation_a, ballot.conversation_b]
        who = f"{ballot.model_a!a}, {ballot.model_b!a}, {_NOTHING if which == _BLANK else ascii(which)}"
        battle = _hash(f"({self._pool!a}, {ballot.question!a}, {ballot.turn}, {who})")
        moment = ballot.time and round(ballot.time, 3)
        sure = "" if ballot.confidence is None else f", {ballot.confidence!a}"
        cast = f"{ballot.judge!a}, {ballot.voter!a}, {ballot.winner!a}, {ballot.count}, {moment!a}{sure}"
        vote = _hash(f"({battle!a}, {cast})")
        earlier = self._seen[vote] = self._seen.get(vote, -1) + 1  # two equal rows are two votes
        key = vote.hex() + (f"-{earlier}" if earlier else "")
        return battle.hex() if ballot.id or ballot.question else key, key

    def _next_unnamed(self, ballot: Ballot) -> str:
        vote = (ballot.model_a, ballot.model_b, ballot.winner, ballot.count, ballot.judge, ballot.voter)
        self._chain = _digest(
            self._chain, *vote, ballot.category, ballot.language, ballot.style_a, ballot.style_b
        )
        self._unnamed += 1
        if earlier := self._fingerprints.get(self._chain.hex()):
            self.earlier, self.unnamed_known = earlier, self._unnamed
        return f"{self._salt}{self._unnamed:08x}"

    def fingerprint(self) -> str | None:
        return self._chain.hex() if self._unnamed else None

    def warnings(self, has_verdicts: bool) -> list[str]:
        if has_verdicts and self._unnamed:
            return [
                f"{count(self._unnamed, 'row')} had no id or question_id, so no verdict in them can be "
                "compared with a human vote."
            ]
        return []


def _digest(*parts: object) -> bytes:
    return _hash(ascii(parts))


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=12).digest()
