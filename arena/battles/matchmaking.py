"""Draws the two models of a blind battle."""

import random
import time
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import numpy as np
from sqlalchemy import func
from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.errors import InputError
from arena.ratings.pair_choice import Array, pair_chances
from arena.service import Service
from arena.store.live import Charge
from arena.store.votes import LIVE_POOL
from arena.votes.counts import pair_counts

REFRESH_SECONDS = 5
# A model that fails this often in this long sits out, while two others can play.
OUTAGE_FAILURES = 3
OUTAGE_SECONDS = 120

_random = random.SystemRandom()


class Share(TypedDict):
    model: str
    share: float  # its chance of being in the next battle
    votes: int  # rated, so far


class Shares(TypedDict):
    models: list[Share]


def contestants(service: Service) -> list[str]:
    settings = service.settings.voting
    names = settings.models or [name for name in service.models.names() if name != settings.moderation_model]
    if len(set(names)) < 2:
        raise InputError("A battle needs two models. Add another [models.NAME] table to arena.toml.")
    return sorted(set(names))


def draw(service: Service, avoid: Collection[str] = ()) -> tuple[tuple[str, str], float]:
    """Two models, on random sides, and the chance that this pair had."""
    playing = _playing(service, avoid)
    chances = _recent_chances(service, playing, int(time.time() / REFRESH_SECONDS))
    a, b = divmod(_random.choices(range(chances.size), chances.ravel().tolist())[0], len(playing))
    return (playing[a], playing[b]), float(2 * chances[a, b])


def shares(service: Service) -> list[Share]:
    playing = _playing(service)
    chance = dict(zip(playing, (2 * _chances(service, playing).sum(axis=1)).tolist(), strict=True))
    votes: Counter[str] = Counter()
    for first, second, *tallies in pair_counts(service, LIVE_POOL):
        votes.update({first: sum(tallies), second: sum(tallies)})
    return [
        {"model": name, "share": min(1.0, chance.get(name, 0.0)), "votes": votes[name]}
        for name in contestants(service)
    ]


def _playing(service: Service, avoid: Collection[str] = ()) -> tuple[str, ...]:
    failing = (
        select(Charge.failed_model)
        .where(Charge.created_at > time.time() - OUTAGE_SECONDS, col(Charge.failed_model).is_not(None))
        .group_by(col(Charge.failed_model))
        .having(func.count() >= OUTAGE_FAILURES)
    )
    with service.store.read() as session:
        down = set(session.exec(failing))
    names = [name for name in contestants(service) if name not in avoid]
    healthy = [name for name in names if name not in down]
    return tuple(healthy if len(healthy) >= 2 else names)


def _chances(service: Service, playing: tuple[str, ...]) -> Array:
    pairs = pair_counts(service, LIVE_POOL)
    # Retired models stay in the fit, since their battles still say how strong the others are.
    names = dict.fromkeys([*playing, *(name for pair in pairs for name in pair[:2])])
    place = {name: at for at, name in enumerate(names)}
    points = np.zeros((len(place), len(place)))
    for pair in pairs:
        points[place[pair.model_a], place[pair.model_b]] += pair.wins_a + pair.ties / 2
        points[place[pair.model_b], place[pair.model_a]] += pair.wins_b + pair.ties / 2
    return pair_chances(points, np.arange(len(playing)))


@lru_cache(maxsize=4)
def _recent_chances(service: Service, playing: tuple[str, ...], _period: int) -> Array:
    return _chances(service, playing)
