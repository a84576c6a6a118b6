"""What an equation says: a named value, a worked result, or a curve."""

from arena_judges.rules.math.exact import Exact
from arena_judges.rules.math.nodes import (
    ZERO,
    Node,
    difference,
    equation,
    is_scalar,
    product,
    rename,
    variables,
    walk,
)
from arena_judges.rules.math.quantities import rounds, same_quantity, without_units
from arena_judges.rules.math.vocabulary import MEANINGFUL

Y = Node("symbol", label="y")


def conclusion(node: Node, arithmetic: Exact) -> Node:
    """Drop the working from a chain: "x = 2 + 3 = 5" says x = 5, and "√2 ≈ 1.41" says √2."""
    signs = node.label.split()
    if node.kind != "relation" or not set(signs) <= {"=", "≈"}:
        return node
    name, *sides = node.args
    if (
        name.kind == sides[-1].kind == "brackets"
        and len(name.args) == len(sides[-1].args)
        and variables(name)
    ):
        return Node("list", tuple(map(equation, name.args, sides[-1].args)), ",")
    is_worked = _is_constant(name) and name.kind != "constant" and all(map(_is_constant, sides))
    sides = [name, *sides] if is_worked else sides
    while len(sides) > 1 and (signs.pop() == "≈" or _is_rounding(sides[-1], sides[-2], arithmetic)):
        sides.pop()
    if not is_worked:
        return equation(name, sides[-1])
    return sides[-1] if all(same_quantity(side, sides[-1], arithmetic) for side in sides[:-1]) else node


def _is_constant(node: Node) -> bool:
    return is_scalar(node) and not any(part.kind in ("symbol", "unknown") for part in walk(node))


def _is_rounding(decimal: Node, value: Node, arithmetic: Exact) -> bool:
    return rounds(without_units(decimal), without_units(value), arithmetic)


def is_name(node: Node) -> bool:
    if node.kind == "words":
        return not MEANINGFUL & set(node.label.split())
    return node.kind in ("symbol", "unknown", "constant")


def stated_value(statement: Node, is_reference: bool) -> Node | None:
    """The value that an equation gives to a name. A response may also name a quantity, as in a + b = 5."""
    left, right = statement.args
    if is_name(left) and (left.kind != "symbol" or left.label not in variables(right)):
        return right
    if is_reference or not is_scalar(left) or variables(left) & variables(right) or not variables(left):
        return None
    # 2x = 10 and x + y = 0 are equations to be solved, not values.
    is_polynomial = not any(part.kind in ("function", "unknown") for part in walk(left))
    return None if is_polynomial and (len(variables(left)) == 1 or right == ZERO) else right


def align_arguments(given: Node, wanted: Node) -> Node:
    """Restate f(z) = z in the reference's own letter, or y = 2x as the reference's f(x) = 2x."""
    ours, theirs = given.args[0], wanted.args[0]
    if {ours.kind, theirs.kind} == {"unknown", "symbol"} and Y in (ours, theirs):
        return equation(theirs, given.args[1])
    if ours.kind == theirs.kind == "unknown" and all(arg.kind == "symbol" for arg in ours.args + theirs.args):
        names = {old.label: new.label for old, new in zip(ours.args, theirs.args, strict=False)}
        if not (variables(given) - set(names)) & set(names.values()):
            return rename(given, names)
    return given


def same_curve(given: Node, wanted: Node, arithmetic: Exact) -> bool:
    """Whether one equation is a constant multiple of the other: then f(x)g(x') = f(x')g(x) everywhere."""
    first, second = (without_units(difference(*node.args)) for node in (given, wanted))
    if not all(is_scalar(node) and variables(node) for node in (first, second)):
        return False
    primed = {name: name + "″" for name in variables(first) | variables(second)}
    first_primed, second_primed = rename(first, primed), rename(second, primed)
    if arithmetic.equal(first, first_primed) or arithmetic.equal(second, second_primed):
        return False  # it holds everywhere or nowhere
    return arithmetic.equal(product(first, second_primed), product(first_primed, second))
