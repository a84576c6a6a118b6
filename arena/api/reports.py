"""The reports. Each gives its `conclusion`, `warnings` and `examples`, beside its own figures."""

from collections.abc import Mapping, Sequence
from os import fspath
from typing import Any, Literal, cast

from arena.api.options import File, RunName, id_of, path_of
from arena.contamination.order import OrderFigures, OrderRequest, order_finding, plan_order_test
from arena.contamination.overlap import Overlap, overlap_report
from arena.contamination.questions import load_questions
from arena.errors import ModelError
from arena.findings.document import FindingJson
from arena.job_kinds import try_judge
from arena.jobs.follow import do_jobs
from arena.reports.agreement.report import JudgesAgainstPeople
from arena.reports.audit.report import Audited
from arena.reports.build import build_report
from arena.reports.cascade.report import Cascades
from arena.reports.correlation.report import Correlations, correlation_report
from arena.reports.correlation.score_table import read_score_table
from arena.reports.cost.report import Costs
from arena.reports.history import History
from arena.reports.panorama import Panorama
from arena.reports.query import USUAL_ITEMS, ReportQuery
from arena.reports.soundness import Soundness
from arena.reports.stand_in import StandIns
from arena.reports.study.report import StudyFigures, study_report
from arena.service import Service

Aliases = Mapping[str, str] | None  # another name for a model: the name to join on


class AgreementReport(FindingJson, JudgesAgainstPeople): ...


class JudgeReport(FindingJson, Audited): ...


class StandInReport(FindingJson, StandIns): ...


class CorrelationReport(FindingJson, Correlations): ...


class CostReport(FindingJson, Costs): ...


class CascadeReport(FindingJson, Cascades): ...


class PanoramaReport(FindingJson, Panorama): ...


class SoundnessReport(FindingJson, Soundness): ...


class HistoryReport(FindingJson, History): ...


class StudyReport(FindingJson, StudyFigures): ...


class OverlapReport(FindingJson, Overlap): ...


class OrderReport(FindingJson, OrderFigures): ...


def agreement(
    pool: str | None = None,
    *,
    judge: str | None = None,
    voters: str | None = None,
    turn: int | None = None,
    category: str | None = None,
    holdout: float | None = None,
    target: float | None = None,
    kind: str | None = None,
    offset: int = 0,
    limit: int = USUAL_ITEMS,
) -> AgreementReport:
    """Judges against people. `kind`, `offset` and `limit` choose among the items on which they differ."""
    votes = {"pool": pool, "judge": judge, "voters": voters, "turn": turn, "category": category}
    listed = {"kind": kind, "offset": offset, "limit": limit}
    return cast(AgreementReport, _stored("agreement", holdout=holdout, target=target, **votes, **listed))


def report_judge(
    judge: str | None = None,
    *,
    benchmark: str | None = None,
    against: Literal["official"] | None = None,
    limit: int | None = None,
    budget: float | None = None,
    batch: bool = False,
    stored: bool = False,
) -> JudgeReport | StandInReport:
    """Audit a judge, or try it `against` a benchmark's official one. This calls it, unless `stored`."""
    query = ReportQuery(judge=judge, benchmark=benchmark, against=against, private=True)
    with Service() as service:
        found = (
            build_report(service, "judge", query)
            if stored
            else try_judge(service, query, True, limit=limit, budget=budget, batch=batch)
        )
    return cast(JudgeReport | StandInReport, found.as_json())


def report_correlation(
    pool: str | None = None,
    *,
    scores: File | None = None,
    reference: str | None = None,
    top: int | None = None,
    complete_rows: bool = False,
    benchmark: str | None = None,
    only_runs: Sequence[RunName] = (),
    aliases: Aliases = None,
) -> CorrelationReport:
    """How well each benchmark, or each column of the table `scores`, orders the models as people do."""
    query = ReportQuery(
        pool=pool,
        reference=reference,
        top=top,
        complete_rows=complete_rows,
        benchmark=benchmark,
        only_runs=_ids(only_runs),
        aliases=aliases or {},
        private=True,
    )
    with Service() as service:
        table, name = (read_score_table(path_of(scores)), path_of(scores).name) if scores else (None, "")
        return cast(CorrelationReport, correlation_report(service, query, table, name).as_json())


def report_cost(
    pool: str | None = None,
    *,
    margin: float | None = None,
    runs: Sequence[RunName] = (),
    only_runs: Sequence[RunName] = (),
    aliases: Aliases = None,
) -> CostReport:
    """Money spent, and the cheapest model that is within `margin` points of the best."""
    chosen = {"runs": _ids(runs), "only_runs": _ids(only_runs)}
    return cast(CostReport, _stored("cost", pool=pool, margin=margin, aliases=aliases or {}, **chosen))


def report_cascade(
    benchmark: str | None = None,
    *,
    then: str | None = None,
    margin: float | None = None,
    only_runs: Sequence[RunName] = (),
) -> CascadeReport:
    """The cheap-first cascade that keeps the quality of the strong model `then` for less."""
    found = _stored("cascade", benchmark=benchmark, then=then, margin=margin, only_runs=_ids(only_runs))
    return cast(CascadeReport, found)


def report_panorama(
    pool: str | None = None,
    *,
    runs: Sequence[RunName] = (),
    only_runs: Sequence[RunName] = (),
    aliases: Aliases = None,
) -> PanoramaReport:
    """Every model, across the arena and every benchmark."""
    chosen = {"runs": _ids(runs), "only_runs": _ids(only_runs)}
    return cast(PanoramaReport, _stored("panorama", pool=pool, aliases=aliases or {}, **chosen))


def report_soundness(benchmark: str | None = None) -> SoundnessReport:
    """Suspected label errors, and saturation."""
    return cast(SoundnessReport, _stored("soundness", benchmark=benchmark))


def report_history(
    model: str | None = None, *, benchmark: str | None = None, only_runs: Sequence[RunName] = ()
) -> HistoryReport:
    """A model's `runs` over its revisions, oldest first, each with its `change` and whether that is real."""
    return cast(
        HistoryReport, _stored("history", model=model, benchmark=benchmark, only_runs=_ids(only_runs))
    )


def report_study(name: str) -> StudyReport:
    """Who won a study, and how far its raters agree."""
    with Service() as service:
        return cast(StudyReport, study_report(service, name).as_json())


def report_overlap(
    benchmark: File, corpus: File, *, settings: Mapping[str, str] | None = None
) -> OverlapReport:
    """The questions of a benchmark that occur in a training corpus, and its runs' scores without them."""
    with Service() as service:
        questions = load_questions(service, fspath(benchmark), settings or {})
        return cast(
            OverlapReport, overlap_report(service, questions, path_of(corpus), lambda _: None).as_json()
        )


def report_order(
    benchmark: File, model: str, *, settings: Mapping[str, str] | None = None, budget: float | None = None
) -> OrderReport:
    """Whether a model knows the order of a benchmark's questions. This calls it."""
    request = OrderRequest.of(benchmark=fspath(benchmark), model=model, settings=settings, budget=budget)
    with Service() as service:
        (job,) = do_jobs(service, [plan_order_test(service, request, local=True)], budget)
        if job.status != "done":
            raise ModelError(f"Job {job.id} is {job.status}. {job.error or ''}")
        return cast(OrderReport, order_finding(service, job).as_json())


def _ids(runs: Sequence[RunName]) -> list[str]:
    return list(map(id_of, runs))


def _stored(name: str, **query: Any) -> FindingJson:
    with Service() as service:
        return build_report(service, name, ReportQuery(private=True, **query)).as_json()
