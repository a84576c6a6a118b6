"""The battle page: its controls, and which action each one takes."""

from pathlib import Path
from typing import Any

import gradio as gr

from arena.battles import notes
from arena.ratings.winner import Winner
from arena.service import Service
from arena_ui.web import battle_view, markdown
from arena_ui.web.battle_actions import Actions

_HERE = Path(__file__).parent
CSS = markdown.CSS + (_HERE / "battle.css").read_text(encoding="utf-8")
HEAD = f"<script>{(_HERE / 'battle.js').read_text(encoding='utf-8')}</script>"

VOTES: dict[Winner, str] = {"a": "A is better", "tie": "Tie", "both_bad": "Both are bad", "b": "B is better"}
_QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}
_SMALL_PRINT = """<p class="small-print">Prompts, answers and votes are stored and may be published, so leave
out anything private.<span class="keys"> Keys: <kbd>Esc</kbd> then <kbd>1</kbd>–<kbd>4</kbd> vote,
<kbd>Esc</kbd> stop, <kbd>Alt</kbd>+<kbd>R</kbd> regenerate,
<kbd>Alt</kbd>+<kbd>N</kbd> new battle.</span></p>"""
_CONFIRM = "(_, mode) => [confirm('Delete all your prompts, answers and votes? It cannot be undone.'), mode]"


def build(page: gr.Blocks, service: Service) -> None:
    settings, act = service.settings.voting, Actions(service)
    modes = [
        ("Battle", "blind"),
        *[("Side by side", "named")] * settings.named_mode,
        ("Stored answers", "stored"),
    ]
    with gr.Column(elem_id="battle"):
        mode = gr.Radio(modes, value="blind", label="Mode", container=False, elem_id="modes")
        with gr.Row(elem_id="pickers"):
            pickers = [_picker(f"Model {side}") for side in "AB"]
        earlier = gr.HTML(elem_id="earlier", js_on_load=None)
        last = gr.HTML(str(battle_view.welcome("blind", settings.examples)), elem_id="last", js_on_load=None)
        ticket = gr.Textbox("", visible=False)
        with gr.Column(elem_id="dock"):
            with gr.Row(elem_id="votes"):
                votes = {winner: _button(label, f"vote-{winner}") for winner, label in VOTES.items()}
            with gr.Row(elem_id="composer"):
                prompt = _prompt_box()
                send, stop = _button("Send", "send", "primary"), _button("Stop", "stop")
            with gr.Row(elem_id="tools"):
                again, new = _button("Regenerate", "regenerate"), _button("New battle", "new")
                following = _button("Next pair", "next")
        gr.HTML(_SMALL_PRINT)
        screen = [earlier, last, ticket]
        _details(act, mode, screen)

    page.load(act.open_page, None, [*screen, mode, *pickers], **_QUIET)
    gr.on([send.click, prompt.submit], act.send, [prompt, ticket, mode, *pickers], screen, **_QUIET)
    again.click(act.regenerate, [ticket, mode], screen, **_QUIET)
    stop.click(act.stop, ticket, screen, **_QUIET)
    gr.on([new.click, following.click, mode.input], act.new_battle, [ticket, mode], screen, **_QUIET)
    mode.input(act.offer_models, mode, pickers, **_QUIET)
    gr.on([picker.input for picker in pickers], act.pick, [ticket, *pickers], screen, **_QUIET)
    for winner, button in votes.items():
        button.click(act.vote, [gr.State(winner), ticket, mode], screen, **_QUIET)


def _button(label: str, name: str, variant: Any = "secondary") -> gr.Button:
    return gr.Button(label, variant=variant, elem_id=name, min_width=0)


def _picker(label: str) -> gr.Dropdown:
    # Any replica can take the choice, whichever listed the names. The service checks it.
    return gr.Dropdown(
        [], label=label, container=False, allow_custom_value=True, interactive=True, min_width=0
    )


def _prompt_box() -> gr.Textbox:
    return gr.Textbox(
        label="Prompt",
        placeholder="Ask anything",
        max_lines=8,
        container=False,
        elem_id="prompt",
        min_width=0,
    )


def _details(act: Actions, mode: gr.Radio, screen: list[Any]) -> None:
    with gr.Accordion("How pairs are chosen", open=False, elem_classes="details") as pairs:
        gr.HTML(f"<p>{notes.HOW_PAIRED}</p>")
        shares = gr.HTML()
    with gr.Accordion("Your data", open=False, elem_classes="details") as data:
        gr.HTML(f"<p>{notes.WHAT_IS_STORED}</p>")
        voter_id = gr.HTML()
        forget = _button("Delete my data", "forget", "stop")
    pairs.expand(act.shares, None, shares, **_QUIET)
    data.expand(act.voter_id, None, voter_id, **_QUIET)
    forget.click(act.forget, [gr.Checkbox(visible=False), mode], screen, js=_CONFIRM, **_QUIET)
