"""The result of a race: the winner or those still in, and who was dropped when."""

from contextlib import suppress
from statistics import fmean

from typing_extensions import TypedDict

from arena.decisions import conclusion, progress
from arena.decisions.contest import Contest
from arena.decisions.pairing import line_up
from arena.errors import InputError
from arena.findings.document import Cell, Chart, Finding, Point, Table, covering, run_link
from arena.findings.phrases import figure
from arena.runs import queries
from arena.service import Service
from arena.store.jobs import ACTIVE, Job
from arena.wording import count, dollars
from arena_benchmarks.errors import first_few
from arena_benchmarks.records import Interval
from arena_benchmarks.stats.sequential import Race, mean_sequence


class Runner(TypedDict):
    """Each score is of that model's own `n` questions, the first of the drawn order."""

    id: str
    model: str
    score: float | None
    interval: Interval
    n: int
    dropped_by: str | None
    usd_per_question: float | None


class RaceResult(progress.Saving):
    winner: str | None
    contenders: list[str]  # not dropped, the highest score first
    good_enough: list[str]  # surely within the margin of the best
    cheapest_good_enough: str | None
    questions_asked: dict[str, int]
    models: list[Runner]


def race(service: Service, job: Job, contest: Contest, field: Race) -> Finding[RaceResult]:
    order = [*progress.by_score(contest, field.contenders), *reversed(field.dropped)]
    figures = RaceResult(
        **progress.saving(service, job, [contest]),
        winner=field.winner,
        contenders=order[: len(field.contenders)],
        good_enough=field.good_enough,
        cheapest_good_enough=contest.cheapest_good_enough,
        questions_asked={name: contest.asked[name] for name in contest.names},
        models=[_runner(contest, field, name) for name in order],
    )
    reversals, cautions = [], []
    with suppress(InputError):  # no question is counted yet, or a run was deleted since
        if job.status not in ACTIVE:
            lineup = line_up(
                service, [queries.get_run(service, one) for one in contest.entry["runs"].values()]
            )
            reversals, cautions = conclusion.overtaking(lineup), conclusion.cautions(service, lineup)
    doubt = f"; {conclusion.REVERSIBLE}" * bool(reversals)
    doubt += progress.left_out_clause(contest)
    asked = f"{contest.asked.total():,} of {len(order) * contest.entry['questions']:,} answers"
    return Finding(
        "race",
        job.title,
        f"{_answer(figures, field.n)}{doubt}. {progress.saved_words(figures, asked)}",
        figures,
        [_chart(figures), _table(figures)],
        [*reversals, *progress.left_out_warnings(contest), *cautions],
        covers=covering(margin=f"{contest.margin:g}" if contest.margin else None),
    )


def _runner(contest: Contest, field: Race, name: str) -> Runner:
    scores, usd = contest.scores[name], contest.model_usd[name]
    return Runner(
        id=contest.entry["runs"][name],
        model=name,
        score=fmean(scores) if scores else None,
        interval=mean_sequence(scores, contest.scale),
        n=len(scores),
        dropped_by=field.dropped[name].by if name in field.dropped else None,
        usd_per_question=usd / len(scores) if scores and usd is not None else None,
    )


def _answer(found: RaceResult, n: int) -> str:
    if found["winner"]:
        return f"{found['winner']} is the best of {len(found['models'])}"
    within = f"surely within {found['margin']:g} point{'s' * (found['margin'] != 1)} of the best"
    left = first_few(found["contenders"], 8)
    if found["cheapest_good_enough"]:
        return f"{found['cheapest_good_enough']} is the cheapest that is {within}, which is one of {left}"
    if found["good_enough"]:
        return (
            f"The best is one of {left}; {within}, at an unknown price: {first_few(found['good_enough'], 8)}"
        )
    return f"No winner is known yet: {count(n, 'question')} cannot part {left}"


def _chart(found: RaceResult) -> Chart:
    points = [
        Point(one["model"], one["score"], x_interval=one["interval"], marked=not one["dropped_by"])
        for one in found["models"]
        if one["score"] is not None
    ]
    return Chart("Scores so far", points, "Score, with its 95% interval", marked="not dropped")


def _table(found: RaceResult) -> Table:
    def state(one: Runner) -> str:
        if one["dropped_by"]:
            return f"dropped, behind {one['dropped_by']}"
        return (
            "winner" if found["winner"] else "good enough" if one["model"] in found["good_enough"] else "in"
        )

    rows: list[list[str | Cell]] = [
        [
            Cell(one["model"], run_link(one["id"])),
            state(one),
            figure(one["score"], one["interval"]),
            f"{one['n']:,}",
            dollars(one["usd_per_question"]),
        ]
        for one in found["models"]
    ]
    note = "The chance of dropping the best is at most 5%. Models are compared on the same questions."
    return Table(
        "The race", ["Model", "State", "Score (95% interval)", "Questions", "Per question"], rows, note
    )
