"""SymPy, for what exact arithmetic leaves open. Only the worker process imports this.

Expressions are built node by node from our own tree, so no text is ever evaluated.
"""

import random
from collections.abc import Callable, Sequence
from fractions import Fraction

import sympy

from arena_judges.rules.math.exact import Exact, TooHard
from arena_judges.rules.math.nodes import Node, Unsettled, walk
from arena_judges.rules.math.vocabulary import TRIGONOMETRY

MAX_BITS = 2_000_000
LARGEST_FACTORIAL = 50_000
POINTS, MIN_POINTS = 24, 3
WHOLE_VARIABLES = ("k", "m", "n")

_CONSTANTS = {"pi": sympy.pi, "e": sympy.E, "i": sympy.I, "infty": sympy.oo}
_COUNTING = ("factorial", "factorial2", "binomial")
_FUNCTIONS: dict[str, Callable[..., sympy.Expr]] = {
    **{name: getattr(sympy, name) for name in (*TRIGONOMETRY, *_COUNTING, "sinh", "cosh", "tanh")},
    **{f"arc{name}": getattr(sympy, f"a{name}") for name in TRIGONOMETRY},
    "ln": sympy.log,
    "log": sympy.log,
    "abs": sympy.Abs,
    "floor": sympy.floor,
    "ceil": sympy.ceiling,
    "max": sympy.Max,
    "min": sympy.Min,
    "gcd": sympy.igcd,
    "lcm": sympy.ilcm,
    "exp": lambda exponent: _power(sympy.E, exponent),
    "root": lambda base, degree: _power(base, 1 / degree),
}


class Undefined(Exception):
    """The expression has no real value at this point."""


class Symbolic(Exact):
    def spend(self, steps: int = 1) -> None:
        """The worker's own limits bound the work."""

    def equal(self, first: Node, second: Node) -> bool:
        """Whether the difference vanishes, at every sample point where both sides are real."""
        try:
            return Exact().equal(first, second)
        except TooHard:
            names = sorted({_name(part) for node in (first, second) for part in walk(node)} - {""})
        counts = any(part.label in _COUNTING for node in (first, second) for part in walk(node))
        whole = names if counts else WHOLE_VARIABLES
        agreed = 0
        for point in [_point(names, whole, index) for index in range(POINTS if names else 1)]:
            try:
                if not _vanishes(_build(first, point), _build(second, point)):
                    return False
                agreed += 1
            except Undefined:
                if not names:
                    return False
            except Unsettled:
                continue
        if agreed < (MIN_POINTS if names else 1):
            raise Unsettled("too large, or defined at too few points")
        return True

    def real(self, node: Node) -> Fraction | None:
        try:
            return Exact().real(node)
        except TooHard:
            if any(map(_name, walk(node))):
                return None
        try:
            value = _build(node, {}).evalf(60)
        except Undefined:
            return None
        return Fraction(str(value)) if value.is_Float or value.is_zero else None


def _name(node: Node) -> str:
    """What stands for a free value: a variable, or a call of a function that we do not know."""
    return {"symbol": node.label, "unknown": repr(node)}.get(node.kind, "")


def _point(names: list[str], whole: Sequence[str], index: int) -> dict[str, sympy.Expr]:
    """Seeded values of several sizes. Every other point is positive, for roots and logarithms."""
    generator = random.Random(index)
    size = (1, 4, 30, 300)[index // 2 % 4]
    point = {}
    for name in names:
        sign = -1 if index % 2 and generator.random() < 0.6 else 1
        share = sympy.Rational(generator.randrange(1, 1009), 1009)
        point[name] = sign * (sympy.ceiling(share * (size + 5)) if name in whole else share * size)
    return point


def _build(node: Node, point: dict[str, sympy.Expr]) -> sympy.Expr:
    if node.kind == "number":
        return sympy.Rational(*Fraction(node.label).as_integer_ratio())
    if node.kind == "constant":
        return _CONSTANTS[node.label]
    if name := _name(node):
        return point[name]
    args = [_build(arg, point) for arg in node.args]
    if node.label in _COUNTING and abs(args[-1]) > LARGEST_FACTORIAL:
        raise Unsettled("too large")
    operation = {"sum": sympy.Add, "product": sympy.Mul, "power": _power}.get(node.kind)
    value = (operation or _FUNCTIONS[node.label])(*args)
    if value.has(sympy.nan, sympy.zoo):
        raise Undefined
    varies = point and any(map(_name, walk(node)))
    if varies and all(map(_is_real, args)) and not _is_real(value):
        raise Undefined
    return value


def _is_real(value: sympy.Expr) -> bool:
    return value.is_Rational or bool(value.evalf(15).is_extended_real)


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if base not in (0, 1, -1):
        bits = sum(part.p.bit_length() + part.q.bit_length() for part in base.atoms(sympy.Rational)) or 2
        if abs(exponent.evalf(15)) * bits > MAX_BITS:
            raise Unsettled("too large")
    if not exponent.is_Rational or exponent.is_Integer:
        return base**exponent
    if base.is_negative and exponent.q in range(3, 100, 2):  # an odd root is the real one
        return (-1) ** exponent.p * (-base) ** exponent
    # Simplifying a high root means factoring huge numbers, and its digits are all that is needed.
    return sympy.Pow(base, exponent, evaluate=exponent.q < 100)


def _vanishes(first: sympy.Expr, second: sympy.Expr) -> bool:
    """A real difference keeps its digits as the precision rises. Rounding noise does not."""
    if first == second:
        return True
    gap = first - second
    rough, fine = gap.evalf(30, maxn=150), gap.evalf(200, maxn=400)
    if not fine.is_finite or not all(atom.is_Number or atom is sympy.I for atom in fine.atoms()):
        return False
    is_tiny = abs(fine) < 1e-150 * (1 + abs(first.evalf(15)))
    return bool(fine == 0 or (is_tiny and abs(rough - fine) > abs(fine) / 1000))
