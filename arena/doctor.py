"""Checks the settings, the database, the benchmark data and each model, and says how to mend what fails."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import func, select

from arena import background
from arena.calls.ledger import total_cost
from arena.errors import EXPECTED, InputError, StoreUnavailable
from arena.models.abilities import Status, Trial
from arena.models.blocks import PROBE
from arena.models.client import Client
from arena.models.hosting.vllm import VllmHost, find_vllm, gpu_advice
from arena.models.hosting.weights import cached_file, check_source
from arena.service import Service
from arena.settings import Settings, load_settings, settings_path
from arena.settings.models import SYSTEMS
from arena.store.calls import Call
from arena.wording import count, dollars
from arena_benchmarks import catalogue
from arena_benchmarks.data import DataCache, home
from arena_benchmarks.errors import first_few
from arena_judges.chat import CallFailed

LOW_DISK_BYTES = 2e9
ANSWER_SECONDS = 60
ANSWERED = "Answered"
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Check:
    check: str
    status: Status
    detail: str
    model: str | None = None  # for one of the full checks, with the ability tried
    ability: str | None = None


def examine(start: bool = False, full: bool = False) -> Iterator[Check]:
    """Each model is asked one short question. Only with `start` are weights downloaded or GPUs taken.

    With `full`, each model that answers is then tried on all that Arena relies on.
    """
    yield (settings := _checked("settings", _settings))
    yield _checked("home", _home)
    with Service(Settings() if settings.status == "failed" else None) as service:
        yield (database := _checked("database", partial(_database, service)))
        yield _checked("data", _data)
        if "failed" in (settings.status, database.status):
            yield Check("models", "warning", "Not checked. Mend the failure above first.")
            return
        judge = None if service.settings.judge in service.settings.judges else service.models.default_judge()
        for name in dict.fromkeys(filter(None, [*service.models.names(), judge])):
            yield (model := _checked(f"model {name}", partial(_model, service, name, start)))
            is_tried = full and model.detail.startswith(ANSWERED)
            if is_tried and service.models.get(name).settings.provider not in SYSTEMS:
                yield from _abilities(service, name)
        if warning := service.models.daily_limit_warning():
            yield Check("daily limit", "warning", warning)


def _abilities(service: Service, name: str) -> Iterator[Check]:
    trial = Trial(service.models.get(name), partial(service.ledger.record, name, "doctor"))
    for ability, check in trial.checks().items():
        found = _checked(f"model {name}: {ability}", partial(_in_time, check))
        yield replace(found, model=name, ability=ability)
    yield Check(
        f"model {name}: cost", "ok", f"{dollars(total_cost(trial.costs))} for these checks.", name, "cost"
    )


def _in_time(work: Callable[[], Awaitable[T]]) -> T:
    try:
        return background.wait(asyncio.wait_for(work(), ANSWER_SECONDS))
    except TimeoutError:
        raise CallFailed(f"No answer within {ANSWER_SECONDS} seconds. Check its server.") from None


def _checked(name: str, check: Callable[[], tuple[Status, str]]) -> Check:
    try:
        return Check(name, *check())
    except EXPECTED as error:
        return Check(name, "failed", str(error))


def _settings() -> tuple[Status, str]:
    path, settings = settings_path(), load_settings()
    models = count(len(settings.models), "model") if settings.models else "the two built-in local models"
    return "ok", f"{path or 'No arena.toml'}: {models}."


def _home() -> tuple[Status, str]:
    try:
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home()).close()
    except OSError as error:
        raise StoreUnavailable(f"Cannot write to {home()}: {error.strerror}. Set ARENA_HOME.") from error
    free = shutil.disk_usage(home()).free
    return "warning" if free < LOW_DISK_BYTES else "ok", f"{home()}: {free / 1e9:,.1f} GB free."


def _database(service: Service) -> tuple[Status, str]:
    with service.store.transaction() as connection:
        calls = connection.scalar(select(func.count()).select_from(Call)) or 0
    return "ok", f"{service.store.url.set(query={})}: {count(calls, 'stored call')}."


def _data() -> tuple[Status, str]:
    cache, ready, absent, problems = DataCache(""), list[str](), list[str](), list[str]()
    cache.local("")  # raises if ARENA_DATA_DIR is no folder
    for name in catalogue.names():
        try:
            files = catalogue.find(name).files
        except InputError as error:
            problems.append(str(error))
            continue
        given = [file for file in files if cache.local(file.path)]
        for file in given:
            cache.path(file)
        if files:
            here = all(file in given or (home() / "data" / file.path).exists() for file in files)
            (ready if here else absent).append(name)
    if cache.altered:
        folder = os.environ["ARENA_DATA_DIR"]
        problems.append(f"In {folder}, {first_few(cache.altered)} differ from the published files.")
    listed = (("On this machine", ready), ("Downloaded on first use", absent))
    found = [f"{label}: {', '.join(names)}." for label, names in listed if names]
    return "warning" if problems else "ok", " ".join([*problems, *found])


def _not_started(client: Client) -> str | None:
    settings, host = client.settings, client.connection.host
    if settings.provider == "local" and not cached_file(settings.model).exists():
        check_source(settings.model)
        return "Not fetched yet. That happens on first use, or now with --start."
    if isinstance(host, VllmHost) and not host.is_served():
        program = find_vllm()
        return gpu_advice() or f"Not running. A run launches {program}; --start tries that now."
    return None


def _model(service: Service, name: str, start: bool) -> tuple[Status, str]:
    client = service.models.get(name)
    for each in () if start else client.involved:
        if absent := _not_started(each):
            return "warning", absent if each is client else f"{each.name}: {absent}"
    background.wait(client.prepare())
    reply = _in_time(client.probe)
    background.wait(service.ledger.record(name, "doctor", PROBE, reply))
    answered = f"{ANSWERED} in {reply.latency:.1f} s"
    if client.most_cost(PROBE) is None:
        unpriced = service.models.unpriced(each.name for each in client.involved if not each.members)
        whose = f"The price of {first_few(unpriced)}" if client.members else "Its price"
        return "warning", f"{answered}. {whose} is unknown: set price to get costs and budgets."
    if reply.cost_usd is None:
        return "warning", f"{answered}, with no token counts, so its costs will be unknown."
    return "ok", f"{answered}, for {dollars(reply.cost_usd)}."
