"""Compares single values: numbers with their units, rounded decimals, ratios and clock times."""

import re
from fractions import Fraction

from arena_judges.rules.math.exact import Exact
from arena_judges.rules.math.expressions import convert_unit
from arena_judges.rules.math.nodes import (
    MINUS_ONE,
    Node,
    is_scalar,
    product,
    quotient,
    rewrite,
    variables,
    walk,
)

# A decimal stands for a value that no decimal can give only when it is this precise.
MIN_DIGITS, MIN_PLACES = 6, 4


def same_quantity(given: Node, wanted: Node, arithmetic: Exact) -> bool:
    """A unit may be left off, but two units must not conflict."""
    units = _units(given), _units(wanted)
    converted = rewrite(given, convert_unit), rewrite(wanted, convert_unit)
    if all(units):
        agree = units[0] == units[1] or units[0] | units[1] == {"°", "rad"}
        return agree and _same_value(*converted, arithmetic)
    bare = without_units(given), without_units(wanted)
    return _same_value(*bare, arithmetic) or (bare != converted and _same_value(*converted, arithmetic))


def without_units(node: Node) -> Node:
    return rewrite(node, lambda part: part.args[0] if part.kind == "unit" else part)


def _units(node: Node) -> set[str]:
    return {part.label for part in walk(node) if part.kind == "unit" and part.label}


def _same_value(given: Node, wanted: Node, arithmetic: Exact) -> bool:
    if given.kind == wanted.kind == "ratio":
        return _same_ratio(given, wanted, arithmetic)
    given, wanted = (
        quotient(*node.args) if node.kind == "ratio" and len(node.args) == 2 else node
        for node in (given, wanted)
    )
    if not is_scalar(given) or not is_scalar(wanted):
        return given == wanted
    if arithmetic.equal(given, wanted):
        return True
    pairs = (given, wanted), (wanted, given)
    return any(_is_precise(decimal) and rounds(decimal, value, arithmetic) for decimal, value in pairs)


def _same_ratio(given: Node, wanted: Node, arithmetic: Exact) -> bool:
    if len(given.args) != len(wanted.args) or not all(map(is_scalar, given.args + wanted.args)):
        return False
    pairs = list(zip(given.args, wanted.args, strict=True))
    if all(arithmetic.equal(*pair) for pair in pairs):
        return True
    if _is_clock(given) and _is_clock(wanted):  # 2:30 is not 1:15
        return False
    scale = quotient(*pairs[0])
    return all(arithmetic.equal(quotient(*pair), scale) for pair in pairs[1:])


def _is_clock(ratio: Node) -> bool:
    return bool(re.fullmatch(r"[012]?\d(:[0-5]\d)+", ":".join(term.label for term in ratio.args)))


def _decimal_digits(node: Node) -> str:
    """The digits of a number written with a decimal point, and nothing for anything else."""
    if node.kind == "product" and node == product(MINUS_ONE, node.args[-1]):
        node = node.args[-1]
    return node.label if node.kind == "number" and "." in node.label else ""


def _is_precise(node: Node) -> bool:
    whole, _, places = _decimal_digits(node).partition(".")
    return len((whole + places).strip("0")) >= MIN_DIGITS and len(places) >= MIN_PLACES


def rounds(decimal: Node, value: Node, arithmetic: Exact) -> bool:
    """Whether `decimal` is the right rounding of a constant whose digits never end."""
    digits = _decimal_digits(decimal)
    if not digits or not is_scalar(value) or variables(value):
        return False
    exact, written = arithmetic.real(value), arithmetic.real(decimal)
    if exact is None or written is None or 10**40 % exact.denominator == 0:
        return False
    return abs(exact - written) <= Fraction(1, 2 * 10 ** len(digits.partition(".")[2]))
