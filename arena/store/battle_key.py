"""What makes two battles the same battle. The keys are stored, so a change here needs a migration."""

import hashlib
from typing import Any

_TEXTS, _IDS = "t", "i"


def battle_key(battle: Any) -> str:
    """Its models and texts or, without texts, its source's ids; the same whichever model was shown first.

    `battle` has the columns of `Battle`. With neither texts nor a question, it is only itself.
    """
    if battle.conversation_a and battle.conversation_b:
        sides = (battle.conversation_a, battle.conversation_b)
        said = [[(message["role"], message["content"]) for message in side] for side in sides]
        return _key(_TEXTS, battle, *said)
    return key_by_ids(battle) if battle.question and battle.model_a != battle.model_b else battle.id


def key_by_ids(battle: Any, with_lengths: bool = True) -> str:
    """Equal lengths prove nothing, but unequal ones show that the question was answered anew."""
    lengths = (style[0] if style and with_lengths else None for style in (battle.style_a, battle.style_b))
    return _key(_IDS, battle, *lengths, battle.question, battle.turn)


def is_by_texts(key: str) -> bool:
    return key.startswith(_TEXTS)


def _key(kind: str, battle: Any, of_a: object, of_b: object, *shared: object) -> str:
    a, b = (battle.model_a, of_a), (battle.model_b, of_b)
    parts = (b, a, shared) if battle.model_b < battle.model_a else (a, b, shared)
    return kind + hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()
