"""Arena's public Python API. Each name is imported on first use; everything else is internal."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arena.api import cancel as cancel
    from arena.api import close_study as close_study
    from arena.api import compare as compare
    from arena.api import create_study as create_study
    from arena.api import delete as delete
    from arena.api import export_run as export_run
    from arena.api import import_run as import_run
    from arena.api import invite_raters as invite_raters
    from arena.api import items as items
    from arena.api import list_jobs as list_jobs
    from arena.api import list_runs as list_runs
    from arena.api import open_study as open_study
    from arena.api import report_history as report_history
    from arena.api import report_study as report_study
    from arena.api import resume as resume
    from arena.api import revoke_rater as revoke_rater
    from arena.api import run as run
    from arena.api import study_status as study_status
    from arena.api import tag as tag
    from arena.decisions.ci import check as check
    from arena.errors import InputError as InputError
    from arena.errors import ModelError as ModelError
    from arena.errors import StoreUnavailable as StoreUnavailable
    from arena.judging.verdicts import judge_pairwise as judge_pairwise
    from arena.judging.verdicts import judge_single as judge_single
    from arena.reports.agreement.api import agreement as agreement
    from arena.reports.agreement.api import judge_pool as judge_pool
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
    from arena_judges.rules.math import check as check_math  # noqa: F401
    from arena_judges.rules.verdict import Verdict as Verdict

_EXPORTS = {
    "run": "arena.api:run",
    "compare": "arena.api:compare",
    "check": "arena.decisions.ci:check",
    "items": "arena.api:items",
    "list_runs": "arena.api:list_runs",
    "tag": "arena.api:tag",
    "delete": "arena.api:delete",
    "export_run": "arena.api:export_run",
    "import_run": "arena.api:import_run",
    "report_history": "arena.api:report_history",
    "list_jobs": "arena.api:list_jobs",
    "resume": "arena.api:resume",
    "cancel": "arena.api:cancel",
    "create_study": "arena.api:create_study",
    "invite_raters": "arena.api:invite_raters",
    "revoke_rater": "arena.api:revoke_rater",
    "study_status": "arena.api:study_status",
    "open_study": "arena.api:open_study",
    "close_study": "arena.api:close_study",
    "report_study": "arena.api:report_study",
    "import_log": "arena.runs.planning.logs:import_log",
    "rate": "arena.votes.rating:rate",
    "check_math": "arena_judges.rules.math:check",
    "judge_single": "arena.judging.verdicts:judge_single",
    "judge_pairwise": "arena.judging.verdicts:judge_pairwise",
    "import_labels": "arena.votes.label_import:import_labels",
    "judge_pool": "arena.reports.agreement.api:judge_pool",
    "agreement": "arena.reports.agreement.api:agreement",
    "InputError": "arena.errors:InputError",
    "ModelError": "arena.errors:ModelError",
    "StoreUnavailable": "arena.errors:StoreUnavailable",
    # For writing a benchmark.
    "Attempt": "arena_benchmarks.records:Attempt",
    "Benchmark": "arena_benchmarks.base:Benchmark",
    "DataFile": "arena_benchmarks.data:DataFile",
    "Grade": "arena_benchmarks.records:Grade",
    "Item": "arena_benchmarks.records:Item",
    "Sampling": "arena_judges.chat:Sampling",
    "Setting": "arena_benchmarks.records:Setting",
    "Verdict": "arena_judges.rules.verdict:Verdict",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    module, _, attribute = _EXPORTS[name].partition(":")
    return getattr(import_module(module), attribute)


def __dir__() -> list[str]:
    return __all__
