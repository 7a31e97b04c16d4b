"""Episodes in the store: corrections, erasure, retention and local days."""

import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domact_edge.core.episodes import ACTIVITY, SOUND, Episode, daily_totals
from domact_edge.storage import episodes
from domact_edge.storage.database import Database
from domact_edge.storage.home import Home
from domact_edge.storage.migrations import migrate
from stepped import stored_bytes

SPANS = st.tuples(st.integers(0, 40), st.integers(1, 20)).map(lambda s: (s[0], s[0] + s[1]))
NAMES = st.sampled_from("abc")


@pytest.fixture
def zone(monkeypatch):
    def move_to(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    yield move_to
    monkeypatch.undo()
    time.tzset()


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    heard=st.lists(st.tuples(NAMES, SPANS), max_size=6),
    corrections=st.lists(st.tuples(NAMES, SPANS, st.booleans()), max_size=4),
    erased=st.none() | SPANS,
    asked=SPANS,
)
def test_each_second_has_the_last_word_on_it(heard, corrections, erased, asked):
    home, seconds, last_s = Home(), {}, 0
    for name, (gap_s, end_s) in heard:
        first_s, last_s = last_s + gap_s % 2 * 3, last_s + gap_s % 2 * 3 + end_s - gap_s
        home.episodes.save(ACTIVITY, Episode(name, first_s, last_s), last_s)
        seconds |= dict.fromkeys(range(first_s, last_s), name)
    for name, span, undone in corrections:
        home.episodes.correct(*span, name, lesson := home.lessons.add(name, "recent", 0, None))
        if undone:
            home.db.run("DELETE FROM lessons WHERE id = ?", lesson)
        else:
            seconds |= {second: name for second in range(*span) if second in seconds}
    if erased:
        home.episodes.erase_span(*erased)
        seconds = {second: name for second, name in seconds.items() if second not in range(*erased)}
    runs = [(name, [*run]) for name, run in groupby(range(*asked), seconds.get) if name]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(episodes, "ROWS_A_READ", 2)
        found = [each[:3] for each in home.episodes.between(ACTIVITY, *asked)]
    assert found == [(name, run[0], run[-1] + 1) for name, run in runs]


def test_sounds_overlap_each_other_but_not_themselves():
    home = Home()
    for each in (("tv", 0, 100), ("talk", 10, 20), ("talk", 30, 40), ("talk", 35, 50)):
        home.episodes.save(SOUND, Episode(*each), 0)
    found = home.episodes.between(SOUND, 5, unsaved=[Episode("tv", 0, 120)])
    assert [each[:3] for each in found] == [("tv", 5, 120), ("talk", 10, 20), ("talk", 30, 50)]
    assert home.episodes.last_times(SOUND, 60) == {"tv": 60, "talk": 50}


def test_a_damaged_row_is_left_out():
    home = Home()
    for row in (("a", -1e300, 5), ("a", 5, 1e300), ("a", 5, "x"), (b"a", 1, 2), ("b", 6, 7)):
        home.db.run("INSERT INTO episodes VALUES (NULL, 'activity', ?, ?, ?, 0, NULL)", *row)
    assert [*home.episodes.between()] == [Episode("b", 6, 7)] and home.episodes.extent() == (6, 7)


def test_retention_also_shortens_a_long_episode():
    home = Home()
    home.episodes.save(ACTIVITY, Episode("cooking", 1_000, 1_100), 100)
    home.episodes.save(ACTIVITY, Episode("absence", 1_100, 2_000), 1_000)
    home.episodes.prune(400)
    assert [*home.episodes.between()] == [Episode("absence", 1_400, 2_000)]


@pytest.mark.parametrize(
    ("rules", "day", "hours"),
    [
        ("CET-1CEST,M3.5.0,M10.5.0/3", date(2026, 3, 29), 23),
        ("CET-1CEST,M3.5.0,M10.5.0/3", date(2026, 10, 25), 25),
        ("CST5CDT,M3.2.0/0,M11.1.0/1", date(2026, 3, 8), 23),  # this day has no midnight
        ("CST5CDT,M3.2.0/0,M11.1.0/1", date(2026, 11, 1), 25),  # and this one has two
    ],
)
def test_days_are_local_across_daylight_saving(zone, rules, day, hours):
    zone(rules)
    noon_s = datetime(day.year, day.month, day.day, 12).timestamp()
    totals = daily_totals([Episode("absence", noon_s - 2 * 86_400, noon_s + 2 * 86_400)])
    assert [each.duration_s / 3600 for each in totals[1:-1]] == [24, hours, 24]
    assert totals[2].day == day


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_home_gets_episodes_from_its_journal(home, version):
    shutil.copytree(Path(__file__).parent / "homes/1", home)
    heard = ["absence"] * 4 + ["cooking"] + ["absence"] * 3 + ["cooking"] * 12
    with closing(sqlite3.connect(home / "home.sqlite")) as db, db:
        for row, activity in enumerate(heard, 1):
            at_s = 10 * row + 500 * (row > 15)
            change = "UPDATE journal SET activity = ?, age_s = ?, epoch_s = ? WHERE id = ?"
            db.execute(change, [activity, 10 * row, 1_000 + at_s, row])
    migrate(Database(home / "home.sqlite"), home, version).close()
    assert [each[:3] for each in Home(home).episodes.between()] == [
        ("absence", 1_000, 1_080),
        ("cooking", 1_080, 1_150),
        ("cooking", 1_650, 1_700),
    ]


def test_a_large_older_home_is_read_without_being_held_in_memory_or_changed(home, monkeypatch):
    shutil.copytree(Path(__file__).parent / "homes/1", home)
    before, expected = stored_bytes(home), [*Home(home).episodes.between()]
    monkeypatch.setattr("domact_edge.storage.home.LARGEST_IN_MEMORY_BYTES", 0)
    reader = Home(home)
    assert reader.db.path and [*reader.episodes.between()] == expected
    assert stored_bytes(home) == before
