"""Rates a table of votes, with no database."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from arena.ratings.board import Leaderboard
from arena.ratings.methods import build_board
from arena.ratings.query import BoardQuery, Cluster, Intervals, Method
from arena.ratings.table import Votes
from arena.votes.files.tables import VoteTable, read_table
from arena_benchmarks.errors import InputError, first_few, unknown


def rate(
    votes: VoteTable,
    *,
    method: Method = "bt",
    style_control: bool | Sequence[str] = False,
    cluster: Cluster = "auto",
    intervals: Intervals = "sandwich",
    judge: str | None = None,
    category: str | None = None,
    language: str | None = None,
    since: str | None = None,
    until: str | None = None,
    without_voters: Sequence[str] = (),
) -> Leaderboard:
    """Rate models from pairwise votes. The result is the object that `arena leaderboard --json` prints.

    >>> board = rate({"model_a": ["x", "y"], "model_b": ["y", "x"], "winner": ["model_a", "tie"]})
    >>> [(row["model"], round(row["rating"])) for row in board["models"]]
    [('x', 1095), ('y', 905)]

    Args:
        votes: A file's path, a DataFrame, a mapping of columns or a list of dicts. It needs `model_a`,
            `model_b` and `winner` (model_a, model_b, tie or both_bad), or another layout that
            `arena import votes` reads. `voter` and `question_id` columns make the intervals clustered.
        method: "bt" for Bradley-Terry, or "elo" for online Elo.
        style_control: True to control for length, headers, lists and bold, or the names of some of them.
        cluster: What the intervals are clustered by. "auto" uses voters and prompts where they repeat.
        intervals: "sandwich" or "bootstrap".
        judge: Whose verdicts to rate, where the table holds a judge's.
        category, language: Rate only such battles.
        since, until: Rate only the votes between these ISO dates, both included.
        without_voters: Leave out these voters' votes.

    Raises:
        InputError: The table or an option cannot be used. The message names the row and the cause.
    """
    query = BoardQuery(
        judge=judge,
        method=method,
        style_control=bool(style_control),
        style_features=() if isinstance(style_control, bool) else _listed(style_control),
        cluster=cluster,
        intervals=intervals,
        category=category,
        language=language,
        since=since,
        until=until,
        without_voters=_listed(without_voters),
    )
    return rate_table(votes, query)


def rate_table(table: VoteTable, query: BoardQuery) -> Leaderboard:
    if query.assist:
        raise InputError("A judge-assisted board needs a pool. Import the votes and the verdicts first.")
    votes, warnings = read_table(table, is_judged=bool(query.judge))
    votes, judge, others = _by_one_kind(votes, query.judge)
    board = build_board(votes, replace(query, pool="", judge=judge))
    return replace(board, warnings=warnings + board.warnings, left_out=board.left_out | others).view()


def _by_one_kind(votes: Votes, wanted: str | None) -> tuple[Votes, str | None, dict[str, int]]:
    """People's votes or one judge's, since the two are never pooled; and how many others there were."""
    judges = votes.labels.get("judge")
    if judges is None:
        return votes, wanted, {}
    by_people = judges.codes < 0
    if len(judges.names) == 1 and not by_people.any():
        return _without_voters(votes), wanted or judges.names[0], {}
    if wanted and wanted not in judges.names:
        raise InputError(unknown("judge", wanted, judges.names))
    if not wanted and not by_people.any():
        raise InputError(f"These are several judges' verdicts. Name one of them: {first_few(judges.names)}.")
    chosen = _without_voters(votes.where(judges.among([wanted]))) if wanted else votes.where(by_people)
    return chosen, wanted, {"by_others" if wanted else "by_a_judge": votes.total - chosen.total}


def _without_voters(votes: Votes) -> Votes:
    return replace(votes, labels={name: labels for name, labels in votes.labels.items() if name != "voter"})


def _listed(names: Sequence[Any]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))
