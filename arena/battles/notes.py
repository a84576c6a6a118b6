"""Tells a voter where a battle stands, without naming a model or a side before the vote."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from arena.battles.deletion import Deleted
from arena.battles.matchmaking import contestants
from arena.battles.turns import Shown
from arena.errors import InputError, ModelError
from arena.service import Service
from arena.votes import cleaning
from arena.votes.leaks import any_of
from arena.wording import count
from arena_judges.chat import ContextOverflow, ModelUnusable

EXAMPLES = (
    "Explain why the sky is blue to a five-year-old.",
    "Write a Python function that checks for a palindrome.",
    "Write a four-line poem about a lighthouse.",
    "Solve x² − 5x + 6 = 0, step by step.",
    "Plan a rainy Sunday with two children and no car.",
    "Decline a meeting politely, in two sentences.",
)
WELCOME = {
    "blind": (
        "Which answer is better?",
        "Ask anything. Two unnamed models answer. Vote, and see who they were.",
    ),
    "named": ("Two models, side by side", "You know their names, so these battles are never rated."),
    "stored": ("Judge stored answers", "Two models answered the same benchmark question. Which did better?"),
}
WHAT_IS_STORED = (
    "Your prompts go to the models' providers. This site keeps them, with the answers, your votes and their "
    "times, under your voter id. The id comes from a cookie, or from your sign-in. Your network address is "
    "kept only as a keyed hash, to limit abuse."
)
HOW_PAIRED = (
    "Models whose rating is least certain meet more often. "
    "One battle in ten is between two models drawn at random."
)
FRESH_PAIR = "A model could not answer, so a fresh pair has taken over."
SLOW = "A model is taking longer than usual. Keep waiting, or press Stop."
_NOT_RATED = {
    cleaning.LEAK: "an answer gave its model or maker away",
    cleaning.CAP: "you have reached today's limit of rated votes",
    cleaning.FLOOD: "this prompt has had its share of votes already",
}


class Remark(NamedTuple):
    text: str
    tone: Literal["info", "warning", "thanks"]


def waiting_for(service: Service) -> str | None:
    """It covers every model that battles, so it says nothing about the pair."""
    statuses = (service.models.get(name).status() for name in contestants(service))
    return " · ".join(sorted({_nameless(service, status) for status in statuses if status})) or None


def why_failed(service: Service, errors: Mapping[str, ModelError]) -> str:
    """A provider's error text tells who wrote it, so it goes to the log alone. A local model's is our own."""
    for name, error in errors.items():
        if isinstance(error, ContextOverflow):
            return "The conversation is too long for one of the models."
        if isinstance(error, ModelUnusable) and service.models.get(name).settings.provider == "local":
            return _nameless(service, str(error).partition("\n")[0])  # the rest is its log
    return "A model could not answer. The server's log has the cause."


def remark(shown: Shown) -> Remark | None:
    """Where the battle stands, and what the voter can do next."""
    if shown.state == "voted":
        assert shown.models is not None
        reveal = "A was {} and B was {}.".format(*shown.models)
        if shown.excluded:
            return Remark(
                f"{reveal} Your vote is kept but not rated: {_NOT_RATED[shown.excluded]}.", "warning"
            )
        return Remark(f"{reveal} Your vote is counted.", "thanks")
    if shown.state == "failed":
        return Remark(f"{shown.note or ''} This battle takes no vote. Send a prompt to try again.", "warning")
    if shown.failed and shown.unanswered:
        return Remark(f"{shown.note} The conversation is kept: press Send to try that turn again.", "warning")
    if shown.failed:
        return Remark(f"{shown.note} The earlier answers are kept.", "warning")
    if shown.state == "stopped":
        other = "to start a new battle" if len(shown.turns) == 1 else "to replace this turn"
        return Remark(f"Stopped. Regenerate to get whole answers, or send a prompt {other}.", "info")
    if shown.leaked and shown.state == "ready":
        return Remark(f"Your vote will be kept but not rated: {_NOT_RATED[cleaning.LEAK]}.", "warning")
    return Remark(shown.note, "info") if shown.note else None


def welcome_note(service: Service) -> str | None:
    """What keeps a battle from starting at once."""
    try:
        return waiting_for(service)
    except InputError as error:
        return str(error)


def deleted(what: Deleted) -> str:
    return f"Deleted {count(what['battles'], 'battle')} and {count(what['votes'], 'vote')}."


def _nameless(service: Service, text: str) -> str:
    clients = [each for name in contestants(service) for each in service.models.get(name).involved]
    names = {name for each in clients for name in (*each.lineage, each.settings.model.rpartition("/")[2])}
    text = re.sub(rf"[^\s(]*{any_of(names)}[^\s:,)]*(?<!\.)", "a model", text, flags=re.IGNORECASE)
    return text[:1].upper() + text[1:]
