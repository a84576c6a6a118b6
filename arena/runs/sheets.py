"""A run's items as the rows of a file. Each says what it is part of, since files get renamed and merged."""

from collections.abc import Iterator
from typing import Any

from arena.runs.items import export_rows, is_badly_formatted, passes
from arena.runs.queries import get_run
from arena.runs.views import RunView
from arena.service import Service


def scope(run: RunView, only: str | None) -> list[str]:
    return [f"run-{run['id']}", run["label"], "on", run["benchmark_label"], *(["only", only] if only else [])]


def run_rows(service: Service, run: RunView, only: str | None, *, flat: bool) -> Iterator[dict[str, Any]]:
    """Streamed. In `flat` rows, for a spreadsheet, each tag, rule and metric has a column."""
    covers = {
        "run": run["id"],
        "benchmark": run["benchmark"],
        "set_version": run["set_version"],
        "model": run["model"],
        "version": run["version"],
        "rule": run["protocol"].get("rule"),
        "judge": ", ".join(run["judges"]) or None,
        "run_status": run["status"],
        "covers": f"only {only}" if only else "all items",
    }
    is_chosen = passes(only)
    for item in filter(is_chosen, export_rows(service, get_run(service, run["id"]), "items")):
        item["badly_formatted"] = is_badly_formatted(item["by_rule"])
        if flat:
            for group in ("by_rule", "metrics", "tags"):
                item |= {f"{group}.{name}": value for name, value in item.pop(group).items()}
            item = {name: None if value in ([], {}) else value for name, value in item.items()}
        yield item | covers
