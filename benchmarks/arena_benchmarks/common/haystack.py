"""What the generated long-context benchmarks share: filler text, and prompts sized in the model's tokens.

An item holds only a seed and a length. Its prompt is built when a model is asked, to fit that tokenizer.
"""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from arena_benchmarks import scoring
from arena_benchmarks.base import Benchmark
from arena_benchmarks.errors import InputError
from arena_benchmarks.records import OVER_LIMIT, Attempt, Grade, Item, Options, Result, Summary
from arena_judges.chat import ContextOverflow, Model, Reply, Sampling
from arena_judges.rules.overlap import recall

ROOM = 200  # of each length, for the reply and the chat template
SHORTEST, LONGEST = 500, 10_000_000
PROBE_SIZE = 80
USUAL_TOKENS_PER_CHARACTER = 0.25
ESTIMATE_MARGIN = 1.02  # an estimated count errs on the short side
CUT_SHORT = "The server counted far fewer tokens than it was sent, so the prompt is over its context limit."

_SUBJECTS = "baker farmer teacher sailor painter doctor driver gardener student neighbour tailor guide"
_VERBS = "admired described repaired photographed visited cleaned sketched measured remembered inspected"
_ADJECTIVES = "old quiet narrow wooden distant crowded bright empty famous small northern ruined"
_PLACES = "bridge market harbour garden library tower station mill orchard workshop cottage fountain"
_TIMES = (
    "at dawn,after lunch,in the rain,last spring,before the storm,on the way home,once again,by lamplight"
)
_PARTS = [*map(str.split, (_SUBJECTS, _VERBS, _ADJECTIVES, _PLACES)), _TIMES.split(",")]
# With few consonants, a made-up word is unlikely to be a rude one that a content filter would block.
_SYLLABLES = [consonant + vowel for consonant in "bdklmstvz" for vowel in "aeiou"]


@dataclass(frozen=True, slots=True)
class Puzzle:
    text: str
    question: str
    answers: Sequence[str]


def filler(generator: random.Random, size: int) -> list[str]:
    columns = (generator.choices(words, k=size) for words in _PARTS)
    return ["The {} {} the {} {} {}.".format(*words) for words in zip(*columns, strict=True)]


def made_up_words(generator: random.Random, count: int, syllables: int = 4) -> list[str]:
    """Distinct words. The first ones are the same whatever the count."""
    words: dict[str, None] = {}
    while len(words) < count:
        words["".join(generator.choices(_SYLLABLES, k=syllables))] = None
    return list(words)


def secret_code(generator: random.Random) -> str:
    return str(generator.randrange(1_000_000, 10_000_000))


def code_sentence(key: str, code: str) -> str:
    return f"The secret code for {key} is {code}."


class Haystack(Benchmark):
    area = "long context"
    published = False  # the method is its authors', but the text is our own
    rules = ("recall",)
    sampling = Sampling(max_tokens=128)
    votes = False

    def __init__(self, options: Options | None = None) -> None:
        super().__init__(options)
        self.lengths = self.numbers("lengths", SHORTEST, LONGEST)
        self.repeats = self.numbers("repeats", 1, 1000)[-1]
        self._densities: dict[tuple[str, str], float] = {}
        self._probing = asyncio.Lock()

    def numbers(self, setting: str, least: int, most: int) -> list[int]:
        parts = [part.strip() for part in self.setting(setting).split(",")]
        if not all(part.isdecimal() and len(part) < 10 and least <= int(part) <= most for part in parts):
            raise InputError(
                f"{setting} takes whole numbers from {least} to {most}, not {self.setting(setting)[:60]!r}. "
                f"For example: --set {setting}={self.settings[setting].default}."
            )
        return sorted(set(map(int, parts)))

    def puzzle(self, item: Item, generator: random.Random, size: int) -> Puzzle:
        """A text that grows with `size`. Draw the question and answers first, so that they do not change."""
        raise NotImplementedError

    def item(self, name: str, length: int, tags: dict[str, str], **data: object) -> Item:
        item = Item(
            name, "", tags=tags, data={"length": length, "seed": f"{self.options.seed}/{name}", **data}
        )
        puzzle = self.puzzle(item, random.Random(item.data["seed"]), 0)
        return replace(item, question=puzzle.question, answer=", ".join(puzzle.answers))

    def build(self, item: Item, size: int) -> str:
        puzzle = self.puzzle(item, random.Random(item.data["seed"]), size)
        whole = f"Read this text, then answer the question after it.\n\n{puzzle.text}\n\n{puzzle.question}"
        return self.prompt(replace(item, question=whole))

    async def answer(self, item: Item, model: Model) -> Sequence[Reply]:
        length, limit = item.data["length"], await model.context_limit()
        if limit is not None and length > limit:
            raise ContextOverflow(f"{length:,} tokens is more than the {limit:,} that {model.name} holds.")

        async def count(prompt: str) -> float:
            text = f"{self.options.system or ''}{prompt}"
            return await model.count_tokens(text) or len(text) * await self._density(item, model)

        prompt = await _fit(lambda size: self.build(item, size), count, length - ROOM)
        return [await model.ask(self.request(self.opening(prompt)))]

    async def _density(self, item: Item, model: Model) -> float:
        """Tokens per character, where the server has no tokenizer route: one small call for each task."""
        task = item.data.get("task", "")
        async with self._probing:
            if (model.name, task) not in self._densities:
                fixed = replace(item, data={**item.data, "seed": "probe", "depth": 0, "length": SHORTEST})
                messages = self.opening(self.build(fixed, PROBE_SIZE))
                reply = await model.ask(self.request(messages))
                density = (reply.usage.input_tokens or 0) / sum(len(part.content) for part in messages)
                usable = density if 0.05 < density < 2 else USUAL_TOKENS_PER_CHARACTER
                self._densities[model.name, task] = usable * ESTIMATE_MARGIN
        return self._densities[model.name, task]

    async def grade(self, attempt: Attempt) -> Grade:
        item, tokens = attempt.item, attempt.reply.usage.input_tokens or 0
        # Some servers cut a long prompt silently. A count too small for any context is just not a count.
        if SHORTEST <= tokens < 0.7 * (item.data["length"] - ROOM):
            return Grade.over_limit(CUT_SHORT, input_tokens=tokens)
        answers = (item.answer or "").split(", ")
        share = recall(attempt.text, answers)
        return Grade(
            100 * share,
            correct=share == 1 if len(answers) == 1 else None,
            metrics={"input_tokens": tokens} if tokens else {},
            warnings=() if tokens else ("The server gave no token count, so the length is only estimated.",),
        )

    def aggregate(self, results: Sequence[Result]) -> Summary:
        """Every cell is listed, in numeric order. One with nothing graded has no score, and is not a miss."""
        summary = Summary(scoring.estimate(results))
        scoring.add_metric(summary, self.metric, summary.headline)
        tags = scoring.group_by_tag(results)
        for tag, groups in tags.items():
            summary.breakdowns[tag] = {
                name: scoring.estimate(groups[name]) for name in sorted(groups, key=_order)
            }
        over = []
        for length in summary.breakdowns.get("length", ()):
            grades = [result.grade for result in tags["length"][length]]
            if counts := [
                grade.metrics["input_tokens"] for grade in grades if "input_tokens" in grade.metrics
            ]:
                summary.metrics[f"input_tokens_at_{length}"] = round(fmean(counts))
            if any(OVER_LIMIT in grade.metrics for grade in grades):
                over.append(length)
        if over:
            summary.warnings.append(
                f"Over the context limit at {', '.join(over)} tokens. The score covers only the prompts that "
                "fit, so compare models length by length."
            )
        return summary


def _order(group: str) -> list[str]:
    return [part.zfill(12) if part[0].isdigit() else part for part in group.split(" × ")]


async def _fit(build: Callable[[int], str], count: Callable[[str], Awaitable[float]], target: int) -> str:
    """The longest prompt found within `target` tokens. They grow almost in step with its size."""
    best = build(0)
    least = most = await count(best)
    size = PROBE_SIZE
    for _ in range(6):
        prompt = build(size)
        tokens = await count(prompt)
        if most < tokens <= target:
            best, most = prompt, tokens
        if most >= 0.99 * target or tokens <= least:
            break
        scaled = int(size * (0.997 * target - least) / (tokens - least))
        size = max(1, min(scaled, size - 1) if tokens > target else scaled)
    return best
