"""Public votes to try Arena on: 26,919 Chatbot Arena battles, with three judges' verdicts on each.

The votes are by the users of LMSYS Chatbot Arena (Zheng et al. 2023).
The verdicts are from Chatzi et al. 2024.
"""

import logging

from arena.ratings.board import Leaderboard
from arena.service import Service
from arena.votes.boards import BoardQuery, leaderboard
from arena.votes.importing import Imported, Target, import_votes
from arena_benchmarks.data import DataCache, DataFile, github_url

log = logging.getLogger("arena.votes")

POOL = "arena-33k"
_SOURCE = ("Networks-Learning/prediction-powered-ranking", "af64521891fda0057d3b8766b830142a9fa54414")
_PINS = {
    "human": "5dacc3a3bf14e878c8ebab50919266d652d9934f1573188fcef3b61f4762b3ae",
    "gpt-4-0125-preview": "c97f185690160612e387b3dc8c309b459037126075b68e70312a4792895ea4cd",
    "claude-3-opus-20240229": "feaa70627a9531d98f6ed7b9bd02492bf5d983abad402c1d58f354a12b09d3ab",
    "gpt-3.5-turbo": "8aafbce912a5079026d34a98cebfe7dc3ce8126668b7a3b6ca6a55023e7338fd",
}


class Demo(Leaderboard):
    imports: list[Imported]
    notes: list[str]


def load_demo(service: Service) -> Demo:
    cache = DataCache("MIT; votes by the users of LMSYS Chatbot Arena")
    paths = {
        name: cache.path(
            DataFile(f"votes/{POOL}/{name}.json", (github_url(*_SOURCE, f"data/{name}.json"),), pin)
        )
        for name, pin in _PINS.items()
    }
    for altered in cache.altered:
        log.warning("%s differs from the published file.", altered)
    imports = []
    for name, path in paths.items():
        log.info("Loading %s", "the human votes" if name == "human" else f"the verdicts of {name}")
        imports.append(import_votes(service, path, Target(POOL, None if name == "human" else name)))
    notes = [
        "The votes are by the users of LMSYS Chatbot Arena. They come with no texts, voters or costs.",
        f"Next: `arena report agreement --pool {POOL}`, or `arena serve` and its Leaderboard page.",
    ]
    return Demo(**leaderboard(service, BoardQuery(pool=POOL)), imports=imports, notes=notes)
