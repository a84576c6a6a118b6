"""Compares sets of real numbers, written as intervals, inequalities, unions or differences."""

import operator
from fractions import Fraction
from functools import reduce

from arena_judges.rules.math.exact import Exact
from arena_judges.rules.math.nodes import (
    INFINITY,
    MINUS_INFINITY,
    REALS,
    Node,
    is_scalar,
    variables,
    walk,
)

_MIRRORED = {">": "<", "≥": "≤"}
_OPERATIONS = {"∪": operator.or_, "∩": operator.and_, "∖": operator.sub}


class NotRegion(Exception):
    """This is no set of real numbers in one variable."""


def mentions_region(node: Node) -> bool:
    return any(
        part.kind in ("where", *_OPERATIONS) or (part.kind == "relation" and set(part.label) & set("<>≤≥≠∈"))
        for part in walk(node)
    )


def ascending(relation: Node) -> Node:
    """An inequality turned to read from small to large."""
    signs = relation.label.split()
    if relation.kind != "relation" or not all(sign in _MIRRORED for sign in signs):
        return relation
    return Node("relation", relation.args[::-1], " ".join(_MIRRORED[sign] for sign in reversed(signs)))


def as_region(node: Node, names: set[Node]) -> Node:
    """The same set in intervals, points and set operations. What it constrains is added to `names`."""
    if node.kind == "where":
        return as_region(node.args[0], set())
    if node.kind == "relation":
        return _solutions(node, names)
    if node.kind == "list":
        conditions = node.label != "or" and all(item.kind == "relation" for item in node.args)
        return Node("both" if conditions else "∪", tuple(as_region(item, names) for item in node.args))
    if node.kind in _OPERATIONS:
        return node._replace(args=tuple(as_region(item, names) for item in node.args))
    if is_scalar(node):
        return Node("set", (node,))
    is_simple = node.kind == "set" or (node.kind == "brackets" and len(node.args) == 2)
    if is_simple and all(map(is_scalar, node.args)):
        return node
    raise NotRegion


def _solutions(relation: Node, names: set[Node]) -> Node:
    sides = relation.args
    name = sides[1] if len(sides) == 3 or not _is_unknown(sides[0]) else sides[0]
    if not _is_unknown(name) or any(variables(name) & variables(side) for side in sides if side is not name):
        raise NotRegion
    names.add(name)
    if relation.label in ("=", "∈", "≠"):
        values = as_region(sides[1] if name is sides[0] else sides[0], names)
        return Node("∖", (REALS, values)) if relation.label == "≠" else values
    relation = ascending(relation)
    sides, signs = relation.args, relation.label.split()
    if len(sides) == 2 and sides[0] is name:
        sides, signs = (MINUS_INFINITY, *sides), ["<", *signs]
    elif len(sides) == 2:
        sides, signs = (*sides, INFINITY), [*signs, "<"]
    if len(sides) != 3 or not set(signs) <= {"<", "≤"}:
        raise NotRegion
    ends = ("(" if signs[0] == "<" else "[") + (")" if signs[1] == "<" else "]")
    return as_region(Node("brackets", (sides[0], sides[2]), ends), names)


def _is_unknown(node: Node) -> bool:
    return node.kind in ("symbol", "unknown") or node == Node("constant", label="e")


def same_points(first: Node, second: Node, arithmetic: Exact) -> bool:
    """Cut the line at every end and point of either region, and see that both hold the same pieces."""
    values: dict[Node, Fraction] = {}
    for end in dict.fromkeys([*_ends(first), *_ends(second)]):
        if end not in (MINUS_INFINITY, INFINITY):
            value = None if variables(end) else arithmetic.real(end)
            if value is None:
                return False
            values[end] = next((values[known] for known in values if arithmetic.equal(known, end)), value)
    cuts = sorted(set(values.values()))
    # The cuts take the odd numbers, and the stretches between them the even ones.
    places = {end: 2 * cuts.index(value) + 1 for end, value in values.items()}
    places |= {MINUS_INFINITY: -1, INFINITY: 2 * len(cuts) + 1}
    return _pieces(first, places) == _pieces(second, places)


def _ends(region: Node) -> list[Node]:
    if region.kind in ("set", "brackets"):
        return list(region.args)
    return [end for part in region.args for end in _ends(part)]


def _pieces(region: Node, places: dict[Node, int]) -> set[int]:
    if region.kind == "set":
        return {places[point] for point in region.args}
    if region.kind == "brackets":
        low, high = (places[end] for end in region.args)
        pieces = set(range(low + (region.label[0] == "("), high + (region.label[1] == "]")))
        if not pieces:  # (7, 2) is a pair, not the empty set
            raise NotRegion
        return pieces
    parts = [_pieces(part, places) for part in region.args]
    if region.kind == "both":  # "x > 1, x < 3" means both, and "x < 1, x > 3" can only mean either
        return set.intersection(*parts) or set.union(*parts)
    return reduce(_OPERATIONS[region.kind], parts)
