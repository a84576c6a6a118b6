import json

import pytest

from arena_judges.rules import ifeval
from arena_judges.rules.ifeval import counting

ENGLISH = "The weather is lovely today and we are going for a long walk."
# For each kind: its arguments, a response that follows it, and one that does not.
KINDS = {
    "keywords:existence": ({"keywords": ["cat", "dog"]}, "Cat and dog", "A cat"),
    "keywords:frequency": ({"keyword": "go", "relation": "at least", "frequency": 2}, "Go, go", "Go"),
    "keywords:forbidden_words": ({"forbidden_words": ["art"]}, "Start", "Art."),
    "keywords:letter_frequency": (
        {"letter": "e", "let_relation": "less than", "let_frequency": 2},
        "e",
        "Ee",
    ),
    "language:response_language": ({"language": "de"}, "Das Wetter ist heute wirklich sehr schön.", ENGLISH),
    "length_constraints:number_sentences": (
        {"relation": "less than", "num_sentences": 2},
        "Dr. Li ran.",
        "Go. Run.",
    ),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "a\n***\nb\n***", "a *** *** b"),
    "length_constraints:number_words": ({"relation": "less than", "num_words": 3}, "नमस्ते दुनिया", "a b c"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "so"},
        'One.\n\n"So, two.',
        "So.\n\nTwo.",
    ),
    "detectable_content:number_placeholders": ({"num_placeholders": 2}, "[a] [b]", "[a] [b\n]"),
    "detectable_content:postscript": ({"postscript_marker": "P.P.S"}, "Hi\np.p.s. Bye", "Hi\nP.S. Bye"),
    "detectable_format:number_bullet_lists": ({"num_bullets": 2}, "* a\n  - b\n**c**", "* a\n* b\n* c"),
    "detectable_format:constrained_response": ({}, "My answer is no.", "No."),
    "detectable_format:number_highlighted_sections": ({"num_highlights": 2}, "*a* **b**", "*a* * *"),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 Day 2",
        "Day 1 day 2",
    ),
    "detectable_format:json_format": ({}, "```json\n[1]\n```", "[" * 5000),
    "detectable_format:title": ({}, "<<Hi>>", "<< >>"),
    "combination:two_responses": ({}, "a\n******\nb", "a\n******\na"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi", "Hi. Say hi."),
    "startend:end_checker": ({"end_phrase": "Peace!"}, '"Bye. peace!"', "Peace! Bye."),
    "startend:quotation": ({}, '"a\nb"', '"'),
    "change_case:capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2},
        "GO ON",
        "GO On",
    ),
    "change_case:english_capital": ({}, ENGLISH.upper(), ENGLISH),
    "change_case:english_lowercase": ({}, ENGLISH.lower(), "das wetter ist heute wirklich sehr schön"),
    "punctuation:no_comma": ({}, "a b", "a, b"),
}


@pytest.mark.parametrize("rule", ifeval.RULES)
def test_every_kind_can_pass_and_fail(rule):
    assert set(KINDS) == set(ifeval.RULES[rule]) and len(KINDS) == 25
    for kind, (arguments, good, bad) in KINDS.items():
        assert [ifeval.check(text, kind, arguments, rule).strict for text in (good, bad)] == [True, False], (
            kind
        )


def test_the_intended_rule_passes_the_shared_cases(cases):
    for case in map(json.loads, (cases / "ifeval.jsonl").read_text("utf-8").splitlines()):
        given = case["response"], case["instruction_id"], case["kwargs"]
        assert ifeval.check(*given, "intended").strict == case["expected_intended"], case
        if case["official_agrees"]:
            assert ifeval.check(*given, "official").strict == case["expected_intended"], case


def test_the_official_rule_keeps_the_official_defects():
    assert ifeval.check("Education", "keywords:existence", {"keywords": ["cat"]}).strict
    assert ifeval.check("12345", "language:response_language", {"language": "hi"}).strict
    assert ifeval.check("---\n* tea", "detectable_format:number_bullet_lists", {"num_bullets": 2}).strict


def test_loose_drops_a_preamble_and_says_why_strict_failed():
    found = ifeval.check("Sure, here:\nNo pauses", "punctuation:no_comma", {})
    assert (found.strict, found.loose, found.why) == (False, True, "commas: 1, wanted exactly 0")


@pytest.mark.parametrize(
    ("text", "count"),  # as NLTK's Punkt counts them
    [
        ("1. Mix it.\n2. Bake it.", 4),
        ("It cost 3.5 dollars in 1999. then less.", 1),
        ('He said "Go!" She went.', 2),
        ("I don't. Mr. Li does.", 2),
        ("Wait... what? J. Bach did.", 2),
        ("Fruit, e.g. Apples.", 2),
        ("**Done.**", 2),
    ],
)
def test_sentences_are_counted_as_punkt_does(text, count):
    assert counting.sentences(text) == count


def test_capital_words_are_treebank_tokens():
    assert counting.capital_words("I DON'T know, and CANNOT say (NASA's A-TEAM).") == 7


@pytest.mark.timeout(120)
@pytest.mark.parametrize("piece", ["\n", "[", "<<", "* ", ".", "a.", "- ", "1", "a-"])
def test_a_degenerate_response_ends(piece):
    text = "x" + piece * 20_000 + "x"
    for rule in ifeval.RULES:
        for kind, (arguments, _, _) in KINDS.items():
            assert ifeval.check(text, kind, arguments, rule).why


def test_an_instruction_that_cannot_be_checked_is_named():
    assert "not an IFEval instruction" in ifeval.problem("rhyme", {})
    assert ifeval.problem("keywords:existence", {"keywords": None}) == "keywords:existence takes keywords"
