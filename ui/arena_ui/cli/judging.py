"""`arena judge`."""

import shlex
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from arena import wording
from arena_ui.cli.output import AsJson, note, print_json, print_table, say, status_line, warn

if TYPE_CHECKING:
    from arena.judging.battles import Judging


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command("judge")(judge_battles)


def judge_battles(
    judge: Annotated[
        str | None, typer.Option(help="The judge model. By default, the settings' judge.")
    ] = None,
    pool: Annotated[str, typer.Option(help="The pool whose battles it decides.")] = "live",
    limit: Annotated[
        int | None, typer.Option(min=1, help="Judge a fixed sample of this many battles.")
    ] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="Spend at most this many USD.")] = None,
    as_json: AsJson = False,
) -> None:
    """Have a judge decide the stored battles, in both orders. Repeat it to go on where it stopped."""
    from arena.judging import battles
    from arena.service import Service

    with Service() as service, status_line() as status:
        pace = wording.pace("battles")

        def watch(state: "Judging") -> None:
            status(pace(state.counts.total - state.counts.pending, state.counts.total, state.cost_usd))

        try:
            state = battles.judge_battles(service, judge, pool, limit=limit, budget=budget, watch=watch)
        except KeyboardInterrupt:
            note("Interrupted. The verdicts so far are stored: run the same command again to go on.")
            raise typer.Exit(1) from None
    if as_json:
        print_json(asdict(state))
    else:
        _show(state)
    warn(state.warnings)
    if state.status != "done":
        note(f"Error: {state.error}", "red")
        raise typer.Exit(1)


def _show(state: "Judging") -> None:
    counts = state.counts
    rows = {
        "Decided now": counts.judged,
        "  of which ties, because the two orders disagreed": counts.inconsistent,
        "Decided earlier": counts.earlier,
        "Unreadable": counts.unreadable,
        "Too long": counts.too_long,
        "Failed": counts.failed,
        "Not reached": counts.pending,
    }
    shown = [(label, f"{n:,}") for label, n in rows.items() if n or label == "Decided now"]
    print_table(("Battles", f"{counts.total:,}"), shown)
    say(f"{state.judge} on {state.pool}: {state.status}. Spent: {wording.dollars(state.cost_usd)}.")
    if counts.judged or counts.earlier:
        pool, judge = shlex.quote(state.pool), shlex.quote(state.judge)
        say(f"Next: arena report agreement --pool {pool}, or arena leaderboard --pool {pool} --judge {judge}")
