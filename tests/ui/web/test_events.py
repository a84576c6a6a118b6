import asyncio
import inspect

import gradio as gr
import pytest
from markupsafe import Markup

from arena.errors import InputError
from arena_ui.web.events import friendly
from arena_ui.web.markup import table_html


def plain():
    raise InputError("<b>bad</b>")


async def awaited():
    plain()


async def streamed():
    yield plain()


async def finish(result):
    if inspect.isasyncgen(result):
        return [update async for update in result]
    return await result


@pytest.mark.parametrize("handler", [plain, awaited, streamed])
def test_an_expected_error_is_shown_as_text(handler):
    with pytest.raises(gr.Error) as shown:
        asyncio.run(finish(friendly(handler)()))
    assert shown.value.message == "&lt;b&gt;bad&lt;/b&gt;"


def test_tables_keep_text_as_text():
    html = table_html(["<i>", "n"], [["<b>\ud800", 1], [Markup("<a>link</a>"), None]])
    assert [tag for tag in ("<i>", "<b>", "<a>") if tag in html] == ["<a>"]
    assert '>&lt;b&gt;\ufffd</td><td data-label="n" class="number">1</td>' in html
