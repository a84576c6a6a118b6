"""Finds a local model's GGUF file: on disk, in the cache, or by a download and a conversion."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock, Timeout

from arena.models.hosting.host import file_name
from arena.models.identity import fingerprint
from arena_judges.chat import ModelUnusable

Report = Callable[..., None]
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(/(?P<file>.+\.gguf))?")
# So that a change upstream cannot change what a built-in name means.
PINNED = {
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
}
_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


class WeightsError(ModelUnusable):
    """Why a model's weights cannot be had, in words for the user."""


def cache_folder() -> Path:
    return Path(
        os.environ.get("ARENA_MODEL_CACHE") or platformdirs.user_cache_path("arena") / "models"
    ).expanduser()


def cached_file(model: str) -> Path:
    """Where the model's GGUF file is, or will be."""
    path = Path(model).expanduser()
    if path.is_file():
        return path
    name = f"{path.resolve().name}-{fingerprint(path)}" if path.is_dir() else model.replace("/", "--")
    return cache_folder() / f"{file_name(name.removesuffix('.gguf'))}.gguf"


def check_source(model: str) -> None:
    """Raises if the model is neither on this machine nor a name that could be downloaded."""
    if not Path(model).expanduser().exists():
        _hub_name(model)


def _hub_name(model: str) -> re.Match[str]:
    name = _HUB_NAME.fullmatch(model)
    if not name or name["repository"].endswith(".gguf"):
        raise WeightsError(f"there is no file {model}, and it is not a Hugging Face name such as OWNER/NAME")
    return name


def gguf_file(model: str, report: Report) -> Path:
    target = cached_file(model)
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{target}.lock")
        try:
            held = lock.acquire(timeout=0)
        except Timeout:
            report(doing="Waiting for another process to fetch")
            held = lock.acquire()
        with held:
            if not target.exists():
                _make(model, target, report)
    except OSError as error:
        raise WeightsError(f"{error}. Make room there, or set ARENA_MODEL_CACHE to another folder") from error
    return target


def _make(model: str, target: Path, report: Report) -> None:
    source = Path(model).expanduser()
    if not source.is_dir():
        source = _download(model, target.parent / "downloads", report)
    if source.is_file():
        source.replace(target)
        return
    from arena.models.hosting.convert import convert

    report(doing="Converting")
    unfinished = target.with_suffix(".partial")  # a killed conversion must never be taken for a model
    with _convertible(model):
        convert(source, unfinished)
    unfinished.replace(target)


def _download(model: str, scratch: Path, report: Report) -> Path:
    """A GGUF file, or a folder of safetensors."""
    name = _hub_name(model)
    from huggingface_hub import hf_hub_download, snapshot_download

    from arena.models.hosting.convert import read_description

    report(doing="Downloading")
    repository, bar = name["repository"], _reporting_bar(report)
    snapshot = partial(snapshot_download, repository, revision=PINNED.get(repository))
    try:
        if name["file"]:
            return Path(
                hf_hub_download(repository, name["file"], local_dir=scratch / repository, tqdm_class=bar)
            )
        folder = Path(snapshot(allow_patterns=list(_DESCRIPTION)))
        if (folder / "config.json").exists():
            with _convertible(model):  # before the gigabytes
                read_description(folder)
            return Path(snapshot(allow_patterns=[*_DESCRIPTION, "model*.safetensors"], tqdm_class=bar))
    except WeightsError:
        raise
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise WeightsError(f"the download of {model} from Hugging Face failed ({cause})") from error
    raise WeightsError(f"{model} has no config.json. For a GGUF repository, write {model}/FILE.gguf")


@contextmanager
def _convertible(model: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, FileNotFoundError) as error:
        raise WeightsError(
            f"{model} cannot be converted ({error}). Name a ready GGUF file instead"
        ) from error


def _reporting_bar(report: Report) -> Any:
    """The hub's client reports progress only to a class like its own."""
    from huggingface_hub.utils import tqdm as hub_bar

    class Bar(hub_bar):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"disable": False, "mininterval": 0.2})

        def display(self, *_: Any, **__: Any) -> None:
            if self.unit == "B" and self.total:
                report(doing="Downloading", done=self.n, total=self.total)

    return Bar
