import html
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena_ui.web.markdown import render

HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "![pixel](http://127.0.0.1/pixel.png)",
    "[click](javascript:alert(1))",
    "[click](http://127.0.0.1/) <http://127.0.0.1/>",
    '<form action="/x"><input></form><style>*{}</style>',
    '```"><img src=x>\n<img src=x>\n```',
    "```html\n<img src=x>\n```",
    r"$\text{<img src=x>}$",
    r"$\text{&lt;img src=x&gt;}$",
    r"$\href{http://127.0.0.1/}{x}$",
    r"$$\style{background:url(http://127.0.0.1/)}{x}$$",
    r"\[\unicode{x3C}img src=x\unicode{x3E}\]",
    r"$\color{url(x)}{y} \hspace{-900em}$",
]
INERT = "div p br em strong s u small code pre span ul ol li blockquote hr table thead tbody tr th td"


def assert_inert(page):
    class Checker(HTMLParser):
        def handle_starttag(self, tag, attributes):
            is_math = tag.startswith("m") and tag not in ("meta", "map", "marquee", "mglyph")
            assert is_math or tag in INERT.split() or tag in [f"h{n}" for n in range(1, 7)], page
            for name, value in attributes:
                assert not name.startswith("on") and name not in ("href", "src", "id", "mathcolor"), page
                assert name != "style" or value.startswith("text-align:"), page

    Checker().feed(page)


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_is_inert(text):
    assert_inert(render(text))


@given(
    st.lists(
        st.sampled_from(
            [
                *HOSTILE,
                *"$`*[]()\\{}|\n",
                "$$",
                "\\[",
                "\\]",
                "```",
                "> ",
                "- ",
                "\ud800",
                "|-|-|\n",
                "<br>",
                "好",
            ]
        )
    )
)
def test_any_mixture_is_inert_and_can_be_sent(pieces):
    page = render("".join(pieces))
    assert_inert(page)
    assert page.encode()


def test_markdown_code_and_tables():
    page = render("# Title\n**bold**\n\n```python\ndef f(): pass\n```\n\n| a |\n|---|\n| 1 |")
    for expected in ("<h1>Title</h1>", "<strong>bold</strong>", '"code-k">def<', "<td>1</td>"):
        assert expected in page


@pytest.mark.parametrize(
    "text",
    [
        r"So $\frac12$.",
        r"So \(\frac12\).",
        r"So $$\frac12$$ it is.",
        "So:\n\\[\n\\frac12\n- x\n=\n3\n\\]\nDone.",
    ],
)
def test_math_is_typeset(text):
    page = render(text)
    assert "<mfrac>" in page
    assert "<li>" not in page and "<h1>" not in page


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 and $10.",
        "From $5-$10.",
        "`$x$`",
        "$HOME/$USER",
        "${A}/${B} and $(pwd)/$(date)",
        "$a = $b",
        "5 $ or 6 $",
        "5$ or 6$",
        "Run $ ls then $ pwd",
        r"$\def\a{\a\a}\a$",
    ],
)
def test_money_code_and_macros_are_not_typeset(text):
    assert "<math" not in render(text)


def test_a_link_shows_where_it_points():
    assert "<u>docs</u> <small>(https://example.org/a)</small>" in render("[docs](https://example.org/a)")


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**优点：**速度快", ["优点："]),
        ("**优点：**速度快，**缺点：**价格高", ["优点：", "缺点："]),
        ("这是**“重点”**内容，占**50%**的**（注）**分", ["“重点”", "50%", "（注）"]),
        ("これは**「重要」**です", ["「重要」"]),
        ("**스크립트(script)**는", ["스크립트(script)"]),
        ("甲 ** 乙 ** 丙, a**(b)**c", []),
    ],
)
def test_bold_beside_cjk_punctuation(text, bold):
    assert re.findall("<strong>(.*?)</strong>", render(text)) == bold


@pytest.mark.parametrize(
    ("row", "cells"),
    [
        ("| $|x|$ | size |", ["|x|", "size"]),
        (r"| \(P(a|b)\) | `a|b` |", ["P(a|b)", "a|b"]),
        ("| $5 | $|x|$ |", ["$5", "|x|"]),
        ("| $ | $$ |", ["$", "$$"]),
        ("|$a$|$b$|", ["a", "b"]),
        ("| a | b | c |", ["a", "b | c"]),
        ("| a |", ["a", ""]),
        ("| one<br>two<BR/><i> | `<br>` |", ["one\ntwo\n&lt;i&gt;", "&lt;br&gt;"]),
    ],
)
def test_a_table_keeps_its_cells(row, cells):
    page = render(f"| $|h|$ | i |\n|---|---|\n{row}")
    found = re.findall("<td>(.*?)</td>", page)
    assert [re.sub("<.*?>", "", cell.replace("<br>", "\n")) for cell in found] == cells


def test_a_table_in_a_code_block_is_as_written():
    table = "| a | b |\n|---|---|\n| $|x|$ | c | d<br> |"
    assert html.escape(table) in render(f"```\n{table}\n```")


@pytest.mark.parametrize(
    "tex",
    [
        "$ x = 2 $",
        "$ n $",
        "$ f(x) + 1 $",
        "the $n$th",
        r"5 $\mu$m",
        "设$x$为",
        r"$\$5 + x$",
        "So:\n\\begin{align*}\nx &= 1 \\\\\n- y &= 2\n\\end{align*}\nDone.",
        "> \\begin{equation}\n> x = 1 \\label{a}\n> \\end{equation}",
        r"So \begin{cases} 1 & x \\ 0 & y \end{cases} holds.",
        r"\begin{gather*} a \\ b \end{gather*}",
    ],
)
def test_other_ways_to_write_math(tex):
    page = render(tex)
    assert page.count("<math") == 1 and not re.search(r"\\|begin|label|&gt;|<li>", page)
