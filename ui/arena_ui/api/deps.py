"""What routes ask for: the service, the caller, a scope and an uploaded file."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from arena.access.callers import Caller
from arena.access.keys import Scope
from arena.errors import Forbidden, InputError
from arena.service import Service
from arena_ui.http.bodies import allow_upload
from arena_ui.http.identity import identify

__all__ = ["UPLOAD_BODY", "Caller", "CallerDep", "ServiceDep", "Upload", "UploadedFile", "needs"]

_BEARER = HTTPBearer(auto_error=False, description="A key from `arena keys create`, or ARENA_API_KEY.")
_FILE = {"type": "string", "format": "binary"}
# FastAPI cannot see the body of an `Upload`, so its routes pass this as `openapi_extra`.
UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"file": _FILE}}},
        },
    }
}


async def _service(request: Request) -> Service:
    return request.app.state.service


def _caller(request: Request) -> Caller:
    return identify(request)


ServiceDep = Annotated[Service, Depends(_service)]
CallerDep = Annotated[Caller, Depends(_caller)]


async def _key_holder(caller: CallerDep, _: Annotated[object, Depends(_BEARER)]) -> Caller:
    if caller.key is None:
        detail = "This needs a valid key, sent as Authorization: Bearer KEY. `arena keys create` makes one."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    return caller


def needs(scope: Scope) -> Callable[..., Any]:
    """Use as `Depends(needs("run"))`. It gives the caller, or refuses with 401 or 403."""

    async def check(caller: Annotated[Caller, Depends(_key_holder)]) -> Caller:
        if not caller.can(scope):
            raise Forbidden(f"This needs a key with the scope {scope!r}, which yours lacks.")
        return caller

    return check


@dataclass(frozen=True, slots=True)
class UploadedFile:
    path: Path  # deleted when the response has been sent
    name: str  # as the sender calls it: for messages, never a path
    fields: Mapping[str, str]  # a multipart form's other fields


async def _upload(
    request: Request,
    _: Annotated[Caller, Depends(_key_holder)],
    name: Annotated[str | None, Query(max_length=200, description="The file's name, for messages.")] = None,
) -> AsyncIterator[UploadedFile]:
    allow_upload(request.scope)
    with tempfile.TemporaryDirectory(prefix="arena-upload-") as folder:
        path, fields = Path(folder) / "upload", {}
        with path.open("wb") as out:
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                async with request.form(max_files=1, max_fields=50) as form:
                    file = next((part for part in form.values() if isinstance(part, UploadFile)), None)
                    if file is None:
                        raise InputError("The form holds no file. Send one, as in curl -F file=@FILE.")
                    await run_in_threadpool(shutil.copyfileobj, file.file, out)
                    name = name or file.filename
                    fields = {key: part for key, part in form.items() if isinstance(part, str)}
            else:
                async for chunk in request.stream():
                    out.write(chunk)
        shown = "".join(filter(str.isprintable, (name or "").replace("\\", "/").rpartition("/")[2]))
        yield UploadedFile(path, shown[:200] or "upload", fields)


Upload = Annotated[UploadedFile, Depends(_upload)]
