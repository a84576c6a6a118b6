"""A form that an analyst has sent, with its files."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

from arena.errors import InputError
from arena.wording import typed_number
from arena_ui.api.deps import CallerDep
from arena_ui.http.bodies import allow_upload
from arena_ui.web.frame import require


@dataclass(frozen=True, slots=True)
class SentForm:
    data: FormData  # pass it to `page` as `typed`, and the fields are filled in again
    folder: Path  # deleted when the response has been sent

    def text(self, field: str) -> str | None:
        """None if it was left empty."""
        return next(iter(self.texts(field)), None)

    def texts(self, field: str) -> list[str]:
        return [one.strip() for one in self.data.getlist(field) if isinstance(one, str) and one.strip()]

    def needed(self, field: str) -> str:
        if (text := self.text(field)) is None:
            raise InputError(f"Fill in the {field}.")
        return text

    def whole(self, field: str) -> int | None:
        """None for all."""
        text = re.sub(r"[,. ](?=\d{3}(?!\d))", "", (self.text(field) or "all").lower())
        if text != "all" and not re.fullmatch(r"[1-9]\d{0,8}", text):
            raise InputError(f"Write the {field} as a whole number, 1 or more, or leave it empty.")
        return None if text == "all" else int(text)

    def budget(self) -> float | None:
        text = (self.text("budget") or "").lower()
        return None if text in ("no cap", "none") else typed_number(text, "the budget")

    def together(self, field: str, several: bool = False) -> Path:
        """The file, or a folder of them all. Names stay whole: a log's may hold its task or date."""
        files = [one for one in self.data.getlist(field) if isinstance(one, UploadFile) and one.filename]
        if not files or (files[1:] and not several):
            raise InputError("Choose a file." if several else "Choose one file.")
        (folder := self.folder / "the upload").mkdir()
        for file in files:
            name = "".join(filter(str.isprintable, re.split(r"[/\\]", file.filename or "")[-1]))
            path = folder / (name.encode()[-250:].decode(errors="ignore").lstrip(".") or "upload")
            if path.exists():
                raise InputError(f"Two of the files are called {path.name}. Zip their folders instead.")
            with path.open("wb") as out:
                shutil.copyfileobj(file.file, out)
        return folder if files[1:] else path

    def files(self, field: str) -> list[Path]:
        """Saved under their own names, which a model or a question set may go by."""
        paths = []
        for file in self.data.getlist(field):
            if isinstance(file, UploadFile) and file.filename:
                name = "".join(c if c.isalnum() or c in " .-" else "_" for c in file.filename[-60:])
                paths.append(Path(tempfile.mkdtemp(dir=self.folder)) / (name.lstrip(".") or "upload"))
                with paths[-1].open("wb") as out:
                    shutil.copyfileobj(file.file, out)
        return paths


async def _sent(request: Request, caller: CallerDep) -> AsyncIterator[SentForm]:
    require(caller)
    allow_upload(request.scope)
    with tempfile.TemporaryDirectory(prefix="arena-upload-") as folder:
        async with request.form(max_files=20, max_fields=1000) as form:
            yield SentForm(form, Path(folder))


Sent = Annotated[SentForm, Depends(_sent)]
