"""What the launched servers share: a child process that dies with its parent, and a log."""

import asyncio
import os
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from arena.models.address import Address
from arena.settings.models import ModelSettings
from arena_benchmarks.data import home

STOP_SECONDS = 40
LOG_LINES = 20
PACKAGES = Path(__file__).parents[3]


class Host(ABC):
    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name, self.settings = name, settings
        self.status: str | None = None
        self.log_path = home() / "servers" / f"{file_name(name)}.log"
        self._child: asyncio.subprocess.Process | None = None

    @abstractmethod
    async def _launch(self) -> Address: ...

    async def start(self) -> Address:
        """Returns once the server answers. Raises ModelUnusable."""
        self.status = f"Starting {self.name}"
        try:
            self.log_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return await self._launch()
        except BaseException:
            await self.stop()
            raise
        finally:
            self.status = None

    def is_running(self) -> bool:
        return self._child is not None and self._child.returncode is None

    async def stop(self) -> None:
        child, self._child = self._child, None
        if child and child.stdin:
            child.stdin.close()
            try:
                await asyncio.wait_for(child.communicate(), STOP_SECONDS)
            except TimeoutError:
                child.kill()

    async def _spawn(
        self, module: str, arguments: Sequence[str], env: Mapping[str, str]
    ) -> asyncio.subprocess.Process:
        """The child exits when its standard input closes, which even kill -9 of this process brings about."""
        # The current folder stays off the path, where a user's own arena.py would shadow the package.
        program = f"import sys; sys.path.append({str(PACKAGES)!r}); from {module} import main; main()"
        with self.log_path.open("wb") as log:
            self._child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-c", program, *arguments),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                env={**os.environ, **env},
                start_new_session=True,  # Ctrl-C is for the parent, which then stops the child in order
            )
        return self._child

    def log_tail(self, key: str) -> str:
        with self.log_path.open("rb") as log:
            log.seek(max(0, self.log_path.stat().st_size - 20_000))
            lines = log.read().decode(errors="replace").replace(key, "[key]").strip().splitlines()
        return "\n".join([f"The end of {self.log_path}:", *(f"  {line}" for line in lines[-LOG_LINES:])])


def file_name(name: str) -> str:
    return re.sub(r"[^\w.-]", lambda found: f"%{ord(found[0]):02x}", name)


def host_for(name: str, settings: ModelSettings) -> Host | None:
    if not settings.is_launched:
        return None
    from arena.models.hosting.local import LocalHost
    from arena.models.hosting.vllm import VllmHost

    return (LocalHost if settings.provider == "local" else VllmHost)(name, settings)
