"""A model server on loopback that speaks the OpenAI, vLLM and Anthropic routes, and misbehaves on request.

    fake.script = lambda body: "42"                               # or an Answer, or a Fault; may be async
    fake.script = in_turn(Fault(429, retry_after=1), "then this")
    fake.requests                                                 # the body of each model call so far

Run alone, `python -m tests.support.fake_server --latency 0.2` prints its URL and serves until it is stopped.
GET /stats then gives the counts and the times of the first request and the last reply; DELETE resets them.
"""

import argparse
import asyncio
import inspect
import json
import os
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import replace

from aiohttp import web

from tests.support import fake_wire as wire
from tests.support.fake_batches import FakeBatches
from tests.support.fake_wire import Answer, Fault, tokens

__all__ = ["Answer", "FakeServer", "Fault", "default_script", "in_turn", "prompt_of", "tokens"]


def prompt_of(body):
    """The last message's text, or the prompt of a completion."""
    if "messages" not in body:
        return body["prompt"]
    return _text_of(body["messages"][-1])


def _text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def in_turn(*answers):
    """A script that gives these answers in order, and the last one from then on."""
    left = list(answers)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def default_script(body):
    """Keeps to a constraint if there is one. Else a sentence that differs by model, prompt and seed."""
    if choices := body.get("structured_outputs", {}).get("choice"):
        return Answer(choices[0], logprobs={choice: -0.1 - 3 * n for n, choice in enumerate(choices)})
    described = body.get("response_format", {}).get("json_schema") or body.get("output_config", {}).get(
        "format"
    )
    if described:
        return json.dumps(_example(described["schema"]))
    mark = zlib.crc32(json.dumps([body["model"], prompt_of(body), body.get("seed")]).encode())
    return f"This is reply number {mark}."


def _example(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: _example(part) for name, part in schema.get("properties", {}).items()}
    return {"string": "text", "boolean": True, "array": []}.get(schema.get("type"), schema.get("minimum", 1))


class FakeServer:
    def __init__(self, port=0, *, latency=0.0, keep_requests=True):
        self.port, self.latency, self.keep_requests = port, latency, keep_requests
        self.script = default_script
        self.piece_delay = 0.0  # between the events of a stream
        self.key = None  # when set, any other key gets 401
        self.context = 32768  # in words
        self.models = ["fake"]  # what /v1/models lists
        self.only_listed = False  # when set, any other model gets 404
        self.in_flight = 0
        self.batches = FakeBatches(self)
        self.reset()

    def reset(self):
        self.requests, self.headers, self.times = [], [], []
        self.count = self.peak = 0
        self.first_request = self.last_reply = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def start(self):
        """Serve on a thread of its own. After `stop`, this serves the same port again."""
        self._loop = asyncio.new_event_loop()
        self._loop.run_until_complete(self._listen())
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def stop(self):
        if not self._loop.is_closed():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    async def _listen(self):
        app = web.Application(client_max_size=1 << 26)
        app.router.add_post("/v1/{route:chat/completions|completions|messages}", self._call)
        self.batches.add_routes(app.router)
        app.router.add_post("/tokenize", self._tokenize)
        app.router.add_get("/v1/models", self._models)
        app.router.add_get("/health", self._health)
        app.router.add_route("*", "/stats", self._stats)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024).start()
        self.port = self._runner.addresses[0][1]

    async def _health(self, request):
        return web.Response()

    async def _models(self, request):
        if fault := self._key_fault(request):
            return _fault_response(fault, anthropic=False)
        return web.json_response(wire.model_list(self.models, self.context))

    async def _tokenize(self, request):
        ids = list(range(len(tokens((await request.json())["prompt"]))))
        return web.json_response(
            {"count": len(ids), "max_model_len": self.context, "tokens": ids, "token_strs": None}
        )

    async def _stats(self, request):
        stats = {name: getattr(self, name) for name in ("count", "peak", "first_request", "last_reply")}
        if request.method == "DELETE":
            self.reset()
        return web.json_response(stats)

    async def _call(self, request):
        body, now = json.loads(await request.read()), time.time()
        if self.keep_requests:
            self.requests.append(body)
            self.headers.append(request.headers)
            self.times.append(now)
        self.first_request = self.first_request or now
        self.count += 1
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            answer = self._key_fault(request) or await self._answer(body)
            await asyncio.sleep(self.latency + answer.delay)
            return await self._respond(request, body, answer)
        finally:
            self.in_flight -= 1
            self.last_reply = time.time()

    def _key_fault(self, request):
        given = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix(
            "Bearer "
        )
        return Fault(401, f"Incorrect API key provided: {given}") if self.key not in (None, given) else None

    async def _answer(self, body, script=None):
        texts = [_text_of(message) for message in body.get("messages", [])] or [body["prompt"]]
        length = max(1, sum(len(text.split()) for text in texts))
        if self.only_listed and body["model"] not in self.models:
            return Fault(404, f"The model `{body['model']}` does not exist.", param="model")
        if length > self.context:
            return Fault(
                400, f"This model's maximum context length is {self.context} tokens.", param="input_tokens"
            )
        if (body.get("top_logprobs") or 0) > 20:
            return Fault(400, "Requested sample logprobs is greater than max allowed: 20", param="logprobs")
        answer = (script or self.script)(body)
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Fault):
            return answer
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        written = len(tokens(answer.text)) + len(tokens(answer.reasoning))
        return replace(
            answer,
            input_tokens=length if answer.input_tokens is None else answer.input_tokens,
            output_tokens=written if answer.output_tokens is None else answer.output_tokens,
        )

    async def _respond(self, request, body, answer):
        route = request.match_info["route"]
        if isinstance(answer, Fault):
            return _fault_response(answer, anthropic=route == "messages")
        if body.get("stream"):
            pieces = (wire.message_events if route == "messages" else wire.chat_events)(body, answer)
            return await self._send(request, pieces, "text/event-stream; charset=utf-8", answer.cut)
        text = json.dumps(
            {"messages": wire.message, "completions": wire.completion}.get(route, wire.chat)(body, answer)
        )
        if answer.cut:
            return await self._send(request, [text[:40], text[40:]], "application/json", cut=True)
        return web.Response(body=text.encode(), content_type="application/json")

    async def _send(self, request, pieces, content_type, cut):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        with suppress(ConnectionError):
            await response.prepare(request)
            for piece in pieces[: len(pieces) // 2] if cut else pieces:
                await response.write(piece.encode())
                await asyncio.sleep(self.piece_delay)
            if cut and request.transport:
                await asyncio.sleep(0.05)  # so that the first half is read before the connection goes
                request.transport.close()
        return response


def _fault_response(fault, anthropic):
    headers = (fault.headers or {}) | (
        {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
    )
    text = json.dumps(wire.error(fault, anthropic)) if fault.body is None else fault.body
    return web.Response(
        status=fault.status, body=text.encode(), headers=headers, content_type="application/json"
    )


def main():
    parser = argparse.ArgumentParser(description="A fake model server on loopback.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
    parser.add_argument("--piece-delay", type=float, default=0.0, help="seconds between streamed words")
    parser.add_argument("--text", help="answer this to everything")
    parser.add_argument("--lifetime", type=float, default=3600, help="stop after this many seconds")
    options = parser.parse_args()
    with FakeServer(options.port, latency=options.latency, keep_requests=False) as server:
        server.piece_delay, server.key = options.piece_delay, os.environ.get("FAKE_SERVER_KEY")
        if options.text is not None:
            server.script = lambda body: options.text
        print(server.url, flush=True)
        with suppress(KeyboardInterrupt):
            time.sleep(options.lifetime)


if __name__ == "__main__":
    main()
