"""WildBench's judge: a grade from 1 to 10, or a choice in five steps, guided by the task's checklist."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena_judges.chat import Message, Model, Request, Sampling, chat
from arena_judges.llm.asking import Reading, ask_readable
from arena_judges.llm.json_reply import read_field
from arena_judges.llm.verdicts import read_grade
from arena_judges.template import fill

SAMPLING = Sampling(temperature=0.0, max_tokens=1024, json_object=True)
CHOICES = {"A++": 2, "A+": 1, "A=B": 0, "B+": -1, "B++": -2}  # how much better A is
MAX_WORDS = 1000
CUT = "... (truncated)"
EMPTY = "[This model response is empty.]"


@dataclass(frozen=True, slots=True)
class Task:
    earlier: Sequence[Message]
    query: str
    checklist: Sequence[str]

    @property
    def history(self) -> str:
        turns = (turn for turn in self.earlier if turn.role != "system")
        return "".join(f"{turn.role.upper()}: {turn.content}\n\n" for turn in turns)

    def request(self, template: str, **texts: str) -> Request:
        points = "".join(f"- {point}\n" for point in self.checklist)
        values = {"history": self.history, "user_query": self.query, "checklist": points} | texts
        return Request(tuple(chat(fill(template, {f"${name}": values[name] for name in values}))), SAMPLING)


def shorten(text: str) -> str:
    words = text.split(" ")
    return " ".join(words[:MAX_WORDS]) + CUT if len(words) > MAX_WORDS else text


def as_shown(answer: str) -> str:
    """An answer as the pairwise protocol shows it to the judge and records it."""
    return shorten(answer).strip() or EMPTY


def read_choice(text: str) -> str | None:
    choice = str(read_field(text, "choice") or text).strip(" \r\n[]`").replace(" ", "").upper()
    return choice if choice in CHOICES else None


async def grade(judge: Model, template: str, task: Task, answer: str) -> Reading[float]:
    return await ask_readable(judge, task.request(template, model_output=answer), read_grade)


async def compare(judge: Model, template: str, task: Task, a: str, b: str) -> Reading[str]:
    """One game, with every text cut to the protocol's number of words."""
    texts = {"history": task.history, "user_query": task.query, "candidate_A": a, "candidate_B": b}
    request = task.request(template, **{name: shorten(text) for name, text in texts.items()})
    return await ask_readable(judge, request, read_choice)
