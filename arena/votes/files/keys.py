"""How an imported vote is known again, so that importing a file twice adds nothing."""

import hashlib
import secrets
from typing import Any

from sqlmodel import select

from arena.service import Service
from arena.store.votes import HUMAN, VoteImport
from arena.votes.files.record import Record
from arena.wording import count

_BATTLE_FIELDS = ("model_a", "model_b", "question", "turn", "category", "language")
_TEXT_FIELDS = ("style_a", "style_b", "conversation_a", "conversation_b")


class VoteKeys:
    """Names each battle and vote after its content, so that the same row gets the same name in any file.

    A row with no id, question or time is unnamed: another file may well hold an equal row that is another
    vote. Those are known again only as a whole earlier import, which this file equals or begins with.
    """

    def __init__(self, service: Service, pool: str) -> None:
        self._pool = pool
        with service.store.read() as session:
            self._fingerprints = set(session.exec(select(VoteImport.fingerprint)))
        self._seen: dict[bytes, int] = {}
        self._salt = secrets.token_hex(8)
        self._chain = _digest(pool)
        self._unnamed = self.unnamed_known = 0

    def rows(self, record: Record) -> tuple[dict[str, Any], dict[str, Any]]:
        """The battle's columns and the vote's."""
        battle = {name: getattr(record, name) for name in _BATTLE_FIELDS + _TEXT_FIELDS}
        unnamed = None
        if record.id or record.question or record.time is not None:
            battle_id, key = self._named(record)
        else:
            battle_id = key = self._next_unnamed(record)
            unnamed = self._unnamed
        vote = {
            "key": key,
            "battle_id": battle_id,
            "pool": self._pool,
            "judge": record.judge or HUMAN,
            "voter": record.voter,
            "winner": record.winner,
            "count": record.count,
            "excluded": record.excluded,
            "detail": record.detail,
            "created_at": record.time,
            "model_a": record.model_a,
            "model_b": record.model_b,
            "unnamed": unnamed,
            "exported_key": record.exported_key,
        }
        return battle | {"id": battle_id, "pool": self._pool}, vote

    def _named(self, record: Record) -> tuple[str, str]:
        which = record.id or [getattr(record, name) for name in _TEXT_FIELDS]
        battle = _digest(self._pool, record.question, record.turn, record.model_a, record.model_b, which)
        moment = record.time and round(record.time, 3)
        vote = _digest(battle, record.judge, record.voter, record.winner, record.count, moment)
        earlier = self._seen[vote] = self._seen.get(vote, -1) + 1  # two equal rows are two votes
        key = vote.hex() + (f"-{earlier}" if earlier else "")
        return battle.hex() if record.id or record.question else key, key

    def _next_unnamed(self, record: Record) -> str:
        vote = (record.model_a, record.model_b, record.winner, record.count, record.judge, record.voter)
        self._chain = _digest(
            self._chain, *vote, record.category, record.language, record.style_a, record.style_b
        )
        self._unnamed += 1
        if self._chain.hex() in self._fingerprints:
            self.unnamed_known = self._unnamed
        return f"{self._salt}{self._unnamed:08x}"

    def new_fingerprint(self) -> str | None:
        return self._chain.hex() if self._unnamed > self.unnamed_known else None

    def warnings(self, has_verdicts: bool) -> list[str]:
        if has_verdicts and self._unnamed:
            return [
                f"{count(self._unnamed, 'row')} had no id or question_id, so no verdict in them can be "
                "compared with a human vote."
            ]
        return []


def _digest(*parts: object) -> bytes:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).digest()
