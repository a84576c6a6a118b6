"""Finds benchmark files: in ARENA_DATA_DIR, else in the cache, else by a pinned download."""

import gzip
import hashlib
import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from arena_benchmarks.errors import InputError

log = logging.getLogger("arena.data")
HUB = "https://huggingface.co/"


def home() -> Path:
    return Path(os.environ.get("ARENA_HOME") or platformdirs.user_data_dir("arena")).expanduser()


def hub_url(repository: str, revision: str, path: str) -> str:
    return f"{HUB}datasets/{repository}/resolve/{revision}/{path}"


def github_url(repository: str, revision: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{revision}/{path}"


@dataclass(frozen=True, slots=True)
class DataFile:
    path: str  # below ARENA_DATA_DIR and the cache
    urls: tuple[str, ...]  # tried in order
    sha256: str | None = None  # of the bytes before any gzip; None records the hash at the first download
    gated: bool = False  # needs the user's Hugging Face token


class DataCache:
    """Hands out files, and remembers which were used and which differ from their pins."""

    def __init__(self, licence: str) -> None:
        self.licence = licence
        self.checksums: dict[str, str] = {}
        self.altered: list[str] = []

    def local(self, path: str) -> Path | None:
        """The file or folder in ARENA_DATA_DIR, if it is there. A file may be gzipped."""
        folder = os.environ.get("ARENA_DATA_DIR")
        if not folder:
            return None
        root = Path(folder).expanduser()
        if not root.is_dir():
            raise InputError(f"ARENA_DATA_DIR is {folder}, which is not a folder. Correct it or unset it.")
        return next((found for found in (root / path, root / f"{path}.gz") if found.exists()), None)

    def path(self, file: DataFile) -> Path:
        cached = home() / "data" / file.path
        recorded = cached.with_name(cached.name + ".sha256")
        pin = file.sha256 or (recorded.read_text().strip() if recorded.exists() else None)
        found = self.local(file.path)
        if found is None:
            found = cached
            if not cached.exists() or (pin and checksum(cached) != pin):
                recorded_hash = self._download(file, cached, pin)
                recorded.write_text(recorded_hash)
        self.checksums[file.path] = checksum(found)
        if pin and self.checksums[file.path] != pin and file.path not in self.altered:
            self.altered.append(file.path)
        return found

    def text(self, file: DataFile) -> str:
        """The file's text with its line ends untouched, since prompts must match to the character."""
        path = self.path(file)
        data = path.read_bytes()
        return (gzip.decompress(data) if path.suffix == ".gz" else data).decode("utf-8-sig")

    def _download(self, file: DataFile, target: Path, pin: str | None) -> str:
        import httpx

        log.info("Downloading %s (licence: %s)", file.path, self.licence)
        target.parent.mkdir(parents=True, exist_ok=True)
        problems = []
        for url in map(_mirrored, file.urls):
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                partial = Path(folder) / target.name
                try:
                    _fetch(url, partial, file.gated)
                except httpx.HTTPStatusError as error:
                    problems.append(f"{url} answered {error.response.status_code}")
                    continue
                except httpx.HTTPError as error:
                    problems.append(f"{url} could not be reached ({error})")
                    continue
                found = checksum(partial)
                if pin in (None, found):
                    partial.replace(target)
                    return found
                problems.append(f"{url} no longer matches its pinned SHA-256")
        gate = "Accept its terms on Hugging Face and set HF_TOKEN, or save" if file.gated else "Save"
        raise InputError(
            f"Could not download {file.path}: {'; '.join(problems) or 'it has no public source'}. "
            f"{gate} it as {file.path} in a folder of your own, and set ARENA_DATA_DIR to that folder."
        )


def _hub() -> str:
    return (os.environ.get("HF_ENDPOINT") or HUB).rstrip("/") + "/"


def _mirrored(url: str) -> str:
    return _hub() + url.removeprefix(HUB) if url.startswith(HUB) else url


def _fetch(url: str, target: Path, gated: bool) -> None:
    import httpx
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress

    headers = {}
    if gated and url.startswith(_hub()):
        from huggingface_hub import get_token

        if token := get_token():
            headers["Authorization"] = f"Bearer {token}"
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        err = Console(stderr=True)
        bar = Progress(
            BarColumn(), DownloadColumn(), console=err, transient=True, disable=not err.is_terminal
        )
        task = bar.add_task("", total=size)
        with target.open("wb") as out, bar:
            for chunk in response.iter_bytes():
                bar.advance(task, out.write(chunk))


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
