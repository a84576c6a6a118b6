"""The SWE-bench harness's report, MODEL.RUN_ID.json: which instances were resolved, with no patches."""

from collections.abc import Iterator
from typing import Any

from arena_benchmarks.errors import InputError, first_few
from arena_benchmarks.logs.log import Entry, Layout, Log
from arena_benchmarks.records import Item

TOOL = "swe-bench"


class _Report(Layout):
    total_instances: int | None = None
    resolved_ids: set[str]
    unresolved_ids: set[str] | None = None
    completed_ids: set[str] = set()
    empty_patch_ids: set[str] = set()
    error_ids: set[str] = set()
    incomplete_ids: set[str] = set()


def read(name: str, document: Any) -> Iterator[Log]:
    report = _Report.read(document, name)
    resolved = report.resolved_ids
    if report.unresolved_ids is None and not report.completed_ids:
        raise InputError(
            f"{name} lists no unresolved_ids, so it gives no score. Use the harness's own report."
        )
    unresolved = (
        report.unresolved_ids or report.completed_ids - resolved - report.error_ids
    ) | report.empty_patch_ids
    if both := resolved & unresolved:
        raise InputError(
            f"{name} lists {first_few(sorted(both))} as both resolved and not. Use the original."
        )
    entries = []
    for instance in sorted(resolved | unresolved | report.error_ids | report.incomplete_ids):
        repository = instance.rpartition("-")[0].replace("__", "/")
        entry = Entry(Item(instance, instance, tags={"repository": repository} if repository else {}))
        if instance in resolved or instance in unresolved:
            entry.values = {"resolved": float(instance in resolved)}
            entry.extracted = "empty patch" if instance in report.empty_patch_ids else None
        else:
            is_error = instance in report.error_ids
            entry.error = "The harness could not test the patch." if is_error else "No patch was submitted."
        entries.append(entry)
    total = max(report.total_instances or 0, len(entries))
    warnings = []
    if len(resolved | unresolved) < total:
        warnings.append(
            f"SWE-bench's leaderboard counts every untested instance as unresolved: {len(resolved):,} "
            f"of {total:,}, or {100 * len(resolved) / total:.1f}. "
            "Its errors include patches that do not apply."
        )
    model = name.removesuffix(".gz").removesuffix(".json").rpartition(".")[0].replace("__", "/")
    yield Log(TOOL, f"{total}-instances", model or None, entries, size=total, warnings=warnings)
