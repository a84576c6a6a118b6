"""What a benchmark is: data, a way to ask, a way to grade and a way to aggregate."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal

from arena_benchmarks import retired, scoring
from arena_benchmarks.data import DataCache, DataFile
from arena_benchmarks.errors import InputError, unknown
from arena_benchmarks.records import (
    UNPUBLISHED,
    Attempt,
    Grade,
    Interval,
    Item,
    Options,
    Outcome,
    Recording,
    Result,
    Setting,
    Summary,
)
from arena_judges import rules
from arena_judges.chat import SAMPLING_TEMPERATURE, Message, Model, Reply, Request, Sampling, chat
from arena_judges.template import fill


class Benchmark:
    """Subclass this and write `load`. Every other stage has a default, for questions with short answers.

    One instance serves one run. `load` runs once, where the run starts; the other stages may run on
    any worker, on a new instance, with the items read back from the database.
    """

    name: str
    description: ClassVar[str] = ""
    track: ClassVar[Literal["rule", "judge"]] = "rule"
    area: ClassVar[str] = "other"
    licence: ClassVar[str] = "unknown"
    citation: ClassVar[str] = ""
    version: ClassVar[str] = "1"  # raise it when a change can move a score
    sensitive: ClassVar[bool] = False  # its items never reach voters or shareable reports
    published: ClassVar[bool] = True  # False where no published protocol exists, so no run is official

    # The first rule and the first template are the published ones.
    rules: ClassVar[Sequence[str]] = ("tolerant", "strict")
    reported_rules: ClassVar[Sequence[str]] = ()  # those that every grade holds in `by_rule`
    templates: ClassVar[Mapping[str, str]] = {"none": "{question}"}
    settings: ClassVar[Mapping[str, Setting]] = {}
    takes_baselines: ClassVar[bool] = False

    # These may depend on the options: set them in __init__.
    files: Sequence[DataFile] = ()  # fetched before any paid call; `load` may fetch more
    builtin_baselines: Sequence[str] = ()  # those whose answers `load` supplies
    system: str | None = None
    sampling = Sampling()
    official_judges: Sequence[str] = ()  # the providers' own model names
    metric = "accuracy"  # the headline's name
    scale: Interval = scoring.PERCENT
    parts = 1  # replies per item, each graded and counted by itself
    votes = True  # several samples are reduced by majority; else they are averaged

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.data = DataCache(self.licence)
        self.rule = self.options.rule or next(iter(self.rules), "")
        if self.options.rule and self.rule not in self.rules:
            raise InputError(unknown(f"rule for {self.called}", self.rule, self.rules))
        template = self.options.template or next(iter(self.templates))
        self.template = self.templates.get(template, template)
        if template not in self.templates and "{question}" not in template:
            message = unknown(f"template for {self.called}", template[:60], self.templates)
            raise InputError(f"{message} A template of your own must hold {{question}}.")
        for name, value in self.options.settings.items():
            if name not in self.settings:
                raise InputError(unknown(f"setting for {self.called}", name, self.settings))
            if self.settings[name].choices and value not in self.settings[name].choices:
                raise InputError(unknown(name, value, self.settings[name].choices))
        if self.options.baselines and not self.takes_baselines:
            raise InputError(f"Leave out --baseline: {self.called} is not judged against one.")

    @property
    def called(self) -> str:
        """Its name in a message. The kinds that score a user's own file have none that the user knows."""
        return "a question file" if self.name in ("questions", "open-questions") else self.name

    def setting(self, name: str) -> str:
        return self.options.settings.get(name, self.settings[name].default)

    @property
    def needs_judge(self) -> bool:
        return self.track == "judge"

    def load(self) -> Sequence[Item]:
        raise NotImplementedError

    def select(self, items: Sequence[Item]) -> Sequence[Item]:
        """Apply --limit: a seeded sample, spread in proportion over the groups of the items' first tag.

        A larger limit keeps the items of a smaller one, so their replies are not paid for again.
        """
        limit = self.options.limit
        if limit is None or limit >= len(items):
            return items
        generator = random.Random(self.options.seed)
        groups: dict[str, list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            groups[str(next(iter(item.tags.values()), ""))].append(position)
        places = []
        for positions in groups.values():
            generator.shuffle(positions)
            offset = generator.random()
            places += [((rank + offset) / len(positions), at) for rank, at in enumerate(positions)]
        return [items[at] for at in sorted(at for _, at in sorted(places)[:limit])]

    def prompt(self, item: Item) -> str:
        return fill(self.template, {"question": item.question})

    def opening(self, user: str) -> list[Message]:
        """A conversation's first messages, under the user's system prompt or else the benchmark's."""
        return chat(user, self.system if self.options.system is None else self.options.system)

    def request(self, messages: Sequence[Message], **sampling: Any) -> Request:
        """A request to the tested model. Options win over `sampling`, and that over the class's own."""
        options = self.options
        if options.samples > 1 and not sampling.get("temperature", self.sampling.temperature):
            sampling["temperature"] = SAMPLING_TEMPERATURE
        for name in ("temperature", "max_tokens", "reasoning"):
            if getattr(options, name) is not None:
                sampling[name] = getattr(options, name)
        chosen = replace(self.sampling, **sampling) if sampling else self.sampling
        return Request(tuple(messages), chosen, limit=options.max_tokens)  # the user's own is never raised

    async def answer(self, item: Item, model: Model) -> Sequence[Reply]:
        """Ask the tested model, for one reply per part."""
        return [await model.ask(self.request(self.opening(self.prompt(item))))]

    async def grade(self, attempt: Attempt) -> Grade:
        """Grade one part. Let a `ModelError` pass: the run turns it into the right outcome."""
        item = attempt.item
        arguments = (self.rule, attempt.text, item.answer or "", item.choices)
        if self.rule == "math":  # it may wait for its worker process
            return Grade.of(await asyncio.to_thread(rules.check, *arguments))
        return Grade.of(rules.check(*arguments))

    def outcome(self, reply: Reply, grade: Grade) -> Outcome:
        """What the tested model did wrong outranks what the rule could not read."""
        if grade.score is None:
            return grade.outcome
        if reply.finish == "refusal":
            return Outcome.REFUSED
        if reply.finish == "length":
            return Outcome.TRUNCATED
        return grade.outcome if reply.text.strip() else Outcome.EMPTY

    def reduce(self, results: Sequence[Result]) -> Sequence[Result]:
        """The scored results, with each question's samples voted into one where answers can be."""
        scored = [result for result in results if result.grade.score is not None]
        if not self._voting(scored):
            return scored
        return [scoring.vote(samples, self.rule) for samples in scoring.group_samples(scored)]

    def _voting(self, scored: Sequence[Result]) -> bool:
        return (
            self.votes
            and any(result.sample for result in scored)
            and all(result.grade.correct is not None for result in scored)
        )

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """The mean score, overall, under each rule and by tag. `results` includes those left out."""
        reduced = self.reduce(results)
        summary = Summary(scoring.estimate(reduced, self.scale))
        summary.breakdowns = scoring.break_down(reduced, self.scale)
        scoring.add_metric(summary, self.metric, summary.headline)
        for rule in reduced[0].grade.by_rule if reduced else ():
            ruled = (Result(result.item_id, Grade.of(result.grade.by_rule[rule])) for result in reduced)
            scoring.add_metric(summary, rule, scoring.estimate(ruled))
        scored = [result for result in results if result.grade.score is not None]
        if self._voting(scored):
            groups = scoring.group_samples(scored)
            best = [max(samples, key=lambda result: bool(result.grade.correct)) for samples in groups]
            scoring.add_metric(summary, "majority", summary.headline)
            scoring.add_metric(summary, "single_sample", scoring.estimate(scored))
            scoring.add_metric(summary, "pass_at_k", scoring.estimate(best))
        return summary

    def departures(self) -> list[str]:
        """How the options and the data differ from the published protocol. The run checks the judge."""
        options = self.options
        if not self.published:
            return [UNPUBLISHED]
        changed = {
            "rule": self.rule != next(iter(self.rules), ""),
            "template": self.template != next(iter(self.templates.values())),
            "system prompt": options.system not in (None, self.system or ""),
            "temperature": options.temperature is not None
            and not self.is_own_temperature(options.temperature),
            "token limit": options.max_tokens not in (None, self.sampling.max_tokens),
            "reasoning setting": options.reasoning is not None,
            "number of samples": options.samples > 1,
        }
        for name, setting in self.settings.items():
            changed[name] = not setting.choices and self.setting(name) != setting.default
        found = [f"the {what} was changed" for what, differs in changed.items() if differs]
        return found + [f"{path} differs from its pin" for path in self.data.altered]

    def cautions(self, asked: bool = True) -> list[str]:
        """What to know before a run starts. `asked` is false where the answers were recorded elsewhere."""
        official = self.official_judges
        if self.needs_judge and official and all(map(retired.retired_on, official)):
            return [
                f"The official judge is {retired.with_status(official[0])}. "
                "Scores from another judge do not compare with published ones."
            ]
        return []

    def is_own_temperature(self, temperature: float) -> bool:
        return temperature == self.sampling.temperature

    def read_answers(self, path: Path) -> Recording:
        """Recorded answers, joined to the items. Override it to read an official tool's format."""
        from arena_benchmarks.files.answers import read_answers

        return read_answers(path, self.load())

    def read_judgments(self, path: Path) -> Sequence[Recording]:
        """An official tool's recorded judgments: one recording per model, judge and mode in the file."""
        raise InputError(f"{self.called} has no recorded judgments to read. Use `arena import answers`.")

    def export_answers(self, recording: Recording) -> list[dict[str, Any]]:
        """Rows that `read_answers` reads back, in the official tool's format where there is one."""
        return [
            {"id": item_id, "sample": sample, "response": reply.text}
            | {"input_tokens": reply.usage.input_tokens, "output_tokens": reply.usage.output_tokens}
            for (item_id, sample), replies in recording.replies.items()
            for reply in replies
        ]

    def export_judgments(self, recording: Recording) -> list[dict[str, Any]]:
        raise InputError(f"Judgments of {self.called} have no official format. Export its items instead.")
