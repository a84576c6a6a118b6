"""promptfoo: the JSON that `promptfoo eval -o` writes. Each provider and prompt makes a run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from typing import Any

from pydantic import Field

from arena_benchmarks.logs import log
from arena_benchmarks.logs.log import Entry, Layout, Log
from arena_benchmarks.records import Item
from arena_judges.chat import Finish, Usage

TOOL = "promptfoo"
_ERROR = 2  # a failureReason; 1 is a failed assertion, whose reason also stands under "error"
_GRADER_TROUBLE = re.compile(r"API (call )?error|Could not extract JSON from|Error parsing output")
_FINISHES: dict[str | None, Finish] = {"length": "length", "content_filter": "refusal"}
_CREDENTIALS = re.compile(r"(?<=://)[^/@]*@|\?.*")  # of a provider that is named by its address


class _Provider(Layout):
    id: str = ""
    label: str | None = None
    config: dict[str, Any] | None = None


class _Prompt(Layout):
    raw: str = ""
    label: str = ""


class _Tokens(Layout):
    prompt: int | None = None
    completion: int | None = None


class _Response(Layout):
    output: Any = None
    error: Any = None
    cached: bool | None = None
    tokenUsage: _Tokens | None = None
    finishReason: str | None = None


class _Grading(Layout):
    passed: bool = Field(default=False, alias="pass")
    reason: str | None = None
    metadata: dict[str, Any] | None = None
    componentResults: list["_Grading"] | None = None

    def trouble(self) -> str | None:
        """A grader that could not be asked is recorded as a failed assertion."""
        if self.passed:
            return None
        if (self.metadata or {}).get("graderError") or _GRADER_TROUBLE.match(self.reason or ""):
            return self.reason or "The grader failed."
        return next(filter(None, (part.trouble() for part in self.componentResults or ())), None)


class _Test(Layout):
    description: str | None = None
    vars: dict[str, Any] | None = None
    checks: list[dict[str, Any]] | None = Field(default=None, alias="assert")
    metadata: dict[str, Any] | None = None


class _Result(Layout):
    provider: _Provider
    prompt: _Prompt = _Prompt()
    testIdx: int = 0
    vars: dict[str, Any] | None = None
    testCase: _Test = _Test()
    response: _Response | None = None
    success: bool
    score: float | None = None
    namedScores: dict[str, Any] | None = None
    gradingResult: _Grading | None = None
    error: Any = None
    failureReason: int | None = None
    cost: float | None = None


class _Summary(Layout):
    timestamp: datetime | None = None
    results: list[_Result]


class _Config(Layout):
    description: str | None = None
    providers: Any = None


class _Output(Layout):
    results: _Summary
    config: _Config = _Config()


def is_output(document: dict[str, Any]) -> bool:
    summary = document.get("results")
    results = summary.get("results") if isinstance(summary, dict) else summary
    return isinstance(results, list) and any(isinstance(row, dict) and "provider" in row for row in results)


def read(name: str, document: dict[str, Any]) -> Iterator[Log]:
    output = _Output.read({"results": document} if isinstance(document["results"], list) else document, name)
    items: dict[str, Item] = {}
    runs: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for result in sorted(output.results.results, key=lambda result: result.testIdx):
        # With --repeat a test comes again under another index, and is then one more sample.
        test = log.text_of(
            [result.testCase.vars or result.vars, result.testCase.model_dump(exclude={"vars"})]
        )
        item = items.setdefault(test, _item(str(len(items) + 1), result))
        runs[_name(result.provider), result.prompt.label].append(_entry(item, result))
    task = output.config.description or log.unnamed_task(chain(*runs.values()))
    listed = output.config.providers if isinstance(output.config.providers, list) else []
    providers = [_Provider.read(provider, name) for provider in listed if isinstance(provider, dict)]
    configs = {_name(provider): provider.config or {} for provider in providers}
    for (model, template), entries in runs.items():
        generation = log.generation_in(configs.get(model, {})) | {"template": template}
        yield Log(TOOL, task, model or None, entries, log.seconds(output.results.timestamp), generation)


def _name(provider: _Provider) -> str:
    return provider.label or _CREDENTIALS.sub("", provider.id)


def _item(item_id: str, result: _Result) -> Item:
    test = result.testCase
    values = test.vars or result.vars or {}
    only = next(iter(values.values())) if len(values) == 1 else values
    question = log.question_in(values) or only or test.description or result.prompt.raw
    keys = [
        check.get("value")
        for check in test.checks or ()
        if check.get("type") in ("equals", "contains", "icontains")
    ]
    answer = keys[0] if len(keys) == 1 else values.get("expected", values.get("answer"))
    if slot := re.fullmatch(r"\{\{\s*(\w+)\s*\}\}", str(answer)):
        answer = values.get(slot[1])
    answer = None if answer is None else log.text_of(answer)
    return Item(item_id, log.text_of(question), answer, tags=log.tags_in(test.metadata or {}))


def _entry(item: Item, result: _Result) -> Entry:
    response, grading = result.response or _Response(), result.gradingResult
    named = {f"named/{name}": value for name, value in (result.namedScores or {}).items()}
    entry = Entry(item, log.numbers({"pass_rate": result.success, "score": result.score, **named}))
    if response.output is not None:
        entry.reply = log.reply_of(log.text_of(response.output), _FINISHES.get(response.finishReason, "stop"))
    if response.tokenUsage and not response.cached:  # a cached reply's counts and cost are written as 0
        entry.usage = Usage(response.tokenUsage.prompt, response.tokenUsage.completion)
    entry.cost_usd = result.cost or None  # as is an unknown price
    is_unjudged = result.failureReason is None and result.error and grading is None
    if response.error or result.failureReason == _ERROR or is_unjudged:
        entry.error = log.text_of(response.error or result.error or "The call failed.")
    elif grading:
        entry.error = None if result.success else grading.trouble()
        entry.detail = {"explanation": grading.reason} if grading.reason else {}
    return entry
