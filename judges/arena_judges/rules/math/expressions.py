"""Parses arithmetic: sums, products, powers, fractions, roots and functions."""

from collections.abc import Callable

from arena_judges.rules.math.nodes import (
    MINUS_ONE,
    PI,
    Node,
    Unsettled,
    function,
    negative,
    number,
    power,
    product,
    quotient,
    rewrite,
)
from arena_judges.rules.math.notation import WORD
from arena_judges.rules.math.vocabulary import FUNCTIONS, GREEK, MULTIPLIERS, TRIGONOMETRY

DEEPEST = 30
_CONSTANTS = {r"\pi": "pi", r"\infty": "infty", "e": "e", "i": "i"}
_OPENERS = {"(", "[", "{", "⌊", "⌈", r"\frac", r"\sqrt", r"\binom", *_CONSTANTS}
_FENCES = {"|": ("|", "abs"), "⌊": ("⌋", "floor"), "⌈": ("⌉", "ceil")}
_SCALES = {"°": quotient(PI, number(180)), "%": number("0.01")}


def convert_unit(node: Node) -> Node:
    """Degrees become radians and percentages become shares. Other units are dropped."""
    if node.kind != "unit":
        return node
    return product(node.args[0], _SCALES[node.label]) if node.label in _SCALES else node.args[0]


def _is_number(token: str) -> bool:
    return token.isascii() and token.replace(".", "").isdigit()


def _is_letter(token: str) -> bool:
    return (len(token) == 1 and token.isascii() and token.isalpha()) or _command(token) in GREEK


def _command(token: str) -> str:
    return token[1:] if token.startswith("\\") else ""


class ExpressionParser:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens
        self.pending = tokens[::-1]
        self.depth = 0
        self.within_bars = False

    def peek(self, ahead: int = 0) -> str:
        return self.pending[-1 - ahead] if ahead < len(self.pending) else ""

    def take(self, *wanted: str) -> str:
        return self.pending.pop() if self.pending and self.pending[-1] in wanted else ""

    def expect(self, *wanted: str) -> str:
        if token := self.take(*wanted):
            return token
        raise Unsettled(f"expected {wanted[0]}")

    def nested(self, read: Callable[[], Node]) -> Node:
        self.depth += 1
        if self.depth > DEEPEST:
            raise Unsettled("nested too deeply")
        node = read()
        self.depth -= 1
        return node

    def structure(self) -> Node:
        """Whatever is not arithmetic: brackets, sets, matrices and words."""
        raise NotImplementedError

    def sum(self) -> Node:
        terms = [self.signed(self.term)]
        while self.peek() in ("+", "-", "±", "∓") and self.peek(1) != r"\{":
            terms.append(self.signed(self.term))
        return terms[0] if len(terms) == 1 else Node("sum", tuple(terms))

    def signed(self, read: Callable[[], Node]) -> Node:
        sign = self.take("+", "-", "±", "∓")
        if not sign:
            return read()
        node = self.nested(lambda: self.signed(read))
        return {"+": node, "-": negative(node)}.get(sign) or Node("±", (node,), sign)

    def term(self) -> Node:
        factors = [self.factor()]
        while True:
            if sign := self.take("*", "/"):
                factor = self.signed(self.factor)
                factors.append(factor if sign == "*" else power(factor, MINUS_ONE))
            elif self.peek().startswith(WORD) and self.peek()[1:] in MULTIPLIERS:
                factors.append(number(MULTIPLIERS[self.pending.pop()[1:]]))
            elif self.starts_factor() or _command(self.peek()) in FUNCTIONS:
                factors.append(self.factor())
            else:
                return factors[0] if len(factors) == 1 else product(*factors)

    def starts_factor(self) -> bool:
        """Whether a factor follows with no sign. A number needs a bracket before it: "2 3" is not 6."""
        token = self.peek()
        if _is_number(token):
            return self.tokens[-len(self.pending) - 1] in (")", "}")
        if token == "{" and _is_number(self.peek(1)) and self.peek(2) == "}":  # 4{10} reads as 410
            return False
        opens = token in _OPENERS or token.startswith(r"\begin") or (token == "|" and not self.within_bars)
        return opens or _is_letter(token)

    def factor(self) -> Node:
        if self.take("¤"):
            return Node("unit", (self.nested(lambda: self.signed(self.factor)),), "dollar")
        node = self.nested(self.atom)
        for _ in range(DEEPEST):
            if self.take("^"):
                node = power(node, self.nested(self.exponent))
            elif self.take("!"):
                node = function("factorial2" if self.take("!") else "factorial", node)
            elif unit := self.take("°", "%"):
                node = Node("unit", (node,), unit)
            else:
                break
        return node

    def exponent(self) -> Node:
        node = self.signed(lambda: self.atom(mixed=False))
        return power(node, self.nested(self.exponent)) if self.take("^") else node

    def argument(self) -> Node:
        r"""A command's argument. With no braces it is one character, as in \frac12."""
        if self.peek().isdigit() and len(self.peek()) > 1:
            digits = self.pending.pop()
            self.pending += [digits[1:], digits[0]]
        return self.nested(lambda: self.atom(mixed=False))

    def atom(self, mixed: bool = True) -> Node:
        token = self.peek()
        if _is_number(token):
            self.pending.pop()
            return self.mixed_number(token) if mixed else number(token)
        if token in _CONSTANTS and self.peek(1) != "_":
            return Node("constant", label=_CONSTANTS[self.pending.pop()])
        if _is_letter(token):
            return self.symbol()
        if _command(token) in FUNCTIONS:
            return self.call()
        if self.take(r"\frac"):
            return quotient(self.argument(), self.argument())
        if self.take(r"\binom"):
            return function("binomial", self.argument(), self.argument())
        if self.take(r"\sqrt"):
            degree = self.enclosed("]") if self.take("[") else number(2)
            return function("root", self.nested(lambda: self.atom(mixed=False)), degree)
        if opening := self.take(*_FENCES):
            closing, name = _FENCES[opening]
            return function(name, self.enclosed(closing))
        return self.structure()

    def enclosed(self, closing: str) -> Node:
        outer, self.within_bars = self.within_bars, closing == "|"
        node = self.sum()
        self.expect(closing)
        self.within_bars = outer
        return node

    def mixed_number(self, whole: str) -> Node:
        if whole.isdigit() and self.peek() == r"\frac":
            shape = [self.peek(ahead) for ahead in range(1, 7)]
            braced = shape[0::3] == ["{", "{"] and shape[2::3] == ["}", "}"]
            top, bottom = shape[1::3] if braced else (shape[0][:1], shape[0][1:] or shape[1])
            if top.isdecimal() and bottom.isdecimal() and int(top) < int(bottom):
                return Node("sum", (number(whole), self.atom()))
        return number(whole)

    def symbol(self) -> Node:
        name = self.pending.pop().lstrip("\\")
        if self.take("_"):
            name += "_" + self.subscript()
        while self.take("'"):
            name += "'"
        # f(x) is a function and a(b+c) a product, but T(n) = ... defines a function whatever its letter.
        defined = (self.peek(2), self.peek(3)) == (")", "=") or self.peek(2) == ","
        if self.peek() == "(" and ((name[0] in "fgFGPQ" and name not in GREEK) or defined):
            inner = self.structure()
            return Node("unknown", inner.args if inner.kind == "brackets" else (inner,), name)
        return Node("symbol", label=name)

    def subscript(self) -> str:
        if not self.take("{"):
            return self.pending.pop() if self.pending else ""
        parts = []
        while self.pending and self.peek() != "}":
            parts.append(self.pending.pop().lstrip(WORD + "\\"))
        self.expect("}")
        return "".join(parts)

    def call(self) -> Node:
        name = self.pending.pop()[1:]
        base = self.nested(lambda: self.atom(mixed=False)) if name == "log" and self.take("_") else number(10)
        exponent = self.exponent() if self.take("^") else None
        if name in TRIGONOMETRY and exponent == negative(number(1)):
            name, exponent = f"arc{name}", None
        inner = rewrite(self.operand(), convert_unit)
        args = inner.args if inner.kind == "brackets" else (inner,)
        node = function("log", *args, base) if name in ("log", "lg") else function(name, *args)
        return power(node, exponent) if exponent else node

    def operand(self) -> Node:
        r"""What a function applies to: the brackets after it, or else a run of factors, as in \sin 2x."""
        if self.peek() in ("(", "{"):
            return self.nested(self.structure)
        factors = [self.signed(self.factor)]
        while self.starts_factor() and self.peek() != "(" and not _is_number(self.peek()):
            factors.append(self.factor())
        return factors[0] if len(factors) == 1 else product(*factors)
