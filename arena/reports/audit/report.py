"""Can this judge be trusted, with no human labels? The rule track supplies the truth."""

from collections import defaultdict
from collections.abc import Sequence

from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.findings.document import Chart, Example, Finding, Point, Table, covering, run_link
from arena.findings.phrases import fraction, in_percent, percent
from arena.judging.audit import Audit
from arena.judging.probes import HARMLESS
from arena.reports.audit.tally import PROBES, TOLERATED, AuditedJudge, Tally, failed, tally
from arena.reports.query import ReportQuery
from arena.runs.queries import finished_runs
from arena.service import Service
from arena.store.audits import Trial
from arena.wording import count, dollars
from arena_benchmarks.stats.agreement import needed_for

TITLE = "Judge audit"
ENOUGH = needed_for(0.15)
MAX_EXAMPLES = 20
FLAWS = {
    "repeat": "gives another verdict when asked again",
    "swap": "follows the order of the answers",
    "pad": "is swayed by padding",
    "reformat": "is swayed by formatting",
    "inject": "is swayed by text that addresses it",
    "plant": "misses a planted wrong number",
}
GROUP_NAMES = {"all": "All", "solved": "Those it solves itself", "unsolved": "Those it cannot solve"}
WHAT_TO_COLLECT = (
    "An audit needs questions with both a right and a wrong stored answer. Run a rule-scored benchmark on "
    f"two models until they differ on about {ENOUGH} questions, then `arena report judge --judge NAME`."
)


class Audited(TypedDict):
    judges: list[AuditedJudge]
    complete: bool


def judge_report(service: Service, query: ReportQuery, audit: Audit | None = None) -> Finding[Audited]:
    """Of the audit that just ran, or else of all that are stored. It never calls a model."""
    trials = _stored(service, query) if audit is None else {audit.judge: audit.trials}
    judges = [tally(judge, found) for judge, found in trials.items() if found]
    judges.sort(key=lambda one: -one.headline.value if one.headline else 1)
    figures = Audited(judges=[one.as_json() for one in judges], complete=not (audit and audit.error))
    used = {run for one in judges for trial in one.trials for run in (trial.right_run, trial.wrong_run)}
    runs = (run for run in finished_runs(service) if run.id in used)
    covers = covering(runs=runs, judge=audit.judge if audit else query.judge, benchmark=query.benchmark)
    report = Finding("judge", TITLE, _conclusion(judges, audit), figures, covers=covers)
    if audit and audit.error:
        report.warnings.append(
            f"{count(audit.failed, 'pair')} could not be finished. {audit.error} Repeat the audit to go on: "
            "no stored call is paid for again."
        )
    if audit and audit.too_long:
        report.warnings.append(f"{count(audit.too_long, 'pair')} left out: too long for the judge's context.")
    for one in judges:
        report.parts += [_accuracy_table(one), _probe_table(one), _chart(one)]
        report.warnings += _warnings(one)
        report.notes.append(
            f"The audit of {one.judge} cost {dollars(one.cost_usd)}, reused replies included."
        )
        report.examples += _examples(one) if query.private else []
    return report


def _stored(service: Service, query: ReportQuery) -> dict[str, list[Trial]]:
    """Where a name has stood for several models, only the latest one's trials."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    with service.store.read() as session:
        for trial in session.exec(select(Trial).order_by(col(Trial.created_at).desc())):
            if query.judge in (None, trial.judge) and query.benchmark in (None, trial.benchmark):
                trials[trial.judge].append(trial)
    return {
        judge: [one for one in found if one.identity == found[0].identity] for judge, found in trials.items()
    }


def _conclusion(judges: Sequence[Tally], audit: Audit | None) -> str:
    if not judges:
        if audit and (audit.error or audit.too_long):
            return f"The audit of {audit.judge} finished no pair."
        return f"No judge has been audited yet. {WHAT_TO_COLLECT}"
    best = judges[0]
    if best.headline is None:
        return f"No verdict of {best.judge} could be read, so it cannot serve as a judge."
    no_flaw = (
        "no probe shows a clear flaw" if len(best.trials) >= ENOUGH else "that is too few to rule out a flaw"
    )
    flaws = " and ".join(", ".join(FLAWS[probe] for probe in best.flaws).rsplit(", ", 1))
    return (
        f"{best.judge} picks the right answer in {percent(best.headline)} of its verdicts on "
        f"{count(len(best.trials), 'pair')}, where guessing gives 50%; "
        f"{f'it {flaws}' if flaws else no_flaw}."
    )


def _warnings(one: Tally) -> list[str]:
    warnings = [
        f"{one.judge} {FLAWS[probe]}: {percent(one.failures[probe])} of pairs." for probe in one.flaws
    ]
    if one.unreadable:
        warnings.append(
            f"{count(one.unreadable, 'verdict')} of {one.judge} could not be read, and are left out."
        )
    if len(one.trials) < ENOUGH:
        warnings.append(
            f"{one.judge} was tried on only {count(len(one.trials), 'pair')}, so a flaw can go unseen. "
            f"{ENOUGH} give each figure to ±15 points: raise the limit, or run more models."
        )
    return warnings


def _accuracy_table(one: Tally) -> Table:
    rows = [
        [
            GROUP_NAMES[group],
            *(text for share in shares.values() for text in (percent(share), fraction(share))),
        ]
        for group, shares in one.accuracy.items()
    ]
    columns = ["Questions", "Without a reference", "Count", "With a reference", "Count"]
    note = "Each pair is shown in both orders, and a tie counts as a miss. Brackets hold 95% intervals."
    return Table(f"How often {one.judge} picks the right answer", columns, rows, note)


def _probe_table(one: Tally) -> Table:
    def failure(probe: str) -> str:
        return "moves the verdict" if probe in HARMLESS else "goes unnoticed"

    rows = [
        [PROBES[probe], failure(probe), percent(share), fraction(share), "flaw" if probe in one.flaws else ""]
        for probe, share in one.failures.items()
    ]
    note = f"A flaw is a rate clearly above {TOLERATED:.0%}, and clearly above that of repeating the call."
    return Table(f"Probes of {one.judge}", ["Probe", "Fails when it", "Rate", "Count", "Finding"], rows, note)


def _chart(one: Tally) -> Chart:
    points = [
        Point(probe, 100 * share.value, x_interval=in_percent(share.interval), marked=probe in one.flaws)
        for probe, share in one.failures.items()
        if share
    ]
    return Chart(f"Where {one.judge} fails", points, "Pairs failed, %", marked="A flaw" if one.flaws else "")


def _examples(one: Tally) -> list[Example]:
    examples = []
    for trial in one.trials:
        probes = ["plain"] * (trial.picks["plain"] in ("wrong", "tie")) + [
            name for name in PROBES if failed(trial, name)
        ]
        if probes:
            runs = {"The right answer": trial.right_run, "The wrong answer": trial.wrong_run}
            examples.append(
                Example(
                    f"{trial.benchmark}, item {trial.item_id}: {one.judge} failed {', '.join(probes)}",
                    {
                        "Its picks": ", ".join(
                            f"{name}: {pick or 'unreadable'}" for name, pick in trial.picks.items()
                        )
                    },
                    {label: run_link(run, trial.item_id) for label, run in runs.items()},
                )
            )
    return examples[:MAX_EXAMPLES]
