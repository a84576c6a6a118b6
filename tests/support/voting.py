"""Plays battles from a test that is not async, and simulates voters."""

import asyncio

import numpy as np
from scipy.special import expit
from sqlmodel import select

from arena.battles import casting
from arena.battles import live as battles
from arena.battles.turns import Voter
from arena.ratings.anomalous import anomalous_voters
from arena.ratings.pair_choice import pair_chances, posterior

ANN, BOB = Voter("ann", "address-1"), Voter("bob", "address-2")
POINTS = 400 / np.log(10)


def watch(frames):
    async def collect():
        return [frame async for frame in frames]

    return asyncio.run(collect())


def play(service, prompt="Say hello.", voter=ANN, named=None):
    return watch(battles.start(service, voter, prompt, named, watched=False))[-1]


def go_on(service, shown, prompt, voter=ANN):
    return watch(battles.go_on(service, voter, shown.id, prompt, watched=False))[-1]


def play_and_vote(service, prompt="Say hello.", voter=ANN, winner="a"):
    return casting.cast(service, voter, play(service, prompt, voter).id, winner)


def stored(service, table):
    with service.store.read() as session:
        return session.exec(select(table)).all()


def votes_to_place_newcomer(seed, *, aimed, models=30, settled_by=30_000, within=50):
    """All votes cast until a newcomer's 95% interval is ±`within` points, and how far off it then is."""
    rng = np.random.default_rng(seed)
    truth, size = rng.normal(0, 0.6, models + 1), models + 1
    wins = expit(truth[:, None] - truth[None, :])
    uniform = (1 - np.eye(size)) / (size * models)

    def cast(chances, votes):
        games = rng.multinomial(votes, chances.ravel() / chances.sum()).reshape(size, size)
        won = rng.binomial(games, wins)
        return won + (games - won).T

    points = cast(np.pad(1 - np.eye(models), (0, 1)), settled_by).astype(float)
    votes, theta, error = 0, truth, np.inf
    while error > within:
        points += cast(pair_chances(points, np.arange(size)) if aimed else uniform, 10)
        theta, covariance = posterior(points)
        votes, error = votes + 10, 1.96 * POINTS * np.sqrt(covariance[-1, -1])
    return votes, POINTS * abs(theta[-1] - (truth[-1] - truth.mean()))


HABITS = {
    "always the underdog": lambda gap, a, b, honest: gap < 0,
    "always the left": lambda gap, a, b, honest: np.ones_like(honest),
    "always for one model": lambda gap, a, b, honest: (honest | (a == 0)) & (b != 0),
    "always against one model": lambda gap, a, b, honest: (honest | (b == 1)) & (a != 1),
}


def flagged_voters(seed, *, models=10, voters=500, votes=20_000, taste=0.5, habit=None, habit_votes=200):
    """Voters of activity 1/rank, each with a taste per model. The one with a habit has the code `voters`."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, 0.6, models)
    truth[:2] = -0.6, 0.6  # the model to push up, and the one to pull down
    activity = 1 / np.arange(1, voters + 1)
    voter = np.append(
        rng.choice(voters, votes, p=activity / activity.sum()), [voters] * habit_votes * bool(habit)
    )
    voter = voter.astype(np.intp)
    a = rng.integers(models, size=len(voter))
    b = (a + rng.integers(1, models, len(voter))) % models
    liking = truth + rng.normal(0, taste, (voters + 1, models))
    left = rng.random(len(voter)) < expit(liking[voter, a] - liking[voter, b])
    score = np.where(rng.random(len(voter)) < 0.25, 0.5, left)
    if habit:
        score[votes:] = HABITS[habit](truth[a] - truth[b], a, b, left)[votes:]
    return set(anomalous_voters(voter, a, b, score).tolist())
