"""A finding over REST: JSON, or a file that is named after what it covers."""

import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response

from arena.findings.document import Finding
from arena_benchmarks.files.write import write_rows
from arena_ui.report.page import whole_file

Format = Annotated[
    Literal["json", "html"], Query(alias="format", description="html is one self-contained file.")
]
_TYPES = {
    "html": "text/html",
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def gives(schema: type, *formats: str) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    content = {_TYPES[one]: {"schema": {"type": "string"}} for one in ("html", *formats)}
    return {200: {"model": schema, "content": content}}


def answer(
    finding: Finding[Any], request: Request, form: str, rows: Iterable[Mapping[str, object]] = ()
) -> Any:
    """`rows` fill the formats that are tables."""
    if form == "json":
        return finding.as_json()
    if form == "html":
        content = whole_file(finding, str(request.base_url))
    else:
        with tempfile.TemporaryDirectory() as folder:
            write_rows(path := Path(folder) / f"{finding.name}.{form}", rows)
            content = path.read_bytes()
    name = re.sub(r"[^\w.@]+", "-", " ".join([finding.name, *finding.scope]), flags=re.ASCII).strip("-.")
    saved = {"Content-Disposition": f'attachment; filename="{name[:150]}.{form}"'}
    return Response(content, media_type=_TYPES[form], headers=saved)
