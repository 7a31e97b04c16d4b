"""Days of listening, on a replay's clock. The windows are real; only their analyses are reused."""

from html.parser import HTMLParser

import numpy as np
import pytest

from domact_edge.audio.sources import Heard
from domact_edge.control.requests import Sync
from domact_edge.control.socket import serve
from domact_edge.daemon import discovery
from domact_edge.features.stored import WindowFeatures
from domact_edge.models.outputs import ModelOutputs
from domact_edge.pipeline.learner import Learner
from domact_edge.storage.home import Home
from rig import demo_sound, json_lines, wait_until, write
from stepped import Stepped

HOURS = ["absence"] * 9 + ["working"] * 8 + ["vacuum_cleaner", "cooking"] + ["absence"] * 5


class Days(Stepped):
    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        listener = self.room.listener
        self.sounds = {
            scene: [Heard(demo_sound(scene, seed=seed).T.copy()) for seed in range(3)]
            for scene in set(HOURS)
        }
        read = {id(each): listener.read(each) for some in self.sounds.values() for each in some}
        listener.read = lambda heard: read[id(heard)]

    def live(self, hours):
        for number in range(round(hours * 3600 / self.hop_s)):
            scene = HOURS[int(self.clock.elapsed_s // 3600) % 24]
            self.clock.elapsed_s += self.hop_s
            self.step(self.sounds[scene][number % 3])
        self.ask(Sync())
        return self

    def rows(self):
        return len([*self.home.journal.spans()])


@pytest.fixture(autouse=True)
def compact_each_window_once(monkeypatch):
    packed, pack = {}, WindowFeatures.compact
    monkeypatch.setattr(
        WindowFeatures,
        "compact",
        lambda self: packed.get(id(self)) or packed.setdefault(id(self), pack(self)),
    )


def report_of(tmp_path):
    """Its tags with their attributes' names, and its texts."""
    json_lines("report", "--out", tmp_path / "report.html")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.handle_data = texts.append
    parser.feed((tmp_path / "report.html").read_text())
    return set(tags), set(texts)


def test_a_day_is_small_and_leads_to_clusters_and_a_report(home, tmp_path):
    days = Days(home)
    days.home.state.cluster_count = 4  # left to itself, it would tell the few windows apart
    with serve(home, days.daemon.dispatcher.submit):
        days.live(24)
        (result,) = wait_until(lambda: days.step() or days.on("result"))
    days.close()
    assert (home / "home.sqlite").stat().st_size < 5e6
    hours = {each["likeliest_activity"]: each["usual_hours"] for each in result["clusters"]}
    assert hours["vacuum_cleaner"] == "17-18" and hours["cooking"] == "18-19"

    name = "<script>alert(1)</script>"
    cooking = next(each for each in result["clusters"] if each["likeliest_activity"] == "cooking")
    json_lines("discover", "--name", cooking["id"], name)
    assert json_lines("teach", "--list")[0]["windows"] > 0
    tags, texts = report_of(tmp_path)
    assert {name, "Mon 04 May 2026", "8.0", "17-18"} <= texts
    assert not {"script", "src", "href"} & tags


@pytest.mark.parametrize("hop_s", [3, 60, 600])
def test_the_reports_hours_are_right_at_any_hop(home, tmp_path, hop_s):
    Days(home, hop_s=hop_s).live(2).close()
    _, texts = report_of(tmp_path)
    (episode,) = json_lines("history", "--since", "2026-05-01")
    assert episode["duration_s"] >= 7200 - hop_s  # nothing is heard before the first window
    assert f"{episode['duration_s'] / 3600:.1f}" in texts


@pytest.mark.parametrize("trouble", ["cannot start", "took over"])
def test_discovery_that_cannot_start_or_hangs_is_only_a_failed_result(
    home, tmp_path, monkeypatch, trouble
):
    if trouble == "took over":
        (tmp_path / "python").write_text("#!/bin/sh\nexec sleep 60")
        (tmp_path / "python").chmod(0o755)
        monkeypatch.setattr(discovery, "LIMIT_S", 0)
    monkeypatch.setattr(discovery.sys, "executable", str(tmp_path / "python"))
    days = Days(home, hop_s=600).live(25)
    (result,) = days.on("result")
    assert not result["ok"] and trouble in result["message"] and not days.daemon.busy


def test_retention_goes_by_running_time_and_not_the_calendar(home):
    days = Days(home, keep_days=1 / 24).live(0.5)
    days.clock._start_epoch_s += 400 * 86_400
    assert days.live(0.25).rows() == 270
    assert days.live(2).rows() == 361


def test_zero_days_keeps_nothing(home):
    days = Days(home, keep_days=0).live(0.5)
    assert days.rows() == 0 and days.home.examples.of_cluster(None) == []


def test_forgetting_a_span_of_history(home, tmp_path):
    recording = write(tmp_path / "a.wav", demo_sound(*["working"] * 6))
    json_lines(
        "run", "--input", recording, "--start", "2026-05-04T08:00", "--hop", 5, "--state-dir", home
    )
    (reply,) = json_lines(
        "forget", "--since", "2026-05-04T08:00:15", "--until", "2026-05-04 08:00:35"
    )
    assert reply["message"] == "forgot 2 windows of history"
    reopened = Home(home)
    assert len([*reopened.journal.spans()]) == 4 and len(reopened.examples.of_cluster(None)) == 1


def test_a_replay_leaves_the_home_alone_unless_told(home):
    json_lines("run", "--demo")
    assert not home.exists()


def test_what_is_stored_comes_back_close():
    listener = Learner(Home()).listener()
    reading = listener.read(Heard(demo_sound("working").T))
    again, _ = listener.analyser.outputs(WindowFeatures.unpack(reading.features.compact().pack()))
    for outputs in (again, ModelOutputs.unpack(reading.outputs.pack())):
        assert outputs.embedding @ reading.outputs.embedding > 0.99
        assert np.abs(outputs.signature - reading.outputs.signature).max() < 0.01
        assert np.abs(outputs.scores - reading.outputs.scores).max() < 0.05
