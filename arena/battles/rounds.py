"""One turn of a battle: two models write at once, the voter watches, and the outcome is stored."""

import asyncio
import time
from collections.abc import AsyncGenerator
from dataclasses import replace

from arena.battles import issued, limits, notes
from arena.battles.contestant import Contestant
from arena.battles.pacing import shown_length
from arena.battles.turns import Shown, Turn, Voter, show
from arena.errors import ModelError
from arena.service import Service
from arena.store.live import IssuedBattle
from arena_judges.chat import ContextOverflow

TICK_SECONDS = 0.1
# A crowd, or a busy machine, gets fewer frames each. Drawing must not crowd out starting battles and voting.
FRAMES_PER_SECOND = 60
REST_PER_FRAME = 10  # times as long as the frame took to draw
LONGEST_REST_SECONDS = 5.0

# The rounds that this process is playing, by battle. The database has the last word on their state.
playing: dict[str, "Round"] = {}
_tasks: set[asyncio.Task[Shown]] = set()


class Round:
    def __init__(self, service: Service, battle: IssuedBattle, turns: list[Turn]) -> None:
        self._service = service
        self._battle = battle
        self._turns = turns
        self._sides = [
            Contestant(service, battle.model_a, turns, "a"),
            Contestant(service, battle.model_b, turns, "b"),
        ]
        self._charge = ""
        self._paced = False
        self._length = 0  # of what the voter has been shown, on each side
        self._stopping = asyncio.Event()

    @classmethod
    def open(cls, service: Service, voter: Voter, battle: IssuedBattle, prompt: str | None) -> "Round":
        """Claim the battle's next turn, or without a prompt its last one again. It blocks on the database."""
        turns = issued.with_prompt(service, battle, prompt)
        self = cls(service, battle, turns)
        with service.store.write() as session:
            most_usd = sum(side.most_usd for side in self._sides)
            self._charge = limits.admit(service, session, voter, "battle", most_usd)
            self._battle = issued.begin_turn(service, session, voter, battle, turns)
        return self

    @property
    def failed(self) -> dict[str, ModelError]:
        return {side.client.name: side.error for side in self._sides if side.error}

    def stop(self) -> None:
        """Call it on the loop that plays the round."""
        self._stopping.set()

    async def play(self, *, watched: bool) -> AsyncGenerator[Shown, None]:
        """What to show, each time it changes. The turn is finished and stored even if the voter leaves."""
        self._paced = watched and self._service.settings.voting.stream
        task = asyncio.create_task(self._run())
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
        opening, last = show(self._battle), None
        while watched and not task.done():
            began = time.monotonic()
            if (frame := self._frame(opening)) != last:
                yield (last := frame)
            rest = max(len(playing) / FRAMES_PER_SECOND, REST_PER_FRAME * (time.monotonic() - began))
            await asyncio.wait([task], timeout=min(max(rest, TICK_SECONDS), LONGEST_REST_SECONDS))
        yield await asyncio.shield(task)

    def _frame(self, opening: Shown) -> Shown:
        a, b = (side.arrival for side in self._sides)
        if self._paced and not self._stopping.is_set() and not self.failed:
            self._length = max(self._length, shown_length(a, b, time.monotonic()))
        note = None if self._length else notes.waiting_for(self._service)
        return replace(opening, turns=[*opening.turns[:-1], self._turn_so_far()], note=note)

    def _turn_so_far(self) -> Turn:
        return Turn(self._turns[-1].prompt, *(side.so_far(self._length) for side in self._sides))

    async def _run(self) -> Shown:
        playing[self._battle.id] = self
        writing = [asyncio.create_task(side.write()) for side in self._sides]
        stopped = asyncio.create_task(self._stopping.wait())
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
            return await asyncio.to_thread(self._end, recorded)
        finally:
            if playing.get(self._battle.id) is self:
                del playing[self._battle.id]

    def _is_catching_up(self) -> bool:
        a, b = (side.arrival for side in self._sides)
        both_ended = all(side.reply for side in self._sides)
        return both_ended and shown_length(a, b, time.monotonic()) < max(len(a.text), len(b.text))

    def _end(self, recorded: list[tuple[str | None, float]]) -> Shown:
        state = "failed" if self.failed else "stopped" if self._stopping.is_set() else "ready"
        turn = self._turn_so_far()
        if state == "ready":
            turn = Turn(turn.prompt, *(side.whole() for side in self._sides))
        # A long conversation is no outage.
        down = next((name for name, e in self.failed.items() if not isinstance(e, ContextOverflow)), None)
        keys, usd = [key for key, _ in recorded if key], sum(usd for _, usd in recorded)
        with self._service.store.write() as session:
            battle = issued.end_turn(self._service, session, self._battle, turn, state)
            limits.settle(session, self._charge, state, keys, usd, down)
        return show(battle, note=notes.why_failed(self._service, self.failed))
