"""Deletes what one voter wrote and voted. What their calls cost stays in the books."""

from collections.abc import Iterable

from sqlalchemy import delete
from sqlmodel import col, select
from typing_extensions import TypedDict

from arena.battles.turns import turns_of
from arena.calls.rows import blank_calls
from arena.service import Service
from arena.store.calls import Call
from arena.store.live import Charge, IssuedBattle
from arena.store.runs import Run
from arena.store.votes import Battle, Vote
from arena.votes.writing import delete_votes


class Deleted(TypedDict):
    votes: int
    battles: int
    calls: int  # whose texts were blanked


def delete_voter(service: Service, *ids: str) -> Deleted:
    """`ids` are all that one person goes by."""
    theirs = select(IssuedBattle.id).where(col(IssuedBattle.voter).in_(ids))
    keys = _judge_calls_quoting(service, ids)
    with service.store.write() as session:
        if service.store.is_sqlite:  # else the freed pages keep the texts
            session.connection().exec_driver_sql("PRAGMA secure_delete = ON")
        battles = session.exec(theirs.with_for_update()).all()
        # Judges' verdicts on these battles go too, and their calls quote the voter.
        on_their_battles = session.exec(select(Vote).where(col(Vote.battle_id).in_(theirs))).all()
        cast = session.exec(select(col(Vote.id)).where(col(Vote.voter).in_(ids))).all()
        charges = session.exec(select(Charge).where(col(Charge.voter).in_(ids)).with_for_update()).all()
        keys += [key for charge in charges for key in charge.calls]
        keys += [key for vote in on_their_battles for key in (vote.detail or {}).get("calls", ())]
        calls = blank_calls(session, keys)
        delete_votes(session, filter(None, [*cast, *(vote.id for vote in on_their_battles)]))
        session.exec(delete(Battle).where(col(Battle.id).in_(theirs)))
        session.exec(delete(IssuedBattle).where(col(IssuedBattle.voter).in_(ids)))
        for charge in charges:  # they stay, or deleting would reset the limits on the address, key and day
            charge.voter, charge.calls = None, []
    return {"votes": len(cast), "battles": len(battles), "calls": calls}


def _judge_calls_quoting(service: Service, ids: Iterable[str]) -> list[str]:
    """A judge's call that led to no verdict is linked to nothing, so it is found by its text."""
    with service.store.read() as session:
        voted = session.exec(
            select(IssuedBattle)
            .filter_by(mode="blind", state="voted")
            .where(col(IssuedBattle.voter).in_(ids))
        ).all()
        if not voted:
            return []
        openings = [turns_of(battle)[0] for battle in voted]
        quotes = [[text.strip() for text in (turn.prompt, turn.a.text, turn.b.text)] for turn in openings]
        later = select(Call.key, Call.request).filter_by(purpose="judge")
        later = later.where(~select(Run.id).where(Run.id == Call.run_id).exists())
        later = later.where(Call.created_at >= min(battle.created_at for battle in voted))
        keys = []
        for key, request in session.exec(later.execution_options(yield_per=500)):
            asked = "\n".join(message["content"] for message in request.get("messages", ()))
            if any(all(text in asked for text in quote) for quote in quotes):
                keys.append(key)
        return keys
