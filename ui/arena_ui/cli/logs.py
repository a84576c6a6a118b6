"""`arena import log`."""

from typing import Annotated

import typer

from arena_ui.cli.output import AsJson
from arena_ui.cli.run_options import InputFile


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    imports.command("log")(import_log)


def import_log(
    file: InputFile,
    model: Annotated[
        str | None, typer.Option(help="Pick one of the log's models, or name its only one.")
    ] = None,
    metric: Annotated[str | None, typer.Option(help="Which of the tool's metrics is the score.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make runs from a log of lm-eval, Inspect, HELM, promptfoo or SWE-bench, or a folder of them."""
    from arena.runs.planning.logs import plan_logs
    from arena_ui.cli.runs import _carry_out

    _carry_out(lambda service: plan_logs(service, file, model, metric), as_json)
