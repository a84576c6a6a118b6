"""API keys. Only their hashes are stored, so a key is seen once, when it is made."""

import hashlib
import os
import secrets
import time
from collections.abc import Iterable
from typing import Literal, get_args

from sqlmodel import Session, col, delete, select
from typing_extensions import TypedDict

from arena.errors import InputError, NotFound
from arena.store.access import ApiKey, SignIn
from arena.store.database import Store
from arena_benchmarks.errors import unknown

Scope = Literal["vote", "run", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
FIRST = "first"  # a fixed id, so that replicas that start together make one first key between them


class Key(TypedDict):
    id: str
    name: str
    scopes: list[str]
    one_voter: bool
    created_at: float
    revoked_at: float | None


class NewKey(Key):
    key: str


def digest(token: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def environment_key() -> str | None:
    return os.environ.get("ARENA_API_KEY", "").strip() or None


def create_key(store: Store, name: str, scopes: Iterable[str], *, one_voter: bool = False) -> NewKey:
    """A key that is `one_voter` is one person on the pages and over REST, and relays for nobody."""
    with store.write() as session:
        return add_key(session, name, scopes, one_voter=one_voter)


def add_key(session: Session, name: str, scopes: Iterable[str], *, one_voter: bool) -> NewKey:
    wanted = {scope.strip().lower() for listed in scopes for scope in listed.split(",")}
    for scope in wanted.difference(SCOPES):
        raise InputError(unknown("scope", scope, SCOPES))
    if not name.strip() or not wanted:
        raise InputError("A key needs a name and a scope, as in `arena keys create alice --scope vote`.")
    if one_voter and wanted.isdisjoint(("vote", "admin")):
        raise InputError("A key that is one voter needs the scope 'vote'.")
    key, row = _new(secrets.token_hex(4), name.strip(), [scope for scope in SCOPES if scope in wanted])
    row.one_voter = one_voter
    session.add(row)
    session.flush()
    return {**_view(row), "key": key}


def renew_key(session: Session, key_id: str) -> NewKey:
    """A new text for the same voter. The old text, and the sessions opened with it, stop working."""
    row = session.get_one(ApiKey, key_id)
    key, new = _new(key_id, row.name, ())
    row.digest, row.revoked_at = new.digest, None
    session.exec(delete(SignIn).filter_by(key_id=key_id))
    return {**_view(row), "key": key}


def end_key(row: ApiKey) -> None:
    row.revoked_at = row.revoked_at or time.time()


def voter_of(key_id: str) -> str:
    return f"key-{key_id}"


def create_first_key(store: Store) -> str | None:
    """An admin key for a new installation, or None where there is or was a key already.

    A rater's key does not count: a study's owner invites them before the first start.
    """
    if environment_key() or any(
        key["scopes"] != ["vote"] or not key["one_voter"] for key in list_keys(store)
    ):
        return None
    key, row = _new(FIRST, "first admin key", ["admin"])
    with store.transaction() as connection:
        added = (
            store.insert(ApiKey).values(row.model_dump()).on_conflict_do_nothing().returning(col(ApiKey.id))
        )
        return key if connection.scalar(added) else None


def list_keys(store: Store) -> list[Key]:
    with store.read() as session:
        return [_view(row) for row in session.exec(select(ApiKey).order_by(col(ApiKey.created_at)))]


def revoke_key(store: Store, id_or_name: str) -> Key:
    with store.write() as session:
        active = session.exec(select(ApiKey).where(col(ApiKey.revoked_at).is_(None))).all()
        found = [row for row in active if row.id == id_or_name] or [
            row for row in active if row.name == id_or_name
        ]
        if not found:
            raise NotFound("No active key has that id or name. `arena keys list` shows them.")
        if len(found) > 1:
            raise InputError(
                f"Several keys have that name. Give an id: {', '.join(row.id for row in found)}."
            )
        end_key(found[0])
    return _view(found[0])


def _new(key_id: str, name: str, scopes: Iterable[str]) -> tuple[str, ApiKey]:
    key = f"arena_{secrets.token_urlsafe(32)}"
    return key, ApiKey(id=key_id, digest=digest(key), name=name, scopes=" ".join(scopes))


def _view(row: ApiKey) -> Key:
    return Key(
        id=row.id,
        name=row.name,
        scopes=row.scopes.split(),
        one_voter=row.one_voter,
        created_at=row.created_at,
        revoked_at=row.revoked_at,
    )
