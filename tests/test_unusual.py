"""Unusual days, in the home of someone with steady habits."""

import time
from datetime import date, datetime, timedelta

import numpy as np
import pytest

from domact_edge.core.episodes import Episode
from domact_edge.tracking.unusual import unusual

OCCUPIED = {"absence": False, "washer": False, "Cooking": True, "eating": True, "watching_tv": True}
HABITS = [("Cooking", 8, 8.3), ("watching_tv", 10, 11), ("eating", 12.5, 13)]
HABITS += [("watching_tv", 15, 16), ("Cooking", 18, 18.5), ("watching_tv", 19, 22)]
MAY, SPRING, AUTUMN = date(2026, 5, 20), date(2026, 3, 29), date(2026, 10, 25)


@pytest.fixture(autouse=True)
def brussels():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def at(day, hours):
    return (datetime(day.year, day.month, day.day) + timedelta(hours=hours)).timestamp()


def judged(today, hour, day=MAY, days=20, earlier=lambda _ago: HABITS):
    """The findings at some hour of a day. An activity of None was not heard."""
    episodes, now_s, end_s = [], at(day, hour), at(day, -24 * days)
    for ago in range(days, -1, -1):
        for name, *hours in earlier(ago) if ago else today:
            start_s, stop_s = (at(day, each - 24 * ago) for each in hours)
            episodes += [
                Episode("absence", end_s, start_s),
                Episode(name, start_s, end_s := stop_s),
            ]
    episodes.append(Episode("absence", end_s, now_s))
    heard = [each for each in episodes if each.name and each.start_s < now_s]
    return unusual([each._replace(end_s=min(each.end_s, now_s)) for each in heard], now_s, OCCUPIED)


def kinds(*arguments, **options):
    return [each.kind for each in judged(*arguments, **options)]


@pytest.mark.parametrize("day", [MAY, SPRING, SPRING + timedelta(2), AUTUMN, AUTUMN + timedelta(2)])
def test_days_are_compared_by_the_local_clock(day):
    assert not any(judged(HABITS, hour, day) for hour in np.arange(0.1, 24, 0.7))
    assert judged([], 10.1, day) == []
    assert [each.text for each in judged([], 10.2, day)] == [
        "Nobody has been heard since 22:00 yesterday; someone is usually heard by 08:10.",
        "No meal has been heard since 18:30 yesterday; there is usually one by 08:10.",
    ]


def test_it_needs_two_weeks():
    assert judged([], 12, days=13) is None
    assert kinds([], 12, days=14) == ["nobody", "no_meal"]
    assert judged([], 12, earlier=lambda ago: HABITS if ago > 17 else [(None, 0, 24)]) is None
    assert unusual([], 0, OCCUPIED) is None


def test_a_missed_meal_is_told_from_an_empty_home():
    assert kinds([("watching_tv", 8, 11)], 11) == ["no_meal"]
    assert kinds([("watching_tv", 8, 11), ("eating", 11, 11.2)], 11.5) == []
    assert kinds([("washer", 8, 11), ("Cooking", 11, 11.01)], 11.5) == ["nobody", "no_meal"]
    no_kitchen = [each for each in HABITS if each[0] == "watching_tv"]
    assert kinds(no_kitchen, 20, earlier=lambda _: no_kitchen) == []


def test_a_silence_that_begins_by_day_must_outlast_the_usual_ones():
    def often_out(ago):
        return [HABITS[0], *HABITS[3:]] if ago % 2 else HABITS

    assert kinds(HABITS[:3], 20.5) == ["nobody", "no_meal"]
    assert kinds(HABITS[:3], 20.5, earlier=often_out) == []
    assert kinds(HABITS[:3], 22, earlier=often_out) == ["nobody"]

    def no_supper_yesterday(ago):
        return [*often_out(ago), ("eating", 22, 22.3)] if ago > 1 else HABITS

    assert kinds(HABITS, 5, earlier=no_supper_yesterday) == []


def test_a_night_awake_is_told_all_day():
    night = [("watching_tv", 1, 2.5), *HABITS]
    assert [each.text for each in judged(night, 20)] == [
        "Someone was heard for 90 minutes between 00:00 and 05:00, when it is usually quiet."
    ]
    assert kinds([("eating", 3, 3.3), *HABITS], 20) == []
    assert kinds(night, 20, earlier=lambda _: night) == []


def test_weekly_habits_are_usual_and_a_holiday_hides_nothing():
    assert kinds([], 11, days=28, earlier=lambda ago: HABITS[2 * (ago % 7 == 0) :]) == []
    assert kinds([], 11, earlier=lambda ago: [] if 5 < ago < 12 else HABITS) == [
        "nobody",
        "no_meal",
    ]
    (nobody, _) = judged([], 3, earlier=lambda ago: [] if ago < 5 else HABITS)
    assert "since 22:00 on 2026-05-15" in nobody.text


def test_time_that_was_not_heard_never_makes_a_day_unusual():
    rng = np.random.default_rng(0)

    def with_a_gap(_ago=0):
        start, stop = np.sort(rng.uniform(0, 24, 2))
        before = [(name, a, min(b, start)) for name, a, b in HABITS if a < start]
        after = [(name, max(a, stop), b) for name, a, b in HABITS if b > stop]
        return [*before, (None, start, stop), *after]

    for _ in range(150):
        earlier = with_a_gap if rng.random() < 0.5 else lambda _: HABITS
        assert not judged(with_a_gap(), rng.uniform(0, 24), days=28, earlier=earlier)
    assert kinds([(None, 7, 7.01)], 11) == ["nobody", "no_meal"]  # a restart is no excuse
