"""What the cells of a vote file mean: who won, when, and whether the voter is a model."""

import json
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from arena.ratings.winner import Winner
from arena.votes.ballot import Ballot
from arena_benchmarks.errors import InputError
from arena_benchmarks.files.cells import parse_decimal
from arena_benchmarks.files.row import Row

LONGEST_NAME = 200  # characters, of a model, a pool or a judge

_SPELLINGS: dict[Winner, str] = {
    "a": "modela a left leftvote first model1 responsea answera awins aisbetter a>b a>>b b<a b<<a",
    "b": "modelb b right rightvote second model2 responseb answerb bwins bisbetter b>a b>>a a<b a<<b",
    "tie": "tie tievote draw equal tieinconsistent bothgood a=b b=a",
    "both_bad": "bothbad tiebothbad bothbadvote botharebad",
}
_WINNERS = {spelling: winner for winner, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_FLAGS = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), False)
_MODEL_FAMILY = re.compile(
    r"(?<![a-z])(chatgpt|gpt|llm|claude|gemini|llama|mi[sx]tral|qwen|deepseek|grok|prometheus|smollm|sonnet"
    r"|haiku|opus|(gemma|phi|glm|kimi)[-_ ]?k?\d|^o[134](-|$))(?![a-z])|^o[134]-"
)
_EPOCH = re.compile(r"(?!(19|20)\d{6}$)\d[\d.,e+ ]*", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d\d){1,2}(?!\d)")
_SHEET_DAYS, _SHEET_EPOCH = (36_000, 73_000), 25_569  # spreadsheets count days, and 25,569 is 1970
_LATEST = 1e11  # seconds: a larger stamp counts milli-, micro- or nanoseconds


@lru_cache(maxsize=4096)
def side_named(label: str) -> Winner | None:
    """a, b, tie or both_bad, however the label is cased, spaced or bracketed."""
    return _WINNERS.get(re.sub(r"[\s_\-()\[\]]", "", label.casefold()))


def read_name(row: Row, column: str) -> str:
    """With plain single spaces, so that one model does not become two."""
    text = row.values.get(column)
    return " ".join((text if type(text) is str and text.isascii() else row.trimmed(column) or "").split())


def read_id(row: Row, column: str) -> str | None:
    """pandas writes 81 as 81.0 in a column that has a blank."""
    text = row.values.get(column)
    if type(text) is str and text.isascii() and text.isalnum():
        return text
    text = row.trimmed(column)
    return text[:-2] if text and text.endswith(".0") and text[:-2].isdigit() else text


def read_winner(row: Row, column: str, model_a: str, model_b: str) -> Winner:
    label = read_name(row, column)
    side = side_named(label)
    by_name: Winner | None = "a" if label == model_a else "b" if label == model_b else None
    if side and by_name and side != by_name:
        raise row.error(f"the winner {label!r} could mean a side or a model. Write model_a or model_b.")
    if winner := side or by_name:
        return winner
    found = f"the winner {label[:60]!r} is unknown" if label else "the winner is blank"
    raise row.error(f"{found}. Write model_a, model_b, tie, both_bad or the winning model's name.")


def read_flag(row: Row, column: str) -> bool | None:
    text = row.trimmed(column)
    if text and text.casefold() not in _FLAGS:
        raise row.error(f"{text[:40]!r} under {column!r} is neither true nor false. Write 1 or 0.")
    return _FLAGS[text.casefold()] if text else None


def read_weight(row: Row, column: str) -> int:
    """How many votes the row stands for."""
    weight = row.decimal(column)
    if weight is not None and not (weight.is_integer() and 0 <= weight < 2**31):
        raise row.error(
            f"the weight {weight:g} is not a whole number from 0 up. A weight counts as that many votes: "
            f"write the number of votes, or remove {row.labels[column]!r} to count each row once."
        )
    return 1 if weight is None else int(weight)


def read_confidence(row: Row) -> float | None:
    """From 0 to 1, or a percentage with its sign."""
    text = row.trimmed("confidence") or ""
    try:
        share = parse_decimal(text.removesuffix("%").strip(), row.source.decimal_mark)
    except ValueError:
        share = -1
    if share is not None and not 0 <= (share := share / (100 if text.endswith("%") else 1)) <= 1:
        raise row.error(f"the confidence {text[:40]!r} is not a share. Write it from 0 to 1, or like 85%.")
    return share


def with_times(votes: Iterable[tuple[Ballot, Row, str | None]]) -> Iterator[Ballot]:
    """Each vote with its row's time. 03/04 waits until a 15/04 or a 04/15 shows the order."""
    day_first: set[bool] = set()
    waiting: list[tuple[Ballot, Row, str | None]] = []
    doubtful: tuple[Row, str] | None = None
    for vote in votes:
        ballot, row, column = vote
        if not (column or waiting):
            yield ballot
            continue
        if column and (found := _DAY_AND_MONTH.search(row.text(column) or "")):
            first, second = int(found[1]), int(found[3])
            if max(first, second) > 12:
                day_first.add(first > 12)
            elif first != second:
                doubtful = doubtful or (row, found[0])
        if doubtful and len(day_first) == 2:
            raise _two_ways(*doubtful, ", and the file's other dates use both")
        waiting.append(vote)
        if day_first or not doubtful:
            for ballot, row, column in waiting:
                if column:
                    ballot.time = read_time(row, column, True in day_first if doubtful else None)
                yield ballot
            waiting.clear()
    if waiting and doubtful:
        raise _two_ways(*doubtful, ", and no other date in the file shows which")


def _two_ways(row: Row, text: str, why: str = "") -> InputError:
    return row.error(f"the date {text[:40]!r} can be read in two ways{why}. Write it like 2024-08-14.")


def read_time(row: Row, column: str, day_first: bool | None = None) -> float | None:
    """Unix seconds. A time with no zone is UTC."""
    text = row.trimmed(column)
    if text is None or text.casefold() in ("nat", "nan", "na", "n/a", "none", "null"):
        return None
    if _EPOCH.fullmatch(text) and not re.match(r"\d{1,4}\.\d\d?\.\d", text):
        seconds = row.decimal(column) or 0.0
        if column != "tstamp" and _SHEET_DAYS[0] < seconds < _SHEET_DAYS[1]:
            return (seconds - _SHEET_EPOCH) * 86400
        while seconds > _LATEST:
            seconds /= 1000
        return seconds
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _written_out(row, text, day_first if _DAY_AND_MONTH.search(text) else None)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _written_out(row: Row, text: str, day_first: bool | None) -> datetime:
    from dateutil.parser import parse

    try:
        # A part that the text lacks comes from the default, and so shows as a difference.
        one = parse(text, default=datetime(2000, 1, 1), dayfirst=bool(day_first))
        other = parse(
            text, default=datetime(2004, 3, 3), dayfirst=day_first is not False and not text[:4].isdigit()
        )
    except (ValueError, OverflowError):
        raise row.error(f"cannot read the date {text[:40]!r}. Write it like 2024-08-14.") from None
    if one != other:
        raise _two_ways(row, text)
    return one


def read_nested(row: Row, column: str) -> Any:
    """A list or an object, which a CSV holds as JSON text."""
    value = row.values.get(column)
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.strip() else None
    except (ValueError, RecursionError):
        raise row.error(f"{column!r} is not valid JSON. Save the file as JSON Lines or parquet.") from None


@lru_cache(maxsize=4096)
def is_model_name(name: str) -> bool:
    """Whether a voter or a file is named after a language model."""
    return (
        "@" not in name and not name.startswith("arena_user") and bool(_MODEL_FAMILY.search(name.casefold()))
    )
