"""Records as the JSON that is stored, and the hashes that name them.

Stored keys depend on these functions: a change here would make users pay for their calls again.
"""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from arena_judges.chat import Reply, Request, Usage

_CANONICAL = json.JSONEncoder(sort_keys=True, default=dict)
# Fields of Reply and Usage that stored hashes were made without. Even 0 or "" would move those.
_ONLY_IF_SET = {"cache_write_tokens", "tier", "served", "fingerprint", "note"}


def digest(value: Any) -> str:
    return hashlib.sha256(_CANONICAL.encode(value).encode()).hexdigest()[:32]


def as_json(record: Any) -> dict[str, Any]:
    """A dataclass's fields, less the empty ones but 0 and "". So a new field that is None changes no hash."""
    values = {}
    for name in record.__dataclass_fields__:
        value = getattr(record, name)
        if value or type(value) in (int, float, str):
            values[name] = value
    return values


def request_json(request: Request, sample: int = 0) -> dict[str, Any]:
    sampling = request.sampling
    return {
        "messages": [{"role": message.role, "content": message.content} for message in request.messages],
        # 0 and 0.0 are one setting, but would be two texts.
        "sampling": as_json(sampling)
        | {"temperature": float(sampling.temperature), "top_p": float(sampling.top_p)},
        "sample": sample,
        "reask": request.reask,
    }


def reply_json(reply: Reply) -> dict[str, Any]:
    whole, usage = (
        {name: value for name, value in as_json(record).items() if value or name not in _ONLY_IF_SET}
        for record in (reply, reply.usage)
    )
    return whole | {"usage": usage}


def reply_from_json(values: Mapping[str, Any]) -> Reply:
    return Reply(**{**values, "usage": Usage(**values["usage"]), "dropped": tuple(values.get("dropped", ()))})
