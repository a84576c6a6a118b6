"""What the battle page's controls do. The browser holds a ticket: the battle's id and what it shows of it."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

import gradio as gr
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool

from arena.access.rights import check_may_vote
from arena.battles import casting, issued, matchmaking, notes, stored, voters
from arena.battles import live as battles
from arena.battles.turns import Shown, Voter
from arena.errors import Forbidden, NotFound
from arena.ratings.winner import Winner
from arena.service import Service
from arena_ui.web import battle_view as view
from arena_ui.web.events import caller, friendly
from arena_ui.web.markup import safe, table_html

KEEP = gr.skip()


class Screen(NamedTuple):
    """The values of the components that a battle changes."""

    earlier: Any = KEEP
    last: Any = KEEP
    ticket: Any = KEEP


Screens = AsyncGenerator[Screen, None]


def _read(ticket: str | None) -> tuple[str, str]:
    battle_id, _, digest = (ticket or "").partition("/")
    return battle_id, digest


def _mode(chosen: str) -> str:
    return chosen if chosen in issued.MODES else "blind"


class Actions:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def _voter(self, request: gr.Request) -> Voter:
        found = await run_in_threadpool(caller, request)
        check_may_vote(found, self._service.settings.server)
        return voters.in_person(found)

    def _welcome(self, mode: str, note: str | None = None) -> Screen:
        return Screen("", str(view.welcome(_mode(mode), self._service.settings.voting.examples, note)), "")

    def _screen(self, shown: Shown) -> Screen:
        if shown.state == "deleted":
            return self._welcome(shown.mode)
        ticket = "" if shown.state == "voted" else f"{shown.id}/{shown.digest}"
        return Screen(str(view.earlier_turns(shown)), str(view.last_turn(shown)), ticket)

    async def _screens(self, frames: battles.Frames, voter: Voter, battle_id: str, mode: str) -> Screens:
        """Whole screens, since Gradio sends only what differs, and skipping an output costs it more."""
        is_behind = False
        try:
            async for shown in frames:
                battle_id, is_behind = shown.id, shown.state == "answering"
                yield await run_in_threadpool(self._screen, shown)
        except issued.OUT_OF_DATE as error:
            if not battle_id:
                raise
            gr.Warning(str(safe(error)))
            is_behind = True
        if is_behind:  # another window has taken the battle over
            async for shown in battles.follow(self._service, voter, battle_id, mode):
                yield await run_in_threadpool(self._screen, shown)

    def _pickers(self, chosen: tuple[str, str] | None = None) -> list[Any]:
        names = matchmaking.contestants(self._service)
        return [gr.update(choices=names, value=name) for name in chosen or names[:2]]

    @friendly
    async def open_page(self, request: gr.Request) -> AsyncGenerator[tuple[Any, ...], None]:
        """Gives the screen, the mode and the two pickers."""
        try:
            voter = await self._voter(request)
        except Forbidden as error:
            yield *self._welcome("blind", str(error)), KEEP, KEEP, KEEP
            return
        if battle := await run_in_threadpool(issued.latest, self._service, voter):
            pickers = self._pickers(battle.models) if battle.mode == "named" else [KEEP, KEEP]
            async for shown in battles.follow(self._service, voter, battle.id, battle.mode):
                yield *await run_in_threadpool(self._screen, shown), battle.mode, *pickers
            return
        # A quick visitor may have sent a prompt already, so change nothing without cause.
        note = await run_in_threadpool(notes.welcome_note, self._service)
        yield *(self._welcome("blind", note) if note else Screen()), KEEP, KEEP, KEEP

    @friendly
    async def new_battle(self, ticket: str, mode: str, request: gr.Request) -> Screen:
        voter = await self._voter(request)
        await battles.abandon(self._service, voter, _read(ticket)[0])
        if mode != "stored":
            return self._welcome(mode)
        try:
            shown = await run_in_threadpool(stored.issue, self._service, voter)
        except NotFound as error:
            return self._welcome(mode, str(error))
        return await run_in_threadpool(self._screen, shown)

    @friendly
    def offer_models(self, mode: str) -> list[Any]:
        """No name is sent to the browser until the visitor asks for the list."""
        return self._pickers() if mode == "named" else [KEEP, KEEP]

    @friendly
    async def pick(self, ticket: str, left: str, right: str, request: gr.Request) -> Screen:
        """A menu also reports when it is merely closed."""
        voter = await self._voter(request)
        has_left = await battles.choose(self._service, voter, _read(ticket)[0], (left, right))
        return self._welcome("named") if has_left else Screen()

    @friendly
    async def send(
        self, prompt: str, ticket: str, mode: str, left: str, right: str, request: gr.Request
    ) -> Screens:
        voter, (battle_id, digest) = await self._voter(request), _read(ticket)
        named = (left, right) if mode == "named" else None
        frames = battles.send(self._service, voter, prompt or "", named, battle_id, digest)
        async for screen in self._screens(frames, voter, battle_id, mode):
            yield screen

    @friendly
    async def regenerate(self, ticket: str, mode: str, request: gr.Request) -> Screens:
        voter, (battle_id, digest) = await self._voter(request), _read(ticket)
        frames = battles.go_on(self._service, voter, battle_id, None, digest=digest)
        async for screen in self._screens(frames, voter, battle_id, mode):
            yield screen

    @friendly
    async def stop(self, ticket: str, request: gr.Request) -> Screen:
        shown = await battles.stop(self._service, await self._voter(request), _read(ticket)[0])
        return await run_in_threadpool(self._screen, shown) if shown else Screen()

    @friendly
    async def vote(self, winner: Winner, ticket: str, mode: str, request: gr.Request) -> Screens:
        voter, (battle_id, digest) = await self._voter(request), _read(ticket)

        async def voted() -> battles.Frames:
            yield await run_in_threadpool(casting.cast, self._service, voter, battle_id, winner, digest)

        async for screen in self._screens(voted(), voter, battle_id, mode):
            yield screen

    @friendly
    def shares(self) -> str:
        rows = (
            (model["model"], f"{model['share']:.0%}", f"{model['votes']:,}")
            for model in matchmaking.shares(self._service)
        )
        return str(table_html(("Model", "In battles", "Votes"), rows))

    @friendly
    def voter_id(self, request: gr.Request) -> str:
        return str(
            Markup('<p class="muted">Your voter id is <code>{}</code>.</p>').format(caller(request).voter)
        )

    @friendly
    async def forget(self, confirmed: bool, mode: str, request: gr.Request) -> Screen:
        if not confirmed:
            return Screen()
        voter = voters.in_person(await run_in_threadpool(caller, request))
        gr.Info(notes.deleted(await battles.forget(self._service, voter)))
        return self._welcome(mode)
