"""The batch APIs of OpenAI and Anthropic, for the fake server. A batch's calls go to the server's script.

fake.batches.all                       # each Batch so far; `fake.requests` has only the live calls
fake.batches.script = lambda body: …   # for calls in a batch, in place of `fake.script`
fake.batches.on_create = Batch.hold    # or `lambda batch: batch.expire(after=3)`; may give a Fault
fake.batches.all[0].release()
"""

import inspect
import json
import re
from dataclasses import dataclass, field

from aiohttp import web

from tests.support import fake_wire as wire
from tests.support.fake_wire import Fault

_TYPES = {400: "invalid_request_error", 401: "authentication_error", 403: "permission_error"}
_TYPES |= {404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}


@dataclass
class Batch:
    id: str
    is_anthropic: bool
    calls: dict  # bodies, by custom_id
    metadata: dict | None = None
    is_held: bool = False
    state: str = "completed"  # how it ends
    finished: int | None = None  # calls that are run before that
    error: dict | None = None
    results: dict | None = None
    looks: int = 0
    billed: list = field(default_factory=list)

    def hold(self, finished=None):
        self.is_held, self.finished = True, finished

    def release(self):
        self.is_held = False

    def expire(self, after):
        self.state, self.finished = "expired", after

    def fail(self, code, message):
        self.state, self.finished, self.error = "failed", 0, {"code": code, "message": message}


class FakeBatches:
    def __init__(self, server):
        self._server = server
        self.all, self.files = [], {}
        self.script = None
        self.on_create = lambda batch: None  # once the batch exists, and before the client hears of it
        self.before_create = lambda: None
        self.is_offered = True
        self.cancels_at_once = True

    def add_routes(self, router):
        for base in ("/v1/batches", "/v1/messages/batches"):
            router.add_post(base, self._guarded(self._create))
            router.add_get(base, self._guarded(self._list))
            router.add_get(base + "/{id}", self._guarded(self._look))
            router.add_post(base + "/{id}/cancel", self._guarded(self._cancel))
        router.add_get("/v1/messages/batches/{id}/results", self._guarded(self._results))
        router.add_post("/v1/files", self._guarded(self._upload))
        router.add_get("/v1/files/{file}/content", self._guarded(self._content))

    def _guarded(self, handler):
        async def guarded(request):
            is_known = request.match_info.get("id") in (None, *(batch.id for batch in self.all))
            found = self._server._key_fault(request) or (
                await handler(request) if self.is_offered and is_known else Fault(404, "Not found.")
            )
            if isinstance(found, Fault):
                return web.json_response(wire.error(found, "/messages" in request.path), status=found.status)
            return web.json_response(found) if isinstance(found, dict) else web.Response(body=found)

        return guarded

    def _named(self, request):
        return next(batch for batch in self.all if batch.id == request.match_info["id"])

    async def _upload(self, request):
        form = await request.post()
        assert form["purpose"] == "batch"
        assert form["file"].filename.endswith(".jsonl")
        with form["file"].file as file:
            self.files[name := f"file-{len(self.files)}"] = file.read()
        return {"id": name, "object": "file", "purpose": "batch"}

    async def _content(self, request):
        return self.files[request.match_info["file"]]

    async def _create(self, request):
        body, is_anthropic = await request.json(), "/messages" in request.path
        if fault := await _awaited(self.before_create()):
            return fault
        if is_anthropic:
            pairs = [(line["custom_id"], line["params"]) for line in body["requests"]]
        else:
            lines = list(map(json.loads, self.files[body["input_file_id"]].splitlines()))
            assert {(line["method"], line["url"]) for line in lines} == {("POST", body["endpoint"])}
            assert body["completion_window"] == "24h"
            pairs = [(line["custom_id"], line["body"]) for line in lines]
        if len(dict(pairs)) < len(pairs) or not all(re.fullmatch(r"[\w-]{1,64}", name) for name, _ in pairs):
            return Fault(400, "Each custom_id must be unique, and at most 64 letters, digits, _ or -.")
        assert not any(call.get("stream") for _, call in pairs)
        self.all.append(
            batch := Batch(f"batch_{len(self.all)}", is_anthropic, dict(pairs), body.get("metadata"))
        )
        return await _awaited(self.on_create(batch)) or self._described(request, batch)

    async def _list(self, request):
        is_anthropic = "/messages" in request.path
        newest_first = [batch for batch in reversed(self.all) if batch.is_anthropic == is_anthropic]
        after = request.query.get("after_id" if is_anthropic else "after")
        start = [batch.id for batch in newest_first].index(after) + 1 if after else 0
        stop = start + min(2, int(request.query["limit"]))  # short pages, so that tests turn them
        for batch in newest_first[start:stop]:
            await self._run(batch)
        page = [self._described(request, batch) for batch in newest_first[start:stop]]
        return {"data": page, "has_more": stop < len(newest_first)}

    async def _look(self, request):
        batch = self._named(request)
        batch.looks += 1
        await self._run(batch)
        return self._described(request, batch)

    async def _cancel(self, request):
        batch = self._named(request)
        if batch.results is not None:
            return Fault(400, "The batch has ended.")
        batch.state, batch.is_held = "cancelled", not self.cancels_at_once
        return self._described(request, batch)

    async def _results(self, request):
        return _jsonl(self._named(request).results.values())

    async def _run(self, batch):
        if batch.is_held or batch.results is not None:
            return
        results = {}
        finished = None if batch.state == "completed" else batch.finished
        for at, (name, body) in enumerate(batch.calls.items()):
            is_run = finished is None or at < finished
            answer = await self._server._answer(body, self.script) if is_run else None
            batch.billed += [body] * isinstance(answer, wire.Answer)
            line = _message_line if batch.is_anthropic else _chat_line
            results[name] = {"custom_id": name} | line(batch, body, answer)
        batch.results = {} if batch.error else results

    def _described(self, request, batch):
        lines, size = list((batch.results or {}).values()), len(batch.calls)
        has_ended, is_cancelled = batch.results is not None, batch.state == "cancelled"
        if batch.is_anthropic:
            kinds = [line["result"]["type"] for line in lines]
            counts = {kind: kinds.count(kind) for kind in ("succeeded", "errored", "canceled", "expired")}
            url = f"{request.url.origin()}/v1/messages/batches/{batch.id}/results"
            return {
                "id": batch.id,
                "type": "message_batch",
                "processing_status": "ended" if has_ended else "canceling" if is_cancelled else "in_progress",
                "request_counts": counts | {"processing": size - len(lines)},
                "cancel_initiated_at": "2026-01-01T00:00:00Z" if is_cancelled else None,
                "results_url": url if has_ended else None,
            }
        good = [line for line in lines if line["response"] and line["response"]["status_code"] == 200]
        files = {
            "output": good,
            "error": [
                line for line in lines if not line["response"] or line["response"]["status_code"] != 200
            ],
        }
        self.files |= {f"{batch.id}-{kind}": _jsonl(part) for kind, part in files.items() if part}
        done = len(good) if has_ended else batch.finished or 0
        return {
            "id": batch.id,
            "object": "batch",
            "status": batch.state if has_ended else "cancelling" if is_cancelled else "in_progress",
            "request_counts": {"total": size, "completed": done, "failed": len(files["error"])},
            "metadata": batch.metadata,
            "errors": {"data": [batch.error]} if batch.error and has_ended else None,
            **{f"{kind}_file_id": f"{batch.id}-{kind}" if part else None for kind, part in files.items()},
        }


async def _awaited(value):
    return await value if inspect.isawaitable(value) else value


def _jsonl(lines):
    """Results come in any order."""
    return "".join(json.dumps(line) + "\n" for line in reversed(list(lines))).encode()


def _chat_line(batch, body, answer):
    if answer is None:
        error = {"code": f"batch_{batch.state}", "message": "This request could not be executed in time."}
        return {"id": "batch_req", "response": None, "error": error}
    is_fault = isinstance(answer, Fault)
    status, sent = (answer.status, wire.error(answer, False)) if is_fault else (200, wire.chat(body, answer))
    return {"id": "batch_req", "response": {"status_code": status, "body": sent}, "error": None}


def _message_line(batch, body, answer):
    if answer is None:
        return {"result": {"type": "canceled" if batch.state == "cancelled" else "expired"}}
    if isinstance(answer, Fault):
        error = {"type": _TYPES.get(answer.status, "api_error"), "message": answer.message}
        return {"result": {"type": "errored", "error": {"type": "error", "error": error}}}
    message = wire.message(body, answer)
    if answer.usage:
        message["usage"]["service_tier"] = "batch"
    return {"result": {"type": "succeeded", "message": message}}
