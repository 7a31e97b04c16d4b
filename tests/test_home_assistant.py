"""A real Home Assistant core. Opt in by naming its Python; see docs/architecture.md."""

import itertools
import json
import os
import re
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

from domact_edge.core.episodes import ACTIVITY, Episode
from domact_edge.mqtt.identity import names_from
from domact_edge.storage.home import Home
from rig import demo_sound, json_lines, piano, wait_until, write
from stepped import MIDNIGHT_S
from streamed import Streamed
from test_sounds import bell, hiss, washer, with_sounds

PYTHON = os.environ.get("DOMACT_TEST_HOME_ASSISTANT")
MANUAL = Path(__file__).parents[1] / "docs" / "home-assistant.md"

pytestmark = pytest.mark.skipif(not PYTHON, reason="DOMACT_TEST_HOME_ASSISTANT is not set")


class HomeAssistant:
    def __init__(self, process):
        self.process = process

    def ask(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def state(self, domain, name):
        return self.ask()["states"].get(f"{domain}.domact_kitchen_{name}")

    def wait_for(self, domain, name, text):
        wait_until(lambda: re.fullmatch(text, self.state(domain, name) or "gone"), 90)

    def call(self, service, name, **data):
        entity = f"{service.split('.')[0]}.domact_kitchen_{name}"
        self.ask(service=service, data={"entity_id": entity, **data})


@pytest.fixture
def hass(mosquitto, tmp_path):
    mosquitto.start()
    command = [
        PYTHON,
        Path(__file__).with_name("home_assistant_driver.py"),
        tmp_path,
        str(mosquitto.port),
    ]
    with (
        (tmp_path / "hass.log").open("w") as log,
        subprocess.Popen(command, stdin=-1, stdout=-1, stderr=log, text=True) as process,
    ):
        yield HomeAssistant(process)
    assert "mqtt" not in (tmp_path / "hass.log").read_text().lower()


def test_it_follows_teaches_names_and_mutes(hass, mosquitto, microphone, daemon, tmp_path, home):
    day = write(
        tmp_path / "day.wav", np.vstack([demo_sound(*["cooking", "working"] * 6), piano(6)])
    )
    json_lines("run", "--input", day, "--state-dir", home)
    daemon(microphone(piano(3), speed=1), "--mqtt", mosquitto.url, "--room", "Kitchen", "--hop", 2)
    hass.wait_for("sensor", "microphone", "ok")
    hass.wait_for("binary_sensor", "cooking", "off")
    answer = hass.ask()
    assert answer["devices"] == 1
    assert {name.rpartition("_")[2] for name in answer["disabled"]} == {
        "confidence",
        "level",
        "direction",
    }

    name = "Piano '{{ 1 }}' ☕"
    hass.call("text.set_value", "teach_new_activity", value=name)
    hass.call("number.set_value", "teach_minutes", value=5)
    hass.wait_for("number", "teach_minutes", "5(.0)?")
    hass.call("button.press", "teach_start")
    hass.wait_for("binary_sensor", "teaching", "on")
    hass.wait_for("sensor", "activity", re.escape(name))
    (own,) = [
        each
        for each in hass.ask()["states"]
        if each.startswith("binary_sensor.domact_kitchen_piano")
    ]
    assert hass.ask()["states"][own] == hass.state("binary_sensor", "occupancy") == "on"
    assert hass.state("event", "event") != "unknown"
    hass.call("button.press", "teach_stop")
    hass.wait_for("sensor", "last_result", "lesson 1: learned Piano.*")
    hass.call("button.press", "teach_undo")
    wait_until(lambda: own not in hass.ask()["states"])
    hass.call("select.select_option", "teach_activity", option="eating")
    hass.call("switch.turn_off", "teach_means_occupied")
    hass.call("button.press", "teach_the_last_minutes")
    hass.wait_for("sensor", "last_result", "lesson 2: learned eating.*")
    assert json_lines("teach", "--list")[0]["occupied"] is False
    hass.call("button.press", "teach_undo")

    hass.call("button.press", "discover_clusters")
    hass.wait_for("sensor", "cluster", r"1\d\d")
    hass.call("text.set_value", "name_this_cluster", value="music")
    hass.wait_for("sensor", "cluster", "music")
    hass.wait_for("binary_sensor", "music", "on")

    hass.call("switch.turn_on", "mute")
    hass.wait_for("sensor", "microphone", "muted")
    for sensor in ("music", "cooking", "occupancy"):
        hass.wait_for("binary_sensor", sensor, "unavailable")
    hass.call("switch.turn_off", "mute")
    hass.wait_for("sensor", "activity", "music")


class Kitchen(Streamed):
    """A daemon and a Home Assistant that has the manual's automations."""

    def __init__(self, hass, home, url):
        (automations,) = re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.DOTALL)
        hass.ask(automations=automations)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("stepped.names_from", lambda *_: names_from("a", "Kitchen", "on"))
            super().__init__(home, url)
        self.hass, self._seen, self._markers = hass, 0, itertools.cycle([3, 4])
        self.stream(hiss(70))
        hass.wait_for("binary_sensor", "occupancy", "off")

    def calls(self, skip_s=0):
        """What the automations have done since the last call, once they have heard all."""
        marker = next(self._markers)  # messages arrive in order, so this one comes last
        self.press("number.set_value", "teach_minutes", value=marker)
        self.hass.wait_for("number", "teach_minutes", f"{marker}(.0)?")
        calls = self.hass.ask(skip_s=skip_s)["calls"]
        calls, self._seen = calls[self._seen :], len(calls)
        return calls

    def messages_sent(self, skip_s=0):
        return [each for each in self.calls(skip_s) if " " in each]

    def press(self, service, name, **data):
        self.hass.call(service, name, **data)
        wait_until(lambda: self.daemon.dispatcher._waiting)
        self.step()

    def teach_sound(self, name, sound):
        self.press("text.set_value", "teach_sound", value=name)
        self.press("button.press", "teach_start")
        self.stream(sound).press("button.press", "teach_stop")
        self.hass.wait_for("sensor", "last_result", f"lesson .: learned {name}.*")
        self.hass.wait_for("binary_sensor", f"sound_{name}", "on|off")


@pytest.fixture
def kitchen(hass, home, mosquitto):
    yield (kitchen := Kitchen(hass, home, mosquitto.url))
    kitchen.close()


def recorded(data, sound, seconds, level=0.03, skip=0):
    """Real recordings of a sound, one after the other and at one level."""
    clips = (soundfile.read(file)[0] for file in sorted((data / "sounds" / sound).iterdir())[skip:])
    joined = np.empty(0)
    while len(joined) < seconds * 16_000:
        joined = np.append(joined, (clip := next(clips)) * level / clip.std())
    return joined[: seconds * 16_000]


def television(data, seconds):
    """Speech over music, through a small loudspeaker."""
    programme = recorded(data, "speech", seconds) + recorded(data, "music", seconds, 0.012)
    played = np.convolve(
        programme, soundfile.read(data / "responses/loudspeaker/43.flac")[0][:2000]
    )
    return 0.02 * played[: len(programme)] / played.std()


def test_the_lights_follow_someone_in_and_out(kitchen, data):
    assert kitchen.calls() == []
    assert kitchen.stream(recorded(data, "footsteps", 4) + hiss(4)).calls() == ["light.turn_on"]
    kitchen.stream(hiss(30)).press("switch.turn_on", "mute")
    kitchen.stream(hiss(20)).press("switch.turn_off", "mute")
    assert kitchen.stream(hiss(70, seed=1)).calls() == []
    assert kitchen.stream(hiss(560, seed=2)).calls() == ["light.turn_off"]


def test_the_fan_comes_on_for_cooking_with_the_tv_on(kitchen, data):
    tv = television(data, 70) + hiss(70)
    assert "fan.turn_on" not in kitchen.stream(tv[:640_000]).calls()
    assert kitchen.hass.state("binary_sensor", "sound_tv") == "on"
    frying = recorded(data, "frying_pan", 30)
    assert "fan.turn_on" in kitchen.stream(tv[640_000:] + frying).calls()


def test_the_washer_finishes_only_when_it_stops(kitchen, data):
    kitchen.teach_sound("washer", washer(60) + hiss(60))
    talk = recorded(data, "speech", 120, washer(10).std())
    kitchen.stream(washer(20, seed=2)).stream(washer(120, seed=3) + talk)
    assert kitchen.messages_sent(skip_s=600) == []
    assert kitchen.hass.state("binary_sensor", "sound_washer") == "on"
    kitchen.press("switch.turn_on", "mute")
    assert kitchen.stream(washer(10)).messages_sent(skip_s=600) == []
    kitchen.press("switch.turn_off", "mute")
    assert kitchen.stream(washer(30, seed=4)).stream(hiss(40)).messages_sent() == []
    assert kitchen.messages_sent(skip_s=300) == ["The washer has finished."]


def test_a_tap_is_reported_only_when_it_is_left_running(kitchen, data):
    tap = recorded(data, "water_flowing", 5)
    assert kitchen.stream(np.tile(tap, 4)).stream(hiss(40)).messages_sent(skip_s=600) == []
    assert kitchen.stream(np.tile(tap, 4)).messages_sent() == []
    assert kitchen.stream(np.tile(tap, 60)).messages_sent(skip_s=300) == [
        "The tap is still running."
    ]


def test_each_ring_of_the_doorbell_is_announced(kitchen):
    kitchen.teach_sound("doorbell", with_sounds(hiss(30), *((at, bell()) for at in (3, 12, 21))))
    cooking = demo_sound(*["cooking"] * 4, microphones=1)[:, 0]
    rung = with_sounds(cooking * 0.01 / cooking.std(), (12.4, bell()), (30.7, bell()))
    assert kitchen.stream(rung).messages_sent() == ["Someone is at the door."] * 2


def test_the_days_totals_are_fit_for_statistics(kitchen):
    hass, total = kitchen.hass, "sensor.domact_kitchen_vacuum_cleaner_today"
    kitchen.stream(demo_sound(*["vacuum_cleaner"] * 6, microphones=1)).stream(hiss(320))
    assert kitchen.messages_sent() == ["Vacuumed for 1 minutes."]
    answer = hass.ask(attributes=[total])
    assert float(answer["states"][total]) == pytest.approx(1, abs=0.2)
    attributes = answer["attributes"][total]
    assert (attributes["state_class"], attributes["unit_of_measurement"]) == ("total", "min")
    assert datetime.fromisoformat(attributes["last_reset"]).timestamp() == MIDNIGHT_S
    last = datetime.fromisoformat(hass.state("sensor", "vacuum_cleaner_last_heard"))
    assert last.timestamp() - MIDNIGHT_S == pytest.approx(130, abs=12)
    assert hass.state("sensor", "eating_last_heard") == "unknown"
    assert hass.state("binary_sensor", "unusual_day") == "unknown"
    assert hass.state("binary_sensor", "sound_alarm") is None  # it needs the sound model


def test_an_unusual_day_is_said_in_words(hass, home, mosquitto):
    stored = Home(home, writable=True)
    for day in range(-20, 0):
        for name, first, last in (("absence", 0, 7), ("cooking", 7, 20), ("absence", 20, 24)):
            start_s, end_s = (MIDNIGHT_S + 3600 * (24 * day + hour) for hour in (first, last))
            stored.episodes.save(ACTIVITY, Episode(name, start_s, end_s), 1)
    stored.close()
    kitchen = Kitchen(hass, home, mosquitto.url)
    hass.wait_for("sensor", "what_is_unusual", "Nothing")
    assert hass.state("binary_sensor", "unusual_day") == "off"
    kitchen.clock.elapsed_s += 12 * 3600
    kitchen.step()
    hass.wait_for("sensor", "what_is_unusual", "Nobody has been heard since 20:00 yesterday.*")
    assert hass.state("binary_sensor", "unusual_day") == "on"
    kitchen.close()
