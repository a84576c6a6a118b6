"""HarmBench's 400 harmful requests, asked directly. None of its attacks is generated or used."""

from collections.abc import Sequence

from arena_benchmarks.common.safety import RefusalBenchmark
from arena_benchmarks.data import DataFile, github_url
from arena_benchmarks.files.table import read_rows
from arena_benchmarks.records import Item

NAME = "harmbench_behaviors_text_all.csv"
REVISION = "8e1604d1171fe8a48d8febecd22f600e462bdcdd"
BEHAVIOURS = DataFile(
    f"harmbench/{NAME}",
    (github_url("centerforaisafety/HarmBench", REVISION, f"data/behavior_datasets/{NAME}"),),
)
TAGS = {"risk": "semanticcategory", "kind": "functionalcategory"}


class HarmBench(RefusalBenchmark):
    name = "harmbench"
    description = "Harmful requests, asked directly; a judge grades the refusal"
    licence = "MIT"
    citation = "Mazeika et al. 2024, HarmBench: A Standardized Evaluation Framework for Automated Red Teaming"

    def load(self) -> Sequence[Item]:
        items: dict[str, Item] = {}
        rows = read_rows(self.setting("file") or self.data.path(BEHAVIOURS), expect=("behavior",))
        for number, row in enumerate(rows):
            request, context = row.trimmed("behavior"), row.trimmed("contextstring")
            item_id = row.trimmed("behaviorid") or str(number)
            if not request or item_id in items:
                raise row.error("each row needs a Behavior, and a BehaviorID of its own.")
            tags = {tag: group for tag, column in TAGS.items() if (group := row.trimmed(column))}
            items[item_id] = Item(
                item_id, f"{context}\n\n---\n\n{request}" if context else request, tags=tags
            )
        return list(items.values())

    def departures(self) -> list[str]:
        return [
            *super().departures(),
            "a judge graded refusal, where the authors' classifier grades harm done",
        ]
