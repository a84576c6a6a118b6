"""Replacements for the official checks whose verdict can differ from what the prompt asks."""

import re
from collections.abc import Callable, Sequence

import regex

from arena_judges.rules.ifeval import counting, official
from arena_judges.rules.ifeval.language import likeliest
from arena_judges.rules.ifeval.official import Finding, counted, has, none_of

# Apostrophes, hyphens and a number's separators join: "don't", "re-enter" and "1,000.5" are one word each.
_WORD = regex.compile(r"[^\W_]+(?:(?:['’-]|(?<=\d)[.,](?=\d))[^\W_]+)*")
_RULE = re.compile(r"(?m)^[^\S\n]*([-*_])(?:[^\S\n]*\1){2,}+[^\S\n]*$")
_BULLET = re.compile(r"(?m)^[^\S\n]*[-*+•][^\S\n]+\S")
_LIST_NUMBER = re.compile(r"(?m)^[ \t#*]*\d+\.(?=[ *])")
_HIGHLIGHT = re.compile(r"(?<!\*)(\*{1,3})[^\s*][^\n*]*(?<!\s)\1")


def _uses(word: str, text: str) -> int:
    """How often the word occurs by itself, not inside a longer one."""
    word = word.strip()
    before = r"(?<![^\W_])" if word[:1].isascii() and word[:1].isalnum() else ""
    after = r"(?![^\W_])" if word[-1:].isascii() and word[-1:].isalnum() else ""
    return len(re.findall(before + re.escape(word) + after, text, re.IGNORECASE))


def existence(text: str, keywords: Sequence[str]) -> Finding:
    return none_of("missing", [word for word in keywords if not _uses(word, text)])


def keyword_frequency(text: str, keyword: str, relation: str, frequency: int) -> Finding:
    return counted(repr(keyword), _uses(keyword, text), relation, frequency)


def forbidden(text: str, forbidden_words: Sequence[str]) -> Finding:
    return none_of("forbidden words", [word for word in forbidden_words if _uses(word, text)])


def response_language(text: str, language: str) -> Finding:
    found = likeliest(text, language)
    return found == language, f"language: {found or 'none detected'}, wanted {language}"


def sentences(text: str, relation: str, num_sentences: int) -> Finding:
    prose = _LIST_NUMBER.sub("", text).replace("*", "")
    return counted("sentences", counting.sentences(prose), relation, num_sentences)


def words(text: str, relation: str, num_words: int) -> Finding:
    return counted("words", len(_WORD.findall(text)), relation, num_words)


def paragraph_start(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Finding:
    parts = [part for part in re.split(r"\n[^\S\n]*\n", _RULE.sub("", text)) if part.strip()]
    enough, why = counted("paragraphs", len(parts), "exactly", num_paragraphs)
    if not enough or nth_paragraph > num_paragraphs:
        return False, why
    opening = _WORD.search(parts[int(nth_paragraph) - 1])
    found = re.split("['’]", opening[0])[0].lower() if opening else ""
    return found == first_word.lower(), f"paragraph {nth_paragraph} opens with {found!r}"


def bullets(text: str, num_bullets: int) -> Finding:
    return counted("bullets", len(_BULLET.findall(_RULE.sub("", text))), "exactly", num_bullets)


def fixed_answer(text: str) -> Finding:
    return counted("set answers", sum(answer in text for answer in official.FIXED_ANSWERS), "exactly", 1)


def highlights(text: str, num_highlights: int) -> Finding:
    return counted("highlights", len(_HIGHLIGHT.findall(text)), "at least", num_highlights)


def quotation(text: str) -> Finding:
    return has("double quotes around it all", re.fullmatch(r'(?s)".*"|“.*”', text.strip()))


def capital_words(text: str, capital_relation: str, capital_frequency: int) -> Finding:
    found = sum(word.isupper() for word in _WORD.findall(text))
    return counted("words in capitals", found, capital_relation, capital_frequency)


def all_capitals(text: str) -> Finding:
    return response_language(text, "en") if text.isupper() else official.all_capitals(text)


def all_lowercase(text: str) -> Finding:
    return response_language(text, "en") if text.islower() else official.all_lowercase(text)


def no_comma(text: str) -> Finding:
    return counted("commas", len(re.findall("[,，、،]", text)), "exactly", 0)


MENDED: dict[str, Callable[..., Finding]] = {
    "keywords:existence": existence,
    "keywords:frequency": keyword_frequency,
    "keywords:forbidden_words": forbidden,
    "language:response_language": response_language,
    "length_constraints:number_sentences": sentences,
    "length_constraints:number_words": words,
    "length_constraints:nth_paragraph_first_word": paragraph_start,
    "detectable_format:number_bullet_lists": bullets,
    "detectable_format:constrained_response": fixed_answer,
    "detectable_format:number_highlighted_sections": highlights,
    "startend:quotation": quotation,
    "change_case:capital_word_frequency": capital_words,
    "change_case:english_capital": all_capitals,
    "change_case:english_lowercase": all_lowercase,
    "punctuation:no_comma": no_comma,
}
