"""The tree that an answer is parsed into."""

from collections.abc import Callable, Iterator
from typing import NamedTuple


class Unsettled(Exception):
    """The answer cannot be read, or cannot be decided within the limits."""


class Node(NamedTuple):
    """`label` holds a number's digits, a symbol's, function's or unit's name, the words, a pair of
    brackets, the word that joins a list, or a relation's signs separated by spaces."""

    kind: str
    args: tuple["Node", ...] = ()
    label: str = ""


# The kinds that stand for one number. The others are words, ratio, brackets, matrix, list, set, relation,
# the set operations ∪ ∩ ∖, and "where" for a set given by a condition.
SCALARS = {"number", "symbol", "constant", "sum", "product", "power", "function", "unknown", "unit", "±"}


def number(digits: int | str) -> Node:
    return Node("number", label=str(digits))


def product(*factors: Node) -> Node:
    return Node("product", factors)


def power(base: Node, exponent: Node) -> Node:
    return Node("power", (base, exponent))


def negative(node: Node) -> Node:
    return product(MINUS_ONE, node)


def difference(left: Node, right: Node) -> Node:
    return Node("sum", (left, negative(right)))


def quotient(top: Node, bottom: Node) -> Node:
    return product(top, power(bottom, MINUS_ONE))


def function(name: str, *args: Node) -> Node:
    return Node("function", args, name)


def equation(left: Node, right: Node) -> Node:
    return Node("relation", (left, right), "=")


def is_equation(node: Node) -> bool:
    return node.kind == "relation" and node.label == "="


def walk(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += node.args


def variables(node: Node) -> set[str]:
    return {part.label for part in walk(node) if part.kind == "symbol"}


def is_scalar(node: Node) -> bool:
    return all(part.kind in SCALARS for part in walk(node))


def rewrite(node: Node, change: Callable[[Node], Node]) -> Node:
    """Apply `change` to every node, from the leaves up."""
    return change(node._replace(args=tuple(rewrite(arg, change) for arg in node.args)))


def rename(node: Node, names: dict[str, str]) -> Node:
    def change(part: Node) -> Node:
        return part._replace(label=names.get(part.label, part.label)) if part.kind == "symbol" else part

    return rewrite(node, change)


ZERO, MINUS_ONE = number(0), number(-1)
PI, INFINITY = Node("constant", label="pi"), Node("constant", label="infty")
MINUS_INFINITY = negative(INFINITY)
REALS = Node("brackets", (MINUS_INFINITY, INFINITY), "()")
