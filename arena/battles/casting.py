"""Takes a voter's one vote on an issued battle."""

import re
import threading
from collections.abc import Sequence

from arena.battles import issued
from arena.battles.turns import Shown, Turn, Voter, conversation, show, turns_of
from arena.calls.ledger import total_cost
from arena.errors import Conflict
from arena.ratings.winner import Winner
from arena.service import Service
from arena.store.live import STORED_POOL, IssuedBattle
from arena.store.studies import STUDY
from arena.store.votes import LIVE_POOL, Battle, Vote
from arena.votes import cleaning
from arena.votes.writing import add_battle, add_vote
from arena_judges.rules.ifeval.language import detect

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
SAMPLE_CHARS = 300  # of each text, to tell the language
_detecting = threading.Lock()


def cast(service: Service, voter: Voter, battle_id: str, winner: Winner, digest: str | None = None) -> Shown:
    """The vote is committed when this returns. `digest` is that of the answers which the voter read."""
    seen = issued.load(service, voter, battle_id, digest)
    if seen.mode == "named":
        raise Conflict("Models that you chose by name are never rated. Start a blind battle to vote.")
    if seen.mode == STUDY:
        raise Conflict("This pair belongs to a study. Vote on it at the study's page.")
    issued.expect(seen, "ready")
    # Before the transaction, which other voters wait for.
    battle = as_rated(seen, STORED_POOL if seen.source else LIVE_POOL)
    with service.store.write() as session:
        current = issued.claim(session, voter, seen)
        issued.expect(current, "ready")
        excluded = cleaning.check_new_vote(service, session, battle, voter.id, leaked=current.leaked)
        add_battle(session, battle, current.version_a, current.version_b)
        key = f"issued:{battle.id}"
        add_vote(
            session,
            Vote(
                key=key,
                battle_id=battle.id,
                pool=battle.pool,
                voter=voter.id,
                winner=winner,
                excluded=excluded,
            ),
        )
        current.state, current.winner = "voted", winner
    cleaning.clean_soon(service, battle.pool)
    return show(current, excluded=excluded)


def as_rated(battle: IssuedBattle, pool: str) -> Battle:
    turns, source = turns_of(battle), battle.source
    is_code = any("```" in turn.prompt + turn.a.text + turn.b.text for turn in turns)
    return Battle(
        id=battle.id,
        pool=pool,
        model_a=battle.model_a,
        model_b=battle.model_b,
        question=source["question"] if source else cleaning.prompt_key(turns[0].prompt),
        turn=len(turns),
        category=source["category"] if source else "coding" if is_code else "general",
        language=_language(turns),
        conversation_a=conversation(turns, "a"),
        conversation_b=conversation(turns, "b"),
        cost_a=total_cost(turn.a.cost_usd for turn in turns),
        cost_b=total_cost(turn.b.cost_usd for turn in turns),
    )


def _language(turns: Sequence[Turn]) -> str | None:
    """A prompt is often too short to tell by, so the answers count too."""
    texts = (turns[0].prompt, turns[0].a.text, turns[0].b.text)
    with _detecting:  # else each of a crowd's first votes loads the language profiles for itself
        return detect(" ".join(_CODE.sub("", text)[:SAMPLE_CHARS] for text in texts))
