"""What voters may ask for: the prompt's length, their rate and the day's spend. They hold across replicas."""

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
    rates: list[tuple[Any, int]] = [
        (Charge.voter == voter.id, settings.key_turns_per_hour if voter.has_key else settings.turns_per_hour)
    ]
    if not voter.has_key:  # a new cookie is a new voter, but not a new address
        rates.append((Charge.address == voter.address, settings.address_turns_per_hour))
    for whose, most in rates:
        recent = select(func.count(), func.min(Charge.created_at)).where(
            whose, Charge.purpose == purpose, Charge.created_at > now - HOUR
        )
        count, oldest = session.exec(recent).one()
        if count >= most:
            minutes = int((oldest + HOUR - now) // 60) + 1
            raise RateLimited(
                f"The limit of {most:,} prompts an hour is reached. Try again in {minutes} min."
            )
    if most_usd and spent_today(session) + most_usd > settings.daily_usd:
        raise RateLimited("Today's budget for battles is used up. It starts again at midnight UTC.")
    charge = Charge(
        id=secrets.token_hex(16),
        voter=voter.id,
        address=voter.address,
        purpose=purpose,
        usd=most_usd,
        created_at=now,
    )
    session.add(charge)
    return charge.id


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
