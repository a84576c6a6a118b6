"""Settles which models judge, before anything is spent."""

from collections.abc import Sequence

from arena.errors import InputError
from arena.service import Service
from arena_benchmarks.errors import unknown


def choose(service: Service, judge: str | Sequence[str] | None, local: bool = True) -> list[str]:
    """The named judges, or else the default one."""
    names = [judge] if isinstance(judge, str) else list(dict.fromkeys(judge or ()))
    names = names or list(filter(None, [service.models.default_judge()]))
    if not names:
        raise InputError("No judge was named. Name one with --judge, or set `judge` in arena.toml.")
    for name in names:
        require_model(service, name, local)
    return names


def require_model(service: Service, name: str, local: bool) -> None:
    """Only a `local` caller may name an unconfigured model."""
    if not local and name not in service.models.names():
        raise InputError(unknown("model", name, service.models.names()))
    service.models.get(name)


def weak_warnings(service: Service, names: Sequence[str]) -> list[str]:
    weak = (name for name in names if service.models.get(name).is_weak)
    return [f"The judge {name} is too weak to trust: it only shows how judging works." for name in weak]
