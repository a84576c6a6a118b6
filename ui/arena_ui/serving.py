"""The long-running processes: the server with its worker, and a worker alone."""

import asyncio
import errno
import logging
import signal
import socket
import threading
from contextlib import nullcontext, suppress

from arena.access.keys import create_first_key
from arena.errors import InputError
from arena.jobs.worker import Worker
from arena.service import Service

log = logging.getLogger("arena.server")
_GRACE_SECONDS = 3  # for requests under way; event streams never end by themselves


def serve(host: str, port: int, *, with_worker: bool) -> None:
    _stop_on_sigterm()
    logging.getLogger("uvicorn.error").addFilter(_is_not_about_stopping)
    with suppress(KeyboardInterrupt), _listen(host, port) as listener, Service() as service:
        import uvicorn

        from arena_ui.server import create_app

        config = uvicorn.Config(
            create_app(service),
            log_config=None,
            access_log=False,  # it would hold visitors' addresses
            proxy_headers=False,
            server_header=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        with Worker(service, kind="server") if with_worker else nullcontext():
            _announce(service, host, listener.getsockname()[1])
            uvicorn.Server(config).run([listener])
    log.info("Stopped. Unfinished jobs go on at the next start.")


def work() -> None:
    _stop_on_sigterm()
    with suppress(KeyboardInterrupt), Service() as service, Worker(service, kind="worker"):
        log.info("Waiting for jobs. Ctrl-C stops this worker.")
        never = threading.Event()
        while not never.wait(1):  # on Windows an endless wait ignores Ctrl-C
            pass
    log.info("Stopped. Another worker takes over this one's work.")


def _is_not_about_stopping(record: logging.LogRecord) -> bool:
    """An open page holds a stream, and uvicorn reports cutting it at Ctrl-C as an error with a traceback."""
    cause = record.exc_info[1] if record.exc_info else None
    is_cut = any(words in str(record.msg) for words in ("graceful shutdown", "CancelledError"))
    return not is_cut and not isinstance(cause, asyncio.CancelledError)


def _stop_on_sigterm() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _listen(host: str, port: int) -> socket.socket:
    """Taken before the slow imports: a busy port fails at once, and an early visitor waits and is served."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"Port {port} is in use, perhaps by Arena itself. Choose another with --port."
            ) from None
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port."
        ) from None


def _announce(service: Service, host: str, port: int) -> None:
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    if key := create_first_key(service.store):  # printed, not logged
        print(f"Your admin key, shown only this once: {key}", flush=True)
    if unpriced := service.models.daily_limit_warning():
        log.warning("%s", unpriced)
    log.info("Arena is at http://%s:%d. Ctrl-C stops it.", shown, port)
    if host in ("0.0.0.0", "::"):
        log.info("Other machines reach it at http://%s:%d, or by its IP address.", socket.gethostname(), port)
