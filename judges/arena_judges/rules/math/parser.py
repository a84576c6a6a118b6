"""Parses a whole answer: lists, relations, sets, tuples, matrices, units and words. Nothing is evaluated."""

import itertools
from collections.abc import Callable

from arena_judges.rules.math.expressions import ExpressionParser
from arena_judges.rules.math.nodes import (
    INFINITY,
    MINUS_INFINITY,
    REALS,
    Node,
    Unsettled,
    function,
    is_equation,
    negative,
    product,
    quotient,
    rewrite,
    walk,
)
from arena_judges.rules.math.notation import WORD, tokens
from arena_judges.rules.math.vocabulary import MEANINGFUL, MULTIPLIERS, NUMBERS, unit_name

_OR, _AND, _IS, _ARE = (WORD + word for word in ("or", "and", "is", "are"))
_RELATIONS = ("=", "≈", "<", ">", "≤", "≥", "≠", "∈")
_MATRICES = [rf"\begin{{{name}}}" for name in ("pmatrix", "bmatrix", "matrix", "smallmatrix", "array")]
_MAX_SIGNS = 4
_OPERATORS = (r"\int", r"\iint", r"\oint", r"\sum", r"\prod", r"\lim")  # these take in a whole sum
_DENIALS = {
    WORD + word
    for word in ("not", "never", "cannot", "if", "unless", "maybe", "perhaps", "wrong", "incorrect", "twice")
}


def parse(text: str) -> Node:
    """The tree for a normalised answer."""
    parser = _Parser(tokens(text))
    node = parser.alternatives()
    if parser.pending:
        raise Unsettled(f"unexpected {parser.peek()}")
    node = rewrite(node, _multiply_out)
    choices = _each_sign(node) if node.kind not in ("list", "set") else [node]
    return choices[0] if len(choices) == 1 else Node("list", tuple(choices), "or")


def is_assignments(node: Node) -> bool:
    """Whether this is one solution given name by name, as in x = 1, y = 2."""
    names = {item.args[0] for item in node.args if is_equation(item)}
    return node.kind == "list" and len(names) == len(node.args)


class _Parser(ExpressionParser):
    def alternatives(self) -> Node:
        groups = [self.listing()]
        while self.separator(_OR, ";"):
            groups.append(self.listing())
        if len(groups) == 1:
            return groups[0]
        items: list[Node] = []
        for group in groups:
            is_run = group.kind == "list" and group.label == "," and not is_assignments(group)
            items += group.args if is_run else [group]
        return Node("list", tuple(items), "or")

    def listing(self) -> Node:
        items, joiner = [self.relation()], ","
        while self.peek(1) != _OR and (found := self.separator(_AND, ",")):
            joiner = "and" if found == _AND and len(items) == 1 else ","
            items.append(self.relation())
        return items[0] if len(items) == 1 else Node("list", tuple(items), joiner)

    def separator(self, word: str, sign: str) -> str:
        if self.peek() in (",", ";") and self.peek(1) == word:
            self.pending.pop()
        return self.take(word, sign)

    def relation(self) -> Node:
        sides, signs = [self.name() or self.set_operations()], []
        while sign := self.take(*_RELATIONS, _IS, _ARE, ":"):
            signs.append(sign if sign in _RELATIONS else "=")
            sides.append(self.set_operations())
        return Node("relation", tuple(sides), " ".join(signs)) if signs else sides[0]

    def name(self) -> Node | None:
        """A left side that is not arithmetic, such as det(A) or a limit, only names the right side."""
        if self.depth or not {"=", "≈"}.intersection(self.pending):
            return None
        left, outside, depth = [], [], 0
        for token in reversed(self.pending):
            if not depth and token in (*_RELATIONS, ",", ";", _OR, _IS, _ARE):
                break
            depth += (token in ("(", "[", "{", r"\{")) - (token in (")", "]", "}", r"\}"))
            left.append(token)
            outside += [token] * (not depth)
        if not left or token not in ("=", "≈") or _is_readable(left):
            return None
        is_sum = {"+", "-"}.intersection(outside) and left[0] not in _OPERATORS
        if is_sum or left[0][0].isdigit() or _DENIALS.intersection(part.lower() for part in outside):
            return None
        del self.pending[-len(left) :]
        return Node("symbol", label="".join(part.lstrip(WORD + "\\") for part in left if part not in "(){}"))

    def set_operations(self) -> Node:
        node = self.ratio()
        while sign := self.take("∪", "∩", "∖", "-"):
            kind = sign.replace("-", "∖")
            node = Node(kind, (*(node.args if node.kind == kind else [node]), self.ratio()))
        return node

    def ratio(self) -> Node:
        terms = [self.quantity()]
        while terms[0].kind != "words" and self.take(":"):
            terms.append(self.quantity())
        if len(terms) == 1:
            return terms[0]
        if terms[-1].kind == "unit":
            return terms[-1]._replace(args=(Node("ratio", (*terms[:-1], *terms[-1].args)),))
        return Node("ratio", tuple(terms))

    def quantity(self) -> Node:
        node = self.sum()
        parts = []
        while self.at_word():
            parts += self.words()
            if self.take("^"):
                parts.append("^" + self.exponent().label)
            if self.peek(1).startswith(WORD) and self.take("/"):
                parts.append("per")
        if any(part in MEANINGFUL or part in NUMBERS or part in MULTIPLIERS for part in parts):
            raise Unsettled("words that change the meaning")
        return Node("unit", (node,), unit_name(parts)) if parts else node

    def at_word(self) -> bool:
        return self.peek().startswith(WORD) and self.peek() not in (_OR, _AND, _IS, _ARE)

    def words(self) -> list[str]:
        found = []
        while self.at_word():
            found.append(self.pending.pop()[1:].casefold())
        return found

    def structure(self) -> Node:
        if self.at_word():
            words = self.words()
            named = [word for word in words if word not in ("the", "a", "an")]
            return Node("words", label=" ".join(named or words))
        if self.take("ℝ"):
            return REALS
        if opening := self.take(*_MATRICES):
            return self.matrix(opening.replace("begin", "end"))
        opening = self.expect("(", "[", "{", r"\{")
        outer, self.within_bars = self.within_bars, False
        node = {"{": self.braces, r"\{": self.set}.get(opening, lambda: self.brackets(opening))()
        self.within_bars = outer
        return node

    def braces(self) -> Node:
        node = self.alternatives()
        if command := self.take(r"\over", r"\choose"):
            other = self.sum()
            node = quotient(node, other) if command == r"\over" else function("binomial", node, other)
        self.expect("}")
        return node

    def brackets(self, opening: str) -> Node:
        inner = self.alternatives()
        closing = self.expect(")", "]")
        is_tuple = inner.kind == "list" and not any(item.kind == "relation" for item in inner.args)
        if opening + closing not in ("()", "[]") and not (is_tuple and len(inner.args) == 2):
            raise Unsettled("brackets that do not match")
        if not is_tuple:
            return inner
        # An end at infinity is open, however it is written.
        opening = "(" if inner.args[0] == MINUS_INFINITY else opening
        closing = ")" if inner.args[-1] == INFINITY else closing
        return Node("brackets", inner.args, opening + closing)

    def set(self) -> Node:
        if self.take(r"\}"):
            return Node("set")
        if self.peek(1) == "∈" and self.peek(2) == "ℝ":
            del self.pending[-3:-1]
        if self.peek(1) in ("|", ":") and self.peek().isalpha():
            del self.pending[-2:]
            node = Node("where", (self.alternatives(),))
        else:
            inner = self.alternatives()
            node = Node("set", inner.args if inner.kind == "list" else (inner,))
        self.expect(r"\}")
        return node

    def matrix(self, ending: str) -> Node:
        rows = []
        while not self.take(ending):
            rows.append(Node("brackets", self.separated(self.sum, "&"), "()"))
            if self.peek() != ending:
                self.expect("\\\\")
        return Node("matrix", tuple(rows))

    def separated(self, read: Callable[[], Node], sign: str) -> tuple[Node, ...]:
        items = [read()]
        while self.take(sign):
            items.append(read())
        return tuple(items)


def _is_readable(left: list[str]) -> bool:
    parser = _Parser(left)
    try:
        node = parser.set_operations()
    except Unsettled:
        return False
    is_phrase = len(left) > 1 and any(part.kind == "words" for part in walk(node))
    return not parser.pending and not is_phrase and node.kind not in ("∪", "∩")


def _multiply_out(node: Node) -> Node:
    """Carry a factor into its vector or matrix, and list both values of each ± in a list."""
    if node.kind in ("list", "set"):
        return node._replace(args=tuple(choice for item in node.args for choice in _each_sign(item)))
    arrays = [arg for arg in node.args if arg.kind in ("matrix", "brackets")]
    if node.kind != "product" or len(arrays) != 1:
        return node
    factors = [arg for arg in node.args if arg is not arrays[0]]
    entries = (_multiply_out(product(*factors, entry)) for entry in arrays[0].args)
    return arrays[0]._replace(args=tuple(entries))


def _each_sign(node: Node) -> list[Node]:
    """Every reading of ±. Several are independent, unless a ∓ ties them together."""
    signs = [part.label for part in walk(node) if part.kind == "±"]
    if not signs:
        return [node]
    if len(signs) > _MAX_SIGNS or sum(1 for _ in walk(node)) > 200:
        raise Unsettled("too many readings")
    tied = [[flip] * len(signs) for flip in (False, True)]
    choices = tied if "∓" in signs else itertools.product((False, True), repeat=len(signs))
    return [_with_signs(node, list(flips)) for flips in choices]


def _with_signs(node: Node, flips: list[bool]) -> Node:
    def choose(part: Node) -> Node:
        if part.kind != "±":
            return part
        return negative(part.args[0]) if flips.pop() != (part.label == "∓") else part.args[0]

    return rewrite(node, choose)
