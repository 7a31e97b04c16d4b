import numpy as np
import pytest

from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.clock import ReplayClock
from domact_edge.tracking.occupancy import is_clearly_someone
from domact_edge.tracking.tracker import Answer, Tracker

OCCUPIED = {activity: activity != "absence" for activity in ACTIVITIES}


class Room:
    def __init__(self, hop_s=10):
        self.clock, self.hop_s, self.events = ReplayClock(0), hop_s, []
        self.clock.elapsed_s = 10 - hop_s
        self.tracker = Tracker(self.clock, hop_s, hold_s=600)

    def answer(self, activity, cluster=0, doubt=0, taught=False, sure=0.92):
        rest = (1 - sure) / (len(ACTIVITIES) - 1)
        scores = {name: sure - doubt if name == activity else rest for name in ACTIVITIES}
        scores["absence"] += doubt
        return Answer(scores, cluster, taught=taught, someone=is_clearly_someone(scores))

    def hear(self, activity, seconds, **how):
        for _ in range(round(seconds / self.hop_s)):
            self.clock.elapsed_s += self.hop_s
            self.events += self.tracker.update(self.answer(activity, **how), OCCUPIED)
        return self

    def look(self, activity, seconds, **how):
        self.clock.elapsed_s += seconds
        self.events += self.tracker.look(self.answer(activity, **how), OCCUPIED, seconds)
        return self

    def details(self, event_type, key):
        return [event.details[key] for event in self.events if event.event_type == event_type]


@pytest.mark.parametrize("hop_s", [2, 10])
def test_one_odd_window_that_is_not_clear_changes_nothing(hop_s):
    room = Room(hop_s).hear("cooking", 60).hear("eating", hop_s, cluster=3).hear("cooking", 60)
    assert room.details("activity_started", "activity") == ["cooking"]
    assert room.details("cluster_changed", "cluster") == [0]


def test_the_clearer_the_evidence_the_sooner_the_change():
    def seconds_to_change(sure):
        room = Room().hear("cooking", 120)
        while room.tracker.activity == "cooking" and room.clock.elapsed_s < 900:
            room.hear("eating", 10, sure=sure, taught=True)
        return room.clock.elapsed_s - 120

    waits = [seconds_to_change(sure) for sure in (0.999, 0.9, 0.6, 0.35)]
    assert waits == sorted(set(waits)) and waits[0] == 10 and waits[-1] < 600


def test_a_clear_early_look_changes_the_activity_and_dates_it_from_the_onset():
    room = Room().hear("other", 60).look("cooking", 3, sure=0.6)
    assert room.tracker.activity == "other"
    room.look("cooking", 3, sure=0.99)
    assert room.tracker.state()["since"] == "1970-01-01T00:01:03+00:00"
    # The window that ends now is mostly from before the change.
    assert room.tracker.update(room.answer("other", sure=1), OCCUPIED) == []
    assert room.details("activity_started", "activity") == ["other", "cooking"]


def test_a_pause_is_not_an_empty_room():
    assert Room().hear("other", 60).look("absence", 8, sure=1).tracker.activity == "other"


def test_only_a_clear_look_makes_an_empty_room_occupied():
    room = Room().hear("absence", 60).look("other", 8, doubt=0.1, taught=True)
    assert room.tracker.state()["occupied"] is False and room.tracker.activity == "absence"
    assert room.look("other", 1).tracker.state()["occupied"] is True


def test_one_doubtful_window_of_a_taught_activity_leaves_the_room_empty():
    room = Room().hear("absence", 60).hear("other", 10, doubt=0.03, taught=True)
    assert room.tracker.state()["occupied"] is False
    assert room.hear("other", 10, doubt=0.03, taught=True).tracker.state()["occupied"] is True


def test_an_empty_room_needs_clearer_noise_than_an_occupied_one():
    assert (
        Room().hear("absence", 60).hear("vacuum_cleaner", 600, sure=0.85).tracker.activity
        == "absence"
    )
    assert (
        Room().hear("absence", 60).hear("vacuum_cleaner", 20, sure=0.98).tracker.activity
        != "absence"
    )
    assert Room().hear("other", 20).hear("vacuum_cleaner", 20).tracker.activity == "vacuum_cleaner"


def test_a_tv_ends_an_empty_room_at_once_only_if_it_has_voices():
    def occupied_after(talk, looks, windows):
        room = Room().hear("absence", 60)
        scores = dict.fromkeys(ACTIVITIES, 0.0) | {"absence": 0.001, "social_activity": talk}
        scores["watching_tv"] = 1 - sum(scores.values())
        answer = Answer(scores, None, someone=is_clearly_someone(scores))
        for _ in range(looks):
            room.tracker.look(answer, OCCUPIED, 3)
        for _ in range(windows):
            room.clock.elapsed_s += 10
            room.tracker.update(answer, OCCUPIED)
        return room.tracker.state()["occupied"]

    assert occupied_after(talk=0.05, looks=1, windows=0)
    assert not occupied_after(talk=0.0001, looks=3, windows=1)  # as church bells score
    assert occupied_after(talk=0.0001, looks=0, windows=2)


def test_housework_wins_over_a_tv_that_goes_on():
    room = Room().hear("watching_tv", 120)
    scores = dict.fromkeys(ACTIVITIES, 0.0) | {"cooking": 0.88, "watching_tv": 0.12}
    for _ in range(3):
        room.clock.elapsed_s += 10
        room.tracker.update(Answer(scores, None), OCCUPIED)
    assert room.tracker.activity == "cooking"


def test_a_change_is_dated_from_when_it_began():
    room = Room().hear("cooking", 120).hear("eating", 30, cluster=3)
    assert room.details("activity_started", "activity") == ["cooking", "eating"]
    assert room.details("activity_ended", "duration_s") == [120]
    assert room.details("cluster_changed", "cluster") == [0, 3]
    assert room.tracker.state()["since"] == "1970-01-01T00:02:00+00:00"


def test_occupancy_holds_after_the_last_human_sound():
    room = Room().hear("absence", 30)
    assert room.tracker.state()["occupied"] is False
    assert room.hear("working", 60).hear("absence", 580).tracker.state()["occupied"] is True
    assert room.hear("absence", 60).tracker.state()["occupied"] is False


def test_a_doubtful_activity_counts_only_if_it_was_taught_or_someone_was_just_heard():
    def started(room):
        return room.details("activity_started", "activity")

    assert started(Room().hear("cooking", 3600, doubt=0.2)) == ["absence"]
    assert started(Room().hear("cooking", 30, doubt=0.2).hear("cooking", 10)) == ["cooking"]
    assert started(Room().hear("cooking", 30, doubt=0.2, taught=True)) == ["cooking"]
    room = Room().hear("other", 30).hear("cooking", 300, doubt=0.2)
    assert started(room) == ["other", "cooking"]
    assert room.hear("cooking", 1000, doubt=0.2).tracker.state()["occupied"] is False


@pytest.mark.parametrize("seed", range(10))
def test_every_start_gets_its_end(seed):
    rng = np.random.default_rng(seed)
    room = Room(rng.choice([2, 10]))
    for _ in range(60):
        room.hear(rng.choice(ACTIVITIES), rng.integers(10, 60), sure=rng.uniform(0.5, 1))
        room.look(rng.choice(ACTIVITIES), rng.integers(1, 9), sure=rng.choice([0.6, 0.999]))
        if rng.random() < 0.2:
            room.events += room.tracker.interrupt("fault")
            assert room.tracker.state()["occupied"] is None
    room.events += room.tracker.interrupt("shutdown")
    kinds = [event.event_type for event in room.events if event.event_type != "cluster_changed"]
    assert kinds == ["activity_started", "activity_ended"] * (len(kinds) // 2)
    assert room.details("activity_started", "activity") == room.details(
        "activity_ended", "activity"
    )
    durations = room.details("activity_ended", "duration_s")
    assert min(durations) >= 0 and sum(durations) <= room.clock.elapsed_s
