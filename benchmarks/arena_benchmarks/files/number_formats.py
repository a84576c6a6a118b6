"""How a sheet shows a number, date or time, for the usual format codes (ECMA-376, part 1, 18.8.31)."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import Any

_TOKENS = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|[#0?]* ?\?+/[?\d]+|[#0?][#0?,]*(?:\.[#0?]*)?(?:e[+-]0+)?'
    r"|am/pm|general|y+|m+|d+|h+|s+|.",
    re.IGNORECASE,
)
_DATE_PARTS = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A", "am/pm": "%p"}
_BY_LOCALE = ("mm-dd-yy", "m/d/yy h:mm")  # each computer shows these in its own way


def formatted(value: Any, style: str) -> str | None:
    """None where the format adds nothing, or is not understood."""
    if style in ("", "General", "@", *_BY_LOCALE) or re.search(r"\[[<>=]|\[\$-(F[48]|x-sys)", style):
        return None
    sections = style.split(";")
    if not isinstance(value, int | float):
        return _moment(value, _TOKENS.findall(sections[0])).strip()
    tokens = _TOKENS.findall(sections[value < 0 and len(sections) > 1])
    digits = [token for token in tokens if token[0] in "#0?" or token.lower() == "general"]
    if len(digits) != 1 or digits[0].endswith(",") or not abs(value) < 1e100:
        return None
    size = Decimal(f"{abs(value):.15g}") * (100 if "%" in tokens else 1)
    shown = "".join(_digits(size, token) if token in digits else _literal(token) for token in tokens).strip()
    return f"-{shown}" if value < 0 and len(sections) == 1 else shown


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency and its locale
        return token[2:-1].partition("-")[0]
    return "" if token[0] in "[_*" else token[1:] if token[0] == "\\" else token.strip('"')


def _digits(size: Decimal, code: str) -> str:
    if code.lower() == "general":
        return f"{float(size):.15g}"
    if "/" in code:
        whole = int(size) if " " in code else 0
        part = Fraction(size - whole).limit_denominator(10 ** len(code.partition("/")[2]) - 1)
        return f"{whole or ''} {part or ''}".strip() or "0"
    before, _, after = code.upper().partition("E")[0].partition(".")
    if "E" in code.upper():
        return f"{float(size):.{len(after)}E}"
    size = size.quantize(Decimal(10) ** -len(after), context=Context(200, ROUND_HALF_UP))
    whole_part, _, fraction = f"{size:{',' * (',' in before)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(after.count("0"), "0")
    return f"{whole_part.zfill(before.count('0'))}.{fraction}".rstrip(".")


def _moment(value: Any, tokens: list[str]) -> str:
    zero = datetime.datetime(1900, 1, 1)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(zero, value)
    moment = zero + value if isinstance(value, datetime.timedelta) else value
    codes = [token.lower() for token in tokens]
    units = [
        (at, code.strip("[")[0]) for at, code in enumerate(codes) if re.fullmatch(r"\[?[ymdhs]+\]?", code)
    ]
    beside = {at: {unit for _, unit in units[max(0, n - 1) : n + 2]} for n, (at, _) in enumerate(units)}
    shown = []
    for at, code in enumerate(codes):
        if code in _DATE_PARTS:
            shown.append(moment.strftime(_DATE_PARTS[code]))
        elif at not in beside:
            shown.append(_literal(tokens[at]))
        elif code[0] == "[":  # elapsed time
            seconds = {"h": 3600, "m": 60}.get(code[1], 1)
            shown.append(f"{int((moment - zero).total_seconds() // seconds):0{len(code) - 2}}")
        else:
            number = {
                "y": moment.year,
                "m": moment.minute
                if beside[at] & {"h", "s"} and not beside[at] & {"d", "y"}
                else moment.month,
                "d": moment.day,
                "h": (moment.hour - 1) % 12 + 1 if "am/pm" in codes else moment.hour,
                "s": moment.second,
            }[code[0]]
            shown.append(f"{number:0{len(code)}}")
    return "".join(shown)
