"""Floating-point estimates with error bounds. They show that values differ, never that they are equal."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from arena_judges.rules.math.nodes import ZERO, Node, variables

ROUNDING = 1e-14  # well above the error of one operation
SHARP = 1e-9  # within so small a relative error, a smooth function is as good as straight

_CONSTANTS = {"pi": math.pi, "e": math.e}
_SMOOTH: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "tan", "exp", "log")},
    **{f"arc{name}": getattr(math, f"a{name}") for name in ("sin", "cos", "tan")},
    "cot": lambda x: 1 / math.tan(x),
    "sec": lambda x: 1 / math.cos(x),
    "csc": lambda x: 1 / math.sin(x),
    "ln": math.log,
    "root": lambda base, degree: math.pow(base, 1 / degree),
    "power": math.pow,
}


class Approximation(NamedTuple):
    value: float
    error: float


def clearly_differ(first: Node, second: Node) -> bool:
    """Variables take small whole values, since some stand for counts."""
    point = {name: 3.0 + 2 * at for at, name in enumerate(sorted(variables(first) | variables(second)))}
    try:
        one, other = _estimate(first, point), _estimate(second, point)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return False
    return abs(one.value - other.value) > 1000 * (one.error + other.error)


def _estimate(node: Node, point: dict[str, float]) -> Approximation:
    args = [_estimate(arg, point) for arg in node.args]
    if node.kind == "sum":
        value, error = math.fsum(arg.value for arg in args), math.fsum(arg.error for arg in args)
    elif node.kind == "product":
        if len(args) > 9:  # it could leave the range of floats on the way
            raise OverflowError
        value = math.prod(arg.value for arg in args)
        error = math.prod(abs(arg.value) + arg.error for arg in args) - abs(value)
    elif node.kind in ("function", "power"):
        value, error = _apply(_SMOOTH[node.label or node.kind], args)
    elif node.kind == "number":
        value, error = float(node.label), 0.0
    else:
        value, error = {"symbol": point, "constant": _CONSTANTS}[node.kind][node.label], 0.0
    if not 1e-30 < abs(value) < 1e30 and node != ZERO:  # far enough from where floats overflow or vanish
        raise OverflowError
    return Approximation(value, error + ROUNDING * abs(value))


def _apply(function: Callable[..., float], args: list[Approximation]) -> Approximation:
    if len(args) > 2 or any(arg.error > SHARP * min(1, abs(arg.value)) for arg in args):
        raise ArithmeticError
    value = function(*(arg.value for arg in args))
    corners = itertools.product(*((arg.value - arg.error, arg.value + arg.error) for arg in args))
    return Approximation(value, max(abs(function(*corner) - value) for corner in corners))
