"""The panorama and the cost report over 200 runs, with 50,000 results and with 500,000."""

import os
import tempfile
import time
from contextlib import ExitStack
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


def _seconds(service, name):
    started = time.process_time()
    build_report(service, name, ReportQuery())
    return time.process_time() - started


def requests():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
        services = []
        for size in (250, 2500):
            os.environ["ARENA_HOME"] = str(Path(folder) / str(size))
            services.append(opened.enter_context(Service()))
            _fill(services[-1], Path(folder), size)
            once = _seconds(services[-1], "panorama")
        print(f"The first report after all 500,000 results are stored reads them once: {once:.1f} CPU-s")
        for name in ("panorama", "cost"):  # in turn, so that a change in the machine's speed meets both
            rounds = [[_seconds(service, name) for service in services] for _ in range(5)]
            small, large = np.median(rounds, axis=0)
            report(f"{name}: CPU-s a keyless request, 500,000 results", large, at_most=1)
            report(f"{name}: against 50,000 results", large / small, at_most=2)


if __name__ == "__main__":
    run(requests)
