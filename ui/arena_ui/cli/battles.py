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
    """Mark the votes that should not be rated: leaks, floods, votes over the cap, anomalous voters.

    It deletes nothing. The site does this itself for its own votes. The reasons:

    - `identity_leak`: an answer introduces itself as any known model, or brings up its own name, alias,
      family or maker. Only whole words count, and everyday ones such as "llama" only in an introduction.
      Regenerating does not clear it.
    - `anomalous_voter`: all votes of one who keeps picking the underdog or one side, or for or against one
      model.
    - `voter_cap`: a voter's votes after the first `votes_per_day` of a UTC day.
    - `prompt_flood`: votes after the first `votes_per_prompt` on one opening prompt or question id.
    """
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
    """Delete one voter's prompts, answers and votes, for good.

    Judges' verdicts on those battles go too, and the texts of all calls made for them are blanked. Tokens and
    costs stay, so money spent still adds up. So do each turn's address hash, key id and time, so that no
    limit is reset. Backups, the database's own log, earlier exports and the providers' copies are not
    reached.
    """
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
