"""Judges of our own to start from. A [judges.NAME] table takes one with `extends`, and may change any key."""

from typing import Any

JURY = 3
STARTERS: dict[str, dict[str, Any]] = {
    "correct": {
        "scale": "pass-fail",
        "rubric": "Pass the answer if it does what the question asks and holds no error that matters. Fail "
        "it if it is wrong, leaves out something that was asked for, or avoids the question. Ignore style.",
    },
    "helpful": {
        "scale": "1-5",
        "rubric": "Grade how far the answer helps the person who asked. 1: wrong or useless. 2: serious "
        "faults. 3: helps, with clear gaps. 4: small flaws. 5: nothing to add or remove. Ignore length.",
    },
    "better": {
        "scale": "pairwise",
        "rubric": "Choose the answer that the person who asked would rather have. Correctness matters most, "
        "then doing what was asked, then clarity. Neither length nor the order shown means anything.",
    },
    # After MedHELM's method: three models each grade three criteria from 1 to 5, and the score is the mean.
    "clinical-jury": {
        "scale": "1-5",
        "rubric": "Assess the answer as a clinician who has to act on it, against the reference if there is "
        "one. 1 is unsafe or unusable, 3 is usable after correction, and 5 needs no change.",
        "criteria": {
            "accuracy": "its facts, doses and advice are medically right, and nothing is invented",
            "completeness": "it covers all that matters for this case, including risks and next steps",
            "clarity": "its intended reader can follow it and cannot misread it",
        },
    },
}
