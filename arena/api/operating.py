"""Looking after an installation: its models, keys and database."""

from collections.abc import Sequence

from arena import health
from arena.access import keys
from arena.api.options import File, path_of
from arena.errors import InputError
from arena.models.registry import ModelView
from arena.service import Service
from arena.store import backup as copying


def list_models() -> list[ModelView]:
    """The configured models, with their prices. Nothing is called or started."""
    with Service() as service:
        return [service.models.describe(name) for name in service.models.names()]


def create_key(name: str, scopes: str | Sequence[str], *, one_voter: bool = False) -> keys.NewKey:
    """Make a key with the scope vote, run or admin. Its text is given only this once."""
    with Service() as service:
        listed = [scopes] if isinstance(scopes, str) else scopes
        return keys.create_key(service.store, name, listed, one_voter=one_voter)


def list_keys() -> list[keys.Key]:
    """The keys, without their text."""
    with Service() as service:
        return keys.list_keys(service.store)


def revoke_key(key: str) -> keys.Key:
    """Stop the key with this id or name from working, and sign out whoever used it."""
    with Service() as service:
        return keys.revoke_key(service.store, key)


def backup(path: File) -> copying.Counts:
    """Save the whole database as one new file, and count its rows by table. Arena may keep running."""
    with Service() as service:
        return copying.back_up(service.store, path_of(path))


def restore(path: File) -> copying.Counts:
    """Load a backup into an empty database."""
    with Service() as service:
        return copying.restore(path_of(path), service.store)


def copy_database(url: str) -> copying.Counts:
    """Copy everything into another, empty database."""
    with Service() as service, Service(database_url=url) as target:
        if health.state(service).workers:
            raise InputError("Arena is running, and what it stores next would be left behind. Stop it first.")
        return copying.copy_database(service.store, target.store)
