"""Has a judge list an answer's claims, and mark those that the context does not support."""

from dataclasses import dataclass
from typing import Any

from arena_judges.chat import Model
from arena_judges.llm.asking import Reading, ask_readable
from arena_judges.llm.json_reply import object_schema, read_json
from arena_judges.llm.labels import json_request

TASK = (
    "You check an answer against the context that it should rest on. Split the answer into its separate "
    "factual claims, each a short sentence that stands by itself, in the answer's language. A claim is "
    "supported only if the context states it or it follows plainly from the context; being true in the world "
    "is not enough. Courtesies, and saying that the context gives no answer, are not claims."
)
WANTED = (
    '"claims", a list in which each entry has "claim", then "evidence" (the words of the context that bear '
    'on it, or what is missing), then "supported" (true or false)'
)
_TEXT = {"type": "string"}
_CLAIM = object_schema({"claim": _TEXT, "evidence": _TEXT, "supported": {"type": "boolean"}})
_MARKS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    supported: bool
    evidence: str


async def check_claims(judge: Model, context: str, question: str, answer: str) -> Reading[list[Claim]]:
    texts = {"context": context, "question": question, "answer": answer}
    request = json_request(TASK, texts, {"claims": {"type": "array", "items": _CLAIM}}, WANTED, 4096)
    return await ask_readable(judge, request, read_claims)


def read_claims(text: str) -> list[Claim] | None:
    """None unless every entry can be read, since a dropped claim would move the score."""
    entries = (read_json(text, "claims") or {}).get("claims")
    if not isinstance(entries, list):
        return None
    claims = [claim for claim in map(_claim, entries) if claim]
    return claims if len(claims) == len(entries) else None


def _claim(entry: Any) -> Claim | None:
    if not isinstance(entry, dict) or not entry.get("claim"):
        return None
    supported = _MARKS.get(str(entry.get("supported")).lower())
    return (
        None if supported is None else Claim(str(entry["claim"]), supported, str(entry.get("evidence") or ""))
    )
