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
        return _key(_TEXTS, battle, said[0], said[1], "()")
    return key_by_ids(battle) if battle.question and battle.model_a != battle.model_b else battle.id


def key_by_ids(battle: Any, with_lengths: bool = True) -> str:
    """Equal lengths prove nothing, but unequal ones show that the question was answered anew."""
    length_a = battle.style_a[0] if with_lengths and battle.style_a else None
    length_b = battle.style_b[0] if with_lengths and battle.style_b else None
    return _key(_IDS, battle, length_a, length_b, f"({battle.question!a}, {battle.turn!a})")


def is_by_texts(key: str) -> bool:
    return key.startswith(_TEXTS)


def _key(kind: str, battle: Any, of_a: object, of_b: object, shared: str) -> str:
    a, b = f"({battle.model_a!a}, {of_a!a})", f"({battle.model_b!a}, {of_b!a})"
    parts = f"({b}, {a}, {shared})" if battle.model_b < battle.model_a else f"({a}, {b}, {shared})"
    return kind + hashlib.blake2b(parts.encode(), digest_size=12).hexdigest()
