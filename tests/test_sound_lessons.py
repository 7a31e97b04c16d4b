"""Taught sounds through the daemon and the commands: events, history, undoing and forgetting."""

import json

import pytest

from domact_edge.config import read_settings
from domact_edge.control import requests
from domact_edge.core.episodes import SOUND
from domact_edge.daemon.dispatcher import Command
from domact_edge.storage.erasure import Erasure
from rig import assert_one_line_error, edge, json_lines, payloads, wait_until, write
from stepped import MIDNIGHT_S, stored_bytes
from streamed import Streamed
from test_sounds import bell, hiss, washer, with_sounds


def rings(*times_s, seconds=30):
    return with_sounds(hiss(seconds), *((at_s, bell()) for at_s in times_s))


def with_a_washer_on(home, url="off", **settings):
    live = Streamed(home, url, **settings).stream(hiss(20))
    live.ask(requests.StartSoundLesson("Zanussi", 1))
    live.stream(washer(80) + hiss(80))
    assert live.on("sounds")[-1]["Zanussi"]
    return live


def test_a_bell_from_files_is_heard_listed_and_undone(home, tmp_path):
    folder = write(tmp_path / "bell/a.wav", rings(3, 12, 21)).parent
    (reply,) = json_lines("teach", folder, "--sound", "Door bell")
    assert (reply["sound"], reply["occupied"]) == ("doorbell", False)
    assert "doorbell (sound)" in edge("teach", "--list").stdout
    lines = json_lines(
        "run", "--input", write(tmp_path / "a.wav", rings(5, 20)), "--state-dir", home
    )
    states = [each["doorbell"] for each in payloads(lines, "sounds")]
    assert states.count(True) >= 2 and states[-1] is None
    assert "alarm" not in payloads(lines, "sounds")[-1]  # that needs the sound model
    ends = [e for e in payloads(lines, "event") if e.get("sound") == "doorbell" and "reason" in e]
    listed = [each for each in json_lines("history", "--sounds") if each["sound"] == "doorbell"]
    assert [e["duration_s"] for e in listed] == [e["duration_s"] for e in ends] and len(ends) == 2
    assert json_lines("teach", "--undo")[0]["sounds"] == ["doorbell"]
    assert not json_lines("teach", "--list")


@pytest.mark.parametrize("buttons", [("start", "stop"), ("choose", "last")])
def test_a_sound_is_taught_with_home_assistants_controls(home, buttons):
    def send(**payload):
        live.daemon.dispatcher.submit(Command("teach", json.dumps(payload).encode()))
        live.step()

    live = Streamed(home).stream(hiss(10))
    send(action="choose", sound="gong", minutes=0.75)
    assert live.on("teaching")[-1]["occupied"] is False
    send(action="choose", occupied=True)
    send(action=buttons[0])
    live.stream(rings(3, 12, 21))
    send(action=buttons[1])
    assert "heard 3 times; it counts as occupied" in live.on("teaching")[-1]["result"]
    assert live.stream(rings(5, seconds=15)).events("gong")


def test_a_lesson_that_heard_nothing_says_so_and_undo_stops_at_it(home):
    live = with_a_washer_on(home)
    live.ask(requests.StartSoundLesson("gong", 0.25))
    live.ask(requests.Mute(True))
    assert not live.stream(hiss(20)).on("result")[-1]["ok"]
    live.ask(requests.Undo())
    assert [each["sound"] for each in live.lessons()] == ["Zanussi"]


def test_a_sounds_end_outlasts_a_crash(home):
    live = with_a_washer_on(home)
    live.ask(requests.Sync())
    (episode,) = [each for each in live.home.episodes.between(SOUND) if each.name == "Zanussi"]
    live.crash()
    restarted = Streamed(home, start_epoch_s=MIDNIGHT_S + 500).stream(hiss(2))
    (end,) = restarted.events("Zanussi")
    assert (end["event_type"], end["reason"]) == ("sound_ended", "fault")
    assert end["duration_s"] == pytest.approx(episode.duration_s, abs=0.2)
    restarted.close()
    assert not Streamed(home).events("Zanussi")


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("everything", [True, False])
def test_a_forgotten_sound_leaves_the_disk_and_the_broker(home, mosquitto, running, everything):
    live = with_a_washer_on(home, mosquitto.start().url)
    live.ask(requests.Rename("zanussi", "Miele"))
    live.stream(washer(20, seed=2)).ask(requests.Sync())
    wait_until(lambda: b"Miele" in mosquitto.retained().get("domact/a/today", b""))
    if running:
        live.ask(
            requests.Forget(Erasure(everything=True) if everything else Erasure(sound="miele"))
        )
        live.stream(washer(10)).close()
    else:
        live.crash()
        json_lines("forget", *(["--everything"] if everything else ["--sound", "miele"]))
    left = stored_bytes(home) + mosquitto.retained_bytes()
    assert b"Miele" not in left and b"Zanussi" not in left and b"Sound: talk" in left


def test_the_setting_in_each_of_its_forms(tmp_path):
    config, recording = tmp_path / "config.toml", write(tmp_path / "a.wav", hiss(10))
    for text in ('["tv=off", "talk=0.9"]', "{tv = false, talk = 0.9}", '"tv=off;talk=0.9"'):
        config.write_text(f"sounds = {text}")
        assert read_settings(config)["sounds"] == "tv=off;talk=0.9"
    (announced, *_) = payloads(
        json_lines("run", "--input", recording, "--config", config), "sounds"
    )
    assert "talk" in announced and "tv" not in announced
    assert_one_line_error(edge("run", "--input", recording, "--sounds", "tv=loud"), "tv=loud")
