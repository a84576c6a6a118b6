"""Simulated votes with known ratings, and ways to store a few."""

import json
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import numpy as np

POINTS = 400 / np.log(10)
# The arenas in which intervals must hold: 20 models and 5,000 votes.
SCENARIOS = {
    "independent votes": {},
    "heavy voters": {"cluster": "voter", "clusters": 500, "effect": 0.5, "skewed": True},
    "50 prompts": {"cluster": "question_id", "clusters": 50, "effect": 0.7},
    "13 prompts": {"cluster": "question_id", "clusters": 13, "effect": 0.7},
}


@dataclass
class Simulated:
    columns: dict
    truth: dict  # the ratings that endless votes, by endless voters on endless prompts, would give

    def covered(self, board):
        return [
            row["interval"][0] <= self.truth[row["model"]] <= row["interval"][1] for row in board["models"]
        ]

    def rows(self):
        lists = [column.tolist() for column in self.columns.values()]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*lists, strict=True)]


def simulate(seed, votes=5000, models=20, cluster=None, clusters=1, effect=0.0, skewed=False, style=()):
    """Each cluster has its own taste for each model, with SD `effect`. `style` holds coefficients."""
    generator = np.random.default_rng(seed)
    strengths = generator.normal(0, 0.6, models)
    a = generator.integers(models, size=votes)
    b = (a + generator.integers(1, models, size=votes)) % models
    activity = 1 / np.arange(1, clusters + 1) if skewed else np.ones(clusters)
    group = generator.choice(clusters, votes, p=activity / activity.sum())
    seen = strengths + generator.normal(0, effect, (clusters, models))
    logits = seen[group, a] - seen[group, b]
    names = np.array([f"model-{index:03}" for index in range(models)], object)
    columns = {"model_a": names[a], "model_b": names[b]} | ({cluster: group} if cluster else {})
    for name, typical, coefficient in zip(
        ("length", "headers", "lists", "bold"), (900, 1, 4, 3), style, strict=False
    ):
        habit = typical * generator.lognormal(0, 0.5, models)
        first, second = (
            generator.poisson(habit[side] * generator.lognormal(0, 0.4, votes)) for side in (a, b)
        )
        lead = (first - second) / (first + second + 1)
        logits += coefficient * (lead - lead.mean()) / lead.std()
        columns |= {f"{name}_a": first, f"{name}_b": second}
    won = generator.random(votes) < 1 / (1 + np.exp(-logits))
    columns["winner"] = np.array(["model_b", "model_a"], object)[won.astype(int)]
    return Simulated(
        columns, dict(zip(names, 1000 + POINTS * _in_the_long_run(strengths, effect), strict=True))
    )


def _in_the_long_run(strengths, effect):
    """Tastes flatten the win rates. This fits them by Zermelo's iteration, apart from the product's code."""
    points, weights = np.polynomial.hermite_e.hermegauss(21)
    logits = np.subtract.outer(strengths, strengths)[..., None] + np.sqrt(2) * effect * points
    wins = (1 / (1 + np.exp(-logits)) @ weights / weights.sum()).sum(axis=1)
    power = np.ones(len(strengths))
    for _ in range(100):
        power = wins / (1 / np.add.outer(power, power)).sum(axis=1)
    return np.log(power) - np.log(power).mean()


def write_jsonl(name, rows):
    path = Path(name)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def cast(service, model_a, model_b, winner, pool="live", **vote):
    """Store one battle and one vote on it, and give the vote's id."""
    from arena.store.votes import Battle, Vote
    from arena.votes.writing import add_battle, add_vote

    battle = Battle(id=uuid4().hex, pool=pool, model_a=model_a, model_b=model_b)
    stored = Vote(key=battle.id, battle_id=battle.id, pool=pool, winner=winner, **vote)
    with service.store.write() as session:
        add_battle(session, battle)
        add_vote(session, stored)
    return stored.id


def load(service, rows, name="votes.jsonl", pool="p", **target):
    from arena.votes.importing import Target, import_votes

    return import_votes(service, write_jsonl(name, rows), Target(pool, **target))
