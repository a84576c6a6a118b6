"""`arena report ...`"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.judging.probes import USUAL_AUDIT_PAIRS, USUAL_QUESTIONS
from arena.reports.query import KINDS, USUAL_ITEMS, ReportQuery, read_aliases
from arena_benchmarks.errors import InputError
from arena_ui.cli.jobs import watching
from arena_ui.cli.output import AsJson, note, print_json
from arena_ui.cli.run_options import Batch

if TYPE_CHECKING:
    from arena.findings.document import Finding

SITE = "http://127.0.0.1:7860"

Pool = Annotated[str | None, typer.Option(help="The pool of votes.", show_default="live")]
UnusedPool = Annotated[str | None, typer.Option(hidden=True)]  # every report takes --pool
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one self-contained HTML file.")]
Site = Annotated[str, typer.Option(metavar="URL", help="The Arena that the HTML file's links lead to.")]
Aliases = Annotated[list[str] | None, typer.Option(metavar="OTHER_NAME=NAME", help="Join two model names.")]
Benchmark = Annotated[str | None, typer.Option(help="Only this benchmark.")]
Runs = Annotated[list[str] | None, typer.Option(metavar="ID", help="Count this run, and those like it.")]
OnlyRuns = Annotated[list[str] | None, typer.Option(metavar="ID", help="Count these runs, and no other.")]
Margin = Annotated[
    float | None, typer.Option(metavar="POINTS", help="The loss that does not matter, of 100.")
]

reports = typer.Typer(help="Check judges, benchmarks and costs against each other.", no_args_is_help=True)


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.add_typer(reports, name="report")


@reports.command()
def agreement(
    pool: Pool = None,
    voters: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Only voters such as 'expert_*'.")
    ] = None,
    turn: Annotated[int | None, typer.Option(min=1, help="Only this turn.")] = None,
    category: Annotated[str | None, typer.Option(help="Only this category.")] = None,
    judge: Annotated[str | None, typer.Option(help="Only this judge.")] = None,
    holdout: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Report on this share, and show only the rest.")
    ] = None,
    target: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Find the cheapest cascade with this agreement.")
    ] = None,
    kind: Annotated[str | None, typer.Option(help=f"List only these items: {', '.join(KINDS)}.")] = None,
    offset: Annotated[int, typer.Option(help="Skip this many of the items.")] = 0,
    limit: Annotated[int, typer.Option(help="List this many items, in --json and --html.")] = USUAL_ITEMS,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Which judge can I trust? Judges against people, on the same battles or answers."""
    query = ReportQuery(pool, judge, voters, turn, category, holdout=holdout, target=target, private=True)
    _show(_stored("agreement", replace(query, kind=kind, offset=offset, limit=limit)), html, site, as_json)


@reports.command("judge")
def audit(
    judge: Annotated[
        str | None, typer.Option(help="The judge to audit.", show_default="the settings' judge")
    ] = None,
    benchmark: Benchmark = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="official", help="As a stand-in for the retired judge of --benchmark."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="Pairs to try, at ten calls each. With --against, questions.",
            show_default=f"{USUAL_AUDIT_PAIRS}, or {USUAL_QUESTIONS}",
        ),
    ] = None,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="Spend no more than this.")] = None,
    batch: Batch = False,
    stored: Annotated[bool, typer.Option("--stored", help="Show earlier audits, and call no judge.")] = False,
    pool: UnusedPool = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Audit a judge on right and wrong answers, or against a retired official judge. This calls the judge."""
    from arena.job_kinds import try_judge
    from arena.service import Service

    query = ReportQuery(judge=judge, benchmark=benchmark, against=against, private=True)
    if stored:
        report = _stored("judge", query)
    else:
        with Service() as service, watching(service) as watch:
            report = try_judge(service, query, True, watch, limit=limit, budget=budget, batch=batch)
    _show(report, html, site, as_json)
    if not report.figures["complete"]:
        raise typer.Exit(1)


@reports.command()
def correlation(
    pool: Pool = None,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="A table: a row per model.")] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="What to compare with.", show_default="the arena")
    ] = None,
    top: Annotated[int | None, typer.Option(metavar="K", help="Over the reference's K best models.")] = None,
    complete_rows: Annotated[
        bool, typer.Option("--complete-rows", help="Only the models that have every score.")
    ] = False,
    benchmark: Benchmark = None,
    only_run: OnlyRuns = None,
    alias: Aliases = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Is my benchmark valid? Its order of the models against the arena's.

    Columns are ordered by the size of their correlation. A negative one reads as "lower is better", and one
    whose interval holds 0 as noise. The figures cover all models and `top` the best six. With `--top` they
    cover those, and `overall` all. The six best benchmarks get a plot and their misranked models.

    `separability` is the share of pairs of models whose intervals do not overlap. Of the pairs that both
    sides separate, `agreement_on_separated` is the share in the same order. Names join when equal, in any
    case that is unambiguous, or through an alias. The rest are `unmatched`, with suggestions.
    """
    from arena.reports.correlation.report import correlation_report
    from arena.reports.correlation.score_table import read_score_table
    from arena.service import Service

    query = ReportQuery(
        pool=pool,
        reference=reference,
        top=top,
        complete_rows=complete_rows,
        benchmark=benchmark,
        only_runs=only_run or (),
        aliases=read_aliases(alias or ()),
        private=True,
    )
    with Service() as service:
        table = read_score_table(scores) if scores else None
        report = correlation_report(service, query, table, scores.name if scores else "")
    _show(report, html, site, as_json)


@reports.command()
def cost(
    pool: Pool = None,
    margin: Margin = None,
    run: Runs = None,
    only_run: OnlyRuns = None,
    alias: Aliases = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """What does quality cost? Money spent, and the cheapest model that is good enough.

    Money spent is the sum of the stored calls, with judging, baselines, moderation and audits apart from
    answers. A battle's cost is the mean for the model's side, over voted battles. With an unknown price,
    `usd` is null, `known_usd` holds the rest, and the model is neither plotted nor advised.

    `cheapest_as_good` is surely within the margin of the best, and `gap_allowed` is how far behind it may be.
    It is null while a cheaper model may yet be. The margin is 5 unless given, which is 0.45 of a grade from 1
    to 10, or 35 points of rating. Runs on the same questions get the test of `arena compare`, and other
    scores the interval of their difference. There is no correction for comparing many models.
    """
    query = ReportQuery(
        pool=pool, margin=margin, runs=run or (), aliases=read_aliases(alias or ()), private=True
    )
    _show(_stored("cost", replace(query, only_runs=only_run or ())), html, site, as_json)


@reports.command()
def cascade(
    benchmark: Annotated[
        str | None, typer.Option(help="Its stored runs.", show_default="the largest")
    ] = None,
    then: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The strong model.", show_default="the best")
    ] = None,
    margin: Margin = None,
    only_run: OnlyRuns = None,
    pool: UnusedPool = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Which cheap-first cascade gives the strong model's quality for less? No model is called.

    It replays priced runs of one rule-scored benchmark. First may come one cheaper model, any two of the best
    16, or several samples of one. The cheapest cascade that is surely within the margin (2 unless given) is
    picked on half of the questions, and `cascades` reports on the other half. Only if it holds there, and
    costs less, is it `chosen`, with the `settings` that run it. `all_questions` covers both halves, which
    flatters the choice.
    """
    query = ReportQuery(benchmark=benchmark, then=then, margin=margin, only_runs=only_run or (), private=True)
    _show(_stored("cascade", query), html, site, as_json)


@reports.command()
def panorama(
    pool: Pool = None,
    run: Runs = None,
    only_run: OnlyRuns = None,
    alias: Aliases = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Every model, across the arena and every benchmark.

    A model's win rate in a column is the share of its rivals there that it outscores. Its mean win rate is
    the mean over its columns, as in HELM, and the interval draws every score again within its standard error.
    A missing run is missing, not zero. Only models that have all met are ranked: those of the largest
    benchmark, and any that has met each of them. Cost covers the benchmarks that all of them ran (`costed`).
    """
    query = ReportQuery(pool=pool, runs=run or (), aliases=read_aliases(alias or ()), private=True)
    _show(_stored("panorama", replace(query, only_runs=only_run or ())), html, site, as_json)


@reports.command()
def soundness(
    benchmark: Benchmark = None,
    pool: UnusedPool = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """Is the benchmark itself sound? Suspected label errors, and saturation.

    Among the five best models that score 50% or more by rule, a question is suspect when at least three, and
    at least 80%, give the same wrong answer. Models can share a mistake, so read the item before you change
    its label. A benchmark is saturated when a paired test cannot tell its two best models apart.
    """
    _show(_stored("soundness", ReportQuery(benchmark=benchmark, private=True)), html, site, as_json)


@reports.command()
def history(
    model: Annotated[
        str | None, typer.Option(help="A name, or name@3f2a.", show_default="the last one run")
    ] = None,
    benchmark: Benchmark = None,
    only_run: OnlyRuns = None,
    pool: UnusedPool = None,
    html: Html = None,
    site: Site = SITE,
    as_json: AsJson = False,
) -> None:
    """How has a model changed? Each benchmark over its revisions, with the real changes marked.

    Each run is tested, question by question, against the last one under the same protocol that is no smaller
    sample. Intervals are widened for the number of tests on the benchmark (Bonferroni), and a change is
    marked when its interval leaves out 0.
    """
    query = ReportQuery(model=model, benchmark=benchmark, only_runs=only_run or (), private=True)
    _show(_stored("history", query), html, site, as_json)


def _stored(name: str, query: ReportQuery) -> "Finding[Any]":
    from arena.reports.build import build_report
    from arena.service import Service

    with Service() as service:
        return build_report(service, name, query)


def _show(report: "Finding[Any]", html: Path | None, site: str, as_json: bool) -> None:
    from arena_ui.report.terminal import print_report

    write_html(report, html, site)
    print_json(report.as_json()) if as_json else print_report(report)


def write_html(finding: "Finding[Any]", path: Path | None, site: str) -> None:
    if path:
        from arena_ui.report.page import whole_file

        try:
            path.write_bytes(whole_file(finding, site))
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
        note(f"Wrote {path}")
