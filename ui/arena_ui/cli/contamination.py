"""`arena contamination`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from arena.findings.document import Finding
from arena_benchmarks.errors import InputError
from arena_ui.cli import jobs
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
    """Was a benchmark in the training data? Search a corpus, or test a model.

    A corpus, gzipped or not, is streamed. A match is 13 words in a row from a question and its options,
    ignoring case and punctuation, with each Chinese or Japanese character as a word. A question of 8 to 12
    words must match whole. Shorter ones cannot be checked, nor wording that over ten questions share. Every
    finished run is scored again without the questions found.

    The model test is that of Oren et al. 2023. Neighbouring questions of one subject form up to 50 groups.
    The model scores each in its published order and in ten shuffles, and a one-sided t-test asks whether the
    published order is likelier. It needs prompt log-probabilities, as vLLM gives. A file whose order means
    something can set it off, so try an older model as a control. A model trained on shuffled questions
    passes.
    """
    from arena.contamination.order import OrderRequest, order_finding
    from arena.contamination.overlap import overlap_report
    from arena.contamination.questions import load_questions
    from arena.runs.planning.request import settings_of
    from arena.service import Service
    from arena_ui.report.terminal import print_report

    if (corpus is None) == (model is None):
        raise InputError(
            "Give either --corpus PATH or --model NAME. For label errors, see `arena report soundness`."
        )
    with Service() as service:
        if corpus is not None:
            with status_line() as progress:
                questions = load_questions(service, bench, settings_of(setting))
                report: Finding[Any] = overlap_report(service, questions, corpus, progress)
        else:
            job = jobs.do(
                service,
                OrderRequest.of(benchmark=bench, model=model, settings=settings_of(setting), budget=budget),
            )
            jobs.exit_unless_done([job])
            report = order_finding(service, job)
    if as_json:
        print_json(report.as_json())
    else:
        print_report(report)
