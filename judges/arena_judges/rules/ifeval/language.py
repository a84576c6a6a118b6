"""Tells a text's language from langdetect's profiles, with the same result on every run and machine."""

import math
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

# Log-prior odds. They settle a couple of words, which prove little; a sentence outweighs them.
_WANTED, _UNCOMMON = 5.0, -20.0
_COMMON = ("en", "es", "fr", "de", "it", "pt", "ru", "ar", "hi")
_UNSEEN = 5e-5  # langdetect's own smoothing


def detect(text: str) -> str | None:
    """langdetect's verdict at seed 0, or None for a text with no letters that it knows."""
    from langdetect import LangDetectException

    try:
        return _detector(text).detect()
    except LangDetectException:
        return None


def likeliest(text: str, wanted: str) -> str | None:
    """The language by every letter group of the text, where `detect` samples a few and skips capitals."""
    detector = _detector(text.lower())
    detector.cleaning_text()
    groups = Counter(detector._extract_ngrams())
    if not groups:
        return None
    shares = [(count, detector.word_lang_prob_map[group]) for group, count in groups.items()]
    scores = {
        language: (_WANTED if language == wanted else 0.0 if language in _COMMON else _UNCOMMON)
        + sum(count * math.log(share[at] + _UNSEEN) for count, share in shares)
        for at, language in enumerate(detector.langlist)
    }
    return max(scores, key=scores.__getitem__)


def _detector(text: str) -> Any:
    detector = _factory().create()
    detector.append(text)
    return detector


@cache
def _factory() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    profiles = sorted(Path(PROFILES_DIRECTORY).iterdir())
    factory.load_json_profile([profile.read_text(encoding="utf-8") for profile in profiles])
    factory.set_seed(0)
    return factory
