"""MT-Bench's judge: builds its prompts from FastChat's templates, and asks for a grade or a pick."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arena_judges.chat import Model, Request, Sampling, chat
from arena_judges.llm.asking import Reading, ask_readable
from arena_judges.llm.pairwise import OrderVerdict, PairVerdict, in_both_orders
from arena_judges.llm.verdicts import read_grade, read_pick
from arena_judges.template import fill

SAMPLING = Sampling(temperature=0.0, max_tokens=2048)
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True, slots=True)
class Template:
    name: str
    system: str
    user: str

    def prompt(self, questions: Sequence[str], references: Sequence[str], **answers: Sequence[str]) -> str:
        """`answers` holds each turn of `answer`, or of `answer_a` and `answer_b`."""
        values: dict[str, str] = {}
        for name, turns in {"question": questions, "ref_answer": references, **answers}.items():
            values |= {f"{name}_{turn}": text for turn, text in enumerate(turns, 1)}
            values |= {name: turns[0]} if turns else {}
        return fill(self.user, values)

    def answer_in(self, prompt: str, name: str, turn: int) -> str | None:
        """The answer that a recorded prompt showed to the judge, or None if it is not of this template."""
        opening, *pieces = _PLACEHOLDER.split(self.user)
        if not prompt.startswith(opening) or not prompt.endswith(pieces[-1]):
            return None
        rest, values = prompt[len(opening) :], {}
        for placeholder, following in zip(pieces[::2], pieces[1::2], strict=True):
            values[placeholder], found, rest = rest.partition(following) if following else (rest, "end", "")
            if not found:
                return None
        return values.get(f"{name}_{turn}", values.get(name))

    def request(self, prompt: str) -> Request:
        return Request(tuple(chat(prompt, self.system)), SAMPLING)


def choose(templates: Mapping[str, Template], *, pairwise: bool, turn: int, guided: bool) -> Template:
    name = ("single-v1", "single-math-v1", "pair-v2", "pair-math-v1")[2 * pairwise + guided]
    return templates[name if turn == 1 else f"{name}-multi-turn"]


async def grade(
    judge: Model,
    template: Template,
    questions: Sequence[str],
    references: Sequence[str],
    answers: Sequence[str],
) -> Reading[float]:
    prompt = template.prompt(questions, references, answer=answers)
    return await ask_readable(judge, template.request(prompt), read_grade)


async def compare(
    judge: Model,
    template: Template,
    questions: Sequence[str],
    references: Sequence[str],
    a: Sequence[str],
    b: Sequence[str],
) -> PairVerdict:
    async def ask(first: Sequence[str], second: Sequence[str]) -> OrderVerdict:
        prompt = template.prompt(questions, references, answer_a=first, answer_b=second)
        reading = await ask_readable(judge, template.request(prompt), read_pick)
        return OrderVerdict(reading.value, reading.reply.text)

    return await in_both_orders(ask, a, b)
