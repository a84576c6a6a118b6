"""How far a decision has come: the interval so far, and what stopping has saved."""

from collections.abc import Sequence
from statistics import fmean

from typing_extensions import TypedDict

from arena.calls.ledger import total_cost
from arena.decisions import conclusion
from arena.decisions.contest import Contest, contests_of
from arena.jobs.views import paid_by, spent
from arena.runs.unanswered import TOLERATED
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.paired import Paired
from arena_benchmarks.stats.sequential import compare_stopped

FIRST_LOOK = 8


class Look(TypedDict):
    n: int
    difference: float
    interval: Interval


class Saving(TypedDict):
    """`saved_usd` is what the questions not needed would have cost, less the calls made past the end."""

    job: str
    status: str
    error: str | None
    margin: float
    spent_usd: float | None
    saved_usd: float | None


def gap(contest: Contest, a: str, b: str, n: int | None = None) -> Paired | None:
    """B against A, on the first n questions that both have. In a race, it holds over all pairs at once."""
    first, second = ({str(at): score for at, score in enumerate(contest.scores[name][:n])} for name in (a, b))
    pairs = len(contest.names) * (len(contest.names) - 1) / 2
    return compare_stopped(first, second, contest.scale, contest.alpha / pairs) if first and second else None


def looks(contest: Contest, a: str, b: str) -> list[Look]:
    """At each doubling of the questions, and at the last."""
    last = len(contest.scores[b])
    sizes = [*(n for k in range(last.bit_length()) if (n := FIRST_LOOK << k) < last), last]
    gaps = filter(None, (gap(contest, a, b, n) for n in sizes))
    return [Look(n=found.n, difference=found.difference, interval=found.interval) for found in gaps]


def saving(service: Service, job: Job, contests: Sequence[Contest]) -> Saving:
    with service.store.read() as session:
        paid = spent(session, paid_by(session, [job.id]))
    used = total_cost(usd for contest in contests for usd in contest.usd.values())
    spared = total_cost(
        usd and usd / contest.asked[name] * contest.spared(name)
        for contest in contests
        for name, usd in contest.usd.items()
    )
    return Saving(
        job=job.id,
        status=job.status,
        error=job.error,
        margin=job.settings["margin"],
        spent_usd=paid,
        saved_usd=None if spared is None else max(0.0, spared - max(0.0, (paid or 0) - (used or 0))),
    )


def saved_words(found: Saving, asked: str) -> str:
    paid = "" if found["spent_usd"] is None else f" for {dollars(found['spent_usd'])}"
    if found["status"] != "done":
        state = "has so far asked" if found["status"] in ACTIVE else f"is {found['status']} after"
        return f"The job {state} {asked}{paid}."
    saved = f", and saved about {dollars(found['saved_usd'])}" if found["saved_usd"] else ""
    return f"It took {asked}{paid}{saved}."


def left_out_warnings(contest: Contest) -> list[str]:
    return [
        f"Of {count(contest.seen, 'question')} of {contest.entry['benchmark']}, {contest.left_out:,} "
        "failed or got no grade for some model, and count for none."
    ] * bool(contest.left_out)


def left_out_clause(contest: Contest) -> str:
    """Where so many are left out that the rest may not speak for them."""
    said = f"; {contest.left_out:,} of {count(contest.seen, 'question')} could not be counted"
    return said * (contest.left_out > TOLERATED * contest.seen)


def by_score(contest: Contest, names: Sequence[str]) -> list[str]:
    return sorted(names, key=lambda name: -fmean(contest.scores[name] or [0]))


def standing(service: Service, job: Job) -> list[str]:
    """A line for each benchmark, to show while the job goes."""
    lines = []
    for contest in contests_of(service, job):
        left = by_score(contest, contest.race.contenders) if contest.race else contest.names[::-1]
        said = f"{contest.entry['benchmark']}, after {count(contest.seen, 'question')}"
        if found := len(left) > 1 and gap(contest, left[1], left[0]):
            said += f": against {left[1]}, {left[0]} is {conclusion.gap(found)}"
        lines.append(said + (f"; still in: {first_few(left, 8)}" if contest.race else ""))
    return lines
