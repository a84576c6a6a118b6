"""A hash of a function as it is in memory: its code, and all that it closes over or refers to.

What cannot be looked into, such as a lock or a connection, counts as itself in this process alone. So two
functions may have different hashes and do the same, but not the other way round.
"""

import hashlib
import pickle
import site
import sys
import sysconfig
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

_PLAIN = {type(None), bool, int, float, str, bytes, tuple, list, dict}
_opaque: dict[int, tuple[object, str]] = {}  # kept, so that no other object takes the id


@cache
def is_library(path: str) -> bool:
    places = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
    return path.startswith(places) or "site-packages" in path


def fingerprint(function: object) -> str:
    found = hashlib.sha256()
    try:
        _Describer(SimpleNamespace(write=found.update), pickle.HIGHEST_PROTOCOL).dump(function)
    except Exception:  # objects' own pickling can raise anything
        return uuid.uuid4().hex
    return found.hexdigest()[:32]


class _Describer(pickle.Pickler):
    """Pickle walks the data. Code, which it would only name, is described. Nothing is ever unpickled."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._seen: dict[int, tuple[int, object]] = {}

    def persistent_id(self, value: Any) -> Any:
        if type(value) in _PLAIN:
            return None
        if isinstance(value, set | frozenset) and all(type(part) in _PLAIN for part in value):
            return sorted(map(repr, value))  # their order differs from process to process
        if not isinstance(value, FunctionType | type | ModuleType | CodeType | MethodType):
            return _unless_picklable(value)
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        return _described(value)


def _unless_picklable(value: Any) -> Any:
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(type(value), "cache_info"):  # functools.cache, which pickle would only name
        return [value.__wrapped__]
    try:
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except Exception:
        return _opaque.setdefault(id(value), (value, uuid.uuid4().hex))[1]
    return None


def _described(value: Any) -> list[Any]:
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        if not _is_users(sys.modules.get(value.__module__)):
            return [value.__module__, value.__qualname__]
        own = {name: part for name, part in vars(value).items() if callable(part) or name[:2] != "__"}
        own.pop("_abc_impl", None)
        return [value.__qualname__, value.__bases__, own]
    held = [
        value.__defaults__,
        value.__kwdefaults__,
        list(map(_content, value.__closure__ or ())),
        vars(value),
    ]
    if is_library(value.__code__.co_filename):
        return [value.__module__, value.__qualname__, value.__code__, held]
    names = sorted({*_names(value.__code__)})
    imported = {name: sys.modules[name] for name in names if _is_users(sys.modules.get(name))}
    modules = {f"held {at}": part for at, part in enumerate(held[2]) if isinstance(part, ModuleType)}
    spaces = [value.__globals__, imported, modules]
    return [value.__code__, held, list(_reached(spaces, [*names, *modules]))]


def _reached(spaces: list[dict[str, Any]], names: list[str]) -> Iterator[tuple[str, Any]]:
    """The globals that the code names, and the same in each of the user's modules among them."""
    opened = set()
    while spaces:
        space = spaces.pop()
        for name in names:
            if name in space:
                yield name, (value := space[name])
                if isinstance(value, ModuleType) and _is_users(value) and value not in opened:
                    opened.add(value)
                    spaces.append(vars(value))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _content(cell: CellType) -> object:
    with suppress(ValueError):  # not yet assigned
        return cell.cell_contents
    return None


def _is_users(module: ModuleType | None) -> bool:
    path = getattr(module, "__file__", None)
    return not is_library(path) if path else getattr(module, "__name__", None) == "__main__"
