"""`arena judge`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from arena import wording
from arena_ui.cli import jobs
from arena_ui.cli.output import AsJson, print_json, print_table, say, warn
from arena_ui.cli.run_options import Batch

if TYPE_CHECKING:
    from arena.judging.battles import Judging


def register(app: typer.Typer, imports: typer.Typer, exports: typer.Typer) -> None:
    app.command("judge")(judge_battles)


def judge_battles(
    judge: Annotated[
        str | None, typer.Option(help="A judge or a model. By default, the settings' judge.")
    ] = None,
    pool: Annotated[str, typer.Option(help="The pool whose battles or answers it decides.")] = "live",
    limit: Annotated[
        int | None, typer.Option(min=1, help="Judge a fixed sample of this many battles.")
    ] = None,
    budget: Annotated[float | None, typer.Option(min=0, help="Spend at most this many USD.")] = None,
    batch: Batch = False,
    as_json: AsJson = False,
) -> None:
    """Have a judge decide a pool's battles or labelled answers. Repeat it to go on where it stopped.

    It sees each battle with all its turns, in both orders, and without the models' names. Answers that
    several people voted on get one verdict. A larger `--limit` keeps the verdicts of a smaller one. It
    counts:

    - `judged` now and `earlier`. `inconsistent` ones are ties, because the two orders disagreed
    - `unreadable` and `too_long`, which get no verdict and are never ties
    - `failed` and `pending` (not reached), which the same command tries again
    - `without_texts`, where the source has votes but nothing to read
    """
    from arena.judging.battles import JudgeRequest, judging_of
    from arena.service import Service

    with Service() as service:
        job = jobs.do(
            service, JudgeRequest.of(judge=judge, pool=pool, limit=limit, budget=budget, batch=batch)
        )
        state = judging_of(service, job)
    print_json(state) if as_json else _show(state)
    warn(state["warnings"])
    jobs.exit_unless_done([job])


def _show(state: "Judging") -> None:
    counts = state["counts"]
    rows = {
        "Decided now": counts["judged"],
        "  of which ties, because the two orders disagreed": counts["inconsistent"],
        "Decided earlier": counts["earlier"],
        "Unreadable": counts["unreadable"],
        "Undecided": state["undecided"],
        "Too long": counts["too_long"],
        "Failed": counts["failed"],
        "Not reached": counts["pending"],
    }
    shown = [(label, f"{n:,}") for label, n in rows.items() if n or label == "Decided now"]
    noun = "answer" if state["labels"] else "battle"
    decided = f"{counts['judged'] + counts['earlier']:,} of {wording.count(counts['total'], noun)}"
    spent = f"Spent: {wording.dollars(state['cost_usd'])}."
    ending = "" if state["status"] == "done" else f", and the job is {state['status']}"
    say(f"{state['judge']} has decided {decided} in {state['pool']}{ending}. {spent}", "bold")
    print_table((f"{noun.capitalize()}s", f"{counts['total']:,}"), shown)
    if counts["judged"] or counts["earlier"]:
        pool, judge = shlex.quote(state["pool"]), shlex.quote(state["judge"])
        board = "" if state["labels"] else f", or arena leaderboard --pool {pool} --judge {judge}"
        say(f"Next: arena report agreement --pool {pool}{board}")
