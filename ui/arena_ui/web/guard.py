"""Gradio brings routes that the site has no use for. Only those that Battle calls are left open."""

import json
import re
from contextlib import suppress

from fastapi import HTTPException, Request

_USED = re.compile(r"/gradio_api/(queue/(join|data)|heartbeat/[^/]+|cancel|reset|info|app_id|run/predict)")


async def guard(request: Request) -> None:
    path = request.scope["path"].rstrip("/")
    if path.startswith(("/gradio_api", "/login", "/monitoring")) and not _USED.fullmatch(path):
        raise HTTPException(404)
    if request.method == "POST" and _names_a_url(await request.body()):
        raise HTTPException(422, "This page takes no file, and no address of one.")


def _names_a_url(body: bytes) -> bool:
    """Gradio would download such a file, for any visitor and any input, before a handler could refuse."""
    paths: list[object] = []

    def note(part: dict[str, object]) -> None:
        paths.append(part.get("path"))

    with suppress(ValueError):
        json.loads(body, object_hook=note)
    return any(isinstance(path, str) and "://" in path for path in paths)
