"""What voters may ask for: the prompt's length, their rate and the day's spend. They hold across replicas."""

import math
import secrets
import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, text
from sqlmodel import Session, col, select

from arena.battles.deletion import blank_calls
from arena.battles.turns import Voter
from arena.errors import InputError, RateLimited, TooLarge
from arena.service import Service
from arena.settings.voting import VotingSettings
from arena.store.live import DAY, Charge
from arena.wording import count

HOUR = 3600


def check_prompt(settings: VotingSettings, prompt: str) -> None:
    if not prompt.strip():
        raise InputError("The prompt is empty. Type a question first.")
    if len(prompt) > settings.max_prompt_chars:
        raise TooLarge(
            f"The prompt has {len(prompt):,} characters, and the limit is {settings.max_prompt_chars:,}. "
            "Shorten it."
        )


def admit(service: Service, session: Session, voter: Voter, purpose: str, most_usd: float = 0.0) -> str:
    """Count some work against the limits and set its cost aside, or refuse it. Gives the charge's id."""
    if not service.store.is_sqlite:  # SQLite has one writer anyway
        session.connection().execute(text("SELECT pg_advisory_xact_lock(hashtext('arena charges'))"))
    settings, now = service.settings.voting, time.time()
    waits = []
    for whose, most in _hourly_limits(settings, voter):
        recent = select(Charge.created_at).where(
            whose, Charge.purpose == purpose, Charge.created_at > now - HOUR
        )
        filled_at = session.exec(
            recent.order_by(col(Charge.created_at).desc()).offset(most - 1).limit(1)
        ).first()
        if filled_at is not None:
            waits.append((filled_at + HOUR - now, most))
    if waits:
        seconds, most = max(waits)
        raise RateLimited(
            f"The limit of {count(most, 'prompt')} an hour is reached. "
            f"Try again in {math.ceil(seconds / 60)} min.",
            seconds,
        )
    if most_usd and spent_today(session) + most_usd > settings.daily_usd:
        raise RateLimited(
            "Today's budget for battles is used up. It starts again at midnight UTC.", DAY - now % DAY
        )
    charge = Charge(
        id=secrets.token_hex(16),
        voter=voter.id,
        address=voter.address,
        key_id=voter.key_id,
        purpose=purpose,
        usd=most_usd,
        created_at=now,
    )
    session.add(charge)
    return charge.id


def _hourly_limits(settings: VotingSettings, voter: Voter) -> list[tuple[Any, int]]:
    if not voter.has_key:  # a new cookie is a new voter, but not a new address
        return [
            (Charge.voter == voter.id, settings.turns_per_hour),
            (Charge.address == voter.address, settings.address_turns_per_hour),
        ]
    whose = Charge.key_id == voter.key_id if voter.key_id else Charge.voter == voter.id
    return [(whose, settings.turns_per_hour if voter.one_voter else settings.key_turns_per_hour)]


def spent_today(session: Session) -> float:
    midnight = time.time() // DAY * DAY
    return session.exec(select(func.sum(Charge.usd)).where(col(Charge.created_at) >= midnight)).one() or 0.0


def settle(
    session: Session,
    charge_id: str,
    outcome: str,
    calls: Sequence[str],
    usd: float,
    failed_model: str | None = None,
) -> None:
    charge = session.get_one(Charge, charge_id, with_for_update=True)
    charge.outcome, charge.usd, charge.failed_model = outcome, usd, failed_model
    if charge.voter is None:  # the voter asked to be forgotten while the models were writing
        blank_calls(session, calls)
    else:
        charge.calls = list(calls)
