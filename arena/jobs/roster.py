"""Which workers are alive. DBOS does not notice one that never returns, so each reports in here."""

import os
import socket
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from sqlalchemy import delete, select
from sqlmodel import Session, col

from arena.calls.budget import settle_lost
from arena.errors import Conflict, InputError
from arena.service import Service
from arena.store.jobs import Heartbeat, Job

SHARED_QUEUE = "shared"  # served by `arena serve` and `arena worker`; a command has a queue of its own
wake = threading.Event()  # tells this process's worker that there may be something to do


@cache
def this_host() -> str:
    """Containers can share a host name, but process ids only mean something within one namespace."""
    namespace = "/proc/self/ns/pid"
    return socket.gethostname() + (os.readlink(namespace) if os.path.exists(namespace) else "")


def report_in(service: Service, worker: Heartbeat) -> None:
    now = time.time()
    upsert = service.store.insert(Heartbeat).on_conflict_do_update(
        index_elements=["id"], set_={"seen_at": now}
    )
    with service.store.transaction() as connection:
        connection.execute(upsert, worker.model_dump() | {"seen_at": now})


def remove(service: Service, worker_id: str) -> None:
    with service.store.transaction() as connection:
        settle_lost(connection, worker_id)
        connection.execute(delete(Heartbeat).where(col(Heartbeat.id) == worker_id))


def has_exited(worker: Heartbeat) -> bool:
    """Known at once for a worker on this host, so that a restart need not wait for the time-out."""
    if worker.host != this_host() or worker.pid == os.getpid():
        return False
    import psutil

    try:
        return psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


def is_silent(service: Service, worker: Heartbeat) -> bool:
    return time.time() - worker.seen_at > service.settings.runs.worker_timeout


def everyone(session: Session) -> list[Heartbeat]:
    return list(session.scalars(select(Heartbeat)))


def alive(service: Service, session: Session) -> list[Heartbeat]:
    return [
        worker for worker in everyone(session) if not is_silent(service, worker) and not has_exited(worker)
    ]


def take_roll(service: Service, trust_silence: bool) -> tuple[list[Heartbeat], list[Heartbeat]]:
    """Those still there, and those now struck off. After an outage all were silent, so that may not count."""
    with service.store.read() as session:
        workers = everyone(session)
    gone = [
        worker for worker in workers if has_exited(worker) or (trust_silence and is_silent(service, worker))
    ]
    for worker in gone:
        remove(service, worker.id)
    return [worker for worker in workers if worker not in gone], gone


def served_queues(service: Service, session: Session) -> set[str]:
    return {worker.queue for worker in alive(service, session)}


def workers_can_take(service: Service, jobs: Iterable[Job]) -> bool:
    """Whether an `arena worker` is up, and all that share its queue have the models that these jobs call."""
    with service.store.read() as session:
        sharing = [worker for worker in alive(service, session) if worker.queue == SHARED_QUEUE]
    return any(worker.kind == "worker" for worker in sharing) and all(
        job.identities.items() <= worker.identities.items() for job in jobs for worker in sharing
    )


def identities(service: Service, names: Iterable[str]) -> dict[str, str]:
    """Of those of these models that this process has."""
    known = {}
    for name in names:
        with suppress(InputError):
            known[name] = service.models.get(name).identity
    return known


def require_same_models(service: Service, job: Job) -> None:
    for name, identity in job.identities.items():
        if service.models.get(name).identity != identity:
            raise Conflict(
                f"The settings of {name} here are not those that job {job.id} began with. "
                "Put them back to go on with it, or repeat its command for a new job."
            )
