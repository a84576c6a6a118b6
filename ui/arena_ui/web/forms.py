"""A form that an analyst has sent, with its files."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, UploadFile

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
