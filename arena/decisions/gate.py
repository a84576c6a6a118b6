"""The decision between two models that were asked until it was known, on one benchmark or on a suite."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from sqlalchemy import exists, select
from sqlmodel import col
from typing_extensions import TypedDict

from arena.decisions import conclusion, progress
from arena.decisions.compare import rounded_up
from arena.decisions.contest import Contest
from arena.decisions.pairing import Lineup, line_up
from arena.decisions.side_by_side import Difference, differences
from arena.errors import InputError
from arena.findings.document import Cell, Chart, Finding, Part, Point, Table, covering, run_link
from arena.runs import protocol, queries
from arena.service import Service
from arena.store.calls import Call
from arena.store.jobs import ACTIVE, Job
from arena.wording import count, interval, number, shorten
from arena_benchmarks.errors import first_few
from arena_benchmarks.stats.paired import Decision, decide
from arena_judges.chat import known_sum

MAX_ROWS = 10  # of each benchmark's questions that broke


class Check(TypedDict):
    """B against A on one benchmark. The figures are null until a question has been counted."""

    benchmark: str
    a: str
    b: str
    run_a: str
    run_b: str
    decision: Decision
    conclusion: str
    score_a: float | None
    score_b: float | None
    difference: float | None
    interval: list[float]
    n: int
    questions: int
    left_out: int
    only_a: int  # questions where A did better
    only_b: int
    looks: list[progress.Look]
    broke: list[Difference]  # of those, the widest gaps


class Gate(progress.Saving):
    decision: Decision
    checks: list[Check]
    questions_asked: int


def gate(service: Service, job: Job, contests: Sequence[Contest]) -> Finding[Gate]:
    warnings: list[str] = []
    checks = [_check(service, job, contest, warnings) for contest in contests]
    asked, size = sum(one.seen for one in contests), sum(one.entry["questions"] for one in contests)
    figures = Gate(
        **progress.saving(service, job, contests),
        decision=_overall([check["decision"] for check in checks]),
        checks=checks,
        questions_asked=asked,
    )
    answer = checks[0]["conclusion"] if len(checks) == 1 else _of_suite(figures)
    narrowing = _narrowing(checks[0], figures["margin"]) if len(checks) == 1 else []
    parts = [*narrowing[:1], _table(checks), *narrowing[1:]]
    notes = [f"{check['benchmark']}: {check['conclusion']}" for check in checks if len(checks) > 1]
    return Finding(
        "check" if job.settings["is_check"] else "decision",
        job.title,
        f"{answer} {progress.saved_words(figures, f'{asked:,} of {size:,} questions')}",
        figures,
        [*parts, *map(_broke, checks)],
        list(dict.fromkeys(warnings)),
        notes,
        covers=covering(margin=f"{figures['margin']:g}" if figures["margin"] else None),
    )


def _overall(decisions: Sequence[Decision]) -> Decision:
    """A suite is as good as its worst."""
    order: list[Decision] = ["worse", "undecided", "not_worse", "better"]
    return min(decisions, key=order.index)


def _check(service: Service, job: Job, contest: Contest, warnings: list[str]) -> Check:
    (a, b), entry, margin = contest.names, contest.entry, contest.margin
    found = progress.gap(contest, a, b)
    decision = decide(found.interval, margin) if found else "undecided"
    clauses = [f"Nothing is known yet of {b} against {a}"]
    broke: list[Difference] = []
    warnings += [*entry["warnings"], *progress.left_out_warnings(contest)]
    if found:
        price = "" if entry["stored"] else conclusion.price(contest.model_usd[a], contest.model_usd[b])
        clauses = [conclusion.answer(found, a, b, margin) + price]
        lineup = None if job.status in ACTIVE else _lineup(service, contest)
        reversals = conclusion.reversals(lineup, found, margin) if lineup else []
        if reversals:
            clauses.append(conclusion.REVERSIBLE)
        elif decision == "undecided":
            more, paid = rounded_up(found.more_needed(margin)), known_sum(list(contest.usd.values()))
            usd = paid / contest.seen * more if more and paid is not None else None
            clauses.append(conclusion.to_settle(more, usd, margin))
        if lineup:
            broke = differences(service, lineup, only="a")
            warnings += [*_same_replies(service, lineup), *reversals, *conclusion.cautions(service, lineup)]
    return Check(
        benchmark=entry["benchmark"],
        a=a,
        b=b,
        run_a=entry["runs"][a],
        run_b=entry["runs"][b],
        decision=decision,
        conclusion="; ".join(clauses) + progress.left_out_clause(contest) + ".",
        score_a=fmean(contest.scores[a]) if found else None,
        score_b=fmean(contest.scores[b]) if found else None,
        difference=found.difference if found else None,
        interval=list(found.interval if found else contest.pair.interval),
        n=found.n if found else 0,
        questions=entry["questions"],
        left_out=contest.left_out,
        only_a=found.only_a if found else 0,
        only_b=found.only_b if found else 0,
        looks=progress.looks(contest, a, b),
        broke=broke,
    )


def _lineup(service: Service, contest: Contest) -> Lineup | None:
    with suppress(InputError):  # a run was deleted since, and the decision stands without its replies
        runs = [queries.get_run(service, run_id) for run_id in contest.entry["runs"].values()]
        lineup = line_up(service, runs, queries.benchmark_of(runs[1]).rule or None)
        return replace(lineup, alpha=contest.alpha)
    return None


def _same_replies(service: Service, lineup: Lineup) -> list[str]:
    """A model that changed behind its name would pass, on the very replies of its baseline."""
    a, b = (side.run for side in lineup.chosen)
    if (a.model, a.version) != (b.model, b.version) or set(protocol.differing(a, b)) & {*protocol.GENERATION}:
        return []
    with service.store.read() as session:
        was_asked = session.scalar(select(exists().where(col(Call.run_id) == b.id)))
    return [
        f"{b.model} was not asked: it has the version of run {a.id}, so its stored replies were reused. "
        "If the model has changed, pass --revision or --fresh."
    ] * (not was_asked)


def _of_suite(found: Gate) -> str:
    checks, margin = found["checks"], found["margin"]
    b, by = checks[0]["b"].partition(" (run ")[0], f" by more than {margin:g} point{'s' * (margin != 1)}"
    named = first_few([check["benchmark"] for check in checks if check["decision"] == found["decision"]])
    return {
        "better": f"{b} is better than its baseline on all {len(checks)} benchmarks.",
        "not_worse": f"{b} is not worse than its baseline{by} on any of {len(checks)} benchmarks.",
        "worse": f"{b} is worse than its baseline{by * bool(margin)} on {named}.",
        "undecided": f"Not known yet whether {b} is as good as its baseline on {named}.",
    }[found["decision"]]


def _table(checks: Sequence[Check]) -> Table:
    rows: list[list[str | Cell]] = [
        [
            check["benchmark"],
            check["decision"].replace("_", " "),
            Cell(number(check["score_a"]), run_link(check["run_a"])),
            Cell(number(check["score_b"]), run_link(check["run_b"])),
            "–" if check["difference"] is None else f"{check['difference']:+.1f}",
            interval(check["interval"]),
            f"{check['n']:,} of {check['questions']:,}",
        ]
        for check in checks
    ]
    held = "The interval holds" if len(checks) == 1 else f"All {len(checks)} intervals hold together"
    note = f"{held} 95% of the time, wherever the asking stops."
    if any(check["n"] + check["left_out"] < check["questions"] for check in checks):
        note += " The gap itself flatters the side that won."
    columns = ["Benchmark", "Decision", "A", "B", "B − A", "95% interval", "Questions"]
    return Table(f"A is {checks[0]['a']}, B is {checks[0]['b']}", columns, rows, note)


def _narrowing(check: Check, margin: float) -> list[Part]:
    looks, title = check["looks"], "The interval as it narrowed"
    points = [
        Point(count(one["n"], "question"), one["difference"], x_interval=one["interval"]) for one in looks
    ]
    rows = [[f"{one['n']:,}", f"{one['difference']:+.1f}", interval(one["interval"])] for one in looks]
    return [
        Chart(title, points, "B − A, with its 95% interval", guides=sorted({0, -margin})),
        Table(title, ["Questions", "B − A", "95% interval"], rows),
    ]


def _broke(check: Check) -> Table:
    rows: list[list[str | Cell]] = [
        [
            Cell(item["id"], run_link(check["run_b"], item["id"])),
            shorten(item["question"], 40),
            shorten(item["answer"], 16),
            f"{number(item['score_a'])}: {shorten(item['extracted_a'] or item['response_a'], 24)}",
            f"{number(item['score_b'])}: {shorten(item['extracted_b'] or item['response_b'], 24)}",
        ]
        for item in check["broke"][:MAX_ROWS]
    ]
    title = f"Where B did worse on {check['benchmark']} ({len(rows)} of {check['only_a']:,})"
    return Table(title, ["Id", "Question", "Expected", "A", "B"], rows)
