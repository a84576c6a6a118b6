"""Live battles: start, go on, ask again, stop. Each gives what the voter may see, as it changes."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

from arena.battles import issued, limits, matchmaking, moderation, rounds
from arena.battles.rounds import Round
from arena.battles.turns import Shown, Voter
from arena.errors import Forbidden, InputError
from arena.service import Service
from arena_benchmarks.errors import unknown

Frames = AsyncGenerator[Shown, None]

MAX_PAIRS = 3  # tried for one prompt
FRESH_PAIR = "A model could not answer, so a fresh pair has taken over."


async def start(
    service: Service, voter: Voter, prompt: str, named: Sequence[str] | None = None, *, watched: bool = True
) -> Frames:
    """A blind battle, or one between two named models. Unwatched, it gives only its last frame."""
    limits.check_prompt(service.settings.voting, prompt)
    await moderation.screen(service, voter, [prompt])
    failed: set[str] = set()
    for tries in range(1, MAX_PAIRS + 1):
        turn = await asyncio.to_thread(_open_battle, service, voter, prompt, named, failed)
        async for frame in turn.play(watched=watched):
            if frame.state == "failed" and named is None and tries < MAX_PAIRS:
                failed.update(turn.failed)
                if len(matchmaking.contestants(service)) - len(failed) >= 2:
                    break
            yield replace(frame, note=frame.note or FRESH_PAIR) if tries > 1 else frame
        else:
            return


async def go_on(
    service: Service, voter: Voter, battle_id: str, prompt: str | None, *, watched: bool = True
) -> Frames:
    """A follow-up turn, or with no prompt the last turn again, from the same two models."""
    battle = await asyncio.to_thread(issued.load, service, voter, battle_id)
    if prompt is not None:
        limits.check_prompt(service.settings.voting, prompt)
        turns = issued.with_prompt(service, battle, prompt)
        await moderation.screen(service, voter, [turn.prompt for turn in turns])
    turn = await asyncio.to_thread(Round.open, service, voter, battle, prompt)
    async for frame in turn.play(watched=watched):
        yield frame


async def stop(service: Service, voter: Voter, battle_id: str) -> Shown | None:
    """None if this process is playing the turn, whose own last frame then shows how far it got."""
    shown = await asyncio.to_thread(issued.mark_stopped, service, voter, battle_id)
    if shown.state == "stopped" and (turn := rounds.playing.get(battle_id)):
        turn.stop()
        return None
    return shown


def _open_battle(
    service: Service, voter: Voter, prompt: str, named: Sequence[str] | None, avoid: set[str]
) -> Round:
    if named is None:
        pair, chance = matchmaking.draw(service, avoid)
        return Round.open(service, voter, issued.new_battle(voter, "blind", pair, chance), prompt)
    if not service.settings.voting.named_mode:
        raise Forbidden("This arena has only blind battles. Start one without naming models.")
    if len(named) != 2 or not all(named):
        raise InputError("Choose two models to put side by side.")
    for name in named:
        if name not in matchmaking.contestants(service):
            raise InputError(unknown("model", name, matchmaking.contestants(service)))
    return Round.open(service, voter, issued.new_battle(voter, "named", named), prompt)
