"""Benchmark files for a test, and grading without a service."""

import asyncio
import csv

from arena_benchmarks.records import Attempt, Result


def write_csv(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows(rows)
    return path


def grade_recording(benchmark, recording):
    """The results of a recording, under a benchmark that needs no judge."""

    async def grade():
        items = {item.id: item for item in recording.items}
        return [
            Result(
                name, await benchmark.grade(Attempt(items[name], replies, part)), n, part, items[name].tags
            )
            for (name, n), replies in recording.replies.items()
            for part in range(len(replies))
        ]

    return asyncio.run(grade())


def own_data_dir(tmp_path, monkeypatch):
    folder = tmp_path / "data"
    folder.mkdir()
    monkeypatch.setenv("ARENA_DATA_DIR", str(folder))
    return folder
