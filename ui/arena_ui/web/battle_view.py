"""A battle as HTML. The page's stylesheet shows the right controls from its data-state and data-mode."""

from collections.abc import Sequence
from functools import lru_cache

from markupsafe import Markup

from arena.battles import notes
from arena.battles.turns import SIDES, Shown, Turn
from arena_ui.web.markdown import render
from arena_ui.web.markup import safe

_TONES = {"info": "notice info", "warning": "notice", "thanks": "notice thanks"}
_OUTCOME = {"tie": "Tie", "both_bad": "Both bad"}
_TYPING = Markup('<span class="typing" role="status" aria-label="Writing"><i></i><i></i><i></i></span>')

_rendered = lru_cache(maxsize=256)(render)  # a finished answer stays as it is while the other one grows


def welcome(mode: str, examples: Sequence[str] | None, note: str | None = None) -> str:
    chips = Markup().join(
        Markup('<button type="button" class="example">{}</button>').format(example)
        for example in (notes.EXAMPLES if examples is None else examples)
        if mode != "stored"
    )
    body = Markup('<div class="welcome"><h1>{}</h1><p>{}</p><div class="examples">{}</div></div>')
    return _board("empty", mode, body.format(*notes.WELCOME[mode], chips) + _note(note))


def earlier_turns(shown: Shown) -> str:
    return Markup().join(_turn(shown, turn, is_last=False) for turn in shown.turns[:-1])


def last_turn(shown: Shown) -> str:
    body = _turn(shown, shown.turns[-1], is_last=True) + _remarks(shown)
    return _board(shown.state, shown.mode, body, f"{shown.id}/{len(shown.turns)}", shown.unanswered or "")


def for_rater(shown: Shown, sides: Sequence[str]) -> Markup:
    return _turn(shown, shown.turns[-1], is_last=True, sides=sides)


def _board(state: str, mode: str, body: Markup, at: str = "", unanswered: str = "") -> str:
    board = Markup(
        '<div class="board" data-state="{}" data-mode="{}" data-at="{}" data-unanswered="{}">{}</div>'
    )
    return board.format(state, mode, at, safe(unanswered), body)


def _turn(shown: Shown, turn: Turn, *, is_last: bool, sides: Sequence[str] = SIDES) -> Markup:
    answers = Markup().join(_answer(shown, turn, side, is_last=is_last) for side in sides)
    block = Markup(
        '<div class="turn"><div class="asked" dir="auto">{}</div><div class="answers">{}</div></div>'
    )
    return block.format(safe(turn.prompt), answers)


def _answer(shown: Shown, turn: Turn, side: str, *, is_last: bool) -> Markup:
    answer = getattr(turn, side)
    body = _rendered(answer.text) if answer.text.strip() else Markup()
    if is_last and shown.state == "answering":
        body = body or _TYPING
    elif answer.cut:
        body += Markup('<p class="aside">Cut off at the length limit</p>')
    else:
        body = body or Markup('<p class="aside">No answer</p>')
    name = shown.models[SIDES.index(side)] if shown.models else f"Model {side.upper()}"
    verdict = "Your pick" if shown.winner == side else _OUTCOME.get(shown.winner or "")
    badge = Markup('<span class="badge">{}</span>').format(verdict) if verdict and is_last else ""
    card = Markup(
        '<section class="answer side-{}{}"><header><span class="letter">{}</span>'
        '<span class="name">{}</span>{}</header>{}</section>'
    )
    return card.format(side, " picked" * (shown.winner == side), side.upper(), safe(name), badge, body)


def _remarks(shown: Shown) -> Markup:
    if (remark := notes.remark(shown)) is None:
        return Markup()
    text = safe(remark.text)
    if remark.tone == "thanks":
        link = "/leaderboard?pool=benchmarks" if shown.mode == "stored" else "/leaderboard"
        text += Markup(' <a href="{}">See the leaderboard</a>').format(link)
    return _note(text, _TONES[remark.tone])


def _note(text: str | None, kind: str = "notice info") -> Markup:
    return Markup('<p class="{}" role="status">{}</p>').format(kind, safe(text)) if text else Markup()
