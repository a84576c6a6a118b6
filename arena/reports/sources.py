"""Where the reports' columns come from: a pool's ratings, and one run of each model on each benchmark."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from arena.errors import InputError, NotFound
from arena.ratings.board import Board
from arena.reports.columns import Column, Score
from arena.reports.memo import remembered
from arena.reports.names import Names
from arena.reports.query import ReportQuery
from arena.runs import protocol
from arena.runs.queries import finished_runs, get_run, version_of
from arena.runs.views import Counts, tally
from arena.service import Service
from arena.store.runs import Run
from arena.store.votes import LIVE_POOL
from arena.votes.boards import TRY_THE_DEMO, BoardQuery, board
from arena.votes.counts import pools
from arena.votes.labels import holds_labels
from arena_benchmarks.errors import first_few, unknown


def aliases_of(service: Service, query: ReportQuery) -> dict[str, str]:
    return Names(service, query).aliases()


def choose_pool(service: Service, asked: str | None, *, to_rate: bool = False) -> tuple[str, list[str]]:
    """The pool, and a warning that names the others where it has no human votes."""
    name, known = asked or LIVE_POOL, {pool.name: pool.votes for pool in pools(service)}
    if name not in known and name != LIVE_POOL:
        raise NotFound(f"{unknown('pool', name, {*known, LIVE_POOL})} {TRY_THE_DEMO}")
    if known.get(name):
        return name, []
    others = [
        other for other, votes in known.items() if votes and not (to_rate and holds_labels(service, other))
    ]
    if not others:
        return name, []
    return name, [
        f"The pool {name} has no human votes. Choose one that has, with --pool: {first_few(others, 20)}."
    ]


def arena_column(service: Service, query: ReportQuery) -> tuple[Column, Board]:
    pool, warnings = choose_pool(service, query.pool, to_rate=True)
    rated = board(service, BoardQuery(pool=pool))
    rows = rated.view()["models"]
    scores = {
        row["model"]: Score(row["rating"], (row["interval"][0], row["interval"][1]), row["votes"])
        for row in rows
    }
    warnings += [f"Arena ratings: {warning}" for warning in rated.warnings if scores]
    names = Names(service, query)
    if assumed := list(filter(names.assumed, scores)):
        warnings.append(f"The votes record no version of {first_few(assumed)}, so they count for the newest.")
    return Column(f"Arena ({pool})", scores, warnings).aliased(names.aliases()), rated


def runs_in_scope(service: Service, query: ReportQuery) -> list[Run]:
    """The runs that have ended, newest first, or those of them that the reader chose."""
    only = {run.id for run in _complete(service, query.only_runs)}
    return [run for run in finished_runs(service) if not only or run.id in only]


def _complete(service: Service, run_ids: Sequence[str]) -> list[Run]:
    runs = [get_run(service, run_id) for run_id in run_ids]
    for run in runs:
        if run.status != "done" or run.score is None:
            raise InputError(f"Run {run.id} is {run.status}, and only a complete run with a score can count.")
    return runs


def run_columns(service: Service, query: ReportQuery) -> list[Column]:
    """By benchmark. A column is empty where no run of its benchmark is complete."""
    runs: dict[str, list[Run]] = defaultdict(list)
    names = Names(service, query)
    for run in sorted(runs_in_scope(service, query), key=lambda run: -names.recency(version_of(run))):
        runs[run.benchmark].append(run)
    for run in _complete(service, query.runs):
        runs[run.benchmark].insert(0, run)
    return [_column(service, name, runs[name], names, query) for name in sorted(runs)]


def _column(service: Service, name: str, runs: Sequence[Run], names: Names, query: ReportQuery) -> Column:
    """Each model's newest run under the protocol that most of them share, or failing that its newest.

    `runs` come newest version first. An older version has a row too if it has votes, or a run was chosen.
    """
    complete: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.status == "done" and run.summary and run.summary["headline"]["score"] is not None:
            complete[names.model(run.model)].append(run)
    lacking = {run.model: run.status for run in runs[::-1] if names.model(run.model) not in complete}
    warnings = [
        f"{model} is left out of {name}: its run {'scored nothing' if status == 'done' else f'is {status}'}."
        for model, status in lacking.items()
    ]
    if not complete:
        return Column(name, {}, warnings)
    usual = runs[0] if runs[0].id in query.runs else _usual_protocol(complete)
    scores, passed_over = {}, defaultdict(list)
    for own in _rows(complete, names, [*query.runs, *query.only_runs]):
        run = next((run for run in own if not _departs(run, usual)), own[0])
        if (model := names.of(version_of(run))) in scores:
            continue
        mismatch = protocol.mismatch_warnings([usual, run])
        if _metric(run) != _metric(usual):
            warnings.append(f"{model} is left out of {name}: it has {_metric(run)}, not {_metric(usual)}.")
            warnings += mismatch
            continue
        off_protocol = _departs(run, usual)
        scores[model], notes = _score(service, run, off_protocol)
        warnings += ["† " * off_protocol + text for text in mismatch] + notes
        if run is not own[0]:
            passed_over["; ".join(protocol.differences(run, own[0]))].append(model)
    warnings += [
        f"On {name}, a newer run of {first_few(models)} is not used. It differs in: {differences}. "
        "Choose it with --run ID."
        for differences, models in passed_over.items()
    ]
    return Column(name, scores, warnings)


def _rows(complete: Mapping[str, list[Run]], names: Names, chosen: Sequence[str]) -> Iterator[list[Run]]:
    """For each row, the runs that could fill it."""
    for own in complete.values():
        yield own
        versions: dict[str, list[Run]] = defaultdict(list)
        for run in own:
            versions[names.of(version_of(run))].append(run)
        yield from (
            runs for label, runs in versions.items() if label in names.voted_on or runs[0].id in chosen
        )


def _departs(run: Run, usual: Run) -> bool:
    """No new run can mend what a provider leaves out, so that alone keeps no model out of a contest."""
    return bool(protocol.differences(usual, run, "dropped"))


def _usual_protocol(complete: Mapping[str, Sequence[Run]]) -> Run:
    def selection(run: Run) -> str:
        return str([run.options.get(name) for name in ("limit", "seed", "settings")])

    # Where the same selection gave other questions, the file was edited, and its latest form counts.
    oldest_first = sorted((run for own in complete.values() for run in own), key=lambda run: run.created_at)
    latest = {selection(run): run.set_id for run in oldest_first if run.source != "rescored"}

    def merit(run: Run) -> tuple[float, ...]:
        is_current = latest.get(selection(run)) == run.set_id
        sharing = sum(any(not _departs(other, run) for other in own) for own in complete.values())
        dropped = protocol.of_run(run).get("dropped", ())
        fidelity = -len(run.departures), -len(dropped), run.source != "rescored"
        # A full run counts before a trial on more models, so long as it has a rival.
        return is_current, sharing > 1, run.questions, sharing, *fidelity, run.created_at

    kinds = {str(protocol.of_run(run)): run for own in complete.values() for run in own[::-1]}
    return max(kinds.values(), key=merit)


def _metric(run: Run) -> str:
    return (run.summary or {})["metric"]


def _score(service: Service, run: Run, off_protocol: bool) -> tuple[Score, list[str]]:
    def work() -> tuple[Counts, dict[str, Any]]:
        with service.store.read() as session:
            return tally(session, run)

    counts, sums = remembered(service, "tally", [run], tuple[Counts, dict[str, Any]], work)
    headline = (run.summary or {})["headline"]
    value, bounds = headline["score"], headline.get("interval")
    interval = (bounds[0], bounds[1]) if bounds else None
    score = Score(
        value, interval, headline.get("n", 0), run, sums["model_usd"], sums["judge_usd"], off_protocol
    )
    if not counts["ungraded"]:
        return score, []
    graded = f"{counts['scored']:,} of {counts['total']:,}"
    return score, [f"On {run.benchmark}, {graded} answers of {run.model} were graded."]
