"""Importing 2M votes, and serving their leaderboard: python -m tests.perf.bench_vote_store"""

import os
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

from tests.perf.harness import measure, report, run
from tests.support.command import ARENA

FEW, MANY, MODELS = 20_000, 2_000_000, 200
NEW_VOTES = 30


def write_votes(path, votes):
    import pandas as pd

    from tests.support.votes import simulate

    table = pd.DataFrame(simulate(0, votes, MODELS, "voter", votes // 50, 0.3).columns)
    table.to_csv(path, index_label="question_id")


def import_votes(path, home):
    """Meanwhile another writer keeps taking the write lock, as live voters would."""
    env = {"ARENA_HOME": str(home)}
    measure([*ARENA, "leaderboard"], env)
    waits = [0.0]
    with ThreadPoolExecutor(1) as thread, closing(sqlite3.connect(home / "arena.db", timeout=600)) as voter:
        importing = thread.submit(measure, [*ARENA, "import", "votes", path, "--pool", "bench"], env)
        while not importing.done():
            started = time.perf_counter()
            voter.executescript("BEGIN IMMEDIATE; COMMIT")
            waits.append(time.perf_counter() - started)
            time.sleep(0.2)
    return importing.result(), max(waits)


def board_seconds(home):
    """CPU for the default board, clustered by voter: at first, then after each new vote. Not the refit's."""
    os.environ["ARENA_HOME"] = str(home)
    from arena.service import Service
    from arena.votes.boards import BoardQuery, leaderboard
    from tests.support.votes import cast

    with Service() as service:
        for votes in count(int(home.name)):
            started = time.thread_time()
            board = leaderboard(service, BoardQuery(pool="bench"))
            seconds = time.thread_time() - started
            assert board["votes"] == votes and "voter" in board["clusters"]
            yield seconds
            cast(service, "model-000", "model-001", "a", "bench", voter="new")


def serve_in_turn(homes):
    """The pools take turns, so that a change in the machine's speed meets both."""
    with closing(board_seconds(homes[0])) as few, closing(board_seconds(homes[1])) as many:
        return [(next(few), next(many)) for _ in range(1 + NEW_VOTES)]


def apart(work, *arguments):
    with ProcessPoolExecutor(1) as process:  # a child's peak memory starts from its parent's
        return process.submit(work, *arguments).result()


def main():
    with tempfile.TemporaryDirectory() as folder:
        path, homes = Path(folder) / "votes.csv", [Path(folder) / str(votes) for votes in (FEW, MANY)]
        for votes, home in zip((FEW, MANY), homes, strict=True):
            apart(write_votes, path, votes)
            ran, wait = import_votes(path, home)
        report("MB to import 2M votes", ran.peak_mb, at_most=1000)
        report("seconds to import them", ran.wall_seconds, at_most=60, detail=f"{ran.cpu_seconds:.0f} CPU-s")
        report("seconds that another writer waited at most", wait, at_most=2)
        first, *later = apart(serve_in_turn, homes)
    report("CPU-s for that pool's first clustered board", first[1], at_most=8)
    few, many = map(statistics.median, zip(*later, strict=True))
    detail = f"{1000 * many:.0f} against {1000 * few:.0f} CPU-ms"
    report("cost of a board with 2M votes over 20,000", many / few, at_most=2, detail=detail)


if __name__ == "__main__":
    run(main)
