"""Live battles: start, go on, stop, come back. Each gives what the voter may see, as it changes."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from dataclasses import replace

from arena.battles import deletion, issued, limits, matchmaking, moderation, notes, rounds
from arena.battles.rounds import Round
from arena.battles.turns import Shown, Voter, show
from arena.errors import Forbidden, InputError, NotFound
from arena.service import Service
from arena_benchmarks.errors import unknown

Frames = AsyncGenerator[Shown, None]

MAX_PAIRS = 3  # tried for one prompt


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
            yield replace(frame, note=frame.note or notes.FRESH_PAIR) if tries > 1 else frame
        else:
            return


async def go_on(
    service: Service,
    voter: Voter,
    battle_id: str,
    prompt: str | None,
    *,
    digest: str | None = None,
    watched: bool = True,
) -> Frames:
    """A follow-up turn, or with no prompt the last turn again, from the same two models."""
    battle = await asyncio.to_thread(issued.load, service, voter, battle_id, digest)
    if prompt is not None:
        limits.check_prompt(service.settings.voting, prompt)
        turns = issued.with_prompt(service, battle, prompt)
        await moderation.screen(service, voter, [turn.prompt for turn in turns])
    turn = await asyncio.to_thread(Round, service, voter, battle, prompt)
    async for frame in turn.play(watched=watched):
        yield frame


async def send(
    service: Service, voter: Voter, prompt: str, named: Sequence[str] | None, battle_id: str, digest: str
) -> Frames:
    """A prompt typed under a battle, or under none: it goes on with the conversation if there is one."""
    battle = await asyncio.to_thread(issued.load, service, voter, battle_id, digest) if battle_id else None
    if battle is None or issued.is_over(battle):
        frames = start(service, voter, prompt, named)
    else:
        frames = go_on(service, voter, battle_id, prompt, digest=digest)
    async for frame in frames:
        yield frame


async def follow(service: Service, voter: Voter, battle_id: str, mode: str) -> Frames:
    """The battle as it stands and, while its models write, as it grows: on this replica or another."""
    while True:
        try:
            shown = show(await asyncio.to_thread(issued.load, service, voter, battle_id))
        except (NotFound, Forbidden):  # deleted, or the voter has signed out
            shown = Shown(battle_id, mode, "deleted", [])
        if shown.state == "answering" and (turn := rounds.playing.get(battle_id)):
            async for shown in turn.frames():
                yield shown
        else:
            yield shown
        if shown.state != "answering":
            return
        await asyncio.sleep(rounds.SAVE_SECONDS / 2)


async def stop(service: Service, voter: Voter, battle_id: str, *, abandon: bool = False) -> Shown | None:
    """None if this process is playing the turn, whose own last frame then shows how far it got."""
    battle = await asyncio.to_thread(issued.mark_stopped, service, voter, battle_id, abandon=abandon)
    if battle.state == "stopped" and (turn := rounds.playing.get(battle_id)):
        turn.stop()
        return None
    return show(battle)


async def abandon(service: Service, voter: Voter, battle_id: str) -> None:
    """The voter wants a clean page, after a reload too."""
    with suppress(NotFound, Forbidden):
        await stop(service, voter, battle_id, abandon=True)


async def choose(service: Service, voter: Voter, battle_id: str, named: tuple[str, str]) -> bool:
    """Leave a side-by-side battle if two other models were chosen. A half-typed name is no choice."""
    if not battle_id or not set(named) <= set(matchmaking.contestants(service)):
        return False
    with suppress(NotFound, Forbidden):
        if (await asyncio.to_thread(issued.load, service, voter, battle_id)).models == named:
            return False
    await abandon(service, voter, battle_id)
    return True


async def forget(service: Service, voter: Voter) -> deletion.Deleted:
    """Delete the voter's data, with what they left before signing in. Models that write for them stop."""
    deleted = await asyncio.to_thread(deletion.delete_voter, service, *voter.ids)
    for turn in rounds.playing.values():
        if turn.voter.id in voter.ids:
            turn.stop()
    return deleted


def _open_battle(
    service: Service, voter: Voter, prompt: str, named: Sequence[str] | None, avoid: set[str]
) -> Round:
    if named is None:
        pair, chance = matchmaking.draw(service, avoid)
        return Round(service, voter, issued.new_battle(voter, "blind", pair, chance), prompt)
    if not service.settings.voting.named_mode:
        raise Forbidden("This arena has only blind battles. Start one without naming models.")
    if len(named) != 2 or not all(named):
        raise InputError("Choose two models to put side by side.")
    for name in named:
        if name not in matchmaking.contestants(service):
            raise InputError(unknown("model", name, matchmaking.contestants(service)))
    return Round(service, voter, issued.new_battle(voter, "named", named), prompt)
