"""Launches `vllm serve` on loopback, or joins the server that another Arena process launched."""

import asyncio
import json
import logging
import os
import secrets
import shutil
import socket
from pathlib import Path

from filelock import FileLock, Timeout

from arena.models.address import Address
from arena.models.faults import Fault
from arena.models.hosting.host import Host
from arena.models.identity import identity
from arena.models.transport import LeanTransport
from arena.settings.models import ModelSettings
from arena.wording import count, duration
from arena_benchmarks.data import home
from arena_judges.chat import ModelUnusable

log = logging.getLogger("arena.models")
START_SECONDS = 3600  # the first start downloads the weights
POLL_SECONDS = 0.2
ELSEWHERE = "Or set the model's base_url to a vLLM server on another machine."


def find_vllm() -> str:
    """vLLM pins libraries that Arena needs newer, so it lives in an environment of its own."""
    environment = home() / "vllm"
    if named := os.environ.get("ARENA_VLLM"):
        if found := shutil.which(Path(named).expanduser()):
            return found
        raise ModelUnusable(f"ARENA_VLLM is {named}, which is not a program. Set it to the path of vllm.")
    if found := shutil.which(environment / "bin" / "vllm") or shutil.which("vllm"):
        return found
    raise ModelUnusable(
        "vLLM is not installed. Install it in an environment of its own:\n"
        f"  python3 -m venv {environment} && {environment}/bin/pip install vllm\n"
        f"If it is installed elsewhere, set ARENA_VLLM to its vllm program. {gpu_advice() or ELSEWHERE}"
    )


def gpu_advice() -> str | None:
    """None where there seems to be a GPU."""
    if any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
        return None
    return f"No GPU was found: vLLM needs an NVIDIA GPU and its driver, so that nvidia-smi works. {ELSEWHERE}"


def serve_arguments(settings: ModelSettings, port: int) -> list[str]:
    flags = {
        "--host": "127.0.0.1",
        "--port": port,
        "--served-model-name": settings.model,
        "--tensor-parallel-size": settings.tensor_parallel_size,
        "--data-parallel-size": settings.data_parallel_size,
        "--gpu-memory-utilization": settings.gpu_memory_utilization,
        "--max-model-len": settings.max_model_len,
    }
    given = [str(part) for flag in flags.items() if flag[1] is not None for part in flag]
    model = os.path.expanduser(settings.model)
    return ["serve", model, *settings.vllm_args, *given, "--enable-prompt-tokens-details"]


class VllmHost(Host):
    """Whoever holds the model's lock owns its server, and leaves the address in a file for the others."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        super().__init__(name, settings)
        stem = self.log_path.with_name(f"{self.log_path.stem}-{socket.gethostname()}")
        self._notice = Path(f"{stem}.json")
        self._lock = FileLock(f"{stem}.lock", thread_local=False)
        self._joined: str | None = None  # the notice of the server that this process joined

    @property
    def is_owner(self) -> bool:
        return self._lock.is_locked

    def is_running(self) -> bool:
        if self._joined is None:
            return super().is_running()
        return self.is_served() and self._read_notice() == self._joined

    def is_served(self) -> bool:
        """Whether some process owns this model's server. A notice alone may be a killed one's."""
        if self._read_notice() is None:
            return False
        if not self.is_owner and self._take_lock():
            self._lock.release()
            return False
        return True

    async def _launch(self) -> Address:
        try:
            async with asyncio.timeout(START_SECONDS):
                while not self._take_lock():
                    if address := await self._join():
                        return address
                    self.status = f"Waiting for another process to start {self.name}"
                    await asyncio.sleep(POLL_SECONDS)
                return await self._serve()
        except TimeoutError:
            problem = f"vLLM did not answer within {duration(START_SECONDS)}"
            raise ModelUnusable(f"{self.name} cannot start: {problem}. See {self.log_path}.") from None

    async def _join(self) -> Address | None:
        if not (text := self._read_notice()):
            return None
        notice = json.loads(text)
        if notice["identity"] != identity(self.name, self.settings):
            raise ModelUnusable(
                f"{self.name} is already running with other settings. Stop that server first."
            )
        address = Address([notice["url"]], notice["key"])
        if not await _answers(address):
            return None
        self._joined = text
        return address

    async def _serve(self) -> Address:
        self._notice.unlink(missing_ok=True)
        program, port, key = find_vllm(), _free_port(), secrets.token_urlsafe(24)
        gpus = self.settings.tensor_parallel_size * self.settings.data_parallel_size
        self.status = f"Starting vLLM for {self.name} on {count(gpus, 'GPU')}"
        log.info("%s. Its log is %s", self.status, self.log_path)
        env = {
            "VLLM_API_KEY": key,  # not a flag, which every user of the machine could read
            "VLLM_NO_USAGE_STATS": "1",
            "PATH": f"{Path(program).parent}{os.pathsep}{os.environ.get('PATH', '')}",  # for its compilers
        }
        if self.settings.devices:
            env["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, self.settings.devices))
        await self._spawn("arena.models.hosting.guard", [program, *serve_arguments(self.settings, port)], env)
        address = Address([f"http://127.0.0.1:{port}/v1"], key)
        while not await _answers(address):
            if not self.is_running():
                problem = f"vLLM stopped while starting {self.name}. {gpu_advice() or ''}".strip()
                raise ModelUnusable(f"{problem}\n{self.log_tail(key)}")
            await asyncio.sleep(POLL_SECONDS)
        partial = self._notice.with_suffix(".partial")
        partial.touch(mode=0o600)
        partial.write_text(
            json.dumps({"url": address.urls[0], "key": key, "identity": identity(self.name, self.settings)})
        )
        partial.replace(self._notice)
        return address

    async def stop(self) -> None:
        self._joined = None
        if self.is_owner:
            self._notice.unlink(missing_ok=True)
            await super().stop()
            self._lock.release(force=True)

    def _take_lock(self) -> bool:
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            return False
        return True

    def _read_notice(self) -> str | None:
        try:
            return self._notice.read_text()
        except FileNotFoundError:
            return None


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


async def _answers(address: Address) -> bool:
    """Asks for the model list, not /health: that also shows that the server is the one with our key."""
    transport = LeanTransport(address.urls[0], address.key)
    try:
        await asyncio.wait_for(transport.fetch(f"{address.urls[0]}/models"), 10)
    except (Fault, TimeoutError):
        return False
    finally:
        await transport.close()
    return True
