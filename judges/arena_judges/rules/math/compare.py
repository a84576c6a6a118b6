"""Decides whether two parsed answers say the same thing, by their shapes."""

from collections.abc import Sequence

from arena_judges.rules.math import equations, regions
from arena_judges.rules.math.exact import Exact
from arena_judges.rules.math.nodes import Node, difference, equation, is_equation, is_scalar, variables
from arena_judges.rules.math.parser import is_assignments
from arena_judges.rules.math.quantities import same_quantity, without_units

_COLLECTIONS = ("list", "set")
_ARRAYS = ("brackets", "matrix")


class Equivalence:
    def __init__(self, arithmetic: Exact) -> None:
        self.arithmetic = arithmetic

    def same(self, given: Node, wanted: Node) -> bool:
        self.arithmetic.spend(5)
        if given == wanted:
            return True
        given, wanted = (equations.conclusion(node, self.arithmetic) for node in (given, wanted))
        kinds = {given.kind, wanted.kind}
        if regions.mentions_region(given) or regions.mentions_region(wanted):
            return self.same_conditions(given, wanted) or self.same_region(given, wanted)
        if kinds.intersection(_COLLECTIONS):
            return self.same_collection(given, wanted)
        if is_equation(given) or is_equation(wanted):
            return self.same_statement(given, wanted)
        if kinds.intersection(_ARRAYS):
            return self.same_array(given, wanted)
        if "words" in kinds:
            return _letters(given) == _letters(wanted) != ""
        return same_quantity(given, wanted, self.arithmetic)

    def in_order(self, given: Sequence[Node], wanted: Sequence[Node]) -> bool:
        return len(given) == len(wanted) and all(map(self.same, given, wanted))

    def in_any_order(self, given: Sequence[Node], wanted: Sequence[Node]) -> bool:
        if len(given) != len(wanted):
            return False
        left = list(given)
        for item in wanted:
            match = item if item in left else next((one for one in left if self.same(one, item)), None)
            if match is None:
                return False
            left.remove(match)
        return True

    def same_collection(self, given: Node, wanted: Node) -> bool:
        if wanted.label == "[]" and len(wanted.args) == 2 and not is_assignments(given):
            return False  # an interval is more than its two ends
        if given.kind in _ARRAYS or wanted.kind in _ARRAYS:
            entries = _entries(given), _entries(wanted)
            if self.in_order(*entries) and entries[0]:
                return True
        members, wanted_members = _members(given), _members(wanted)
        if _is_labelled(given) != _is_labelled(wanted):
            if _holds_solutions(wanted if _is_labelled(given) else given):
                members, wanted_members = _solutions(given), _solutions(wanted)
                return self.in_any_order(members, wanted_members)
            return self.in_order(members, wanted_members)  # p = 4, q = 3 is not "3, 4"
        if any(_letters(member) in ("true", "false", "yes", "no") for member in wanted_members[1:]):
            return self.in_order(members, wanted_members)  # the answers to several questions
        if len(wanted_members) == 1 and members:  # one value, perhaps written in several ways
            return all(self.same(member, wanted_members[0]) for member in members)
        return self.in_any_order(members, wanted_members)

    def same_array(self, given: Node, wanted: Node) -> bool:
        if given.kind == wanted.kind:
            is_interval = len(given.args) == 2 and not any(row.kind == "brackets" for row in given.args)
            same_ends = given.label == wanted.label or not is_interval
            return same_ends and self.in_order(given.args, wanted.args)
        return {given.kind, wanted.kind} == set(_ARRAYS) and self.same_matrix(given, wanted)

    def same_matrix(self, given: Node, wanted: Node) -> bool:
        """A matrix against a tuple, or against rows in brackets."""
        rows = [
            [row._replace(label="()") for row in node.args if row.kind == "brackets"]
            for node in (given, wanted)
        ]
        if all(rows):
            return len(given.args) == len(wanted.args) and self.in_order(*rows)
        return bool(_entries(given)) and self.in_order(_entries(given), _entries(wanted))

    def same_statement(self, given: Node, wanted: Node) -> bool:
        if not is_equation(wanted):
            value = equations.stated_value(given, is_reference=False)
            return value is not None and self.same(value, wanted)
        if not is_equation(given):
            if (value := equations.stated_value(wanted, is_reference=True)) is not None:
                return self.same(given, value)
            # A formula in x answers for a curve in x and y.
            is_formula = variables(given) == {"x"}
            return is_formula and equations.same_curve(equation(equations.Y, given), wanted, self.arithmetic)
        given = equations.align_arguments(given, wanted)
        if equations.is_name(given.args[0]) and given.args[0] == wanted.args[0]:
            return self.same(given.args[1], wanted.args[1])
        return self.in_any_order(given.args, wanted.args) or equations.same_curve(
            given, wanted, self.arithmetic
        )

    def same_conditions(self, given: Node, wanted: Node) -> bool:
        """Inequalities and set operations that match part by part, whatever their variables."""
        given, wanted = regions.ascending(given), regions.ascending(wanted)
        if given.kind != wanted.kind or (given.label == "or") != (wanted.label == "or"):
            return False
        if given.kind in ("list", "∪", "∩"):
            return self.in_any_order(given.args, wanted.args)
        if given.label != wanted.label:
            return False
        if given.label in ("<", "≤", "≠") and all(map(is_scalar, given.args + wanted.args)):
            moved = same_quantity(difference(*given.args), difference(*wanted.args), self.arithmetic)
            return moved or self.in_order(given.args, wanted.args)
        return self.in_order(given.args, wanted.args)

    def same_region(self, given: Node, wanted: Node) -> bool:
        names: set[Node] = set()
        try:
            first, second = regions.as_region(given, names), regions.as_region(wanted, names)
            if len(names) > 1:
                return False
            if first.kind == second.kind and first.kind in ("brackets", "set"):
                return self.same(first, second)
            if first.kind == second.kind == "∪" and self.in_any_order(first.args, second.args):
                return True
            first, second = without_units(first), without_units(second)
            return regions.same_points(first, second, self.arithmetic)
        except regions.NotRegion:
            return False


def _letters(node: Node) -> str:
    """The text of words, or of letters that were read as a product."""
    if node.kind == "product":
        letters = [_letters(factor) for factor in node.args]
        return "".join(letters) if all(letters) else ""
    return node.label.casefold().replace(" ", "") if node.kind in ("words", "symbol", "constant") else ""


def _members(node: Node) -> Sequence[Node]:
    if is_equation(node) and node.args[1].kind in _COLLECTIONS:
        return [equation(node.args[0], value) for value in node.args[1].args]
    return node.args if node.kind in _COLLECTIONS else [node]


def _is_labelled(node: Node) -> bool:
    """Whether each value belongs to a variable of its own. x₁, x₂ only number the roots of one."""
    if not is_assignments(node) or any(item.args[0].kind not in ("symbol", "unknown") for item in node.args):
        return False
    return len({item.args[0].label.partition("_")[0] for item in node.args}) > 1


def _holds_solutions(node: Node) -> bool:
    return node.kind in _COLLECTIONS and any(item.kind in (*_ARRAYS, "list") for item in node.args)


def _solutions(node: Node) -> Sequence[Node]:
    return [node] if _is_labelled(node) else node.args


def _entries(node: Node) -> Sequence[Node]:
    """The coordinates of a tuple, a vector, or a list that may be read as one. Else nothing."""
    if node.kind == "matrix":
        is_vector = len(node.args) == 1 or all(len(row.args) == 1 for row in node.args)
        return [entry for row in node.args for entry in row.args] if is_vector else []
    if is_assignments(node):
        names = variables(Node("list", tuple(item.args[0] for item in node.args)))
        in_alphabet = names <= set("xyz") or names <= set("abcd")
        return sorted(node.args) if in_alphabet else node.args
    return (
        node.args
        if (node.kind, node.label) in (("brackets", "()"), ("brackets", "[]"), ("list", ","))
        else []
    )
