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
    """Make runs from a log of lm-eval, Inspect, HELM, promptfoo or SWE-bench, or a folder of them.

    The score is the mean of the tool's verdicts. Where the log states another total, the run warns with both.
    Values from 0 to 1 become percentages. Unless `--metric` names another, the verdict is:

    - lm-eval: the first metric under the first filter. A reply that an API left out stays `empty`.
    - Inspect: the first scorer's. A partial answer is half, and epochs are samples.
    - HELM: the scenario's own accuracy or score, else exact match for choices, else F1, ROUGE-2 or
      quasi-exact match, over all splits and without perturbed copies.
    - promptfoo: a pass. Each provider and prompt is a run, and repeats are samples.
    - SWE-bench: resolved, which an empty patch is not. Its leaderboard counts errors as unresolved too, so a
      warning gives that figure.
    """
    from arena.runs.planning.logs import plan_logs
    from arena_ui.cli.runs import _carry_out

    _carry_out(lambda service: plan_logs(service, file, model, metric), as_json)
