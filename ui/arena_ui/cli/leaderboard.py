"""Commands for ratings: leaderboard, demo, and importing and exporting votes."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import arena
from arena.ratings.query import Assist, BoardQuery, Cluster, Intervals, Method
from arena.votes.phrases import footnotes
from arena_benchmarks.errors import InputError
from arena_ui.board_table import board_table, style_table
from arena_ui.cli.output import AsJson, print_json, print_table, say, warn

if TYPE_CHECKING:
    from arena.ratings.board import Leaderboard

Date = Annotated[str | None, typer.Option(metavar="DATE", help="An end of the date range, like 2024-08-14.")]


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(leaderboard)
    app.command()(demo)
    imports.command("votes")(import_votes)
    imports.command("labels")(import_labels)
    exports.command("votes")(export_votes)


def leaderboard(
    file: Annotated[Path | None, typer.Argument(help="Rate this file of votes without storing it.")] = None,
    pool: Annotated[str | None, typer.Option(help="The pool to rate.", show_default="live")] = None,
    judge: Annotated[str | None, typer.Option(help="Rate this judge's verdicts: NAME or NAME@3f2a.")] = None,
    method: Annotated[Method, typer.Option(help="Bradley-Terry or online Elo.")] = "bt",
    style_control: Annotated[
        bool, typer.Option("--style-control", help="Control for length, headers, lists and bold.")
    ] = False,
    style_feature: Annotated[
        list[str] | None, typer.Option(help="Control only for these of the four.")
    ] = None,
    cluster: Annotated[Cluster, typer.Option(help="What the intervals are clustered by.")] = "auto",
    intervals: Annotated[Intervals, typer.Option(help="How the intervals are worked out.")] = "sandwich",
    assist: Annotated[Assist | None, typer.Option(help="Sharpen the human ratings with --judge.")] = None,
    category: Annotated[str | None, typer.Option(help="Only battles in this category.")] = None,
    language: Annotated[str | None, typer.Option(help="Only battles in this language.")] = None,
    since: Date = None,
    until: Date = None,
    without_voter: Annotated[list[str] | None, typer.Option(help="Refit without this voter.")] = None,
    as_json: AsJson = False,
) -> None:
    """Rate the models in a pool, or in a file of votes.

    A file is rated without being stored. Dates are in UTC, with both days included, and a verdict has the
    date of the first human vote on its battle. In `--json`, `share` is of the battles that a model took part
    in, and `left_out` counts the unrated votes by reason.
    """
    if file and pool:
        raise InputError("Give a file or --pool, not both. `arena import votes` adds a file to a pool.")
    query = BoardQuery(
        pool=pool or BoardQuery.pool,
        judge=judge,
        method=method,
        style_control=style_control,
        style_features=tuple(style_feature or ()),
        cluster=cluster,
        intervals=intervals,
        assist=assist,
        category=category,
        language=language,
        since=since,
        until=until,
        without_voters=tuple(without_voter or ()),
    )
    if file:
        from arena.votes.rating import rate_table

        board = rate_table(file, query)
    else:
        from arena.service import Service
        from arena.votes import boards

        with Service() as service:
            board = boards.leaderboard(service, query)
    print_json(board) if as_json else _print_board(board)


def import_votes(
    file: Annotated[Path, typer.Argument(help="Columns: model_a, model_b, winner. Or a public layout.")],
    pool: Annotated[str, typer.Option(help="The pool to add them to.")],
    judge: Annotated[str | None, typer.Option(help="The file holds this judge's verdicts.")] = None,
    human: Annotated[
        bool, typer.Option("--human", help="People cast them, though it looks otherwise.")
    ] = False,
    clean: Annotated[bool, typer.Option("--clean", help="Mark leaks, floods and odd voters.")] = False,
    as_json: AsJson = False,
) -> None:
    """Load human votes, or a judge's verdicts. Loading a file again adds nothing.

    - All or nothing: the file is checked first, and then stored in one transaction, under an import id.
    - A row with an id, a question or a time is known again in any file, but two equal rows in one file are
      two votes. Other rows are known again only if the file equals an earlier import, or begins with one.
    - A row whose `judge` column names a model is stored as that judge's. A file that only looks like a
      judge's is refused until you say whose it is. Revised verdicts replace that judge's imported ones.
    - The same battle has the same models and texts, in either order. Without texts it has the same question,
      turn and models, and no known difference in length. A row without texts meets one with texts by those
      ids, unless they fit several battles.
    """
    sys.setswitchinterval(0.0005)  # the thread that stores must get the interpreter back after each statement
    imported = arena.import_votes(file, pool, judge=judge, human=human, clean=clean)
    if as_json:
        return print_json(imported)
    say(imported["conclusion"])
    return warn(imported["warnings"])


def import_labels(
    file: Annotated[Path, typer.Argument(help="Columns: question, response, label; perhaps id and voter.")],
    pool: Annotated[str, typer.Option(help="The pool to add them to.")],
    judge: Annotated[str | None, typer.Option(help="The file holds this judge's verdicts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Load people's passes and fails, or grades, of single answers. Loading a file again adds nothing."""
    imported = arena.import_labels(file, pool, judge=judge)
    if as_json:
        return print_json(imported)
    say(imported["conclusion"])
    return warn(imported["warnings"])


def export_votes(
    file: Annotated[Path, typer.Argument(help="Ends in .jsonl, .json, .csv or .tsv, and perhaps .gz.")],
    pool: Annotated[str, typer.Option(help="The pool to export.")] = BoardQuery.pool,
    judge: Annotated[str | None, typer.Option(help="Export this judge's verdicts.")] = None,
    pairs: Annotated[bool, typer.Option("--pairs", help="Write prompt, chosen and rejected.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write a pool's battles and votes, or its preference pairs.

    Battles come with their texts, voters and cleaning marks, and import again as the same votes. Pairs are
    the rated wins that have texts. In a longer battle `prompt` is the first one, and later turns are part of
    `chosen` and `rejected`.
    """
    exported = arena.export_votes(file, pool, judge=judge, pairs=pairs)
    print_json(exported) if as_json else say(exported["conclusion"])


def demo(as_json: AsJson = False) -> None:
    """Load 26,919 public Chatbot Arena votes and three judges' verdicts into the pool arena-33k."""
    loaded = arena.load_demo()
    if as_json:
        return print_json(loaded)
    _print_board(loaded)
    return say("\n".join(loaded["notes"]))


def _print_board(board: "Leaderboard") -> None:
    from arena.reports.standings import leader

    if board["models"]:
        say(leader(board), "bold")
        print_table(*board_table(board), title=board["title"])
        if board["style"]:
            print_table(*style_table(board))
        say(" ".join(footnotes(board)), "dim")
    warn(board["warnings"])
