import pytest

from arena.battles.pacing import CATCH_UP_SECONDS, Arrival, shown_length


def timeline(*writers, seconds=14):
    """The length shown at each tenth of a second. A writer is (length, characters a second, chunk size)."""
    arrivals, shown = [Arrival(), Arrival()], []
    for tick in range(1, seconds * 10):
        for arrival, (length, speed, chunk) in zip(arrivals, writers, strict=True):
            due = min(length, speed * tick // 10 // chunk * chunk)
            if due > len(arrival.text):
                arrival.add("x" * (due - len(arrival.text)), tick / 10)
                arrival.ended = tick / 10 if due == length else None
        shown.append(shown_length(*arrivals, tick / 10))
    return shown


def test_nothing_shows_until_both_have_begun():
    assert shown_length(Arrival("Quick answer.", 0, 1), Arrival(), 5) == 0


def test_a_model_that_sends_big_chunks_is_shown_like_the_other():
    assert timeline((500, 50, 1), (500, 1000, 100))[:90] == timeline((500, 50, 1), (500, 50, 1))[:90]


def test_the_longer_answer_keeps_the_slower_pace_whoever_writes_it():
    by_the_fast_one = timeline((200, 50, 1), (1000, 100, 1))
    by_the_slow_one = timeline((200, 100, 1), (1000, 50, 1))
    assert by_the_fast_one[:100] == pytest.approx(by_the_slow_one[:100], rel=0.02)


def test_all_is_shown_soon_after_both_have_ended():
    shown = timeline((10, 5, 1), (5000, 2500, 50))
    assert shown == sorted(shown)
    assert shown[20 + int(10 * CATCH_UP_SECONDS)] == 5000


def test_an_empty_answer_holds_nothing_up():
    assert shown_length(Arrival("", None, 1), Arrival("Hello", 0), 2) == 5
