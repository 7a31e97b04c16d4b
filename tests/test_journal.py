"""Days of listening, on a replay's clock. The windows are real; only their features are reused."""

import time
from html.parser import HTMLParser

import numpy as np
import pytest

from domact_edge.audio.sources import Heard
from domact_edge.control.channel import serve
from domact_edge.control.live_desk import LiveDesk
from domact_edge.control.switchboard import Switchboard
from domact_edge.core.clock import ReplayClock
from domact_edge.home.home import Home
from domact_edge.listener import Listener
from domact_edge.models.traces import Example, Trace
from rig import demo_sound, json_lines, wait_until, write

MIDNIGHT_S = time.mktime((2026, 5, 4, 0, 0, 0, 0, 0, -1))
HOURS = ["absence"] * 9 + ["working"] * 8 + ["vacuum_cleaner", "cooking"] + ["absence"] * 5


class Days:
    def __init__(self, folder, keep_days):
        self.home = Home(folder, None, writable=True)
        self.clock = ReplayClock(MIDNIGHT_S)
        self.desk = LiveDesk(self.home, self.clock, keep_days)
        listener = Listener(self.home)
        self.readings = {
            scene: [listener.read(Heard(demo_sound(scene, seed=seed).T)) for seed in range(3)]
            for scene in set(HOURS)
        }

    def live(self, hours):
        for number in range(round(hours * 360)):
            scene = HOURS[int(self.clock.elapsed_s // 3600) % 24]
            self.clock.elapsed_s += 10
            self.desk.keep(None, self.readings[scene][number % 3])
            self.desk.tick()
        self.desk.do_sync()
        return self


@pytest.fixture(autouse=True)
def compact_each_example_once(monkeypatch):
    packed, pack = {}, Example.compact
    monkeypatch.setattr(
        Example,
        "compact",
        lambda self: packed.get(id(self)) or packed.setdefault(id(self), pack(self)),
    )


def test_a_day_is_small_and_leads_to_clusters_and_a_report(home, tmp_path):
    days = Days(home, 30).live(24)
    assert (home / "home.sqlite").stat().st_size < 5e6
    with days.home.store.db:  # left to itself, it would tell the few windows apart
        days.home.store.set_note("cluster_count", 4)
    switchboard = Switchboard(days.desk, dict, wake=lambda: None)
    with serve(home, switchboard.take_request):
        (result,) = wait_until(lambda: switchboard.work(None))
        switchboard.close()
    days.home.store.close()
    hours = {each["likeliest_activity"]: each["usual_hours"] for each in result["clusters"]}
    assert hours["vacuum_cleaner"] == "17-18" and hours["cooking"] == "18-19"

    name = "<script>alert(1)</script>"
    cooking = next(each for each in result["clusters"] if each["likeliest_activity"] == "cooking")
    json_lines("discover", "--name", cooking["id"], name)
    assert json_lines("teach", "--list")[0]["windows"] > 0
    json_lines("report", "--out", tmp_path / "report.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert {name, "Mon 04 May 2026", "8.0", "17-18"} <= set(texts)
    assert not {"script", "src", "href"} & set(tags)


def test_retention_goes_by_running_time_and_not_the_calendar(home):
    days = Days(home, keep_days=1 / 24).live(0.5)
    days.clock._start_epoch_s += 400 * 86_400
    assert days.live(0.25).home.journal.windows() == 270
    assert days.live(2).home.journal.windows() == 361


def test_zero_days_keeps_nothing(home):
    days = Days(home, keep_days=0).live(0.5)
    assert days.home.journal.windows() == 0 and days.home.examples.ids("1") == []


def test_forgetting_a_span_of_history(home, tmp_path):
    recording = write(tmp_path / "a.wav", demo_sound(*["working"] * 6))
    json_lines(
        "run", "--input", recording, "--start", "2026-05-04T08:00", "--hop", 5, "--state-dir", home
    )
    (reply,) = json_lines(
        "forget", "--since", "2026-05-04T08:00:15", "--until", "2026-05-04 08:00:35"
    )
    assert reply["message"] == "forgot 2 windows of history"
    reopened = Home(home, None, writable=False)
    assert reopened.journal.windows() == 4 and len(reopened.examples.ids("1")) == 1


def test_a_replay_leaves_the_home_alone_unless_told(home):
    json_lines("run", "--demo")
    assert not home.exists()


def test_what_is_stored_comes_back_close():
    home = Home(None, None, writable=False)
    reading = Listener(home).read(Heard(demo_sound("working").T))
    again, _ = home.analyser.trace(Example.unpack(reading.example.pack()))
    for trace in (again, Trace.unpack(reading.trace.pack())):
        assert trace.embedding @ reading.trace.embedding > 0.99
        assert np.abs(trace.signature - reading.trace.signature).max() < 0.01
        assert np.abs(trace.scores - reading.trace.scores).max() < 0.05
