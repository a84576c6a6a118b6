"""A model on this machine's CPU. Its child process fetches the weights too, and reports how far it is."""

import json
import logging
import os
import secrets

from arena.models.address import Address
from arena.models.hosting.host import Host
from arena_judges.chat import ModelUnusable

log = logging.getLogger("arena.models")
LIVE_SLOTS = 1  # beyond those that runs may fill; each slot holds a whole context in memory
OTHER_MODELS = (
    "To use another model, add it to arena.toml: for example [models.mine] with "
    'provider = "local" and model = "PATH.gguf", or provider = "openai" and a base_url.'
)


class LocalHost(Host):
    async def _launch(self) -> Address:
        key = secrets.token_urlsafe(24)
        order = {
            "model": self.settings.model,
            "slots": self.settings.concurrency + LIVE_SLOTS,
            "context": self.settings.max_model_len,
            "threads": self.settings.threads or default_threads(),
        }
        child = await self._spawn(
            "arena.models.hosting.llama_server", [json.dumps(order)], {"LLAMA_API_KEY": key}
        )
        assert child.stdout
        display = _Display(self.name)
        while line := await child.stdout.readline():
            report = json.loads(line)
            if "url" in report:
                return Address([report["url"]], key)
            if "error" in report:
                raise ModelUnusable(f"{self.name} cannot start: {report['error']}. {OTHER_MODELS}")
            self.status = display.show(**report)
        log.warning("%s", self.log_tail(key))  # not in the error, which visitors may see
        problem = "llama.cpp could not load it. The file may be damaged, or memory short"
        raise ModelUnusable(f"{self.name} cannot start: {problem}. {OTHER_MODELS}")


class _Display:
    """Logs a line for each fifth of a download."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._fifths = 0

    def show(self, doing: str, done: int = 0, total: int = 0) -> str:
        """Returns the status in words."""
        status = f"{doing} {self._name}"
        if not total:
            log.info("%s", status)
            return status
        if (fifths := 5 * done // total) > self._fifths:
            self._fifths = fifths
            log.info("%s [%-20s] %d of %d MB", status, "####" * fifths, done // 1e6, total // 1e6)
        return f"{status}: {done / total:.0%} of {total / 1e6:,.0f} MB"


def default_threads() -> int:
    """Half of the cores: a battle runs two models, and threads that share a core spin on each other."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 2
    return max(1, min(8, cores // 2))
