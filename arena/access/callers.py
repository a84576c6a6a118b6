"""Who is calling: a key's holder, a user named by a proxy, or an anonymous visitor."""

import hmac
import ipaddress
import os
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass

from itsdangerous import BadSignature, Signer
from sqlalchemy import ColumnElement
from sqlmodel import col, delete, select

from arena.access.keys import Scope, digest, environment_key, voter_of
from arena.errors import InputError
from arena.store.access import ApiKey, Secret, SignIn
from arena.store.database import Store

SESSION_SECONDS = 30 * 24 * 3600
_SHORTEST_SECRET = 16


@dataclass(frozen=True, slots=True)
class Holder:
    """A valid key, without its text."""

    id: str
    name: str
    scopes: frozenset[str]
    one_voter: bool = False

    @property
    def voter(self) -> str:
        return voter_of(self.id)


@dataclass(frozen=True, slots=True)
class Caller:
    voter: str
    address: str  # a keyed hash, never the address itself
    key: Holder | None = None
    is_named: bool = False  # by a trusted proxy
    other_voters: tuple[str, ...] = ()  # who this browser is when it is not signed in

    def can(self, scope: Scope) -> bool:
        return self.key is not None and not self.key.scopes.isdisjoint((scope, "admin"))


class Callers:
    """Recognises keys, sessions and voters' cookies, in the same way on every replica."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._secret = _shared_secret(store)
        self._signer = Signer(self._secret, salt="voter")
        key = environment_key()
        self._environment_digest = key and digest(key)
        # Its id follows its text, so that changing ARENA_API_KEY ends its sessions.
        self._environment = Holder(f"env-{self._hash(key or '')[:12]}", "admin", frozenset({"admin"}))

    def by_key(self, key: str) -> Holder | None:
        given = digest(key.strip())
        if self._environment_digest and hmac.compare_digest(given, self._environment_digest):
            return self._environment
        return self._active(col(ApiKey.digest) == given)

    def by_session(self, token: str) -> Holder | None:
        with self._store.read() as session:
            found = session.get(SignIn, digest(token))
        if found is None or found.expires_at < time.time():
            return None
        if found.key_id == self._environment.id:
            return self._environment
        return self._active(col(ApiKey.id) == found.key_id)

    def sign_in(self, key: str) -> str | None:
        """A new session's token, or None for a key that is wrong or revoked."""
        holder = self.by_key(key)
        if holder is None:
            return None
        token = secrets.token_urlsafe(32)
        with self._store.write() as session:
            session.exec(delete(SignIn).where(col(SignIn.expires_at) < time.time()))
            session.add(
                SignIn(digest=digest(token), key_id=holder.id, expires_at=time.time() + SESSION_SECONDS)
            )
        return token

    def sign_out(self, token: str) -> None:
        with self._store.write() as session:
            session.exec(delete(SignIn).where(col(SignIn.digest) == digest(token)))

    def new_voter_cookie(self) -> str:
        return self._signer.sign(f"anon-{secrets.token_hex(8)}").decode()

    def voter_in(self, cookie: str) -> str | None:
        with suppress(BadSignature):
            return self._signer.unsign(cookie).decode()
        return None

    def hash_address(self, address: str) -> str:
        with suppress(ValueError):
            ip = ipaddress.IPv6Address(address)
            address = str(
                ip.ipv4_mapped or ipaddress.ip_network((int(ip), 64), strict=False)
            )  # one household
        return self._hash(address)[:24]

    def _hash(self, text: str) -> str:
        return hmac.new(self._secret, text.encode(errors="replace"), "sha256").hexdigest()

    def _active(self, condition: ColumnElement[bool]) -> Holder | None:
        with self._store.read() as session:
            row = session.exec(select(ApiKey).where(condition, col(ApiKey.revoked_at).is_(None))).first()
        return Holder(row.id, row.name, frozenset(row.scopes.split()), row.one_voter) if row else None


def _shared_secret(store: Store) -> bytes:
    """ARENA_SECRET, else one that the first replica leaves in the database."""
    if given := os.environ.get("ARENA_SECRET"):
        if len(given) < _SHORTEST_SECRET:
            raise InputError("ARENA_SECRET is too short. Make one with `openssl rand -hex 32`.")
        return given.encode()
    with store.write() as session:
        session.exec(
            store.insert(Secret).values(name="site", value=secrets.token_hex(32)).on_conflict_do_nothing()
        )
        return session.get_one(Secret, "site").value.encode()
