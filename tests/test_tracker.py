import numpy as np
import pytest

from domact_edge.core.activities import ACTIVITIES
from domact_edge.core.clock import ReplayClock
from domact_edge.tracking.tracker import Answer, Tracker

OCCUPIED = {activity: activity != "absence" for activity in ACTIVITIES}


class Room:
    def __init__(self, hop_s=10):
        self.clock, self.hop_s, self.events = ReplayClock(0), hop_s, []
        self.clock.elapsed_s = 10 - hop_s
        self.tracker = Tracker(self.clock, hop_s, hold_s=600)

    def hear(self, activity, seconds, cluster=0, doubt=0, taught=False):
        scores = {name: 0.92 - doubt if name == activity else 0.01 for name in ACTIVITIES}
        scores["absence"] += doubt
        for _ in range(round(seconds / self.hop_s)):
            self.clock.elapsed_s += self.hop_s
            self.events += self.tracker.update(Answer(scores, cluster, taught=taught), OCCUPIED)
        return self

    def details(self, event_type, key):
        return [event.details[key] for event in self.events if event.event_type == event_type]


@pytest.mark.parametrize("hop_s", [2, 10])
def test_one_odd_window_changes_nothing(hop_s):
    room = Room(hop_s).hear("cooking", 60).hear("eating", 10, cluster=3).hear("cooking", 60)
    assert room.details("activity_started", "activity") == ["cooking"]
    assert room.details("cluster_changed", "cluster") == [0]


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
        room.hear(rng.choice(ACTIVITIES), rng.integers(10, 60))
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
