"""What makes a model the same model, so that its stored replies can be used again."""

import hashlib
import json
import os
import re
from pathlib import Path

from arena.models.address import HOSTED, host, server_urls
from arena.settings.models import ModelSettings

SAMPLE_BYTES = 1 << 20


def identity(name: str, settings: ModelSettings, revision: str | None = None, *behind: object) -> str:
    """The name counts, since two servers may hold different weights under one model id.

    `behind` is what else makes an endpoint, a function or a cascade what it is.
    """
    parts: list[object] = [name, settings.provider, settings.model, settings.reasoning, settings.extra_body]
    if settings.provider in HOSTED:
        vendor = host(server_urls(settings)[0])
        parts.append(vendor if re.search(r"\.[a-z]+$", vendor) else None)  # a bare address is one replica's
    if settings.is_launched:
        parts += [settings.max_model_len, settings.vllm_args, fingerprint(Path(settings.model).expanduser())]
    parts += [*behind, *([settings.prompting] if settings.prompting else [])]
    if revision := revision or settings.revision:
        parts.append({"revision": revision})
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:32]


def fingerprint(weights: Path) -> str | None:
    """Tells a new checkpoint from the old one at the same path, without reading gigabytes."""
    if not os.path.exists(weights):
        return None
    digest = hashlib.sha256()
    for path in sorted(weights.glob("*.safetensors")) if weights.is_dir() else [weights]:
        size = path.stat().st_size
        with path.open("rb") as file:
            for start in range(0, size, max(SAMPLE_BYTES, size // 64)):
                file.seek(start)
                digest.update(file.read(SAMPLE_BYTES // 16))
        digest.update(str(size).encode())
    return digest.hexdigest()[:16]
