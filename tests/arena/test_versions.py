import pytest

from arena.errors import InputError
from arena.versions import Version, labels, pick

OLD, TWIN, NEW = Version("j", "3f2a01"), Version("j", "3f2a99"), Version("j", "77c0de")
IMPORTED, DATED = Version("j"), Version("claude@20240229", "abcdef")
ALL = [IMPORTED, OLD, TWIN, NEW, DATED]


def test_a_version_is_shown_only_where_there_are_several_and_each_label_picks_its_own():
    shown = labels(ALL)
    assert list(shown.values()) == ["j@unknown", "j@3f2a0", "j@3f2a9", "j@77c0", "claude@20240229"]
    assert [pick(label, ALL) for label in shown.values()] == ALL


def test_a_name_alone_is_the_newest_and_an_unclear_label_is_refused():
    assert [pick(text, ALL) for text in ("j", "j@77C0", "j@0000", "k")] == [NEW, NEW, None, None]
    with pytest.raises(InputError, match="j@3f2a0 or j@3f2a9"):
        pick("j@3f2a", ALL)
