"""Gradio's shell around the Battle page: its theme and its header."""

import warnings

import gradio as gr
from fastapi import Depends, FastAPI

from arena.service import Service
from arena_ui.web import battle, frame
from arena_ui.web.events import caller, friendly
from arena_ui.web.guard import guard
from arena_ui.web.sign_in import ASSETS

_CSS = frame.asset("assets/shared.css") + frame.asset("assets/site.css")
_STREAM_FIX = f"<script>{(ASSETS / 'stream.js').read_text()}</script>"
_EVENTS_AT_ONCE = 1000  # Gradio holds async handlers to its number of threads too


def mount_pages(app: FastAPI, service: Service) -> None:
    title = service.settings.server.title

    @friendly
    def greet(request: gr.Request) -> str:
        return str(frame.header(title, "/", "/", caller(request)))

    with gr.Blocks(title=title, analytics_enabled=False, fill_width=True) as site:
        header = gr.HTML(str(frame.header(title, "/", "/", None)))
        site.load(greet, outputs=header, show_progress="hidden", api_visibility="private")
        battle.build(site, service)
    site.max_threads = _EVENTS_AT_ONCE
    site.queue(default_concurrency_limit=None, api_open=False)
    site._queue.sleep_when_free = 0.02  # its usual millisecond costs an idle server a tenth of a core
    warnings.filterwarnings("ignore", "SSR mode is not supported")  # said even when it is off
    gr.mount_gradio_app(
        app,
        site,
        "/",
        app_kwargs={"dependencies": [Depends(guard)]},
        theme=_theme(),
        css="\n".join([_CSS, battle.CSS]),
        head="\n".join([_STREAM_FIX, battle.HEAD]),
        footer_links=[],
        run_history=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        pwa=False,
    )


def _theme() -> gr.themes.Base:
    """System fonts only, so that a visit fetches nothing from another site."""
    return gr.themes.Base(
        primary_hue="indigo",
        secondary_hue="indigo",
        neutral_hue="slate",
        font=["system-ui", "Segoe UI", "Roboto", "Helvetica Neue", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "Consolas", "monospace"],
    ).set(
        body_background_fill="*neutral_50",
        body_background_fill_dark="*neutral_900",
        body_text_color_subdued="*neutral_500",
        body_text_size="15px",
        block_radius="*radius_lg",
        input_border_width="1px",
        input_background_fill="white",
        input_background_fill_dark="*neutral_900",
        button_border_width="1px",
        button_large_text_size="15px",
        button_primary_background_fill="*primary_600",
        button_primary_background_fill_hover="*primary_700",
        button_primary_border_color="*primary_600",
        button_secondary_background_fill="white",
        button_secondary_background_fill_dark="*neutral_800",
        button_secondary_background_fill_hover="*neutral_100",
        button_secondary_border_color="*neutral_300",
    )
