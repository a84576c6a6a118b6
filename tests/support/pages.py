"""Reads the plain pages as a visitor sees them, without a browser."""

import re
from html import unescape

VISITOR = {"Authorization": ""}


def text(reply):
    """The words below the header."""
    return " ".join(unescape(re.sub("<[^>]+>", " ", reply.text.partition("<main>")[2])).split())


def link(reply, words):
    """Where the first link with these words leads."""
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{re.escape(words)}</a>', reply.text)[1])


def address(reply):
    return reply.url.raw_path.decode()
