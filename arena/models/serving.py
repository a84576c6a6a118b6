"""Keeps one model's vLLM server up, for runs in other processes to share."""

import time
from collections.abc import Callable

from arena import background
from arena.errors import InputError
from arena.models.hosting.vllm import VllmHost
from arena.settings import Settings
from arena_benchmarks.errors import unknown
from arena_judges.chat import ModelUnusable


def serve_vllm(settings: Settings, name: str, ready: Callable[[str, bool], None]) -> None:
    """Blocks until interrupted. `ready` gets the URL, and whether this process launched the server."""
    launched = [
        key for key, model in settings.models.items() if model.provider == "vllm" and model.is_launched
    ]
    if name not in launched:
        needs = f'[models.{name}] needs provider = "vllm" and no base_url in arena.toml.'
        raise InputError(f"{unknown('model to launch', name, launched)} {needs}")
    host = VllmHost(name, settings.models[name])
    try:
        address = background.wait(host.start())
        ready(address.urls[0], host.is_owner)
        while host.is_owner:
            if not host.is_running():
                raise ModelUnusable(f"vLLM stopped while serving {name}.\n{host.log_tail(address.key or '')}")
            time.sleep(0.2)
    finally:
        background.wait(host.stop())
