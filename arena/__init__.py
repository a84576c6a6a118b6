"""Arena's public Python API. Each name is imported on first use; everything else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.api.asking import check as check
    from arena.api.asking import estimate as estimate
    from arena.api.asking import import_answers as import_answers
    from arena.api.asking import import_judgments as import_judgments
    from arena.api.asking import rescore as rescore
    from arena.api.asking import run as run
    from arena.api.operating import backup as backup
    from arena.api.operating import copy_database as copy_database
    from arena.api.operating import create_key as create_key
    from arena.api.operating import list_keys as list_keys
    from arena.api.operating import list_models as list_models
    from arena.api.operating import restore as restore
    from arena.api.operating import revoke_key as revoke_key
    from arena.api.reports import agreement as agreement
    from arena.api.reports import report_cascade as report_cascade
    from arena.api.reports import report_correlation as report_correlation
    from arena.api.reports import report_cost as report_cost
    from arena.api.reports import report_history as report_history
    from arena.api.reports import report_judge as report_judge
    from arena.api.reports import report_order as report_order
    from arena.api.reports import report_overlap as report_overlap
    from arena.api.reports import report_panorama as report_panorama
    from arena.api.reports import report_soundness as report_soundness
    from arena.api.reports import report_study as report_study
    from arena.api.runs import cancel as cancel
    from arena.api.runs import compare as compare
    from arena.api.runs import delete as delete
    from arena.api.runs import export_results as export_results
    from arena.api.runs import export_run as export_run
    from arena.api.runs import get_run as get_run
    from arena.api.runs import import_run as import_run
    from arena.api.runs import items as items
    from arena.api.runs import list_jobs as list_jobs
    from arena.api.runs import list_runs as list_runs
    from arena.api.runs import resume as resume
    from arena.api.runs import tag as tag
    from arena.api.studies import close_study as close_study
    from arena.api.studies import create_study as create_study
    from arena.api.studies import delete_study as delete_study
    from arena.api.studies import invite_raters as invite_raters
    from arena.api.studies import list_studies as list_studies
    from arena.api.studies import open_study as open_study
    from arena.api.studies import revoke_rater as revoke_rater
    from arena.api.studies import study_status as study_status
    from arena.api.votes import clean as clean
    from arena.api.votes import delete_voter as delete_voter
    from arena.api.votes import export_votes as export_votes
    from arena.api.votes import import_votes as import_votes
    from arena.api.votes import judge_pool as judge_pool
    from arena.api.votes import leaderboard as leaderboard
    from arena.api.votes import load_demo as load_demo
    from arena.doctor import examine as examine
    from arena.errors import InputError as InputError
    from arena.errors import ModelError as ModelError
    from arena.errors import StoreUnavailable as StoreUnavailable
    from arena.judging.verdicts import judge_pairwise as judge_pairwise
    from arena.judging.verdicts import judge_single as judge_single
    from arena.runs.catalogue import list_benchmarks as list_benchmarks
    from arena.runs.planning.logs import import_log as import_log
    from arena.votes.label_import import import_labels as import_labels
    from arena.votes.rating import rate as rate
    from arena_benchmarks.base import Benchmark as Benchmark
    from arena_benchmarks.data import DataFile as DataFile
    from arena_benchmarks.records import Attempt as Attempt
    from arena_benchmarks.records import Grade as Grade
    from arena_benchmarks.records import Item as Item
    from arena_benchmarks.records import Setting as Setting
    from arena_judges.chat import Sampling as Sampling
    from arena_judges.rules.math import check as _check_math
    from arena_judges.rules.verdict import Verdict as Verdict

    check_math = _check_math

_MODULES = {
    "arena.api.asking": "check estimate import_answers import_judgments rescore run",
    "arena.api.operating": "backup copy_database create_key list_keys list_models restore revoke_key",
    "arena.api.reports": "agreement report_cascade report_correlation report_cost report_history "
    "report_judge report_order report_overlap report_panorama report_soundness report_study",
    "arena.api.runs": "cancel compare delete export_results export_run get_run import_run items "
    "list_jobs list_runs resume tag",
    "arena.api.studies": "close_study create_study delete_study invite_raters list_studies open_study "
    "revoke_rater study_status",
    "arena.api.votes": "clean delete_voter export_votes import_votes judge_pool leaderboard load_demo",
    "arena.doctor": "examine",
    "arena.errors": "InputError ModelError StoreUnavailable",
    "arena.judging.verdicts": "judge_pairwise judge_single",
    "arena.runs.catalogue": "list_benchmarks",
    "arena.runs.planning.logs": "import_log",
    "arena.votes.label_import": "import_labels",
    "arena.votes.rating": "rate",
    "arena_benchmarks.base": "Benchmark",
    "arena_benchmarks.data": "DataFile",
    "arena_benchmarks.records": "Attempt Grade Item Setting",
    "arena_judges.chat": "Sampling",
    "arena_judges.rules.math": "check_math",
    "arena_judges.rules.verdict": "Verdict",
}
_EXPORTS = {name: module for module, names in _MODULES.items() for name in names.split()}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), "check" if name == "check_math" else name)


def __dir__() -> list[str]:
    return __all__
