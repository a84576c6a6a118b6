"""Commands on jobs of every kind."""

import typer

from arena_ui.cli import run_display
from arena_ui.cli.output import AsJson, print_json
from arena_ui.cli.run_options import RunId


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(cancel)


def cancel(run_id: RunId, as_json: AsJson = False) -> None:
    """Stop a run. Starting it again resumes it."""
    from arena.runs import summary
    from arena.runs.views import run_view
    from arena.service import Service

    with Service() as service:
        view = run_view(service, summary.cancel(service, run_id))
    if as_json:
        print_json({"runs": [view]})
    else:
        run_display.print_run_table([view])
