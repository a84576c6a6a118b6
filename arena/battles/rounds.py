"""One round of a battle: two models write a turn at once, the voter watches, and the outcome is stored."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator
from dataclasses import replace

from arena.battles import issued, limits, notes
from arena.battles.contestant import Contestant, NoText
from arena.battles.pacing import shown_length
from arena.battles.turns import Shown, Turn, Voter, show, turns_of
from arena.errors import ModelError, StoreUnavailable
from arena.service import Service
from arena.store.live import IssuedBattle
from arena_judges.chat import ContextOverflow

log = logging.getLogger("arena.voting")

TICK_SECONDS = 0.1
SAVE_SECONDS = 2.0  # how often a round stores what was shown, and hears of a stop on another replica
SLOW_SECONDS = 8.0  # of silence, before the voter is told
# A crowd, or a busy machine, gets fewer frames each. Drawing must not crowd out starting battles and voting.
FRAMES_PER_SECOND = 60
REST_PER_FRAME = 10  # times as long as the frame took to draw
LONGEST_REST_SECONDS = 5.0

# The rounds that this process is playing, by battle. The database has the last word on their state.
playing: dict[str, "Round"] = {}
_tasks: set[asyncio.Task[Shown]] = set()


class Round:
    _task: asyncio.Task[Shown]

    def __init__(self, service: Service, voter: Voter, battle: IssuedBattle, prompt: str | None) -> None:
        """Claim the battle's next turn, or without a prompt its last one again. It blocks on the database."""
        self._service, self.voter, self._prompt = service, voter, prompt
        self._turns = issued.with_prompt(service, battle, prompt)
        versions = issued.versions(service, battle)
        self._sides = [
            Contestant(service, battle.model_a, self._turns, "a"),
            Contestant(service, battle.model_b, self._turns, "b"),
        ]
        self._paced = False
        self._length = 0  # of what the voter has been shown, on each side
        self._stopping = asyncio.Event()
        with service.store.write() as session:
            most_usd = sum(side.most_usd for side in self._sides)
            self._charge = limits.admit(service, session, voter, "battle", most_usd)
            battle = issued.claim(session, voter, battle) if battle.rounds else battle
            issued.expect(battle, "ready", "stopped")
            self._before = turns_of(battle), battle.state  # to go back to, should a model fail
            issued.set_turns(service, battle, self._turns)
            battle.state, battle.rounds = "answering", battle.rounds + 1
            battle.version_a, battle.version_b = versions
            session.add(battle)
        self._battle = battle

    @property
    def failed(self) -> dict[str, ModelError]:
        return {side.client.name: side.error for side in self._sides if side.error}

    def stop(self) -> None:
        """Call it on the loop that plays the round."""
        self._stopping.set()

    def play(self, *, watched: bool) -> AsyncGenerator[Shown, None]:
        """The turn is finished and stored even if the voter leaves."""
        self._paced = watched and self._service.settings.voting.stream
        playing[self._battle.id] = self
        self._task = asyncio.create_task(self._run())
        _tasks.add(self._task)
        self._task.add_done_callback(_tasks.discard)
        return self.frames(watched=watched)

    async def frames(self, *, watched: bool = True) -> AsyncGenerator[Shown, None]:
        """What to show, each time it changes. Several pages can watch at once."""
        opening, last = show(self._battle), None
        while watched and not self._task.done():
            began = time.monotonic()
            frame = replace(opening, turns=self._so_far(), note=self._waiting_for())
            if frame != last:
                yield (last := frame)
            rest = max(len(playing) / FRAMES_PER_SECOND, REST_PER_FRAME * (time.monotonic() - began))
            await asyncio.wait([self._task], timeout=min(max(rest, TICK_SECONDS), LONGEST_REST_SECONDS))
        yield await asyncio.shield(self._task)

    def _so_far(self) -> list[Turn]:
        a, b = (side.arrival for side in self._sides)
        if self._paced and not self._stopping.is_set() and not self.failed:
            self._length = max(self._length, shown_length(a, b, time.monotonic()))
        answers = (side.so_far(self._length) for side in self._sides)
        return [*self._turns[:-1], Turn(self._turns[-1].prompt, *answers)]

    def _waiting_for(self) -> str | None:
        starting = None if self._length else notes.waiting_for(self._service)
        is_slow = any(side.silent_seconds() > SLOW_SECONDS for side in self._sides)
        return starting or (notes.SLOW if is_slow else None)

    async def _run(self) -> Shown:
        writing = [asyncio.create_task(side.write(self.voter.id)) for side in self._sides]
        stopped, saving = asyncio.create_task(self._stopping.wait()), asyncio.create_task(self._keep_saving())
        try:
            while not (stopped.done() or self.failed or all(task.done() for task in writing)):
                unfinished = [task for task in (*writing, stopped) if not task.done()]
                await asyncio.wait(unfinished, return_when=asyncio.FIRST_COMPLETED)
            for task in (*writing, stopped):
                task.cancel()
            await asyncio.wait(writing)
            recorded = await asyncio.gather(*(side.record() for side in self._sides))
            while self._paced and not self._stopping.is_set() and self._is_catching_up():
                await asyncio.sleep(TICK_SECONDS)
            saving.cancel()
            return await asyncio.to_thread(self._end, recorded)
        finally:
            saving.cancel()
            if playing.get(self._battle.id) is self:
                del playing[self._battle.id]

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            for side in self._sides:
                side.check_silence()
            try:
                if not await asyncio.to_thread(self._save, self._so_far()):
                    return self.stop()
            except StoreUnavailable as error:  # it may be back before the turn ends
                log.warning("%s", error)

    def _save(self, turns: list[Turn]) -> bool:
        """False if the battle has been stopped, asked again or deleted."""
        with self._service.store.write() as session:
            battle = session.get(IssuedBattle, self._battle.id, with_for_update=True)
            if battle is None or (battle.rounds, battle.state) != (self._battle.rounds, "answering"):
                return False
            if turns != turns_of(battle):
                issued.set_turns(self._service, battle, turns)
            battle.touched_at = time.time()
        return True

    def _is_catching_up(self) -> bool:
        a, b = (side.arrival for side in self._sides)
        both_ended = not self.failed and all(side.reply for side in self._sides)
        return both_ended and shown_length(a, b, time.monotonic()) < max(len(a.text), len(b.text))

    def _end(self, recorded: list[tuple[str | None, float]]) -> Shown:
        outcome = "failed" if self.failed else "stopped" if self._stopping.is_set() else "ready"
        # What this one prompt brought about is no outage.
        down = [name for name, e in self.failed.items() if not isinstance(e, ContextOverflow | NoText)]
        keys, usd = [key for key, _ in recorded if key], sum(usd for _, usd in recorded)
        with self._service.store.write() as session:
            battle = session.get(IssuedBattle, self._battle.id, with_for_update=True)
            limits.settle(session, self._charge, outcome, keys, usd, down[0] if down else None)
            if battle is None:
                return Shown(self._battle.id, self._battle.mode, "deleted", [])
            self._store_outcome(battle, outcome)
        return show(battle)

    def _store_outcome(self, battle: IssuedBattle, outcome: str) -> None:
        turns = self._so_far()
        if outcome == "ready":
            turns[-1] = Turn(turns[-1].prompt, *(side.whole() for side in self._sides))
        if battle.rounds != self._battle.rounds:  # asked again in the meantime
            return issued.note_leak(self._service, battle, turns)
        if outcome == "failed":
            issued.note_leak(self._service, battle, turns)
            battle.failure, battle.unanswered = notes.why_failed(self._service, self.failed), self._prompt
            turns, battle.state = self._before if self._before[0] else (turns, "failed")
        elif battle.state == "answering":
            battle.state = outcome
        return issued.set_turns(self._service, battle, turns)
