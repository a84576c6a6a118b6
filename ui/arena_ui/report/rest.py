"""A finding over REST: JSON, or a file that is named after what it covers."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from fastapi.responses import StreamingResponse

from arena.findings.document import Finding
from arena.wording import clipped
from arena_benchmarks.files.cells import as_text
from arena_benchmarks.files.write import write_rows
from arena_ui.report.page import whole_file

Format = Annotated[
    Literal["json", "html"], Query(alias="format", description="html is one self-contained file.")
]
_LONGEST_CELL = 30_000  # Excel's 32,767, less room for the mark and for escapes
_TYPES = {
    "html": "text/html",
    "json": "application/json",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def gives(schema: type, *formats: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    return gives_files(schema, "html", *formats)


def gives_files(schema: type | None, *formats: str) -> dict[int | str, dict[str, Any]]:
    content = {_TYPES[one]: {"schema": {"type": "string"}} for one in formats}
    return {200: {"model": schema, "content": content}}


def answer(
    finding: Finding[Any], request: Request, form: str, rows: Iterable[Mapping[str, object]] = ()
) -> Any:
    """`rows` fill the formats that are tables."""
    if form == "json":
        return finding.as_json()
    covers = [finding.name, *finding.scope]
    if form != "html":
        return table_file(covers, form, rows)
    content = whole_file(finding, str(request.base_url))
    return Response(content, media_type=_TYPES[form], headers=_saved(covers, form))


def table_file(covers: Sequence[str], form: str, rows: Iterable[Mapping[str, object]]) -> Response:
    if form == "xlsx":
        rows = ({name: _fitted(value) for name, value in row.items()} for row in rows)
    return written_file(covers, form, lambda path: write_rows(path, rows))


def written_file(covers: Sequence[str], form: str, write: Callable[[Path], object]) -> Response:
    """Written to disk first, so that memory does not grow and a failure is no half of a file."""
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder) / f"{covers[0]}.{form}")
        size, file = path.stat().st_size, path.open("rb")  # which outlives its name

    def pieces() -> Iterator[bytes]:
        with file:
            yield from iter(partial(file.read, 2**18), b"")

    headers = _saved(covers, form) | {"Content-Length": str(size)}
    return StreamingResponse(pieces(), media_type=_TYPES[form], headers=headers)


def _fitted(value: object) -> object:
    """One long reply must not cost the whole workbook. The cell says what it lacks."""
    return clipped(as_text(value), _LONGEST_CELL) if isinstance(value, str | list | dict) else value


def _saved(covers: Sequence[str], form: str) -> dict[str, str]:
    name = re.sub(r"[^\w.@]+", "-", " ".join(covers), flags=re.ASCII).strip("-.")
    return {"Content-Disposition": f'attachment; filename="{name[:150]}.{form}"'}
