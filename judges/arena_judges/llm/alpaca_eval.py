"""AlpacaEval's judge: one token, `m` or `M`, weighted by the probability of each."""

import logging
import math
import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

from arena_judges.chat import Message, Model, Reply, Request, Sampling
from arena_judges.llm.asking import again
from arena_judges.template import fill

log = logging.getLogger("arena.judge")
SAMPLING = Sampling(temperature=1.0, max_tokens=1, top_logprobs=5)
# The second try names the two choices, and leaves room for a judge that thinks before it answers.
SECOND_TRY = replace(SAMPLING, max_tokens=1024, choices=("m", "M"))
NO_LOGPROBS = "The judge gives no log-probabilities, so its verdicts are hard wins and losses."
_CHATML = re.compile(r"<\|im_start\|>(system|user|assistant)\s(.*?)<\|im_end\|>", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Preference:
    win: float | None  # the probability that the tested model's answer is better; None when unreadable
    swapped: bool  # the tested model stood in slot m, and the baseline in slot M
    hard: bool = False  # read from the reply's text, for want of log-probabilities


def is_swapped(instruction: str) -> bool:
    return random.Random(f"is_switched_outputs{instruction}0").random() >= 0.5


def messages(template: str, instruction: str, first: str, second: str) -> list[Message]:
    """The template is split before it is filled, so no text can start a message of its own."""
    values = {"instruction": instruction, "output_1": first, "output_2": second}
    return [Message(role, fill(text.strip(), values)) for role, text in _CHATML.findall(template)]


def second_slot_share(top_logprobs: Mapping[str, float]) -> float | None:
    """P(M) / (P(m) + P(M)). Some tokenisers put a space first: the likelier spelling of the pair counts."""
    pairs = [[top_logprobs.get(space + label, -math.inf) for label in "mM"] for space in ("", " ")]
    first, second = max(pairs, key=max)
    top = max(first, second)
    if not top > -9999:  # what servers give a token that cannot occur
        return None
    share = math.exp(second - top) / (math.exp(first - top) + math.exp(second - top))
    return None if math.isnan(share) else share


async def prefer(judge: Model, template: str, instruction: str, answer: str, baseline: str) -> Preference:
    swapped = is_swapped(instruction)
    if answer == baseline:
        return Preference(0.5, swapped)
    slots = (answer, baseline) if swapped else (baseline, answer)
    request = Request(tuple(messages(template, instruction, *slots)), SAMPLING)
    share, hard = _read(await judge.ask(request))
    if share is None:
        share, hard = _read(await judge.ask(again(replace(request, sampling=SECOND_TRY))))
    if share is None:
        return Preference(None, swapped)
    if hard:
        _say_once(judge.name)
    return Preference(1 - share if swapped else share, swapped, hard)


def _read(reply: Reply) -> tuple[float | None, bool]:
    if reply.top_logprobs and not reply.reasoning:  # else the first token is not the verdict
        return second_slot_share(reply.top_logprobs), False
    return {"m": 0.0, "M": 1.0}.get(reply.text.strip(" \r\n\"'`*.")), True


@cache
def _say_once(judge: str) -> None:
    log.warning("%s: %s The rates are labelled hard_ and are not official.", judge, NO_LOGPROBS)
