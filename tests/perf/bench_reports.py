"""The panorama and the cost report over 200 runs, with 50,000 results and with 500,000."""

import os
import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import insert, inspect, select

from arena.reports.build import build_report
from arena.reports.query import ReportQuery
from arena.runs.planning.recorded import plan_answers
from arena.runs.queries import finished_runs
from arena.runs.start import run_to_end
from arena.service import Service
from arena.store.runs import RunResult
from arena_benchmarks.records import Options
from tests.perf.harness import report, run

BENCHMARKS, MODELS = 10, 20


def _fill(service, folder, size):
    """Real runs of one question, each then given `size` results."""
    (folder / "answers.csv").write_text("id,response\nq0,1\n")
    for number in range(BENCHMARKS):
        questions = folder / f"set-{number}.csv"
        questions.write_text("id,question,answer\nq0,One?,1\n")
        names = [f"m{at}" for at in range(MODELS)]
        run_to_end(
            service,
            [
                plan_answers(service, str(questions), folder / "answers.csv", name, Options(), True)
                for name in names
            ],
        )
    generator, runs = np.random.default_rng(0), finished_runs(service)
    with service.store.transaction() as connection:
        row = dict(connection.execute(select(RunResult.__table__).limit(1)).one()._mapping)
        for one in runs:
            right = [True, *(generator.random(size - 1) < generator.uniform(0.4, 0.9)).tolist()]
            more = [
                row
                | {"run_id": one.id, "position": at, "item_id": f"q{at}", "correct": ok, "score": 100.0 * ok}
                for at, ok in enumerate(right)
            ]
            connection.execute(insert(RunResult.__table__), more[1:])
            headline = one.summary["headline"] | {"score": 100 * float(np.mean(right)), "n": size}
            table = inspect(type(one)).local_table
            sized = {"questions": size, "total": size, "summary": one.summary | {"headline": headline}}
            connection.execute(table.update().where(table.c.id == one.id).values(sized))


def _seconds(size):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARENA_HOME"] = folder
        with Service() as service:
            _fill(service, Path(folder), size)
            taken = []
            for name in ("panorama", "panorama", "cost"):
                started = time.process_time()
                build_report(service, name, ReportQuery())
                taken.append(time.process_time() - started)
            return taken[0], max(taken[1:])


def requests():
    (_, small), (first, large) = _seconds(250), _seconds(2500)
    report(
        "CPU-s a request, 500,000 results", large, at_most=1, detail=f"a process's first takes {first:.1f}"
    )
    report("against 50,000 results", large / small, at_most=2)


if __name__ == "__main__":
    run(requests)
