"""A finding over REST: JSON, or the HTML file."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response

from arena.findings.document import Finding
from arena_ui.report.page import whole_file

Format = Annotated[
    Literal["json", "html"], Query(alias="format", description="html is one self-contained file.")
]


def gives(schema: type) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`."""
    return {200: {"model": schema, "content": {"text/html": {"schema": {"type": "string"}}}}}


def answer(finding: Finding[Any], request: Request, form: str) -> Any:
    if form == "json":
        return finding.as_json()
    saved = {"Content-Disposition": f'attachment; filename="{finding.name}.html"'}
    return Response(whole_file(finding, str(request.base_url)), media_type="text/html", headers=saved)
