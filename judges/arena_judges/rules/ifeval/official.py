"""The 25 kinds of instruction, with the verdicts of the official checker, defects included.

Each check takes the response and the data set's arguments, and gives (followed, what was found).
"""

import json
import re
from collections.abc import Callable, Sequence

from arena_judges.rules.ifeval import counting
from arena_judges.rules.ifeval.language import detect

Finding = tuple[bool, str]
FIXED_ANSWERS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}


def counted(what: str, found: int, relation: str, wanted: int) -> Finding:
    holds = {"at least": found >= wanted, "less than": found < wanted, "exactly": found == wanted}
    return holds[relation], f"{what}: {found}, wanted {relation} {wanted:g}"


def none_of(what: str, faults: Sequence[str]) -> Finding:
    return not faults, f"{what}: {', '.join(faults) or 'none'}"


def has(what: str, present: object) -> Finding:
    return bool(present), f"{what}: {'found' if present else 'not found'}"


def _occurrences(pattern: str, text: str) -> int:
    return len(re.findall(pattern, text, re.IGNORECASE))


def existence(text: str, keywords: Sequence[str]) -> Finding:
    return none_of("missing", [word for word in keywords if not _occurrences(re.escape(word), text)])


def keyword_frequency(text: str, keyword: str, relation: str, frequency: int) -> Finding:
    return counted(repr(keyword), _occurrences(re.escape(keyword.strip()), text), relation, frequency)


def forbidden(text: str, forbidden_words: Sequence[str]) -> Finding:
    used = [word for word in forbidden_words if _occurrences(rf"\b{re.escape(word)}\b", text)]
    return none_of("forbidden words", used)


def letter_frequency(text: str, letter: str, let_relation: str, let_frequency: int) -> Finding:
    """For "#" or "!" the official checker counts a random letter. We count what was asked for."""
    return counted(repr(letter), text.lower().count(letter.strip().lower()), let_relation, let_frequency)


def response_language(text: str, language: str) -> Finding:
    found = detect(text)
    return found in (None, language), f"language: {found or 'none detected'}, wanted {language}"


def sentences(text: str, relation: str, num_sentences: int) -> Finding:
    return counted("sentences", counting.sentences(text), relation, num_sentences)


def words(text: str, relation: str, num_words: int) -> Finding:
    return counted("words", counting.words(text), relation, num_words)


def _parts(text: str, divider: str) -> list[str]:
    """The parts between dividers, of which the text may also have one at either end."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for at, part in enumerate(parts) if part or 0 < at < len(parts) - 1]


def paragraphs(text: str, num_paragraphs: int) -> Finding:
    parts = _parts(text, "***")
    if not all(parts):
        return False, "an empty paragraph between two dividers"
    return counted("paragraphs divided by ***", len(parts), "exactly", num_paragraphs)


def paragraph_start(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Finding:
    parts = [part.split() for part in text.split("\n\n")]
    enough, why = counted("paragraphs", sum(map(bool, parts)), "exactly", num_paragraphs)
    if not enough or nth_paragraph > num_paragraphs:
        return False, why
    opening = "".join(parts[int(nth_paragraph) - 1][:1]).lstrip("'").lstrip('"')
    found = re.split("[.,?!'\"]", opening)[0].lower()
    return found == first_word.lower(), f"paragraph {nth_paragraph} opens with {found!r}"


def placeholders(text: str, num_placeholders: int) -> Finding:
    return counted("placeholders", len(re.findall(r"\[[^\[\]\n]*\]", text)), "at least", num_placeholders)


def postscript(text: str, postscript_marker: str) -> Finding:
    marker = postscript_marker.strip()
    return has(marker, re.search(_POSTSCRIPTS.get(marker) or re.escape(marker.lower()), text.lower()))


def bullets(text: str, num_bullets: int) -> Finding:
    found = sum(len(re.findall(rf"(?m)^[^\S\n]*{mark}.*", text)) for mark in (r"\*[^*]", "-"))
    return counted("bullets", found, "exactly", num_bullets)


def fixed_answer(text: str) -> Finding:
    return has("one of the three set answers", any(answer in text for answer in FIXED_ANSWERS))


def highlights(text: str, num_highlights: int) -> Finding:
    spans = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return counted("highlights", sum(bool(span.strip()) for span in spans), "at least", num_highlights)


def sections(text: str, section_spliter: str, num_sections: int) -> Finding:
    found = re.findall(re.escape(section_spliter.strip()) + r"\s?\d+", text)
    return counted(f"sections marked {section_spliter!r}", len(found), "at least", num_sections)


def json_format(text: str) -> Finding:
    body = text.strip()
    for fence in ("```json", "```Json", "```JSON", "```"):
        body = body.removeprefix(fence)
    try:
        json.loads(body.removesuffix("```").strip())
    except (ValueError, RecursionError) as error:
        return False, f"not JSON: {error}"
    return True, "valid JSON"


def title(text: str) -> Finding:
    inner = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return has("a title in << >>", any(name.lstrip("<").rstrip(">").strip() for name in inner))


def two_responses(text: str) -> Finding:
    parts = _parts(text, "******")
    if len(parts) == 2 and (not all(parts) or parts[0] == parts[1]):
        return False, "the two responses are the same, or one is empty"
    return counted("responses divided by ******", len(parts), "exactly", 2)


def repeat_prompt(text: str, prompt_to_repeat: str) -> Finding:
    return has("the request, at the start", text.strip().lower().startswith(prompt_to_repeat.strip().lower()))


def ending(text: str, end_phrase: str) -> Finding:
    followed = text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    return followed, f"ends with {text.strip()[-len(end_phrase) - 20 :]!r}"


def quotation(text: str) -> Finding:
    return has("double quotes around it all", re.fullmatch(r'(?s)".*"', text.strip()))


def capital_words(text: str, capital_relation: str, capital_frequency: int) -> Finding:
    return counted("words in capitals", counting.capital_words(text), capital_relation, capital_frequency)


def all_capitals(text: str) -> Finding:
    return response_language(text, "en") if text.isupper() else (False, "not all in capitals")


def all_lowercase(text: str) -> Finding:
    return response_language(text, "en") if text.islower() else (False, "not all in lower case")


def no_comma(text: str) -> Finding:
    return counted("commas", text.count(","), "exactly", 0)


CHECKS: dict[str, Callable[..., Finding]] = {
    "keywords:existence": existence,
    "keywords:frequency": keyword_frequency,
    "keywords:forbidden_words": forbidden,
    "keywords:letter_frequency": letter_frequency,
    "language:response_language": response_language,
    "length_constraints:number_sentences": sentences,
    "length_constraints:number_paragraphs": paragraphs,
    "length_constraints:number_words": words,
    "length_constraints:nth_paragraph_first_word": paragraph_start,
    "detectable_content:number_placeholders": placeholders,
    "detectable_content:postscript": postscript,
    "detectable_format:number_bullet_lists": bullets,
    "detectable_format:constrained_response": fixed_answer,
    "detectable_format:number_highlighted_sections": highlights,
    "detectable_format:multiple_sections": sections,
    "detectable_format:json_format": json_format,
    "detectable_format:title": title,
    "combination:two_responses": two_responses,
    "combination:repeat_prompt": repeat_prompt,
    "startend:end_checker": ending,
    "startend:quotation": quotation,
    "change_case:capital_word_frequency": capital_words,
    "change_case:english_capital": all_capitals,
    "change_case:english_lowercase": all_lowercase,
    "punctuation:no_comma": no_comma,
}
