"""What the battle page's controls do. The browser holds only the battle's id; the rest is in the database."""

from collections.abc import AsyncGenerator
from typing import Any, NamedTuple

import gradio as gr
from markupsafe import Markup
from starlette.concurrency import run_in_threadpool

from arena.battles import casting, deletion, issued, matchmaking, notes, stored
from arena.battles import live as battles
from arena.battles.turns import Shown, Voter
from arena.errors import InputError, NotFound
from arena.service import Service
from arena.wording import count
from arena_ui.web import battle_view as view
from arena_ui.web.common import caller, friendly, table_html

KEEP = gr.skip()


class Screen(NamedTuple):
    """The values of the components that a battle changes."""

    earlier: Any = KEEP
    last: Any = KEEP
    battle_id: Any = KEEP


def _voter(request: gr.Request) -> Voter:
    found = caller(request)
    return Voter(found.voter, found.address, found.can("vote"))


def _screen(shown: Shown) -> Screen:
    return Screen(str(view.earlier_turns(shown)), str(view.last_turn(shown)), shown.id)


async def _screens(frames: battles.Frames) -> AsyncGenerator[Screen, None]:
    """Whole screens, since Gradio sends only what differs, and skipping an output costs it more."""
    async for shown in frames:
        yield await run_in_threadpool(_screen, shown)


class Actions:
    def __init__(self, service: Service) -> None:
        self._service = service

    def _welcome(self, mode: str, note: str | None = None) -> Screen:
        return Screen("", str(view.welcome(mode, self._service.settings.voting.examples, note)), "")

    @friendly
    def open_page(self, request: gr.Request) -> tuple[Any, ...]:
        if shown := issued.awaiting_vote(self._service, _voter(request)):
            return *_screen(shown), shown.mode
        try:
            note = notes.waiting_for(self._service)
        except InputError as error:
            note = str(error)
        # A quick visitor may have sent a prompt already, so change nothing without cause.
        return *(self._welcome("blind", note) if note else Screen()), KEEP

    @friendly
    def new_battle(self, mode: str, request: gr.Request) -> Screen:
        if mode != "stored":
            return self._welcome("named" if mode == "named" else "blind")
        try:
            return _screen(stored.issue(self._service, _voter(request)))
        except NotFound as error:
            return self._welcome(mode, str(error))

    @friendly
    def offer_models(self, mode: str) -> tuple[Any, ...]:
        """No name is sent to the browser until the visitor asks for the list."""
        if mode != "named":
            return KEEP, KEEP
        names = matchmaking.contestants(self._service)
        return tuple(gr.update(choices=names, value=name) for name in names[:2])

    @friendly
    async def send(
        self, prompt: str, battle_id: str, mode: str, left: str, right: str, request: gr.Request
    ) -> AsyncGenerator[Screen, None]:
        voter = await run_in_threadpool(_voter, request)
        is_open = await run_in_threadpool(issued.is_open, self._service, voter, battle_id or "")
        if is_open:
            frames = battles.go_on(self._service, voter, battle_id, prompt or "")
        else:
            frames = battles.start(
                self._service, voter, prompt or "", (left, right) if mode == "named" else None
            )
        async for screen in _screens(frames):
            yield screen

    @friendly
    async def regenerate(self, battle_id: str, request: gr.Request) -> AsyncGenerator[Screen, None]:
        voter = await run_in_threadpool(_voter, request)
        async for screen in _screens(battles.go_on(self._service, voter, battle_id, None)):
            yield screen

    @friendly
    async def stop(self, battle_id: str, request: gr.Request) -> Screen:
        shown = await battles.stop(self._service, await run_in_threadpool(_voter, request), battle_id)
        return _screen(shown) if shown else Screen()

    @friendly
    def vote(self, winner: str, battle_id: str, request: gr.Request) -> Screen:
        return _screen(casting.cast(self._service, _voter(request), battle_id, winner))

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
    def forget(self, confirmed: bool, mode: str, request: gr.Request) -> Screen:
        if not confirmed:
            return Screen()
        deleted = deletion.delete_voter(self._service, caller(request).voter)
        gr.Info(f"Deleted {count(deleted['battles'], 'battle')} and {count(deleted['votes'], 'vote')}.")
        return self._welcome(mode)
