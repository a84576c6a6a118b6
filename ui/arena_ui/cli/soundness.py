"""`arena contamination`"""

from pathlib import Path
from typing import Annotated

import typer

from arena_benchmarks.errors import InputError
from arena_ui.cli.output import AsJson, print_json, status_line
from arena_ui.cli.run_options import Bench, Budget, Settings


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(contamination)


def contamination(
    bench: Bench,
    corpus: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH", help="Look for its questions in this file or folder of text or JSON Lines."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Test whether this model knows the order of its questions.")
    ] = None,
    setting: Settings = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Was a benchmark in the training data? Search a corpus, or test a model."""
    from arena.contamination.order import order_report
    from arena.contamination.overlap import overlap_report
    from arena.contamination.questions import load_questions
    from arena.runs.planning.request import settings_of
    from arena.service import Service
    from arena_ui.report.terminal import print_report

    if (corpus is None) == (model is None):
        raise InputError(
            "Give either --corpus PATH or --model NAME. For label errors, see `arena report soundness`."
        )
    with Service() as service, status_line() as progress:
        questions = load_questions(service, bench, settings_of(setting))
        if corpus is not None:
            report = overlap_report(service, questions, corpus, progress)
        else:
            report = order_report(service, questions, model or "", budget, progress)
    if as_json:
        print_json(report.as_json())
    else:
        print_report(report)
