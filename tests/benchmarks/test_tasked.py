import random

import pytest

from arena_benchmarks.common.tasked import mean_of_tasks
from arena_benchmarks.records import Grade, Result


@pytest.mark.parametrize("size", [1, 2, 12])
def test_the_interval_covers_the_true_mean_however_few_questions_a_task_has(size):
    generator = random.Random(0)
    weights = dict.fromkeys("abcdefghijklmnopqrst", 1)

    def covers():
        results = [
            Result(f"{task}{at}", Grade(generator.choice([0, 100])), tags={"task": task})
            for task in weights
            for at in range(size)
        ]
        low, high = mean_of_tasks(results, weights).interval
        return low <= 50 <= high

    assert sum(covers() for _ in range(100)) >= 88
