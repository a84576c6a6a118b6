"""Arena-Hard's judge: two games with the answers swapped, each ending in a label such as [[A>>B]]."""

import re
from dataclasses import dataclass

from arena_judges.chat import Model, Request, Sampling, chat
from arena_judges.llm.asking import Reading, ask_readable, together
from arena_judges.template import fill

# How much better A is: 2 is a strong win.
LABELS = {"A>>B": 2, "A>B": 1, "A=B": 0, "A<B": -1, "A<<B": -2}
LABELS |= {f"B{label[1:-1]}A": -lead for label, lead in LABELS.items()}
_BRACKETED = (re.compile(r"\[\[([AB<>=]+)\]\]"), re.compile(r"\[([AB<>=]+)\]"))


@dataclass(frozen=True, slots=True)
class Protocol:
    system: str
    template: str  # with {QUESTION}, {ANSWER_A} and {ANSWER_B}
    sampling: Sampling

    def request(self, question: str, a: str, b: str) -> Request:
        user = fill(self.template, {"QUESTION": question, "ANSWER_A": a, "ANSWER_B": b})
        return Request(tuple(chat(user, self.system)), self.sampling)

    def texts_in(self, prompt: str) -> list[str] | None:
        """The question and both answers that made a prompt, or None where they cannot be told apart."""
        start, *middles, end = re.split(r"\{(?:QUESTION|ANSWER_A|ANSWER_B)\}", self.template)
        rest, texts = prompt.removeprefix(start).removesuffix(end), []
        if len(middles) != 2 or any(rest.count(middle) != 1 for middle in middles):
            return None
        for middle in middles:
            text, _, rest = rest.partition(middle)
            texts.append(text)
        return [*texts, rest]


def read_label(text: str) -> str | None:
    """The last label in double brackets, or failing that the last in single ones."""
    for pattern in _BRACKETED:
        if labels := [label for label in pattern.findall(text.upper()) if label in LABELS]:
            return labels[-1]
    return None


async def play(
    judge: Model, protocol: Protocol, question: str, answer: str, baseline: str
) -> list[Reading[str]]:
    """The baseline is A in the first game, and B in the second."""
    requests = (protocol.request(question, *slots) for slots in ((baseline, answer), (answer, baseline)))
    return await together(ask_readable(judge, request, read_label) for request in requests)
