"""Exact arithmetic for the common answers, with no SymPy and a fixed allowance of work.

A value is a quotient of two polynomials in the variables, π, e and square roots of whole numbers. These
terms are independent, so two values are equal exactly when their cross products match term by term.
"""

import math
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from arena_judges.rules.math.estimate import clearly_differ
from arena_judges.rules.math.nodes import Node, walk

MAX_BITS = 20_000
MAX_STEPS = 10_000
LARGEST_RADICAND = 10**8


class TooHard(Exception):
    """This needs the worker."""


class Term(NamedTuple):
    radicand: int = 1  # free of squares; a negative one holds i
    letters: tuple[tuple[str, int], ...] = ()


Polynomial = dict[Term, Fraction]
ONE: Polynomial = {Term(): Fraction(1)}


class Value(NamedTuple):
    top: Polynomial
    bottom: Polynomial = ONE


def _constant(value: Fraction | int) -> Value:
    return Value({Term(): Fraction(value)} if value else {})


def _rational(value: Value) -> Fraction | None:
    if value.bottom and {*value.top, *value.bottom} == {Term()}:
        return value.top.get(Term(), Fraction(0)) / value.bottom[Term()]
    return None


def _digits(polynomial: Polynomial) -> Fraction:
    total = Fraction(0)
    for term, factor in polynomial.items():
        if term.letters or term.radicand < 0 or (term.radicand > 1 and abs(factor) > LARGEST_RADICAND):
            raise TooHard
        total += factor * Fraction(math.isqrt(term.radicand * 10**200), 10**100)
    return total


class Exact:
    """The arithmetic for one comparison."""

    def __init__(self) -> None:
        self.steps = 0
        self.known: dict[Node, Value] = {}

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise TooHard

    def equal(self, first: Node, second: Node) -> bool:
        try:
            one, other = self._evaluate(first), self._evaluate(second)
        except TooHard:
            self.spend(sum(1 for node in (first, second) for _ in walk(node)))
            if clearly_differ(first, second):
                return False
            raise
        if not one.bottom or not other.bottom:  # division by zero
            return False
        return self._times(one.top, other.bottom) == self._times(other.top, one.bottom)

    def real(self, node: Node) -> Fraction | None:
        """A constant's value, to at least 50 digits. None if it is not a real number."""
        top, bottom = map(_digits, self._evaluate(node))
        return top / bottom if bottom else None

    def _evaluate(self, node: Node) -> Value:
        if node not in self.known:
            self.known[node] = self._compute(node)
        return self.known[node]

    def _compute(self, node: Node) -> Value:
        if node.kind == "number":
            return _constant(Fraction(node.label))
        if node.kind == "constant" and node.label == "i":
            return Value({Term(-1): Fraction(1)})
        if node.kind in ("symbol", "constant", "unknown"):
            return Value({Term(1, ((repr(node), 1),)): Fraction(1)})
        first, *rest = map(self._evaluate, node.args)
        if node.kind in ("sum", "product"):
            for value in rest:
                first = self._add(first, value) if node.kind == "sum" else self._multiply(first, value)
            return first
        numbers = [_rational(value) for value in (first, *rest)]
        match node.label or node.kind, numbers:
            case "power", [_, Fraction() as exponent]:
                return self._power(first, exponent)
            case "root", [_, Fraction() as degree] if degree:
                return self._power(first, 1 / degree)
            case "abs", [Fraction() as signed]:
                return _constant(abs(signed))
            case "factorial", [Fraction(denominator=1) as n] if 0 <= n <= 1000:
                return _constant(math.factorial(int(n)))
            case "binomial", [Fraction(denominator=1) as n, Fraction(denominator=1) as k] if (
                0 <= k <= n <= 1000
            ):
                return _constant(math.comb(int(n), int(k)))
        raise TooHard

    def _add(self, one: Value, other: Value) -> Value:
        left, right, bottom = one.top, other.top, one.bottom
        if bottom != other.bottom:
            left, right = self._times(left, other.bottom), self._times(right, bottom)
            bottom = self._times(bottom, other.bottom)
        self.spend(len(left) // 8)
        total = left | {term: left.get(term, 0) + factor for term, factor in right.items()}
        return Value({term: factor for term, factor in total.items() if factor}, bottom)

    def _multiply(self, one: Value, other: Value) -> Value:
        return Value(self._times(one.top, other.top), self._times(one.bottom, other.bottom))

    def _times(self, one: Polynomial, other: Polynomial) -> Polynomial:
        if one is ONE or other is ONE:
            return other if one is ONE else one
        total: Polynomial = {}
        for left, a in one.items():
            for right, b in other.items():
                shared = math.gcd(left.radicand, right.radicand)
                sign = -1 if left.radicand < 0 and right.radicand < 0 else 1
                letters = Counter(dict(left.letters)) + Counter(dict(right.letters))
                term = Term(left.radicand * right.radicand // shared**2, tuple(sorted(letters.items())))
                factor = total[term] = total.get(term, 0) + a * b * shared * sign
                bits = factor.numerator.bit_length() + factor.denominator.bit_length()
                self.spend(MAX_STEPS if bits > MAX_BITS else 1 + bits // 200 + len(letters) // 4)
        return {term: factor for term, factor in total.items() if factor}

    def _power(self, base: Value, exponent: Fraction) -> Value:
        if exponent.denominator == 2 and (square := _rational(base)) is not None:
            base = self._square_root(square)
        elif exponent.denominator != 1 or not base.bottom or (not exponent and not base.top):
            raise TooHard
        if exponent < 0:
            base = Value(base.bottom, base.top)
        result = Value(ONE)
        for bit in f"{abs(exponent.numerator):b}":
            self.spend()
            result = self._multiply(result, result)
            if bit == "1":
                result = self._multiply(result, base)
        return result

    def _square_root(self, square: Fraction) -> Value:
        inside, outside = square.numerator * square.denominator, Fraction(1, square.denominator)
        if inside >= 0 and math.isqrt(inside) ** 2 == inside:
            return _constant(outside * math.isqrt(inside))
        if abs(inside) > LARGEST_RADICAND:
            raise TooHard
        self.spend(math.isqrt(abs(inside)) // 50)
        for factor in range(2, math.isqrt(abs(inside)) + 1):
            while inside % factor**2 == 0:
                inside, outside = inside // factor**2, outside * factor
        return Value({Term(inside): outside})
