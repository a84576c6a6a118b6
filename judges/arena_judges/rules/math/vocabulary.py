"""The names and English words that may appear in an answer."""

import re
from collections.abc import Sequence


def _words(text: str) -> list[str]:
    return text.split()


TRIGONOMETRY = _words("sin cos tan cot sec csc")
FUNCTIONS = {
    *TRIGONOMETRY,
    *(f"arc{name}" for name in TRIGONOMETRY),
    *_words("sinh cosh tanh exp ln lg log abs floor ceil max min gcd lcm"),
}
GREEK = set(
    _words("""alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi rho sigma tau phi chi psi
    omega Gamma Delta Theta Lambda Sigma Phi Psi Omega ell angle""")
)
NUMBERS = _words("""zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""")
MULTIPLIERS = {"dozen": 12, "hundred": 100} | {
    name: 1000**place for place, name in enumerate(_words("thousand million billion trillion"), 1)
}
# Beside a number these change what is claimed, so they are never dropped as a unit or a label.
MEANINGFUL = set(
    _words("""not no never nor neither cannot isn except excluding but unless if when otherwise than more less
    fewer greater smaller larger higher lower above below over under beyond up onwards plus minus negative
    squared cubed factorial root half halves third thirds quarter fourths fifths sixths sevenths eighths
    ninths tenths hundredths thousandths hundreds thousands millions billions twice doubled maybe perhaps
    possibly wrong incorrect false impossible at something other others etc""")
)

_UNITS = """mm millimeter millimetre|cm centimeter centimetre|m meter metre|km kilometer kilometre
|in inch inches|ft foot feet|yd yard|mi mile|mg milligram|g gram|kg kilogram|lb lbs pound|oz ounce
|ml milliliter millilitre|l liter litre|s sec second|min minute|h hr hrs hour|day|yr year|° deg degree
|rad radian|% percent|dollar usd|cent|am|pm|mph|kph"""
UNITS = {name: names.split()[0] for names in _UNITS.split("|") for name in names.split()}
SHORT_WORDS = {*_words("or and is are the not no yes odd per sq for all"), *UNITS, *NUMBERS}
_POWERS = {"square": "^2", "sq": "^2", "cubic": "^3"}


def is_word(letters: str) -> bool:
    """Whether bare letters spell a word. Those in alphabetical order, such as abcd, are a product."""
    if len(letters) < 4:
        return len(letters) > 1 and (letters in SHORT_WORDS or (letters.istitle() and len(letters) == 3))
    return list(letters) != sorted(letters) and bool(re.search("[aeiouy]", letters))


def unit_name(parts: Sequence[str]) -> str:
    """One spelling for a unit, so that "square inches" is "in^2". Plain "units" gives no name."""
    name, exponent = "", ""
    for part in parts:
        singular = part.removesuffix("s") if len(part) > 2 else part
        if part in _POWERS:
            exponent = _POWERS[part]
        elif singular == "unit":
            return ""
        else:
            name += "/" if part == "per" else UNITS.get(part, UNITS.get(singular, singular)) + exponent
            exponent = ""
    return "mph" if name == "mi/h" else name
