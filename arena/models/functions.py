"""Finds, versions and calls a user's function."""

import ast
import asyncio
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial, reduce
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from arena.errors import InputError
from arena.models.fingerprints import fingerprint, is_library
from arena.settings import settings_path
from arena.store.encoding import digest

Answer = Callable[[list[dict[str, str]]], Any]
Contestants = str | Answer | Sequence[str | Answer] | Mapping[str, Answer]


class Function(NamedTuple):
    call: Answer
    version: str
    done: Callable[[], None] = lambda: None  # after its last call


_OURS = ("arena", "arena_benchmarks", "arena_judges", "arena_ui")
_importing = threading.RLock()
_sources: dict[str, tuple[Path, bytes]] = {}  # by module: its file, as it was when it was imported
_left_as: dict[tuple[int, str], Function] = {}  # by a function's id, and its state after its last run


def name_of(function: Callable[..., object]) -> str:
    inner = function.func if isinstance(function, partial) else function
    return getattr(inner, "__name__", type(inner).__name__).strip("<>")


def given(function: Answer) -> Function:
    """A function from Python. What it changes while it runs, such as a counter, makes no new version."""
    _require_one_argument(function, name_of(function))
    owner = id(getattr(function, "__self__", function))  # each look at a method makes a new object
    state = fingerprint(function)
    version = _left_as[owner, state].version if (owner, state) in _left_as else state

    def done() -> None:
        if (left := fingerprint(function)) != version:
            _left_as[owner, left] = Function(function, version)  # which keeps the id from being reused

    return Function(function, version, done)


def imported(name: str) -> Function:
    """A function from the settings. Its version is the same in every process that has the same files."""
    module_name, _, attribute = name.partition(":")
    folders = [str(folder.resolve()) for folder in ((settings_path() or Path("arena.toml")).parent, Path())]
    with _importing:
        importlib.invalidate_caches()
        now = {module: (path, path.read_bytes()) for module, path in _files(module_name, folders)}
        code = {module: source.decode(errors="replace").splitlines() for module, (_, source) in now.items()}
        if any(module in sys.modules and module not in _sources for module in now):
            # The user's own program imported it, and the files may have changed since.
            loaded = given(_import(name, module_name, attribute, folders))
            return loaded._replace(version=digest([code, loaded.version]))
        if any(_sources.get(module, source) != source for module, source in now.items()):
            for module in _sources:  # old code must not answer under the new files' version
                sys.modules.pop(module, None)
            _sources.clear()
        _sources.update(now)
        function = _import(name, module_name, attribute, folders)
        texts = {
            key: value  # such as a prompt that it read from a file
            for key, value in vars(sys.modules[module_name]).items()
            if isinstance(value, str) and not key.startswith("__")
        }
        return Function(function, digest([code, texts]))


def _import(name: str, module_name: str, attribute: str, folders: list[str]) -> Answer:
    # They stay on the path for imports inside the function, but last, where they hide nothing of Arena's.
    sys.path[:] = [*folders, *sys.path, *(folder for folder in {*folders} if folder not in sys.path)]
    # Bytecode is dated to the second, so it can hide a quick edit.
    wrote, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        function: Any = reduce(getattr, attribute.split("."), importlib.import_module(module_name))
    except (Exception, SystemExit) as error:
        looked = f" Arena looks in {' and '.join(dict.fromkeys(folders))}." * isinstance(error, ImportError)
        raise InputError(f"Cannot load {name}: {type(error).__name__}: {error}.{looked}") from None
    finally:
        sys.dont_write_bytecode = wrote
        for folder in folders:
            sys.path.remove(folder)
    _require_one_argument(function, name)
    return function


def _require_one_argument(function: Any, name: str) -> None:
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(function).bind([])
    except TypeError:
        raise InputError(f"{name} must be a function that takes one argument, the messages.") from None


def _files(module: str, folders: list[str]) -> Iterator[tuple[str, Path]]:
    """A module's source file, and those of the user's own modules that it imports, however deep."""
    waiting, seen = [module], set()
    while waiting:
        name = waiting.pop()
        if name in seen or name.partition(".")[0] in _OURS or not (path := _file(name, folders)):
            continue
        seen.add(name)
        if is_library(str(path)) and name.partition(".")[0] != module.partition(".")[0]:
            continue
        yield name, path
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        waiting.append(package)
        with suppress(SyntaxError, ValueError, ImportError):  # the import will say what is wrong
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    waiting += [alias.name for alias in node.names]
                elif isinstance(node, ast.ImportFrom):
                    base = resolve_name("." * node.level + (node.module or ""), package)
                    waiting += [base, *(f"{base}.{alias.name}" for alias in node.names)]


def _file(module: str, folders: list[str]) -> Path | None:
    """Found without importing anything."""
    places, spec = [*folders, *sys.path], None
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, places) if part else None):
            return None
        places = list(spec.submodule_search_locations or ())
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


async def call(function: Answer, messages: list[dict[str, str]], threads: asyncio.Semaphore) -> object:
    """A plain function gets a thread of its own, which never keeps the process from ending."""
    if inspect.iscoroutinefunction(function):
        return await function(messages)
    loop, result = asyncio.get_running_loop(), Future[object]()
    result.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result.set_result(function(messages))
        except StopIteration:  # which a future cannot hold
            result.set_exception(RuntimeError("StopIteration"))
        except BaseException as error:
            result.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
        finally:
            loop.call_soon_threadsafe(threads.release)

    await threads.acquire()
    threading.Thread(target=work, name="arena-function", daemon=True).start()
    value = await asyncio.wrap_future(result)
    return await value if inspect.isawaitable(value) else value
