"""What a name meant when it was used: a hash, shown as `name@3f2a` where the name has had more than one."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from arena_benchmarks.errors import InputError

UNKNOWN = "unknown"  # shown for the empty hash
_SHORT = 4
_LABEL = re.compile(rf"(.+)@([0-9a-f]{{{_SHORT},}}|{UNKNOWN})", re.IGNORECASE | re.DOTALL)


class Version(NamedTuple):
    name: str
    hash: str = ""  # empty where the source did not say


def short(version: str, among: Collection[str] = ()) -> str:
    """Four characters of a hash, or as many as tell it from the others."""
    size = _SHORT
    while size < len(version) and any(other != version and other[:size] == version[:size] for other in among):
        size += 1
    return version[:size] or UNKNOWN


def label(name: str, version: str, among: Collection[str]) -> str:
    """`among` holds the hashes that the name has had."""
    return f"{name}@{short(version, among)}" if {*among} - {version} else name


def shown(name: str, version: str, among: Collection[str]) -> str:
    """As `label`, but an unknown version, which may be the name's only one, is no second."""
    return label(name, version, among) if len({*among} - {""}) > 1 else name


def labels(versions: Iterable[Version]) -> dict[Version, str]:
    listed, hashes = list(versions), defaultdict(set)
    for name, version in listed:
        hashes[name].add(version)
    return {version: label(*version, hashes[version.name]) for version in listed}


def parse(text: str) -> tuple[str, str | None]:
    """The name, and the start of the hash if one is given."""
    found = _LABEL.fullmatch(text)
    return (found[1], found[2].lower()) if found else (text, None)


def pick(text: str, versions: Sequence[Version]) -> Version | None:
    """Of `versions`, oldest first, the one that `name@3f2a` means. A name alone means its newest."""
    # The whole text goes first, since a name such as claude@20240229 looks like a label.
    if named := [version for version in versions if version.name == text]:
        return named[-1]
    name, start = parse(text)
    found = {
        one for one in versions if start and one.name == name and (one.hash or UNKNOWN).startswith(start)
    }
    if len(found) > 1:
        raise InputError(
            f"{text} could mean {' or '.join(sorted(labels(found).values()))}. Name one of them."
        )
    return next(iter(found), None)
