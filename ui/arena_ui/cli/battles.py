"""Commands for looking after votes: cleaning a pool, and deleting one voter's data."""

from typing import Annotated

import typer

import arena
from arena.wording import count
from arena_ui.cli.output import AsJson, print_json, print_table, say


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command()(clean)
    app.command()(delete_voter)


def clean(
    pool: Annotated[str, typer.Option(help="The pool of votes.")] = "live",
    undo: Annotated[bool, typer.Option("--undo", help="Lift the marks that cleaning made.")] = False,
    as_json: AsJson = False,
) -> None:
    """Mark the votes that should not be rated: leaks, floods, votes over the cap, anomalous voters."""
    excluded = arena.clean(pool, undo=undo)
    if as_json:
        print_json({"pool": pool, "excluded": excluded})
    elif excluded:
        say(f"The ratings of {pool} leave out {count(sum(excluded.values()), 'vote')}.", "bold")
        print_table(("Kept but not rated", "Votes"), ((why, f"{n:,}") for why, n in excluded.items()))
    else:
        say(f"Every vote in {pool} is rated.")


def delete_voter(
    voter: Annotated[str, typer.Argument(help="The id that the battle page and exports show.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: AsJson = False,
) -> None:
    """Delete one voter's prompts, answers and votes, for good."""
    if not yes:
        typer.confirm(f"Delete everything from {voter!r}? It cannot be undone.", abort=True, err=True)
    deleted = arena.delete_voter(voter)
    if as_json:
        print_json(deleted)
    else:
        say(
            f"Deleted {count(deleted['votes'], 'vote')}, {count(deleted['battles'], 'battle')} "
            f"and the texts of {count(deleted['calls'], 'call')}."
        )
