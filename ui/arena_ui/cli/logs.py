"""`arena import log`."""

import typer


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    pass
