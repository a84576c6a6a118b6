"""What it takes to repeat a run: where and by what it was made, and the command."""

import shlex
from functools import cache
from importlib.metadata import version

from arena.models.address import HOSTED, host, server_urls
from arena.settings.models import ModelSettings
from arena.store.runs import Run

_FLAGS = ("rule", "template", "system", "reasoning", "temperature", "max_tokens", "extractor")


@cache
def installed() -> str:
    return version("arena")


def origin_of(model: ModelSettings | None) -> dict[str, str | None]:
    """Of an address only the host, since the rest may hold a secret."""
    urls = [] if model is None else server_urls(model) if model.provider in HOSTED else model.urls
    return {"arena": installed(), "host": host(urls[0]) if urls else None}


def repeat_command(run: Run) -> str | None:
    """None where Arena did not ask the model."""
    if run.protocol.get("answers") != "asked":
        return None
    options, benchmark = dict(run.options), run.benchmark
    is_whole = run.source == "asked" and not run.origin.get("imported_at")
    if benchmark != run.kind and not is_whole:  # the file may be elsewhere, but its questions are stored
        benchmark, options["limit"] = f"{benchmark}@{run.set_id[:8]}", None
    elif run.source == "rescored":
        options["limit"] = run.questions
    flags = [("model", run.model), ("revision", run.revision)]
    flags += [(name.replace("_", "-"), options.get(name)) for name in (*_FLAGS, "limit")]
    flags += [("samples", options["samples"])] * (options["samples"] > 1)
    flags += [("seed", options.get("seed") or None)]
    flags += [(name, one) for name in ("judge", "baseline") for one in options.get(f"{name}s", ())]
    flags += [("set", f"{name}={value}") for name, value in options.get("settings", {}).items()]
    given = (part for name, value in flags if value is not None for part in (f"--{name}", str(value)))
    return shlex.join(["arena", "run", f"./{benchmark}" if benchmark.startswith("-") else benchmark, *given])
