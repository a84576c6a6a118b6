"""Calls to a model client from a test that is not async."""

import asyncio

from arena_judges.chat import Request, Sampling, chat


def request(text="Say hello.", **sampling):
    return Request(chat(text), Sampling(**sampling))


def ask(client, text="Say hello.", **sampling):
    return asyncio.run(client.ask(request(text, **sampling)))


def ask_all(client, texts, **sampling):
    """Each text's reply, or its error."""

    async def together():
        asking = (client.ask(request(text, **sampling)) for text in texts)
        return await asyncio.gather(*asking, return_exceptions=True)

    return asyncio.run(together())


def stream(client, text="Say hello.", **sampling):
    """The pieces, and the whole reply."""

    async def collect():
        return [piece async for piece in client.stream(request(text, **sampling))]

    *pieces, reply = asyncio.run(collect())
    return pieces, reply
